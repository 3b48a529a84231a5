// Builds IR nodes. Each function infers its result's shape and type, and fails with a message where its operands do
// not fit. One that has nothing to do returns its operand. Axes are never negative here.
#pragma once

#include "ir/graph.h"

Node *ir_input(Graph *graph, const char *name, Type type, Shape shape);
void ir_output(Graph *graph, const char *name, Node *node);
// Borrows `data`, which is aligned for its type and lives as long as the graph.
Node *ir_constant(Graph *graph, Type type, Shape shape, const void *data);
// A tensor of `type`, stored as `contents` is: half can stand for float.
Node *ir_weights(Type type, Node *contents, int64_t image_width);
Node *ir_scalar(Graph *graph, Type type, double value);
// A scalar of the type of `model`.
Node *ir_like(const Node *model, double value);

// Operands broadcast as in NumPy.
Node *ir_unary(Function function, Node *x);
Node *ir_binary(Function function, Node *a, Node *b);
Node *ir_ternary(Function function, Node *a, Node *b, Node *c);
Node *ir_cast(Node *x, Type type);
Node *ir_bitcast(Node *x, Type type);
Shape broadcast_shapes(Context *context, Shape a, Shape b);

static inline Node *ir_add(Node *a, Node *b) {
    return ir_binary(FN_ADD, a, b);
}

static inline Node *ir_subtract(Node *a, Node *b) {
    return ir_binary(FN_SUBTRACT, a, b);
}

static inline Node *ir_multiply(Node *a, Node *b) {
    return ir_binary(FN_MULTIPLY, a, b);
}

static inline Node *ir_divide(Node *a, Node *b) {
    return ir_binary(FN_DIVIDE, a, b);
}

Node *ir_reshape(Node *x, Shape shape);
Node *ir_view(Node *x, Shape shape, View view);
// Axis i of the result is axis order[i] of x.
Node *ir_transpose(Node *x, const int *order);
// Takes one axis out, and puts it back so that it is axis `to` of the result.
Node *ir_move_axis(Node *x, int from, int to);
// `count` elements along `axis`, at start, start + step, ...; the step may be negative.
Node *ir_slice(Node *x, int axis, int64_t start, int64_t count, int64_t step);
Node *ir_broadcast(Node *x, Shape shape);
// Slides a window along `axis`, which becomes the window's position. A new last axis runs over the window.
Node *ir_window(Node *x, int axis, int64_t size, int64_t stride, int64_t dilation);
// Amounts are given for each axis, and are not negative. A null fill is zero.
Node *ir_pad(Node *x, const int64_t *before, const int64_t *after, PadMode mode, Node *fill);
// Pads one axis with zeros.
Node *ir_pad_axis(Node *x, int axis, int64_t before, int64_t after);
// The reshape, view or pad that `move` is, applied to another tensor of its input's shape. Only a pad uses `fill`.
Node *ir_move_like(const Node *move, Node *x, Node *fill);
Node *ir_concat(Node *const *parts, int count, int axis);

// Indices are int32 or int64.
Node *ir_gather(Node *data, Node *indices, int axis);
Node *ir_scatter(Function combine, Node *data, Node *indices, Node *updates, int axis);

Node *ir_reduce(Function combine, Node *x, AxisSet axes);
Node *ir_arg_reduce(Node *x, int axis, bool largest);
Node *ir_sort(Node *x, int axis, int64_t count, bool largest_first);
Node *ir_scan(Function combine, Node *x, int axis);
Node *ir_normalize(Normalization kind, Node *x, AxisSet axes, double epsilon);

Node *ir_matmul(Node *a, Node *b);
Node *ir_conv(Node *x, Node *weights, Convolution conv);
// Borrows the matrices.
Node *ir_tile_transform(Node *x, const double *rows, int64_t height, const double *columns, int64_t width);
