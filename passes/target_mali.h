// The Mali rows of the table of targets.
#pragma once

#include "passes/target.h"

extern const Architecture midgard, bifrost, valhall, fifth_generation;

MethodChoice early_mali_method(const Problem *problem);
MethodChoice late_mali_method(const Problem *problem);
