// Normalisations, softmax among them.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

static double epsilon(const Call *call) {
    return attribute_real(call, "epsilon", 1e-5F);
}

// An input with one value for each channel of x, shaped to broadcast over it. Before opset 9, BatchNormalization may
// have one for each place of an image too.
static Node *per_channel(const Call *call, int index, const Node *x) {
    Node *values = input(call, index);
    if (x->shape.rank == 1)
        return require_shape(values, SHAPE(1), "a parameter");
    if (attribute_integer(call, "spatial", 1) == 0 && values->shape.rank > 1)
        return ir_reshape(values, shape_with_size(x->shape, 0, 1));
    return along_axis(require_shape(values, SHAPE(x->shape.dims[1]), "a parameter"), 1, x->shape.rank);
}

static Node *variance_about(Node *x, Node *mean, AxisSet axes) {
    Node *centred = ir_subtract(x, mean);
    return reduce_mean(ir_multiply(centred, centred), axes);
}

static Node *deviation(const Call *call, Node *variance) {
    return ir_unary(FN_SQRT, shift_by(variance, epsilon(call)));
}

static void update_running(Call *call, int output, Node *current) {
    Node *running = input(call, 2 + output);
    double momentum = attribute_real(call, "momentum", 0.9F);
    current = ir_reshape(ir_cast(current, running->type), running->shape);
    set_output(call, output, ir_add(scale_by(running, momentum), scale_by(current, 1 - momentum)));
}

static void lower_batch_normalization(Call *call) {
    Node *x = input(call, 0), *wide = widen_half(x), *parameters[4];
    check_float(x);
    for (int i = 0; i < 4; i++)
        parameters[i] = ir_cast(per_channel(call, 1 + i, x), wide->type);
    Node *mean = parameters[2], *variance = parameters[3];
    if (attribute_integer(call, "training_mode", 0)) {
        AxisSet axes = axis_range(0, x->shape.rank) & ~2U;
        mean = reduce_mean(wide, axes);
        variance = variance_about(wide, mean, axes);
        update_running(call, 1, mean);
        update_running(call, 2, variance);
    } else if (has_output(call, 1)) {
        fail(call->context, "it has the outputs of training; export the model in evaluation mode");
    }
    Node *scale = ir_divide(parameters[0], deviation(call, variance));
    Node *shift = ir_subtract(parameters[1], ir_multiply(mean, scale));
    set_output(call, 0, ir_add(ir_multiply(x, ir_cast(scale, x->type)), ir_cast(shift, x->type)));
}

static Node *standardize_from(const Call *call, Node *x, int first_axis) {
    return ir_normalize(NORMALIZE_STANDARD, x, axis_range(first_axis, x->shape.rank), epsilon(call));
}

static Node *scale_channels(const Call *call, Node *x) {
    return ir_add(ir_multiply(x, per_channel(call, 1, x)), per_channel(call, 2, x));
}

static void lower_instance_normalization(Call *call) {
    check_axis(input(call, 0), 1);
    set_output(call, 0, scale_channels(call, standardize_from(call, input(call, 0), 2)));
}

static void lower_group_normalization(Call *call) {
    Node *x = input(call, 0);
    check_axis(x, 1);
    int64_t groups = attribute_count(call, "num_groups", 0);
    Node *y = standardize_from(call, reshape_axes(x, 1, 2, SHAPE(groups, x->shape.dims[1] / groups)), 2);
    // Until opset 21, the parameters are for each group.
    bool per_group = call->opset < 21 && shape_count(input(call, 1)->shape) == groups;
    set_output(call, 0,
               per_group ? ir_reshape(scale_channels(call, y), x->shape)
                         : scale_channels(call, ir_reshape(y, x->shape)));
}

static void lower_layer_normalization(Call *call) {
    Node *x = input(call, 0), *scale = input(call, 1);
    AxisSet axes = axis_range(attribute_axis(call, x, -1), x->shape.rank);
    Node *y =
        ir_multiply(ir_cast(ir_normalize((Normalization)call->variant, x, axes, epsilon(call)), scale->type), scale);
    set_output(call, 0,
               require_shape(has_input(call, 2) ? ir_add(y, input(call, 2)) : y, x->shape, "the scaled input"));
    if (has_output(call, 1) || has_output(call, 2)) {
        Node *stashed = ir_cast(x, element_type(call->context, attribute_integer(call, "stash_type", ELEMENT_FLOAT)));
        Node *mean = reduce_mean(stashed, axes);
        set_output(call, 1, mean);
        set_output(call, 2, ir_divide(ir_like(mean, 1), deviation(call, variance_about(stashed, mean, axes))));
    }
}

