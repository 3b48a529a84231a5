// Gives each convolution and matrix product its schedule, and decides which of them run inside the next one's loads.
#include "passes/passes.h"

#include "passes/choose.h"
#include "passes/cost.h"
#include "passes/demand.h"
#include "passes/stages.h"
#include "passes/tuning.h"
#include "support/hash.h"

#include <math.h>
#include <string.h>

// The two ways to run a layer, and what the second saves in nanoseconds.
typedef struct {
    Decision alone;
    Schedule fused;
    double gain;
    UT_hash_handle hh;
} Options;

typedef struct {
    const Options *options;
    Node *stage;
    const Node *product; // the latest one that the node follows element by element, or null
    bool has_residual, has_slow_epilogue;
    double chain_gain; // the most that this layer and those before it can save, since none is both stage and host
} Link;

// Far above any estimate, so that a tuning file outweighs the cost model.
constexpr double forced_gain = 1e15;

static void weigh_fusion(Context *context, Options *found, const CompileOptions *options) {
    const Architecture *architecture = options->target->architecture;
    const Problem *problem = &found->alone.problem;
    Schedule fields = tuning_find(options->tuning, found->alone.key);
    if (fields.fuse == 1) {
        found->fused = decide(context, problem, options, true).schedule;
        found->gain = forced_gain;
    } else if (fields.fuse == UNSET && can_host_stage(problem) && !architecture->product_tiles) {
        fields.fuse = 1;
        found->fused = complete_schedule(problem, options->target, &fields);
        bool keeps_method = options->conv_method == METHOD_AUTO || found->fused.method == found->alone.schedule.method;
        if (keeps_method && !schedule_fault(problem, &found->fused, architecture))
            found->gain = estimate_nanoseconds(problem, &found->alone.schedule, architecture) -
                          estimate_nanoseconds(problem, &found->fused, architecture);
    } else if (fields.fuse == UNSET && architecture->fuses_by_rule) {
        found->gain = fuse_by_rule(problem, options->target, fields, &found->fused);
    }
}

// Networks repeat their layers, and ranking the candidates is most of the compiler's time.
static const Options *find_options(Context *context, Options **known, const Problem *problem,
                                   const CompileOptions *options) {
    const char *name =
        format(context, "%s %d %d %d %d %g", problem_key(context, problem, ""), problem->type, problem->has_residual,
               problem->has_slow_epilogue, problem->has_channels_last_input, problem->stage_nanoseconds);
    Options *found;
    HASH_FIND_STR(*known, name, found);
    if (!found) {
        found = NEW(context, Options);
        found->alone = decide(context, problem, options, false);
        weigh_fusion(context, found, options);
        HASH_ADD_KEYPTR(hh, *known, name, strlen(name), found);
    }
    return found;
}

static double chain_gain(const Link *links, const Node *node) {
    return node ? links[node->id].chain_gain : 0;
}

static double gain_as_host(const Link *links, const Link *link) {
    return link->stage ? link->options->gain + chain_gain(links, links[link->stage->id].stage) : 0;
}

static bool is_product(const Node *node) {
    return (node->op == OP_CONV || node->op == OP_MATMUL) && !node->is_constant && !node->chain;
}

// Foresees what fusion will put in each product's store.
static void find_epilogues(NodeList nodes, Link *links) {
    for (int id = 0; id < nodes.count; id++) {
        const Node *node = nodes.items[id], *product = is_product(node) ? node : nullptr;
        bool follows = node->op == OP_ELEMENTWISE || node->op == OP_RESHAPE;
        for (int i = 0; i < node->input_count && follows; i++) {
            const Node *earlier = links[node->inputs[i]->id].product;
            product = earlier && (!product || earlier->id > product->id) ? earlier : product;
        }
        if (!product || shape_count(product->shape) != shape_count(node->shape))
            continue;
        links[id].product = product;
        for (int i = 0; i < node->input_count && node->op == OP_ELEMENTWISE; i++) {
            const Node *input = node->inputs[i];
            links[product->id].has_residual |=
                links[input->id].product != product && shape_equal(input->shape, node->shape) && !input->is_constant;
            links[product->id].has_slow_epilogue |= is_slow_function(node->function);
        }
    }
}

static void nest_pool(Node *product, Problem *problem, const CompileOptions *options) {
    Context *context = product->graph->context;
    Problem pooling = *problem;
    Node *pool = pool_before(product, &pooling);
    if (!pool)
        return;
    double bytes = (double)(pooling.pooled_pixels * pooling.inputs + shape_count(pool->shape)) * stored_size(problem);
    pool->is_nested = untuned_nanoseconds(context, &pooling, options) <
                      untuned_nanoseconds(context, problem, options) +
                          streaming_nanoseconds(bytes, &options->target->architecture->machine);
    *problem = pool->is_nested ? pooling : *problem;
}

void choose_schedules(Program *program) {
    Context *context = program->graph->context;
    NodeList nodes = program->graph->nodes;
    Link *links = NEW_ARRAY(context, Link, nodes.count);
    Options *known = nullptr;
    find_epilogues(nodes, links);
    for (int id = 0; id < nodes.count; id++) {
        Node *node = nodes.items[id];
        if (!is_product(node))
            continue;
        Link *link = &links[id];
        Problem problem = describe_problem(node, program->options);
        problem.has_residual = link->has_residual;
        problem.has_slow_epilogue = link->has_slow_epilogue;
        if (program->options->target->architecture->fuses_by_cost)
            nest_pool(node, &problem, program->options);
        link->stage = stage_before(node, &problem);
        if (link->stage) {
            const Decision *before = link->stage->decision;
            problem.stage_nanoseconds =
                estimate_nanoseconds(&before->problem, &before->schedule, program->options->target->architecture) -
                before->problem.stage_nanoseconds;
        }
        link->options = find_options(context, &known, &problem, program->options);
        link->chain_gain = fmax(chain_gain(links, link->stage), gain_as_host(links, link));
        node->decision = NEW(context, Decision);
        *node->decision = link->options->alone;
    }
    for (int id = nodes.count - 1; id >= 0; id--) {
        Decision *decision = nodes.items[id]->decision;
        const Link *link = &links[id];
        // Of two neighbours that a tuning file makes hosts, the later one wins.
        if (link->stage && !decision->host &&
            (link->options->gain == forced_gain || gain_as_host(links, link) > chain_gain(links, link->stage))) {
            decision->schedule = link->options->fused;
            link->stage->decision->host = decision;
            link->stage->is_nested = true;
        }
    }
}
