// Removes work that changes nothing, joins neighbouring pads and concats, and finds rolls.
#include "passes/passes.h"

#include "ir/build.h"
#include "ir/evaluate.h"
#include "passes/layout.h"

#include <math.h>
#include <string.h>

double scalar_value(Node *node) {
    return node->is_constant && shape_count(node->shape) == 1 ? element_real(node->type, ir_constant_data(node), 0)
                                                              : NAN;
}

bool is_literal(Node *node, double value) {
    return scalar_value(node) == value;
}

static Node *drop_identity(Node *node) {
    bool commutes = is_function(node, FN_MULTIPLY) || (is_function(node, FN_ADD) && !type_is_float(node->type));
    if (!commutes && !is_function(node, FN_DIVIDE))
        return node;
    double identity = node->function == FN_ADD ? 0 : 1;
    if (is_literal(node->inputs[1], identity))
        return node->inputs[0];
    return commutes && is_literal(node->inputs[0], identity) ? node->inputs[1] : node;
}

bool pads_with_zeros(const Node *node) {
    return node->op == OP_PAD && node->pad.mode == PAD_CONSTANT && is_literal(node->inputs[1], 0);
}

static Node *join_pads(Node *outer) {
    Node *inner = outer->inputs[0], *x = inner->inputs[0];
    Node joined = *outer;
    for (int axis = 0; axis < x->shape.rank; axis++)
        joined.pad.before[axis] += inner->pad.before[axis];
    return ir_move_like(&joined, x, nullptr);
}

// The end of a tensor and then its start, as PyTorch's roll is exported, is a view of it padded by wrapping.
static Node *as_roll(Node *concat) {
    Node *end = concat->inputs[0], *start = concat->inputs[1];
    if (concat->input_count != 2 || end->op != OP_VIEW || start->op != OP_VIEW || end->inputs[0] != start->inputs[0])
        return nullptr;
    int axis = concat->axis, source = start->view.source[axis];
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {}, shift = after[axis] = start->shape.dims[axis];
    View moved = start->view;
    if (source < 0)
        return nullptr;
    moved.start[source] += shift * moved.step[axis];
    for (int i = 0; i < MAX_RANK; i++)
        if ((i < end->inputs[0]->shape.rank && moved.start[i] != end->view.start[i]) ||
            (i < end->shape.rank && (moved.source[i] != end->view.source[i] || moved.step[i] != end->view.step[i])))
            return nullptr;
    Node *whole = ir_view(start->inputs[0], concat->shape, start->view);
    return ir_slice(ir_pad(whole, before, after, PAD_WRAP, nullptr), axis, shift, concat->shape.dims[axis], 1);
}

// The latest concats, as the model has them and as they were rewritten.
constexpr int REMEMBERED = 8;
typedef struct {
    Node *originals[REMEMBERED], *results[REMEMBERED];
    int count;
} RecentConcats;

static bool is_prefix(const Node *earlier, const Node *concat) {
    return earlier && earlier->axis == concat->axis && earlier->input_count < concat->input_count &&
           memcmp(earlier->inputs, concat->inputs, (size_t)earlier->input_count * sizeof(Node *)) == 0;
}

// A dense block joins (a, b), then (a, b, c), and so on. As ((a, b), c), each part is stored once.
static Node *nest_concat(Node *concat, RecentConcats *recent) {
    Node *result = concat;
    for (int age = 1; age <= REMEMBERED && result == concat; age++) {
        int slot = (recent->count + REMEMBERED - age) % REMEMBERED;
        if (!is_prefix(recent->originals[slot], concat))
            continue;
        NodeList parts = {};
        PUSH(concat->graph->context, parts, recent->results[slot]);
        for (int i = recent->originals[slot]->input_count; i < concat->input_count; i++)
            PUSH(concat->graph->context, parts, concat->inputs[i]);
        result = ir_concat(parts.items, parts.count, concat->axis);
    }
    recent->originals[recent->count % REMEMBERED] = concat;
    recent->results[recent->count++ % REMEMBERED] = result;
    return result;
}

static Node *simplify_node(Node *node, void *state) {
    if (node->is_constant)
        return node;
    if (pads_with_zeros(node) && pads_with_zeros(node->inputs[0]))
        return join_pads(node);
    if (node->op != OP_CONCAT)
        return drop_identity(node);
    // Vectors cannot wrap.
    Node *roll = node->axis != inner_axis(node) ? as_roll(node) : nullptr;
    return roll ? roll : nest_concat(node, state);
}

void simplify(Program *program) {
    ir_rewrite(program->graph, simplify_node, &(RecentConcats){});
}
