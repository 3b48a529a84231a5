// Joins products of one input with constant weights into one: attention's queries, keys and values, the branches of
// fire and inception modules, detection heads. The launch then finishes each part on its own.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/choose.h"
#include "passes/joining.h"

// A pair of matrix products is usually a gate and what it multiplies, which is free only in the second of two launches.
constexpr int FEWEST_MATRICES = 3;
constexpr int MOST_JOINED = 4;
// No vector then straddles two parts.
constexpr int COLUMN_MULTIPLE = 16;
constexpr int CHANNEL_MULTIPLE = 4;

typedef struct {
    Node *parts[MOST_JOINED], *joined;
    Node *widest; // the convolution whose window holds the others'
    int count;
    int64_t outputs, outputs_taken;
} Group;

static int output_axis(const Node *product) {
    return product->op == OP_CONV ? 1 : 2;
}

static double convolution_nanoseconds(Node *conv, int64_t outputs, const CompileOptions *options) {
    Problem problem = describe_problem(conv, options);
    problem.outputs = outputs;
    return untuned_nanoseconds(conv->graph->context, &problem, options);
}

// A smaller kernel is filled out with zeros, which only a cost model that is fitted to the device can justify.
static bool admit_convolution(Group *group, Node *conv, const CompileOptions *options) {
    Node *widest = window_holds(group->widest, conv) ? group->widest : conv;
    if (!window_holds(widest, group->widest))
        return false;
    int64_t outputs = conv->shape.dims[1];
    bool gains = options->target->architecture->product_tiles
                     ? product_depth(conv) == product_depth(group->widest)
                     : convolution_nanoseconds(widest, group->outputs + outputs, options) <
                           convolution_nanoseconds(group->widest, group->outputs, options) +
                               convolution_nanoseconds(conv, outputs, options);
    group->widest = gains ? widest : group->widest;
    return gains;
}

static bool admit(Group *group, Node *product, const CompileOptions *options) {
    if (!group || group->count == MOST_JOINED || group->widest->op != product->op)
        return false;
    return product->op == OP_CONV ? admit_convolution(group, product, options)
                                  : shape_equal(group->widest->inputs[0]->shape, product->inputs[0]->shape);
}

// The joined weights are needed as early as the first product.
static void move_constants_first(Graph *graph) {
    NodeList ordered = {};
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
        if (!can_join_weights(node, options) || (node->op == OP_CONV && node->conv.groups > 1))
            continue;
        int64_t outputs = node->shape.dims[output_axis(node)];
        if (outputs % (node->op == OP_CONV ? CHANNEL_MULTIPLE : COLUMN_MULTIPLE))
            continue;
        Group **group = &by_input[shared_input(node)->id];
        if (!admit(*group, node, options)) {
            *group = NEW(graph->context, Group);
            (*group)->widest = node;
        }
        (*group)->parts[(*group)->count++] = node;
        (*group)->outputs += outputs;
        groups[id] = *group;
    }
    return groups;
}

static Node *join_group(const Group *group) {
    const Node *first = group->parts[0], *widest = group->widest;
    Node *weights[MOST_JOINED];
    for (int i = 0; i < group->count; i++)
        weights[i] = weights_within(group->parts[i], widest);
    if (first->op == OP_MATMUL)
        return ir_matmul(first->inputs[0], ir_concat(weights, group->count, 2));
    Node *x = shared_input(first);
    if (widest->inputs[0] != shared_input(widest))
        x = ir_move_like(widest->inputs[0], x, nullptr);
    return ir_conv(x, ir_concat(weights, group->count, 0), widest->conv);
}

static Node *take_part(Node *node, void *state) {
    Group *group = ((Group **)state)[node->id];
    if (!group || group->count < (node->op == OP_CONV ? 2 : FEWEST_MATRICES))
        return node;
    if (node == group->parts[0])
        group->joined = join_group(group);
    int64_t outputs = node->shape.dims[output_axis(node)];
    group->outputs_taken += outputs;
    return ir_slice(group->joined, output_axis(node), group->outputs_taken - outputs, outputs, 1);
}

void join_products(Program *program) {
    move_constants_first(program->graph);
    ir_rewrite(program->graph, take_part, find_groups(program->graph, program->options));
}
