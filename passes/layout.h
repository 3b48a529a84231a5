// Which axis of a tensor is innermost in memory. The other axes keep their order.
#pragma once

#include "ir/graph.h"

// The axis that is contiguous for whoever computes the node: the channels after a convolution, and the last axis of an
// input, followed through views and elementwise operations. Storing the node that way keeps its stores vectorised.
int inner_axis(const Node *node);
int last_long_axis(Shape shape);
Shape with_new_axis(Shape shape, int axis, int64_t size);

// The axis of a view or a reshape that steps along `axis` of its input, or -1.
int axis_through(const Node *view, int axis);

// A shape with its axes in the order of memory, and the axis of the tensor that each of those is.
typedef struct {
    Shape shape;
    int axes[MAX_RANK];
} Order;

// Of `axes` alone.
Order memory_order(Shape shape, AxisSet axes, int inner);
#define ALL_AXES (~0U)
