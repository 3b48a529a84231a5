// The float layers that other operators, such as their quantized forms, are built on. Each reads its own attributes.
#pragma once

#include "frontend/lowering.h"

// A null bias is zero.
Node *add_channel_bias(Node *x, Node *bias);
Node *convolution(const Call *call, Node *x, Node *weights);
Node *average_pool(const Call *call, Node *x);
Node *global_average_pool(Node *x);
// x after DynamicQuantizeLinear and back.
Node *round_to_bytes(Node *x);
// The axes that a softmax of the given opset runs over.
AxisSet softmax_axes(const Call *call, const Node *x, int64_t opset);

// Fails unless x has the given rank, or shape. `name` is the operand's.
Node *require_rank(Node *x, int rank, const char *name);
Node *require_shape(Node *x, Shape shape, const char *name);
// An attribute that counts something, and so is from 1 to INT32_MAX. With a fallback of 0, it is required.
int64_t attribute_count(const Call *call, const char *name, int64_t fallback);
// A constant made of `values`, which it releases.
Node *real_table(Graph *graph, Type type, Shape shape, double *values);
// Zeroed room for such a table, within a limit on its size.
double *table_values(const Call *call, int64_t rows, int64_t columns);
