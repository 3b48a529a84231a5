// A stage is a convolution that runs inside the loads of the next one, its host, so that its result is never stored.
// A pointwise convolution can host a depthwise one, and a depthwise convolution a pointwise one.
#pragma once

#include "passes/problem.h"

// The way from a layer to a later node, through elementwise nodes and reshapes that nothing else reads.
typedef struct {
    Node *layer; // or null, if there is none
    bool has_other_operands, is_reshaped, is_slow;
} Approach;

Approach layer_before(Node *last);
// A convolution's input before its border was added, if only that convolution reads the border.
Node *without_padding(Node *input);

// The convolution that `product` could host, or null. The earlier convolutions must have their decisions. Notes the
// stage in `problem`.
Node *stage_before(Node *product, Problem *problem);
// The same for a small pool, which a pointwise convolution can compute in its loads.
Node *pool_before(Node *product, Problem *problem);
