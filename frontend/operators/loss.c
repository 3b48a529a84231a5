// The two loss operators.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

enum { REDUCTION_MEAN, REDUCTION_SUM, REDUCTION_NONE };

static Node *negative_log_likelihood(const Call *call, Node *logarithms) {
    check_float(logarithms);
    check_axis(logarithms, 1);
    Node *labels =
        require_shape(input(call, 1), shape_splice(call->context, logarithms->shape, 1, 2, (Shape){}), "the labels");
    Node *picked = widen_half(drop_axes(ir_gather(logarithms, insert_axis(labels, 1), 1), 1U << 1));
    Node *weights =
        has_input(call, 2)
            ? take(widen_half(require_shape(input(call, 2), SHAPE(logarithms->shape.dims[1]), "the weights")), labels,
                   0)
            : filled(call->graph, picked->type, labels->shape, 1);
    Node *losses = ir_unary(FN_NEGATE, ir_multiply(picked, weights));
    if (has_attribute(call, "ignore_index")) {
        Node *ignored =
            ir_binary(FN_EQUAL, labels, ir_like(labels, (double)attribute_integer(call, "ignore_index", 0)));
        losses = choose(ignored, ir_like(losses, 0), losses);
        weights = choose(ignored, ir_like(weights, 0), weights);
    }
    int reduction = attribute_choice(call, "reduction", "mean sum none");
    AxisSet axes = reduction == REDUCTION_NONE ? 0 : axis_range(0, labels->shape.rank);
    Node *total = ir_reduce(FN_ADD, losses, axes);
    if (reduction == REDUCTION_MEAN)
        total = ir_divide(total, ir_reduce(FN_ADD, weights, axes));
    return ir_cast(drop_axes(total, axes), logarithms->type);
}

static void lower_negative_log_likelihood(Call *call) {
    set_output(call, 0, negative_log_likelihood(call, input(call, 0)));
}

static void lower_softmax_cross_entropy(Call *call) {
    Node *logarithms = ir_normalize(NORMALIZE_LOG_SOFTMAX, input(call, 0), 1U << 1, 0);
    set_output(call, 0, negative_log_likelihood(call, logarithms));
    set_output(call, 1, logarithms);
}

OPERATOR_TABLE(loss_operators, //
               {.name = "NegativeLogLikelihoodLoss",
                .lower = lower_negative_log_likelihood,
                .attributes = "ignore_index reduction"},
               {.name = "SoftmaxCrossEntropyLoss",
                .lower = lower_softmax_cross_entropy,
                .attributes = "ignore_index reduction"});
