// Joins matrix products of one input with constant weights, such as attention's queries, keys and values, into one.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/precision.h"

// A pair is usually a gate and what it multiplies, and their product is free only in the second of two launches.
enum { FEWEST_JOINED = 3, MOST_JOINED = 4 };
// No vector then straddles two parts.
enum { COLUMN_MULTIPLE = 16 };

typedef struct {
    Node *weights[MOST_JOINED], *first, *joined;
    int count;
    int64_t columns_taken;
} Group;

static bool can_join(Node *node, const CompileOptions *options) {
    return node->op == OP_MATMUL && !node->is_constant && type_is_float(node->type) && node->inputs[1]->is_constant &&
           node->shape.dims[2] % COLUMN_MULTIPLE == 0 && !is_kept_fp32(node, options) &&
           (!wants_half(node, options) || fits_half(node->inputs[1]));
}

// The joined weights are needed as early as the first product.
static void move_constants_first(Graph *graph) {
    NodeList ordered = {0};
    for (int is_constant = 1; is_constant >= 0; is_constant--)
        for (int i = 0; i < graph->nodes.count; i++)
            if (graph->nodes.items[i]->is_constant == is_constant)
                PUSH(graph->context, ordered, graph->nodes.items[i]);
    graph->nodes = ordered;
    ir_prune(graph);
}

// Each product's group, by its id.
static Group **find_groups(const Graph *graph, const CompileOptions *options) {
    Group **groups = NEW_ARRAY(graph->context, Group *, graph->nodes.count);
    Group **by_input = NEW_ARRAY(graph->context, Group *, graph->nodes.count);
    for (int id = 0; id < graph->nodes.count; id++) {
        Node *node = graph->nodes.items[id];
        if (!can_join(node, options))
            continue;
        const Node *left = node->inputs[0];
        Group **group = &by_input[(left->op == OP_RESHAPE ? left->inputs[0] : left)->id];
        if (!*group || (*group)->count == MOST_JOINED || !shape_equal((*group)->first->inputs[0]->shape, left->shape)) {
            *group = NEW(graph->context, Group);
            (*group)->first = node;
        }
        (*group)->weights[(*group)->count++] = node->inputs[1];
        groups[id] = *group;
    }
    return groups;
}

static Node *take_part(Node *node, void *state) {
    Group *group = ((Group **)state)[node->id];
    if (!group || group->count < FEWEST_JOINED)
        return node;
    if (node == group->first)
        group->joined = ir_matmul(node->inputs[0], ir_concat(group->weights, group->count, 2));
    int64_t columns = node->shape.dims[2];
    group->columns_taken += columns;
    return ir_slice(group->joined, 2, group->columns_taken - columns, columns, 1);
}

void join_products(Program *program) {
    move_constants_first(program->graph);
    ir_rewrite(program->graph, take_part, find_groups(program->graph, program->options));
}
