// Quantizers wrap a max pool or a reordering in a dequantization and a quantization with the same parameters. Neither
// changes the order of values, so the layer between them can work on the integers themselves.
#include "passes/passes.h"

#include "ir/build.h"

static bool undoes(const Node *quantize, const Node *dequantize) {
    double scale = scalar_value(quantize->inputs[1]);
    return dequantize->inputs[0]->type == quantize->type &&
           shape_equal(dequantize->inputs[0]->shape, dequantize->shape) && scale > 1e-30 && scale < 1e30 &&
           is_literal(dequantize->inputs[1], scale) &&
           is_literal(dequantize->inputs[2], scalar_value(quantize->inputs[2]));
}

static Node *quantize_fill(const Node *quantize, Node *fill) {
    return ir_ternary(FN_QUANTIZE, fill, ir_reshape(quantize->inputs[1], (Shape){}),
                      ir_reshape(quantize->inputs[2], (Shape){}));
}

// What `quantize` would make of the node, computed from integers alone; or null.
static Node *in_integers(const Node *quantize, Node *node, int steps_left) {
    if (is_function(node, FN_DEQUANTIZE))
        return undoes(quantize, node) ? node->inputs[0] : nullptr;
    bool picks = node->op == OP_REDUCE && node->reduce.function == FN_MAX;
    bool moves = node->op == OP_RESHAPE || node->op == OP_VIEW || node->op == OP_PAD;
    Node *x = (picks || moves) && steps_left > 0 ? in_integers(quantize, node->inputs[0], steps_left - 1) : nullptr;
    if (!x)
        return nullptr;
    if (picks)
        return ir_reduce(FN_MAX, x, node->reduce.axes);
    return ir_move_like(node, x, node->op == OP_PAD ? quantize_fill(quantize, node->inputs[1]) : nullptr);
}

static Node *skip_round_trip(Node *node, void *) {
    constexpr int MOST_STEPS = 16;
    if (!is_function(node, FN_QUANTIZE) || node->is_constant || type_size(node->type) > 1 ||
        node->inputs[0]->type != TYPE_F32 || !shape_equal(node->inputs[0]->shape, node->shape))
        return node;
    // The pool keeps its own name in profiles.
    node->graph->origin = node->inputs[0]->origin;
    Node *integers = in_integers(node, node->inputs[0], MOST_STEPS);
    return integers ? integers : node;
}

void keep_quantized(Program *program) {
    ir_rewrite(program->graph, skip_round_trip, nullptr);
}
