// Which tensors may be halves.
#pragma once

#include "passes/options.h"

// Whether --keep-fp32 names the node.
bool is_kept_fp32(const Node *node, const CompileOptions *options);
// Whether the model or the options ask for the node in half.
bool wants_half(const Node *node, const CompileOptions *options);
// Whether a float constant neither overflows half nor sinks among its subnormal numbers.
bool fits_half(Node *constant);
// Fails if --keep-fp32 names a node that the graph lacks.
void check_kept_names(const Graph *graph, const CompileOptions *options);
