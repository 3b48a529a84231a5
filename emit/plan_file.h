// Encodes a plan as a .plan file. docs/plan-format.md gives the layout.
#pragma once

#include "runtime/plan.h"
#include "support/files.h"

// The file borrows the plan's weights. Fails if the plan is not one that the runtime would take.
FileContents encode_plan(Context *context, const clcc_plan *plan, const char *path, uint64_t *checksum);
