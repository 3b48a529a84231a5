// What the passes that make one product of several have in common.
#pragma once

#include "passes/options.h"

// Whether the node is a float or int8 product whose constant weights can share a tensor with others.
bool can_join_weights(const Node *node, const CompileOptions *options);
// The tensor behind a convolution's padding, or behind a matrix product's reshape.
Node *shared_input(const Node *product);

// Of two convolutions of one input: whether each output of `inner` reads only what the same one of `outer` does.
bool window_holds(const Node *outer, const Node *inner);
// The part's weights, filled out with zeros to a window that holds it.
Node *weights_within(const Node *part, const Node *widest);
