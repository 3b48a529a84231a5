// Finds the plan that a path means.
#pragma once

#include "support/context.h"

bool is_plan_name(const char *path);
// The one .plan file in a folder, or else the path itself.
const char *find_plan(Context *context, const char *path);
