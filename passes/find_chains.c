// Finds the layers that are quicker as a chain than as launches of their own: see chain.h.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/chain.h"
#include "passes/choose.h"
#include "passes/demand.h"
#include "passes/layout.h"
#include "passes/precision.h"
#include "passes/stages.h"
#include "support/integers.h"

typedef struct {
    const Chain *chain;
    bool is_last;
} Member;

static bool is_float(const Node *node) {
    return node->type == TYPE_F32 || node->type == TYPE_F16;
}

// A convolution of single pixels is a matrix product with a row for each image.
static bool multiplies_rows(const Node *node) {
    if (node->op == OP_CONV && (node->conv.groups > 1 || shape_span(node->inputs[0]->shape, 2, node->shape.rank) > 1))
        return false;
    return (node->op == OP_CONV || node->op == OP_MATMUL) && is_float(node) && !node->is_constant && !node->chain;
}

static Shape as_matrices(const Node *product) {
    return product->op == OP_CONV ? SHAPE(1, product->shape.dims[0], product->shape.dims[1]) : product->shape;
}

static int element_size(const Node *node, const CompileOptions *options) {
    return wants_half(node, options) ? 2 : 4;
}

// The step that computes `layer` for a later one that takes `width` values from each row. False if there is none.
static bool describe_step(const Node *layer, const Chain *chain, int64_t width, ChainStep *step) {
    *step = (ChainStep){.columns = width};
    int last = last_long_axis(layer->shape);
    if (!is_float(layer) || last < 0 || layer->shape.dims[last] != width)
        return false;
    if (layer->op == OP_NORMALIZE) {
        step->kind = STEP_SOFTMAX;
        return layer->normalize.kind == NORMALIZE_SOFTMAX && layer->normalize.axes == 1U << last;
    }
    if (layer->op == OP_REDUCE) {
        step->kind = STEP_POOL;
        step->depth = shape_count(layer->inputs[0]->shape) / shape_count(layer->shape);
        return layer->reduce.function == FN_ADD && chain->batch == 1 && inner_axis(layer->inputs[0]) == last;
    }
    if (!multiplies_rows(layer))
        return false;
    step->kind = STEP_PRODUCT;
    step->depth = product_depth(layer);
    step->reads_along_depth =
        !layer->inputs[1]->is_constant && (layer->op == OP_CONV || inner_axis(layer->inputs[1]) == 1);
    return shape_equal(as_matrices(layer), SHAPE(chain->batch, chain->rows, width));
}

static double nanoseconds_alone(Node *layer, const CompileOptions *options) {
    if (multiplies_rows(layer)) {
        Problem problem = describe_problem(layer, options);
        return untuned_nanoseconds(layer->graph->context, &problem, options);
    }
    int64_t elements = shape_count(layer->inputs[0]->shape) + shape_count(layer->shape);
    return streaming_nanoseconds((double)elements * element_size(layer, options),
                                 &options->target->architecture->machine);
}

// `steps` has the last first.
static Chain in_order(Chain chain, const ChainStep *steps, int count) {
    const ChainStep *first = &steps[count - 1];
    if (first->kind != STEP_POOL)
        chain.steps[chain.step_count++] =
            (ChainStep){.kind = STEP_LOAD, .columns = first->kind == STEP_PRODUCT ? first->depth : first->columns};
    while (count > 0)
        chain.steps[chain.step_count++] = steps[--count];
    return chain;
}

// Of the chains that could end in `last`, takes the one that saves most.
static void find_chain(Node *last, Member *members, const CompileOptions *options) {
    Shape matrices = as_matrices(last);
    const Chain empty = {.batch = matrices.dims[0], .rows = matrices.dims[1]};
    Node *layers[MOST_STEPS], *layer = last;
    ChainStep steps[MOST_STEPS];
    int count = 0;
    for (int64_t width = matrices.dims[2]; layer && count < MOST_STEPS - 1; count++) {
        ChainStep *step = &steps[count];
        if (!describe_step(layer, &empty, width, step))
            break;
        step->operand_size = element_size(layer, options);
        layers[count] = layer;
        width = step->kind == STEP_PRODUCT ? step->depth : width;
        layer = step->kind == STEP_POOL ? nullptr : layer_before(layer->inputs[0]).layer;
    }
    if (count < 2)
        return;
    double apart = nanoseconds_alone(last, options), most_saved = 0;
    for (int length = 2; length <= count; length++) {
        Chain chain = in_order(empty, steps, length);
        apart += nanoseconds_alone(layers[length - 1], options);
        double saved = choose_chain(last->graph->context, &chain, apart, options);
        if (saved <= most_saved)
            continue;
        most_saved = saved;
        Chain *kept = NEW(last->graph->context, Chain);
        *kept = chain;
        for (int i = 0; i < length; i++)
            members[layers[i]->id] = (Member){kept, i == 0};
    }
}

static Node *join_chain(Node *node, void *state) {
    Member member = ((const Member *)state)[node->id];
    if (!member.chain)
        return node;
    Node *step = node;
    if (node->op == OP_CONV) {
        int64_t images = node->shape.dims[0], outputs = node->shape.dims[1], inputs = product_depth(node);
        step = ir_matmul(ir_reshape(node->inputs[0], SHAPE(1, images, inputs)),
                         ir_move_axis(ir_reshape(node->inputs[1], SHAPE(1, outputs, inputs)), 1, 2));
    }
    step->chain = member.chain;
    step->is_nested = !member.is_last;
    return ir_reshape(step, node->shape);
}

void find_chains(Program *program) {
    Graph *graph = program->graph;
    if (!program->options->target->architecture->fuses_by_cost)
        return;
    Member *members = NEW_ARRAY(graph->context, Member, graph->nodes.count);
    for (int id = graph->nodes.count - 1; id >= 0; id--)
        if (multiplies_rows(graph->nodes.items[id]) && !members[id].chain)
            find_chain(graph->nodes.items[id], members, program->options);
    ir_rewrite(graph, join_chain, members);
}
