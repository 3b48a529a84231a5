#include "passes/stages.h"

#include "passes/schedule.h"

// The convolution that only `last` depends on, through nothing but its bias and activation; or NULL.
static Node *convolution_before(Node *last, bool *is_slow) {
    enum { MOST_NODES = 16 };
    Node *found[MOST_NODES] = {last}, *convolution = NULL;
    int uses[MOST_NODES] = {1}, count = 1;
    for (int i = 0; i < count; i++) {
        Node *node = found[i];
        if (node->op == OP_CONV && node->decision && !convolution) {
            convolution = node;
            continue;
        }
        if (node->op != OP_ELEMENTWISE || !shape_equal(node->shape, last->shape))
            return NULL;
        *is_slow |= is_slow_function(node->function);
        for (int j = 0; j < node->input_count; j++) {
            if (node->inputs[j]->is_constant)
                continue;
            int seen = 0;
            while (seen < count && found[seen] != node->inputs[j])
                seen++;
            if (seen == MOST_NODES)
                return NULL;
            count += seen == count;
            found[seen] = node->inputs[j];
            uses[seen]++;
        }
    }
    for (int i = 0; i < count; i++)
        if (found[i]->users != uses[i])
            return NULL;
    return convolution;
}

static bool is_pointwise(const Problem *problem) {
    return problem->is_convolution && problem->groups == 1 && problem_taps(problem) == 1;
}

static bool can_expand(const Problem *pointwise, const Problem *depthwise) {
    return is_pointwise(pointwise) && allows_method(pointwise, METHOD_DIRECT) && pointwise->has_constant_weights &&
           pointwise->has_channels_last_input && pointwise->strides[HEIGHT] * pointwise->strides[WIDTH] == 1 &&
           depthwise->outputs == 1;
}

Node *stage_before(Node *product, Problem *problem) {
    Node *input = product->inputs[0];
    if (is_depthwise(problem) && input->op == OP_PAD && input->pad.mode == PAD_CONSTANT && input->users == 1 &&
        input->inputs[1]->is_constant && shape_span(input->shape, 0, 2) == shape_span(input->inputs[0]->shape, 0, 2))
        input = input->inputs[0];
    bool is_slow = false;
    Node *stage = convolution_before(input, &is_slow);
    const Problem *before = stage ? &stage->decision->problem : NULL;
    if (stage && is_pointwise(problem) && is_depthwise(before)) {
        problem->stage_taps = problem_taps(before);
        problem->stage_stride = before->strides[WIDTH];
    } else if (stage && is_depthwise(problem) && can_expand(before, problem)) {
        problem->stage_inputs = before->inputs;
    } else {
        return NULL;
    }
    problem->has_slow_stage = is_slow;
    return stage;
}
