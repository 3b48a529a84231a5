// The CPU's row of the table of targets.
#pragma once

#include "passes/target.h"

extern const Architecture cpu;

MethodChoice cpu_method(const Problem *problem);
