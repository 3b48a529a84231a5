// The sum of two pointwise convolutions is one convolution of both their inputs. So a residual block's projection runs
// inside its last contraction, and is never stored.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/precision.h"

// No vector then straddles the two inputs.
enum { CHANNEL_MULTIPLE = 8 };

typedef struct {
    Node *conv, *bias; // the second may be NULL
} Branch;

static bool match_branch(Node *node, const CompileOptions *options, Branch *branch) {
    *branch = (Branch){node, NULL};
    if (is_function(node, FN_ADD) && node->inputs[1]->is_constant && node->users == 1)
        *branch = (Branch){node->inputs[0], node->inputs[1]};
    const Node *conv = branch->conv;
    return can_join_weights(conv, options) && conv->op == OP_CONV && conv->users == 1 &&
           shape_equal(conv->shape, node->shape) && product_depth(conv) == conv->inputs[0]->shape.dims[1] &&
           product_depth(conv) % CHANNEL_MULTIPLE == 0;
}

static Node *pixels_read(const Node *conv) {
    Node *x = conv->inputs[0];
    for (int axis = 2; axis < conv->shape.rank; axis++)
        x = ir_slice(x, axis, 0, conv->shape.dims[axis], conv->conv.strides[axis - 2]);
    return x;
}

static Node *join_branches(Node *sum, void *options) {
    Branch a, b;
    if (!is_function(sum, FN_ADD) || !shape_equal(sum->inputs[0]->shape, sum->inputs[1]->shape) ||
        !match_branch(sum->inputs[0], options, &a) || !match_branch(sum->inputs[1], options, &b))
        return sum;
    // Profiles name all three of the model's nodes, as far as there are nodes to carry the names.
    sum->graph->origin = a.conv->origin;
    Node *inputs[] = {pixels_read(a.conv), pixels_read(b.conv)}, *weights[] = {a.conv->inputs[1], b.conv->inputs[1]};
    Node *joined = ir_conv(ir_concat(inputs, 2, 1), ir_concat(weights, 2, 1), (Convolution){1, {1, 1, 1}, {1, 1, 1}});
    sum->graph->origin = b.conv->origin;
    joined = b.bias ? ir_add(joined, b.bias) : joined;
    sum->graph->origin = sum->origin;
    return a.bias ? ir_add(joined, a.bias) : joined;
}

void join_shortcuts(Program *program) {
    ir_rewrite(program->graph, join_branches, (void *)program->options);
}
