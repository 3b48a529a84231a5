// Small compositions of IR primitives that several operators share. Axes are never negative here.
#pragma once

#include "ir/build.h"

// The axes from `begin` up to, and without, `end`.
AxisSet axis_range(int begin, int end);
Shape shape_with_size(Shape shape, int axis, int64_t size);
// Replaces the axes from `begin` up to, and without, `end` with those of `middle`.
Shape shape_splice(Context *context, Shape shape, int begin, int end, Shape middle);

// Reshapes as `shape_splice` does: to split an axis, or to merge several.
Node *reshape_axes(Node *x, int begin, int end, Shape middle);
Node *insert_axis(Node *x, int axis);
// Drops axes of size 1.
Node *drop_axes(Node *x, AxisSet axes);
// A vector or a scalar, as a tensor of `rank` axes that runs along `axis`.
Node *along_axis(Node *vector, int axis, int rank);
Node *reverse_axis(Node *x, int axis);
// The part at `position` along `axis`, without that axis.
Node *pick(Node *x, int axis, int64_t position);
// Joins tensors along a new axis.
Node *stack(Node *const *parts, int count, int axis);
// Consecutive parts with these sizes, which must add up to that of the axis.
NodeList split_axis(Node *x, int axis, const int64_t *sizes, int count);
// As NumPy's take: the axes of `indices` stand in place of `axis`.
Node *take(Node *data, Node *indices, int axis);

// A broadcast scalar, which takes no memory.
Node *filled(Graph *graph, Type type, Shape shape, double value);
// The vector 0, 1, ... count - 1.
Node *iota(Graph *graph, Type type, int64_t count);
Node *integer_scalar(Graph *graph, int64_t value); // int64
// An int64 vector. Borrows `values`.
Node *integer_vector(Graph *graph, const int64_t *values, int64_t count);

Node *choose(Node *condition, Node *if_true, Node *if_false);
Node *logical_not(Node *x);
Node *is_negative(Node *x);
Node *is_finite(Node *x);
// The remainder with the sign of the divisor, as in Python.
Node *modulo(Node *a, Node *b);
Node *clamp(Node *x, double lowest, double highest);
// x * factor and x + amount, or x itself where that changes nothing.
Node *scale_by(Node *x, double factor);
Node *shift_by(Node *x, double amount);
// float16 as float32, for sums and other steps that would overflow it. Any other type stays.
Node *widen_half(Node *x);
// x in a float type that holds it well: float32, or float64 for wide integers and for itself.
Node *as_real(Node *x);
// The reduced axes stay, with size 1.
Node *reduce_mean(Node *x, AxisSet axes);

// As NumPy's matmul: any ranks from 1, and the leading axes broadcast.
Node *numpy_matmul(Node *a, Node *b);
