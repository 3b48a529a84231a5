#include "passes/stages.h"

#include "passes/schedule.h"

#include <stdlib.h>

constexpr int MOST_NODES = 24;
constexpr int MOST_OTHER_OPERANDS = 3;

// The nodes that lead to one, element by element, and how often those read each other.
typedef struct {
    Node *nodes[MOST_NODES];
    int uses[MOST_NODES], count;
} Trail;

static bool keeps_elements(const Node *node) {
    return node->op == OP_ELEMENTWISE || node->op == OP_RESHAPE;
}

static int place_in(const Trail *trail, const Node *node) {
    int place = 0;
    while (place < trail->count && trail->nodes[place] != node)
        place++;
    return place;
}

static bool follow_back(Node *last, Trail *trail) {
    *trail = (Trail){{last}, {1}, 1};
    for (int i = 0; i < trail->count; i++) {
        const Node *node = trail->nodes[i];
        for (int j = 0; j < node->input_count && keeps_elements(node); j++) {
            Node *input = node->inputs[j];
            if (input->is_constant || shape_count(input->shape) != shape_count(last->shape))
                continue;
            int place = place_in(trail, input);
            if (place == MOST_NODES)
                return false;
            trail->count += place == trail->count;
            trail->nodes[place] = input;
            trail->uses[place]++;
        }
    }
    return true;
}

static int by_id(const void *left, const void *right) {
    return (*(Node *const *)left)->id - (*(Node *const *)right)->id;
}

Approach layer_before(Node *last) {
    Trail trail, after = {};
    if (last->is_constant || !follow_back(last, &trail))
        return (Approach){};
    Trail sorted = trail;
    qsort(sorted.nodes, (size_t)sorted.count, sizeof(Node *), by_id);
    int first = sorted.count - 1;
    while (first > 0 && keeps_elements(sorted.nodes[first]))
        first--;
    Approach approach = {.layer = sorted.nodes[first]};
    int other_operands = 0;
    for (int i = first; i < sorted.count; i++) {
        Node *node = sorted.nodes[i];
        int following = 0, others = 0;
        for (int j = 0; j < node->input_count && i > first; j++) {
            bool follows = place_in(&after, node->inputs[j]) < after.count;
            following += follows;
            others += !follows && !node->inputs[j]->is_constant;
        }
        if (i > first && !following)
            continue;
        if (node->users != trail.uses[place_in(&trail, node)])
            return (Approach){};
        after.nodes[after.count++] = node;
        other_operands += others;
        approach.has_other_operands |= others > 0;
        approach.is_reshaped |= node->op == OP_RESHAPE;
        approach.is_slow |= node->op == OP_ELEMENTWISE && is_slow_function(node->function);
    }
    return other_operands <= MOST_OTHER_OPERANDS ? approach : (Approach){};
}

static bool is_pointwise(const Problem *problem) {
    return problem->is_convolution && problem->groups == 1 && problem_taps(problem) == 1;
}

static bool can_expand(const Problem *pointwise, const Problem *depthwise) {
    return is_pointwise(pointwise) && allows_method(pointwise, METHOD_DIRECT) && pointwise->has_constant_weights &&
           pointwise->has_channels_last_input && pointwise->strides[HEIGHT] * pointwise->strides[WIDTH] == 1 &&
           !pointwise->pool_taps && depthwise->outputs == 1;
}

Node *without_padding(Node *input) {
    bool pads_pixels = input->op == OP_PAD && input->pad.mode == PAD_CONSTANT && input->users == 1 &&
                       input->inputs[1]->is_constant &&
                       shape_span(input->shape, 0, 2) == shape_span(input->inputs[0]->shape, 0, 2);
    return pads_pixels ? input->inputs[0] : input;
}

Node *stage_before(Node *product, Problem *problem) {
    Node *input = is_depthwise(problem) ? without_padding(product->inputs[0]) : product->inputs[0];
    Approach approach = layer_before(input);
    Node *stage = approach.layer;
    if (!stage || stage->op != OP_CONV || !stage->decision || approach.has_other_operands || approach.is_reshaped)
        return nullptr;
    const Problem *before = &stage->decision->problem;
    if (is_pointwise(problem) && is_depthwise(before)) {
        problem->stage_taps = problem_taps(before);
        problem->stage_stride = before->strides[WIDTH];
    } else if (is_depthwise(problem) && can_expand(before, problem)) {
        problem->stage_inputs = before->inputs;
    } else {
        return nullptr;
    }
    problem->has_slow_stage = approach.is_slow;
    return stage;
}

Node *pool_before(Node *product, Problem *problem) {
    constexpr int MOST_TAPS = 9;
    Approach approach = layer_before(product->inputs[0]);
    Node *pool = approach.layer;
    if (!pool || approach.has_other_operands || pool->op != OP_REDUCE || !is_pointwise(problem) ||
        !problem->has_channels_last_input || problem->precision == PRECISION_OTHER)
        return nullptr;
    const Node *image = pool->inputs[0];
    int64_t taps = shape_count(image->shape) / shape_count(pool->shape);
    if (taps > MOST_TAPS || image->op != OP_VIEW)
        return nullptr;
    problem->pool_taps = taps;
    problem->pooled_pixels = shape_count(image->inputs[0]->shape) / problem->inputs;
    return pool;
}