static void lower_mean_variance_normalization(Call *call) {
    Node *x = widen_half(input(call, 0));
    Integers listed =
        has_attribute(call, "axes") ? attribute_integers(call, "axes") : (Integers){(int64_t[]){0, 2, 3}, 3, 3};
    AxisSet axes = listed.count ? resolve_axes(call, listed, x->shape.rank) : axis_range(0, x->shape.rank);
    Node *mean = reduce_mean(x, axes);
    Node *spread = shift_by(ir_unary(FN_SQRT, variance_about(x, mean, axes)), attribute_real(call, "epsilon", 1e-9F));
    set_output(call, 0, ir_cast(ir_divide(ir_subtract(x, mean), spread), input(call, 0)->type));
}

static void lower_lp_normalization(Call *call) {
    Node *x = widen_half(input(call, 0));
    check_float(x);
    int64_t p = attribute_integer(call, "p", 2);
    if (p != 1 && p != 2)
        fail(call->context, "p must be 1 or 2");
    Node *sum = ir_reduce(FN_ADD, p == 1 ? ir_unary(FN_ABS, x) : ir_multiply(x, x), 1U << attribute_axis(call, x, -1));
    Node *norm = p == 1 ? sum : ir_unary(FN_SQRT, sum), *zero = ir_like(x, 0);
    set_output(call, 0,
               ir_cast(choose(ir_binary(FN_EQUAL, norm, zero), zero, ir_divide(x, norm)), input(call, 0)->type));
}

static void lower_local_response_normalization(Call *call) {
    Node *x = widen_half(input(call, 0));
    check_float(x);
    int64_t size = attribute_count(call, "size", 0);
    Node *padded = ir_pad_axis(x, 1, (size - 1) / 2, size / 2), *window = ir_window(padded, 1, size, 1, 1);
    Node *sum = ir_reshape(ir_reduce(FN_ADD, ir_multiply(window, window), 1U << x->shape.rank), x->shape);
    Node *base =
        shift_by(scale_by(sum, attribute_real(call, "alpha", 1e-4F) / (double)size), attribute_real(call, "bias", 1));
    Node *factor = ir_binary(FN_POWER, base, ir_like(base, -attribute_real(call, "beta", 0.75)));
    set_output(call, 0, ir_cast(ir_multiply(x, factor), input(call, 0)->type));
}

AxisSet softmax_axes(const Call *call, const Node *x, int64_t opset) {
    // Until opset 13, the input is seen as a matrix whose rows begin at `axis`.
    return opset < 13 ? axis_range(attribute_axis(call, x, 1), x->shape.rank) : 1U << attribute_axis(call, x, -1);
}

static void lower_softmax(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_normalize((Normalization)call->variant, x, softmax_axes(call, x, call->opset), 0));
}

static void lower_hardmax(Call *call) {
    Node *x = input(call, 0);
    AxisSet axes = softmax_axes(call, x, call->opset);
    int axis = __builtin_ctz(axes), end = axis + __builtin_popcount(axes);
    Node *rows = reshape_axes(x, axis, end, SHAPE(shape_span(x->shape, axis, end)));
    Node *places = along_axis(iota(call->graph, TYPE_I64, rows->shape.dims[axis]), axis, rows->shape.rank);
    Node *marks = shape_count(x->shape) ? ir_binary(FN_EQUAL, places, ir_arg_reduce(rows, axis, true)) : rows;
    set_output(call, 0, ir_reshape(ir_cast(marks, x->type), x->shape));
}

OPERATOR_TABLE(
    normalization_operators, //
    {.name = "BatchNormalization",
     .lower = lower_batch_normalization,
     .attributes = "epsilon is_test momentum spatial training_mode",
     .limits = "training only from opset 14"},
    {.name = "InstanceNormalization", .lower = lower_instance_normalization, .attributes = "epsilon"},
    {.name = "GroupNormalization", .lower = lower_group_normalization, .attributes = "epsilon num_groups stash_type"},
    {.name = "LayerNormalization",
     .lower = lower_layer_normalization,
     .attributes = "axis epsilon stash_type",
     .variant = NORMALIZE_STANDARD},
    {.name = "RMSNormalization",
     .lower = lower_layer_normalization,
     .attributes = "axis epsilon stash_type",
     .variant = NORMALIZE_RMS},
    {.name = "MeanVarianceNormalization", .lower = lower_mean_variance_normalization, .attributes = "axes epsilon"},
    {.name = "LpNormalization", .lower = lower_lp_normalization, .attributes = "axis p"},
    {.name = "LRN", .lower = lower_local_response_normalization, .attributes = "alpha beta bias size"},
    {.name = "Softmax", .lower = lower_softmax, .attributes = "axis", .variant = NORMALIZE_SOFTMAX},
    {.name = "LogSoftmax", .lower = lower_softmax, .attributes = "axis", .variant = NORMALIZE_LOG_SOFTMAX},
    {.name = "Hardmax", .lower = lower_hardmax, .attributes = "axis"});
