// The ranges and groups of the kernels that work along one axis.
#pragma once

#include "passes/program.h"

void shape_scan(Kernel *kernel, const Architecture *architecture);
void shape_sort(Kernel *kernel, const Architecture *architecture);
void shape_scatter(Kernel *kernel, const Architecture *architecture);
void shape_recurrence(Kernel *kernel, const Architecture *architecture);
