// The one evaluator: it folds constants, packs weights, and is the reference for `clcc verify` and the tests.
#pragma once

#include "ir/graph.h"

// The elements of a constant node. They are kept on the node, so asking again is free.
const void *ir_constant_data(Node *node);

// Writes the elements of a constant node to `destination`. Nothing is kept, and what lies between is freed on the way.
void ir_evaluate_into(Node *node, void *destination);

// The elements of each of `wanted`, given those of each of the graph's inputs.
const void **ir_evaluate(Graph *graph, const void *const *inputs, Node *const *wanted, int wanted_count);
const void **ir_evaluate_outputs(Graph *graph, const void *const *inputs);
