// Activations that are more than one primitive function.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

#include <math.h>

static Node *relu(Node *x) {
    return ir_binary(FN_MAX, x, ir_like(x, 0));
}

static void lower_relu(Call *call) {
    set_output(call, 0, relu(input(call, 0)));
}

// Before opset 11, the bounds were attributes.
static Node *apply_bound(const Call *call, Function function, Node *x, const char *attribute, int index) {
    if (has_attribute(call, attribute))
        return ir_binary(function, x, ir_like(x, attribute_real(call, attribute, 0)));
    return has_input(call, index) ? ir_binary(function, x, ir_reshape(input(call, index), (Shape){})) : x;
}

static void lower_clip(Call *call) {
    Node *raised = apply_bound(call, FN_MAX, input(call, 0), "min", 1);
    set_output(call, 0, apply_bound(call, FN_MIN, raised, "max", 2));
}

static void lower_leaky_relu(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, choose(is_negative(x), scale_by(x, attribute_real(call, "alpha", 0.01F)), x));
}

static void lower_prelu(Call *call) {
    Node *x = input(call, 0), *slope = input(call, 1);
    // Before opset 7, a vector of slopes ran along the channels.
    if (call->opset < 7 && slope->shape.rank == 1 && x->shape.rank > 1)
        slope = along_axis(slope, 1, x->shape.rank);
    set_output(call, 0, choose(is_negative(x), ir_multiply(x, slope), x));
}

static void lower_thresholded_relu(Call *call) {
    Node *x = input(call, 0);
    Node *passes = ir_binary(FN_LESS, ir_like(x, attribute_real(call, "alpha", 1)), x);
    set_output(call, 0, choose(passes, x, ir_like(x, 0)));
}

static Node *elu(Node *x, double alpha, double rate) {
    return choose(is_negative(x), scale_by(ir_unary(FN_EXPM1, scale_by(x, rate)), alpha), x);
}

static void lower_elu(Call *call) {
    set_output(call, 0, elu(input(call, 0), attribute_real(call, "alpha", 1), 1));
}

static void lower_selu(Call *call) {
    Node *y = elu(input(call, 0), attribute_real(call, "alpha", 1.67326319F), 1);
    set_output(call, 0, scale_by(y, attribute_real(call, "gamma", 1.05070102F)));
}

static void lower_celu(Call *call) {
    double alpha = attribute_real(call, "alpha", 1);
    if (alpha == 0)
        fail(call->context, "alpha must not be zero");
    set_output(call, 0, elu(input(call, 0), alpha, 1 / alpha));
}

static Node *hard_sigmoid(Node *x, double alpha, double beta) {
    return clamp(shift_by(scale_by(x, alpha), beta), 0, 1);
}

static void lower_hard_sigmoid(Call *call) {
    double alpha = attribute_real(call, "alpha", 0.2F), beta = attribute_real(call, "beta", 0.5);
    set_output(call, 0, hard_sigmoid(input(call, 0), alpha, beta));
}

static void lower_hard_swish(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_multiply(x, hard_sigmoid(x, 1.0 / 6, 0.5)));
}

static Node *swish(const Call *call, Node *x) {
    return ir_multiply(x, ir_unary(FN_SIGMOID, scale_by(x, attribute_real(call, "alpha", 1))));
}

static void lower_swish(Call *call) {
    set_output(call, 0, swish(call, input(call, 0)));
}

// In this form, exp never overflows.
static Node *softplus(Node *x) {
    Node *small = ir_unary(FN_EXP, ir_unary(FN_NEGATE, ir_unary(FN_ABS, x)));
    return ir_add(relu(x), ir_unary(FN_LOG1P, small));
}

static void lower_softplus(Call *call) {
    set_output(call, 0, softplus(input(call, 0)));
}

static void lower_mish(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_multiply(x, ir_unary(FN_TANH, softplus(x))));
}

static void lower_softsign(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_divide(x, shift_by(ir_unary(FN_ABS, x), 1)));
}

