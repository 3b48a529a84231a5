// Folds constants. What a kernel reads of them becomes a literal if it is one value, and weights otherwise.
#include "passes/passes.h"

#include "ir/build.h"
#include "ir/evaluate.h"
#include "passes/precision.h"

typedef struct {
    const CompileOptions *options;
    Node **placed; // by the constant's id, and twice over: in its own type, and in half
} Placing;

// Whether storing the constant would repeat the elements of a smaller one.
static bool repeats(const Node *constant) {
    while (constant->op == OP_RESHAPE)
        constant = constant->inputs[0];
    return constant->op == OP_VIEW && shape_count(constant->shape) > shape_count(constant->inputs[0]->shape);
}

static Node *place(const Placing *placing, Node *constant, bool in_half) {
    if (shape_count(constant->shape) <= 1) {
        ir_constant_data(constant);
        return constant;
    }
    Node **placed = &placing->placed[2 * constant->id + in_half];
    if (!*placed && repeats(constant))
        *placed = ir_move_like(constant, place(placing, constant->inputs[0], in_half), nullptr);
    else if (!*placed)
        *placed =
            ir_weights(constant->type, in_half && fits_half(constant) ? ir_cast(constant, TYPE_F16) : constant, 0);
    return *placed;
}

static bool is_half_product(const Node *node) {
    while (node->op == OP_RESHAPE || node->op == OP_VIEW)
        node = node->inputs[0];
    return node->decision && node->decision->problem.precision == PRECISION_FP16;
}

// Biases and tables take the type of their tensors. Scales and the like are small, and stay exact.
static bool takes_half_constants(const Node *node, const CompileOptions *options) {
    bool is_bias = is_function(node, FN_ADD) && (is_half_product(node->inputs[0]) || is_half_product(node->inputs[1]));
    return wants_half(node, options) && (is_bias || node->op == OP_GATHER || node->chain || is_half_product(node));
}

static Node *place_operands(Node *node, void *state) {
    const Placing *placing = state;
    if (node->is_constant)
        return node;
    // The node is made again, since it must come after what it reads.
    Node **inputs = NEW_ARRAY(node->graph->context, Node *, node->input_count);
    bool reads_constant = false;
    for (int i = 0; i < node->input_count; i++) {
        Node *input = inputs[i] = node->inputs[i];
        if (input->is_constant)
            inputs[i] =
                place(placing, input, input->type == node->type && takes_half_constants(node, placing->options));
        reads_constant |= input->is_constant;
    }
    if (!reads_constant)
        return node;
    Node *again = ir_node(node->graph, node->op, node->type, node->shape, nullptr, 0);
    *again = *node;
    again->inputs = inputs;
    return again;
}

void place_constants(Program *program) {
    Graph *graph = program->graph;
    // An output that is a constant is copied from weights by a kernel, like any other.
    for (int i = 0; i < graph->outputs.count; i++) {
        Node **output = &graph->outputs.items[i].node;
        if ((*output)->is_constant && shape_count((*output)->shape) > 0) {
            *output = ir_unary(FN_COPY, *output);
            (*output)->is_constant = false;
        }
    }
    Placing placing = {program->options, NEW_ARRAY(graph->context, Node *, 2 * graph->nodes.count)};
    ir_rewrite(graph, place_operands, &placing);
}
