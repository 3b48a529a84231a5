// Makes one convolution of the sum of two. Those of one input add their weights, as in RepVGG. Pointwise ones of
// different inputs read both, so a residual block's projection runs inside its last contraction and is never stored.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/joining.h"

// No vector then straddles two inputs.
constexpr int CHANNEL_MULTIPLE = 8;

typedef struct {
    Node *conv, *bias; // the second may be null
} Branch;

static bool match_branch(Node *node, const CompileOptions *options, Branch *branch) {
    *branch = (Branch){node, nullptr};
    if (is_function(node, FN_ADD) && node->inputs[1]->is_constant && node->users == 1)
        *branch = (Branch){node->inputs[0], node->inputs[1]};
    const Node *conv = branch->conv;
    return conv->op == OP_CONV && conv->users <= 1 && shape_equal(conv->shape, node->shape) &&
           can_join_weights(conv, options);
}

static Node *add_weights(const Node *a, const Node *b) {
    const Node *widest = window_holds(a, b) ? a : b;
    if (shared_input(a) != shared_input(b) || a->conv.groups != b->conv.groups || !window_holds(widest, a) ||
        a->type != TYPE_F32)
        return nullptr;
    return ir_conv(widest->inputs[0], ir_add(weights_within(a, widest), weights_within(b, widest)), widest->conv);
}

static bool is_pointwise(const Node *conv) {
    int64_t channels = conv->inputs[0]->shape.dims[1];
    return conv->conv.groups == 1 && product_depth(conv) == channels && channels % CHANNEL_MULTIPLE == 0;
}

static Node *pixels_read(const Node *conv) {
    Node *x = conv->inputs[0];
    for (int axis = 2; axis < conv->shape.rank; axis++)
        x = ir_slice(x, axis, 0, conv->shape.dims[axis], conv->conv.strides[axis - 2]);
    return x;
}

static Node *join_inputs(const Node *a, const Node *b) {
    if (!is_pointwise(a) || !is_pointwise(b))
        return nullptr;
    Node *inputs[] = {pixels_read(a), pixels_read(b)}, *weights[] = {a->inputs[1], b->inputs[1]};
    return ir_conv(ir_concat(inputs, 2, 1), ir_concat(weights, 2, 1), (Convolution){1, {1, 1, 1}, {1, 1, 1}});
}

static Node *join_branches(Node *sum, void *options) {
    Branch a, b;
    if (!is_function(sum, FN_ADD) || !shape_equal(sum->inputs[0]->shape, sum->inputs[1]->shape) ||
        !match_branch(sum->inputs[0], options, &a) || !match_branch(sum->inputs[1], options, &b))
        return sum;
    // The convolution and its bias carry the two layers' names into profiles.
    sum->graph->origin = a.conv->origin;
    Node *joined = add_weights(a.conv, b.conv);
    joined = joined ? joined : join_inputs(a.conv, b.conv);
    if (!joined)
        return sum;
    sum->graph->origin = b.conv->origin;
    Node *bias = a.bias && b.bias ? ir_add(a.bias, b.bias) : a.bias ? a.bias : b.bias;
    return bias ? ir_add(joined, bias) : joined;
}

void join_sums(Program *program) {
    ir_rewrite(program->graph, join_branches, (void *)program->options);
}
