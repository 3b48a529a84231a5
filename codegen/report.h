// NAME.json: what was decided, and why.
#pragma once

#include "codegen/source.h"
#include "runtime/plan.h"

const char *write_report(const Program *program, const Source *source, const clcc_plan *plan);
