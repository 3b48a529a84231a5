// Each node is built again from stand-ins for its inputs, so that the rules are written only in the builders.
#include "ir/verify.h"

#include "ir/build.h"
#include "ir/check.h"
#include "ir/recurrence.h"

#include <string.h>

static const int input_counts[OP_COUNT] = {
    [OP_RESHAPE] = 1,
    [OP_VIEW] = 1,
    [OP_PAD] = 2,
    [OP_GATHER] = 2,
    [OP_SCATTER] = 3,
    [OP_REDUCE] = 1,
    [OP_ARG_REDUCE] = 1,
    [OP_SORT] = 1,
    [OP_SCAN] = 1,
    [OP_NORMALIZE] = 1,
    [OP_MATMUL] = 2,
    [OP_CONV] = 2,
    [OP_TILE_TRANSFORM] = 1,
    [OP_RECURRENCE] = RECURRENCE_INPUT_COUNT,
};

static Node *rebuild_elementwise(const Node *node, Node **inputs) {
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i]->shape.rank != node->shape.rank)
            fail(inputs[i]->graph->context, "operand %d has another rank", i);
    if (node->function == FN_CAST || node->function == FN_BITCAST)
        return (node->function == FN_CAST ? ir_cast : ir_bitcast)(inputs[0], node->type);
    return node->input_count == 1   ? ir_unary(node->function, inputs[0])
           : node->input_count == 2 ? ir_binary(node->function, inputs[0], inputs[1])
                                    : ir_ternary(node->function, inputs[0], inputs[1], inputs[2]);
}

static Node *rebuild(const Node *node, Node **inputs) {
    const int64_t *dims = node->shape.dims;
    Node *x = inputs[0];
    switch (node->op) {
    case OP_ELEMENTWISE: return rebuild_elementwise(node, inputs);
    case OP_RESHAPE:
    case OP_VIEW: return ir_move_like(node, x, nullptr);
    case OP_PAD: return ir_move_like(node, x, inputs[1]);
    case OP_CONCAT: return ir_concat(inputs, node->input_count, node->axis);
    case OP_GATHER: return ir_gather(x, inputs[1], node->axis);
    case OP_SCATTER: return ir_scatter(node->function, x, inputs[1], inputs[2], node->axis);
    case OP_REDUCE: return ir_reduce(node->reduce.function, x, node->reduce.axes);
    case OP_ARG_REDUCE: return ir_arg_reduce(x, node->axis, node->largest_first);
    case OP_SORT: return ir_sort(x, node->axis, dims[node->axis], node->largest_first);
    case OP_SCAN: return ir_scan(node->function, x, node->axis);
    case OP_NORMALIZE: return ir_normalize(node->normalize.kind, x, node->normalize.axes, node->normalize.epsilon);
    case OP_MATMUL: return ir_matmul(x, inputs[1]);
    case OP_CONV: return ir_conv(x, inputs[1], node->conv);
    case OP_TILE_TRANSFORM:
        return ir_tile_transform(x, node->transform.rows, dims[0], node->transform.columns, dims[1]);
    default: return ir_recurrence(*node->recurrence, inputs);
    }
}

static bool is_listed(const Graph *graph, const Node *node) {
    return node->id >= 0 && node->id < graph->nodes.count && graph->nodes.items[node->id] == node;
}

typedef struct {
    Context scratch;
    const Node *node;
} Check;

static void check_node(void *argument) {
    Check *check = argument;
    Context *scratch = &check->scratch;
    const Node *node = check->node;
    int expected = node->op == OP_ELEMENTWISE ? function_arity(node->function) : input_counts[node->op];
    if (node->op == OP_CONCAT ? node->input_count < 1 : node->input_count != expected)
        fail(scratch, "it has %d inputs", node->input_count);
    if (node->op == OP_CONSTANT && !node->data && shape_count(node->shape) > 0)
        fail(scratch, "it has no data");
    if (node->input_count == 0)
        return;
    Graph *graph = ir_graph(scratch);
    Node **stand_ins = NEW_ARRAY(scratch, Node *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const Node *input = node->inputs[i];
        if (!is_listed(node->graph, input) || input->id >= node->id)
            fail(scratch, "input %d does not come before it", i);
        if (node->is_constant && !input->is_constant && shape_count(node->shape) > 0)
            fail(scratch, "it is marked constant, but input %d is not", i);
        stand_ins[i] = ir_input(graph, "", input->type, input->shape);
    }
    const Node *rebuilt = rebuild(node, stand_ins);
    if (rebuilt->type != node->type || !shape_equal(rebuilt->shape, node->shape))
        fail(scratch, "its inputs give %s", describe(rebuilt));
}

void ir_verify(const Graph *graph) {
    for (int i = 0; i < graph->nodes.count; i++) {
        Check check = {.node = graph->nodes.items[i]};
        const char *fault = check.node->id == i ? nullptr : "its id is not its place";
        if (!fault && !attempt(&check.scratch, check_node, &check))
            fault = format(graph->context, "%s", check.scratch.message);
        context_destroy(&check.scratch);
        if (fault && strcmp(fault, OUT_OF_MEMORY) == 0)
            fail(graph->context, OUT_OF_MEMORY);
        if (fault)
            fail(graph->context, "internal error: IR node %%%d (%s, %s) is invalid: %s", i, op_name(check.node->op),
                 describe(check.node), fault);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        if (!is_listed(graph, graph->outputs.items[i].node))
            fail(graph->context, "internal error: output %d is not a node of the graph", i);
}
