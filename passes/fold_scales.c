// Folds constant scales and shifts after a convolution into its weights and one bias. Batch norm is the usual case.
#include "passes/passes.h"

#include "ir/build.h"

// x and c, for a node that is `function`(x, c) or `function`(c, x) with a constant c for each channel.
typedef struct {
    Node *x, *constant;
} Operands;

static bool match(const Node *node, Function function, Operands *operands) {
    if (!is_function(node, function) || node->type != TYPE_F32 || node->is_constant || node->shape.rank < 3)
        return false;
    int side = node->inputs[0]->is_constant;
    *operands = (Operands){node->inputs[side], node->inputs[!side]};
    Shape shape = operands->constant->shape;
    return operands->constant->is_constant && shape_count(shape) == shape.dims[1] &&
           shape_equal(operands->x->shape, node->shape) && operands->x->users <= 1;
}

static bool has_constant_weights(const Node *node) {
    return node->op == OP_CONV && node->inputs[1]->is_constant;
}

static Node *scale_convolution(const Node *conv, Node *scale) {
    Node *weights = ir_multiply(conv->inputs[1], ir_move_axis(scale, 1, 0));
    Node *scaled = ir_conv(conv->inputs[0], weights, conv->conv);
    scaled->origin = conv->origin;
    return scaled;
}

static Node *fold(Node *node, void *) {
    Operands outer, bias;
    bool scales = match(node, FN_MULTIPLY, &outer);
    if (scales && has_constant_weights(outer.x))
        return scale_convolution(outer.x, outer.constant);
    if (!(scales || match(node, FN_ADD, &outer)) || !match(outer.x, FN_ADD, &bias) || !has_constant_weights(bias.x))
        return node;
    Node *conv = scales ? scale_convolution(bias.x, outer.constant) : bias.x;
    return ir_add(conv, ir_binary(node->function, bias.constant, outer.constant));
}

void fold_scales(Program *program) {
    ir_rewrite(program->graph, fold, nullptr);
}
