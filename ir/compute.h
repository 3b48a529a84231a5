// What each primitive computes, for the evaluator. Floats are computed as doubles, and rounded once.
#pragma once

#include "ir/graph.h"
#include "ir/walk.h"

// Writes all of `result`, which is not empty, from the elements of the node's inputs.
typedef void Compute(const Node *node, const void *const *inputs, void *result);

Compute compute_elementwise;
Compute compute_view, compute_pad, compute_concat, compute_gather, compute_scatter;
Compute compute_rows; // reduce, arg-reduce, sort, scan and normalize
Compute compute_matmul, compute_conv, compute_tile_transform;
Compute compute_recurrence;

// A function of two operands of `type`.
Wide combine(Function function, Type type, Wide a, Wide b);

static inline size_t byte_count(const Node *node) {
    return (size_t)(shape_count(node->shape) * type_size(node->type));
}

// All of a node's elements, as reals if they are floats. The caller releases them.
static inline Wide *widen(const Node *node, const void *data) {
    Run all = {0, 1, shape_count(node->shape)};
    Wide *values = NEW_ARRAY(node->graph->context, Wide, all.count);
    read_wide(node->type, data, all, type_is_float(node->type), values);
    return values;
}
