// Makes a chain of a pointwise, a depthwise and a pointwise convolution, where computing a tile's border again costs
// less than a launch and a trip through memory.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/chain.h"
#include "passes/choose.h"
#include "passes/cost.h"
#include "passes/stages.h"

#include <math.h>

enum { EXPAND, DEPTHWISE, PROJECT, LAYERS };

typedef struct {
    Node *nodes[LAYERS];
    Problem problems[LAYERS];
} Block;

static bool take_layer(Block *block, int place, Node *node, const CompileOptions *options) {
    if (node->op != OP_CONV || node->shape.rank != 4 || node->is_constant || !node->inputs[1]->is_constant)
        return false;
    block->nodes[place] = node;
    const Problem *problem = &block->problems[place];
    block->problems[place] = describe_problem(node, options);
    if (problem->precision > PRECISION_FP16)
        return false;
    if (place == DEPTHWISE)
        return is_depthwise(problem) && problem->outputs == 1 &&
               problem->dilations[HEIGHT] * problem->dilations[WIDTH] == 1;
    return problem->groups * problem_taps(problem) * problem->strides[HEIGHT] * problem->strides[WIDTH] == 1;
}

static bool find_block(Node *last, Block *block, const CompileOptions *options) {
    for (int place = PROJECT; last && take_layer(block, place, last, options); place--) {
        if (place == EXPAND)
            return true;
        Approach approach = layer_before(place == DEPTHWISE ? without_padding(last->inputs[0]) : last->inputs[0]);
        last = approach.is_reshaped ? nullptr : approach.layer;
    }
    return false;
}

static Chain describe_block(const Block *block) {
    Chain chain = {.batch = 1, .window = block->problems[DEPTHWISE], .step_count = 1 + LAYERS};
    chain.steps[0] = (ChainStep){.kind = STEP_LOAD, .columns = block->problems[EXPAND].inputs};
    for (int place = 0; place < LAYERS; place++)
        chain.steps[1 + place] = (ChainStep){
            .kind = place == DEPTHWISE ? STEP_DEPTHWISE : STEP_PRODUCT,
            .depth = product_depth(block->nodes[place]),
            .columns = block->nodes[place]->shape.dims[1],
            .operand_size = stored_size(&block->problems[place]),
        };
    return chain;
}

// Of the better of the two ways to run a pair of neighbours: apart, or with the first as a stage of the second.
static double pair_nanoseconds(const Problem *host, double apart, const Target *target) {
    Schedule forced = unset_schedule();
    forced.fuse = 1;
    Schedule fused = complete_schedule(host, target, &forced);
    return schedule_fault(host, &fused, target->architecture)
               ? apart
               : fmin(apart, estimate_nanoseconds(host, &fused, target->architecture));
}

static double nanoseconds_unchained(Block block, const CompileOptions *options) {
    double alone[LAYERS];
    for (int place = 0; place < LAYERS; place++)
        alone[place] = untuned_nanoseconds(block.nodes[place]->graph->context, &block.problems[place], options);
    Problem *depthwise = &block.problems[DEPTHWISE], *project = &block.problems[PROJECT];
    depthwise->stage_inputs = block.problems[EXPAND].inputs;
    project->stage_taps = problem_taps(depthwise);
    project->stage_stride = depthwise->strides[WIDTH];
    return fmin(pair_nanoseconds(depthwise, alone[EXPAND] + alone[DEPTHWISE], options->target) + alone[PROJECT],
                alone[EXPAND] + pair_nanoseconds(project, alone[DEPTHWISE] + alone[PROJECT], options->target));
}

// Neighbouring work-items take neighbouring output channels, so those are stored side by side.
static Node *pack_weights(Node *conv, void *options) {
    if (conv->op != OP_CONV || !conv->chain)
        return conv;
    Node *weights = conv->inputs[1];
    Type stored = describe_problem(conv, options).precision == PRECISION_FP16 ? TYPE_F16 : weights->type;
    weights = ir_weights(weights->type, ir_cast(ir_move_axis(weights, 0, 3), stored), 0);
    Node *packed = ir_conv(conv->inputs[0], ir_move_axis(weights, 3, 0), conv->conv);
    packed->chain = conv->chain;
    packed->is_nested = conv->is_nested;
    return packed;
}

void find_blocks(Program *program) {
    Graph *graph = program->graph;
    const CompileOptions *options = program->options;
    if (!options->target->architecture->fuses_by_cost || options->conv_method != METHOD_AUTO)
        return;
    for (int id = graph->nodes.count - 1; id >= 0; id--) {
        Block block;
        if (graph->nodes.items[id]->chain || !find_block(graph->nodes.items[id], &block, options))
            continue;
        Chain *chain = NEW(graph->context, Chain);
        *chain = describe_block(&block);
        if (choose_chain(graph->context, chain, nanoseconds_unchained(block, options), options) <= 0)
            continue;
        for (int place = 0; place < LAYERS; place++) {
            block.nodes[place]->chain = chain;
            block.nodes[place]->is_nested = place != PROJECT;
        }
    }
    ir_rewrite(graph, pack_weights, (void *)options);
}
