#include "ir/graph.h"

// Views such as a convolution's windows are far larger than anything stored, so this only keeps sizes from overflowing.
constexpr int64_t max_elements = INT64_C(1) << 48;

Graph *ir_graph(Context *context) {
    Graph *graph = NEW(context, Graph);
    graph->context = context;
    return graph;
}

static void check_shape(Context *context, Shape shape) {
    if (shape.rank < 0 || shape.rank > MAX_RANK)
        fail(context, "a tensor has too many axes (%d)", shape.rank);
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t size = shape.dims[axis];
        if (size < 0)
            fail(context, "a tensor has a negative size (%s)", shape_text(context, shape));
        if (size > max_elements / count)
            fail(context, "a tensor is too large (%s)", shape_text(context, shape));
        count *= size ? size : 1;
    }
}

Node *ir_node(Graph *graph, Op op, Type type, Shape shape, Node *const *inputs, int input_count) {
    check_shape(graph->context, shape);
    Node *node = NEW(graph->context, Node);
    *node = (Node){.graph = graph, .id = graph->nodes.count, .op = op, .type = type, .shape = shape};
    node->origin = input_count ? graph->origin : nullptr;
    node->inputs = NEW_ARRAY(graph->context, Node *, input_count);
    node->input_count = input_count;
    node->is_constant = op != OP_INPUT && op != OP_WEIGHTS;
    for (int i = 0; i < input_count; i++) {
        node->inputs[i] = inputs[i];
        node->is_constant &= inputs[i]->is_constant;
    }
    node->is_constant |= shape_count(shape) == 0;
    PUSH(graph->context, graph->nodes, node);
    return node;
}

void ir_prune(Graph *graph) {
    // A kernel's loop over an empty tensor never runs, but its reader still prints one value.
    static constexpr int64_t no_elements = 0;
    NodeList *nodes = &graph->nodes;
    for (int i = 0; i < nodes->count; i++)
        nodes->items[i]->users = 0;
    for (int i = 0; i < graph->outputs.count; i++)
        graph->outputs.items[i].node->users++;
    for (int i = nodes->count - 1; i >= 0; i--) {
        Node *node = nodes->items[i];
        if (node->op != OP_INPUT && (node->data || shape_count(node->shape) == 0)) {
            node->op = OP_CONSTANT;
            node->input_count = 0;
            node->data = shape_count(node->shape) ? node->data : &no_elements;
        }
        for (int j = 0; node->users && j < node->input_count; j++)
            node->inputs[j]->users++;
    }
    int kept = 0;
    for (int i = 0; i < nodes->count; i++) {
        Node *node = nodes->items[i];
        if (node->users || node->op == OP_INPUT) {
            node->id = kept;
            nodes->items[kept++] = node;
        }
    }
    nodes->count = kept;
}

void ir_rewrite(Graph *graph, Node *(*rule)(Node *node, void *state), void *state) {
    ir_prune(graph);
    NodeList old = graph->nodes;
    Node **replacements = NEW_ARRAY(graph->context, Node *, old.count);
    graph->nodes = (NodeList){};
    for (int i = 0; i < old.count; i++) {
        Node *node = old.items[i];
        for (int j = 0; j < node->input_count; j++)
            node->inputs[j] = replacements[node->inputs[j]->id];
        PUSH(graph->context, graph->nodes, node);
        graph->origin = node->origin;
        replacements[i] = rule(node, state);
        if (replacements[i] != node)
            replacements[i]->users += node->users;
    }
    graph->origin = nullptr;
    for (int i = 0; i < graph->outputs.count; i++)
        graph->outputs.items[i].node = replacements[graph->outputs.items[i].node->id];
    release(graph->context, old.items);
    release(graph->context, replacements);
    ir_prune(graph);
}

const char *op_name(Op op) {
    static const char *const names[OP_COUNT] = {
        [OP_INPUT] = "input",
        [OP_CONSTANT] = "constant",
        [OP_WEIGHTS] = "weights",
        [OP_ELEMENTWISE] = "elementwise",
        [OP_RESHAPE] = "reshape",
        [OP_VIEW] = "view",
        [OP_PAD] = "pad",
        [OP_CONCAT] = "concat",
        [OP_GATHER] = "gather",
        [OP_SCATTER] = "scatter",
        [OP_REDUCE] = "reduce",
        [OP_ARG_REDUCE] = "arg_reduce",
        [OP_SORT] = "sort",
        [OP_SCAN] = "scan",
        [OP_NORMALIZE] = "normalize",
        [OP_MATMUL] = "matmul",
        [OP_CONV] = "conv",
        [OP_TILE_TRANSFORM] = "tile_transform",
        [OP_RECURRENCE] = "recurrence",
    };
    return names[op];
}

#define AS_ROW(name, arity) {#name, arity},
static const struct {
    const char *name;
    int arity;
} functions[FN_COUNT] = {FUNCTIONS(AS_ROW)};

const char *function_name(Function function) {
    return functions[function].name;
}

int function_arity(Function function) {
    return functions[function].arity;
}