static Node *approximate_gelu_curve(Node *x) {
    Node *cubic = ir_multiply(x, shift_by(scale_by(ir_multiply(x, x), 0.044715), 1));
    return ir_unary(FN_TANH, scale_by(cubic, sqrt(2 / M_PI)));
}

static Node *gelu(const Call *call, Node *x) {
    Node *curve = attribute_choice(call, "approximate", "none tanh") ? approximate_gelu_curve(x)
                                                                     : ir_unary(FN_ERF, scale_by(x, M_SQRT1_2));
    return ir_multiply(scale_by(x, 0.5), shift_by(curve, 1));
}

static void lower_gelu(Call *call) {
    set_output(call, 0, gelu(call, input(call, 0)));
}

static Node *gated_unit(const Call *call, Node *(*activation)(const Call *, Node *)) {
    Node *gate = input(call, 0), *value = require_shape(input(call, 1), gate->shape, "the gated value");
    check_same_type(gate, value);
    return ir_cast(ir_multiply(activation(call, widen_half(gate)), widen_half(value)), gate->type);
}

static void lower_geglu(Call *call) {
    set_output(call, 0, gated_unit(call, gelu));
}

static void lower_swiglu(Call *call) {
    set_output(call, 0, gated_unit(call, swish));
}

static void lower_shrink(Call *call) {
    Node *x = as_real(input(call, 0));
    double bias = attribute_real(call, "bias", 0), lambda = attribute_real(call, "lambd", 0.5);
    Node *unless_low = choose(ir_binary(FN_LESS, ir_like(x, lambda), x), shift_by(x, -bias), ir_like(x, 0));
    Node *y = choose(ir_binary(FN_LESS, x, ir_like(x, -lambda)), shift_by(x, bias), unless_low);
    set_output(call, 0, ir_cast(y, input(call, 0)->type));
}

static void lower_dropout(Call *call) {
    Node *x = input(call, 0);
    if (input_integer(call, 2, 0) && input_real(call, 1, 0.5) != 0)
        fail(call->context, "in training mode its result is random; export the model for inference");
    set_output(call, 0, x);
    set_output(call, 1, filled(call->graph, call->opset < 10 ? x->type : TYPE_BOOL, x->shape, 1));
}

// clang-format off
OPERATOR_TABLE(activation_operators,
    {.name = "Celu", .lower = lower_celu, .attributes = "alpha"},
    {.name = "Clip", .lower = lower_clip, .attributes = "max min"},
    {.name = "Dropout", .lower = lower_dropout, .attributes = "is_test ratio seed", .limits = "not in training mode"},
    {.name = "Elu", .lower = lower_elu, .attributes = "alpha"},
    {.name = "GeGLU", .lower = lower_geglu, .attributes = "approximate"},
    {.name = "Gelu", .lower = lower_gelu, .attributes = "approximate"},
    {.name = "HardSigmoid", .lower = lower_hard_sigmoid, .attributes = "alpha beta"},
    {.name = "HardSwish", .lower = lower_hard_swish},
    {.name = "LeakyRelu", .lower = lower_leaky_relu, .attributes = "alpha"},
    {.name = "Mish", .lower = lower_mish},
    {.name = "PRelu", .lower = lower_prelu},
    {.name = "Relu", .lower = lower_relu},
    {.name = "Selu", .lower = lower_selu, .attributes = "alpha gamma"},
    {.name = "Shrink", .lower = lower_shrink, .attributes = "bias lambd"},
    {.name = "Softplus", .lower = lower_softplus},
    {.name = "Softsign", .lower = lower_softsign},
    {.name = "SwiGLU", .lower = lower_swiglu, .attributes = "alpha"},
    {.name = "Swish", .lower = lower_swish, .attributes = "alpha"},
    {.name = "ThresholdedRelu", .lower = lower_thresholded_relu, .attributes = "alpha"});
// clang-format on
