// The cost model: how long a schedule takes on a target's machine.
#pragma once

#include "passes/tiling.h"

// For a product that could take a depthwise convolution into its loads, the time includes that convolution.
double estimate_nanoseconds(const Problem *problem, const Schedule *schedule, const Architecture *architecture);
