// A channel shuffle of a concat, as in ShuffleNet, takes an element from each part in turn. Written as a stack of the
// parts along a new last axis, it is done by the stores of the kernels that compute them.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/layout.h"

// Whether the view swaps `axis` with the next, and does nothing else.
static bool swaps_axes(const Node *view, int axis) {
    Shape from = view->inputs[0]->shape;
    for (int i = 0; i < view->shape.rank && view->shape.rank == from.rank; i++) {
        int source = i == axis ? i + 1 : i == axis + 1 ? axis : i;
        if (view->shape.dims[i] != from.dims[source] ||
            (from.dims[source] > 1 && (view->view.source[i] != source || view->view.step[i] != 1)))
            return false;
    }
    return view->shape.rank == from.rank;
}

// The concat that the node shuffles, with one group for each part; or null.
static Node *shuffled_concat(const Node *node) {
    if (node->op != OP_RESHAPE || node->is_constant || node->inputs[0]->op != OP_VIEW)
        return nullptr;
    Node *view = node->inputs[0], *groups = view->inputs[0];
    Node *concat = groups->op == OP_RESHAPE ? groups->inputs[0] : nullptr;
    if (!concat || concat->op != OP_CONCAT || concat->users > 1 || concat->shape.rank == MAX_RANK ||
        !shape_equal(concat->shape, node->shape))
        return nullptr;
    for (int i = 0; i < concat->input_count; i++)
        if (!shape_equal(with_new_axis(concat->inputs[i]->shape, concat->axis, concat->input_count), groups->shape))
            return nullptr;
    return swaps_axes(view, concat->axis) ? concat : nullptr;
}

// x itself, but as a function of `host`. The kernel of the host then stores it, which saves a launch that only copies.
static Node *carried_by(Node *host, Node *x) {
    return ir_ternary(FN_SELECT, ir_scalar(x->graph, TYPE_BOOL, 0), host, x);
}

static Node *interleave(Node *node, void *) {
    Node *concat = shuffled_concat(node);
    if (!concat)
        return node;
    int last = node->shape.rank - 1;
    Node *final = concat->inputs[concat->input_count - 1];
    NodeList parts = {};
    for (int i = 0; i < concat->input_count; i++) {
        Node *part = concat->inputs[i];
        part = part->op == OP_VIEW && final->op == OP_ELEMENTWISE ? carried_by(final, part) : part;
        part = ir_move_axis(part, concat->axis, last);
        PUSH(node->graph->context, parts, ir_reshape(part, with_new_axis(part->shape, last + 1, 1)));
    }
    Node *stacked = ir_concat(parts.items, parts.count, last + 1);
    return ir_move_axis(ir_reshape(stacked, ir_move_axis(node, concat->axis, last)->shape), last, concat->axis);
}

void interleave_shuffles(Program *program) {
    ir_rewrite(program->graph, interleave, nullptr);
}
