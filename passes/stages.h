// A stage is a convolution that runs inside the loads of the next one, its host, so that its result is never stored.
// A pointwise convolution can host a depthwise one, and a depthwise convolution a pointwise one.
#pragma once

#include "passes/problem.h"

// The convolution that `product` could host, or NULL. The earlier convolutions must have their decisions. Notes the
// stage in `problem`.
Node *stage_before(Node *product, Problem *problem);
