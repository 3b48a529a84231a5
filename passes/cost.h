// The cost model: how long a schedule takes on a target's machine.
#pragma once

#include "passes/tiling.h"

// For a convolution that could host the one before it, the time is that of both.
double estimate_nanoseconds(const Problem *problem, const Schedule *schedule, const Architecture *architecture);
