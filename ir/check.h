// Checks on operands that the builders share. Each fails with a message.
#pragma once

#include "ir/graph.h"

const char *describe(const Node *node); // "float32 1x3x8x8"
void check_axis(const Node *x, int axis);
// Refuses a constant that is too large or too slow to compute.
void check_constant(const Node *x);
void check_float(const Node *x);
void check_same_type(const Node *a, const Node *b);
// How many windows fit along an axis of x: at least one.
int64_t count_windows(const Node *x, int axis, int64_t size, int64_t stride, int64_t dilation);
