#include "passes/joining.h"

#include "ir/build.h"
#include "passes/passes.h"
#include "passes/precision.h"

bool can_join_weights(const Node *node, const CompileOptions *options) {
    return (node->op == OP_MATMUL || node->op == OP_CONV) && !node->is_constant &&
           (type_is_float(node->type) || node->inputs[1]->type == TYPE_I8) && node->inputs[1]->is_constant &&
           !is_kept_fp32(node, options) && (!wants_half(node, options) || fits_half(node->inputs[1]));
}

Node *shared_input(const Node *product) {
    Node *x = product->inputs[0];
    if (product->op == OP_MATMUL)
        return x->op == OP_RESHAPE ? x->inputs[0] : x;
    return pads_with_zeros(x) && shape_span(x->shape, 0, 2) == shape_span(x->inputs[0]->shape, 0, 2) ? x->inputs[0] : x;
}

static int64_t padding_before(const Node *conv, int axis) {
    return conv->inputs[0] == shared_input(conv) ? 0 : conv->inputs[0]->pad.before[axis];
}

bool window_holds(const Node *outer, const Node *inner) {
    for (int axis = 2; axis < outer->shape.rank; axis++) {
        int64_t start = padding_before(outer, axis) - padding_before(inner, axis);
        int64_t room = outer->inputs[1]->shape.dims[axis] - inner->inputs[1]->shape.dims[axis];
        int64_t dilation = outer->conv.dilations[axis - 2];
        if (outer->shape.dims[axis] != inner->shape.dims[axis] || start < 0 || start > room || (dilation > 1 && room) ||
            outer->conv.strides[axis - 2] != inner->conv.strides[axis - 2] ||
            dilation != inner->conv.dilations[axis - 2])
            return false;
    }
    return true;
}

Node *weights_within(const Node *part, const Node *widest) {
    Node *weights = part->inputs[1];
    for (int axis = 2; axis < part->shape.rank && part->op == OP_CONV; axis++) {
        int64_t start = padding_before(widest, axis) - padding_before(part, axis);
        weights =
            ir_pad_axis(weights, axis, start, widest->inputs[1]->shape.dims[axis] - weights->shape.dims[axis] - start);
    }
    return weights;
}
