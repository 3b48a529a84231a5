// Reductions, rankings and running sums.
#include "frontend/compose.h"
#include "frontend/lowering.h"
#include "ir/check.h"

#include <math.h>

typedef enum { SUM, PRODUCT, MINIMUM, MAXIMUM, MEAN, L1, L2, SUM_SQUARE, LOG_SUM, LOG_SUM_EXP } Reduction;

static Node *sum_of_squares(Node *x, AxisSet axes) {
    return ir_reduce(FN_ADD, ir_multiply(x, x), axes);
}

static Node *log_sum_exp(Node *x, AxisSet axes) {
    Node *largest = ir_reduce(FN_MAX, x, axes);
    Node *shift = choose(is_finite(largest), largest, ir_like(x, 0));
    Node *sum = ir_reduce(FN_ADD, ir_unary(FN_EXP, ir_subtract(x, shift)), axes);
    return ir_add(ir_unary(FN_LOG, sum), shift);
}

static Node *reduce(Reduction reduction, Node *x, AxisSet axes) {
    switch (reduction) {
    case SUM: return ir_reduce(FN_ADD, x, axes);
    case PRODUCT: return ir_reduce(FN_MULTIPLY, x, axes);
    case MINIMUM: return ir_reduce(FN_MIN, x, axes);
    case MAXIMUM: return ir_reduce(FN_MAX, x, axes);
    case MEAN: return reduce_mean(x, axes);
    case L1: return ir_reduce(FN_ADD, ir_unary(FN_ABS, x), axes);
    case L2: return ir_unary(FN_SQRT, sum_of_squares(as_real(x), axes));
    case SUM_SQUARE: return sum_of_squares(widen_half(x), axes);
    case LOG_SUM: return ir_unary(FN_LOG, ir_reduce(FN_ADD, as_real(x), axes));
    default: return log_sum_exp(as_real(x), axes);
    }
}

static void set_reduced_output(Call *call, Node *result, AxisSet axes) {
    set_output(call, 0, attribute_integer(call, "keepdims", 1) ? result : drop_axes(result, axes));
}

static void lower_reduce(Call *call) {
    Node *x = input(call, 0);
    AxisSet axes = resolve_axes(call, attribute_or_input_integers(call, "axes", 1), x->shape.rank);
    if (!axes && !attribute_integer(call, "noop_with_empty_axes", 0))
        axes = axis_range(0, x->shape.rank);
    set_reduced_output(call, ir_cast(reduce(call->variant, x, axes), x->type), axes);
}

static void lower_arg_reduce(Call *call) {
    Node *x = input(call, 0);
    int axis = attribute_axis(call, x, 0);
    bool takes_last = attribute_integer(call, "select_last_index", 0);
    Node *position = ir_arg_reduce(takes_last ? reverse_axis(x, axis) : x, axis, call->variant == MAXIMUM);
    if (takes_last)
        position = ir_subtract(ir_like(position, (double)x->shape.dims[axis] - 1), position);
    set_reduced_output(call, position, 1U << axis);
}

static void lower_top_k(Call *call) {
    Node *x = input(call, 0);
    int axis = attribute_axis(call, x, -1);
    int64_t count = input_integer(call, 1, attribute_integer(call, "k", -1));
    if (count < 0)
        fail(call->context, "k is missing or negative");
    Node *positions = ir_sort(x, axis, count, attribute_integer(call, "largest", 1));
    set_output(call, 0, ir_gather(x, positions, axis));
    set_output(call, 1, positions);
}

// Moves the elements `distance` places on along `axis`, with `fill` in the places that they leave.
static Node *delay(Node *x, int axis, int64_t distance, double fill) {
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    before[axis] = distance;
    return ir_slice(ir_pad(x, before, after, PAD_CONSTANT, ir_like(x, fill)), axis, 0, x->shape.dims[axis], 1);
}

static void lower_cumulative(Call *call) {
    Node *x = input(call, 0);
    input(call, 1);
    int axis = resolve_axis(call, input_integer(call, 1, 0), x->shape.rank);
    bool is_reversed = attribute_integer(call, "reverse", 0);
    x = is_reversed ? reverse_axis(x, axis) : x;
    if (attribute_integer(call, "exclusive", 0))
        x = delay(x, axis, 1, call->variant == FN_MULTIPLY);
    Node *running = ir_scan(call->variant, x, axis);
    set_output(call, 0, is_reversed ? reverse_axis(running, axis) : running);
}

static Node *log_add_exp(Node *a, Node *b) {
    Node *larger = ir_binary(FN_MAX, a, b), *ratio = ir_unary(FN_EXP, ir_subtract(ir_binary(FN_MIN, a, b), larger));
    return choose(is_finite(larger), ir_add(larger, ir_unary(FN_LOG1P, ratio)), larger);
}

// No one shift suits every prefix, so this cannot be a scan of exponentials. Each step doubles the span that is summed.
static void lower_log_cum_sum_exp(Call *call) {
    Node *x = widen_half(input(call, 0));
    check_float(x);
    int axis = attribute_axis(call, x, 0);
    for (int64_t span = 1; span < x->shape.dims[axis]; span *= 2)
        x = log_add_exp(x, delay(x, axis, span, -INFINITY));
    set_output(call, 0, ir_cast(x, input(call, 0)->type));
}

#define REDUCE(operator_name, reduction)                                                                               \
    {.name = (operator_name), .lower = lower_reduce, .attributes = reduce_attributes, .variant = (reduction)}

static const char reduce_attributes[] = "axes keepdims noop_with_empty_axes";
static const char arg_attributes[] = "axis keepdims select_last_index";

// clang-format off
OPERATOR_TABLE(reduction_operators,
    REDUCE("ReduceL1", L1),
    REDUCE("ReduceL2", L2),
    REDUCE("ReduceLogSum", LOG_SUM),
    REDUCE("ReduceLogSumExp", LOG_SUM_EXP),
    REDUCE("ReduceMax", MAXIMUM),
    REDUCE("ReduceMean", MEAN),
    REDUCE("ReduceMin", MINIMUM),
    REDUCE("ReduceProd", PRODUCT),
    REDUCE("ReduceSum", SUM),
    REDUCE("ReduceSumSquare", SUM_SQUARE),
    {.name = "ArgMax", .lower = lower_arg_reduce, .attributes = arg_attributes, .variant = MAXIMUM},
    {.name = "ArgMin", .lower = lower_arg_reduce, .attributes = arg_attributes, .variant = MINIMUM},
    {.name = "CumProd", .lower = lower_cumulative, .attributes = "exclusive reverse", .variant = FN_MULTIPLY},
    {.name = "CumSum", .lower = lower_cumulative, .attributes = "exclusive reverse", .variant = FN_ADD},
    {.name = "LogCumSumExp", .lower = lower_log_cum_sum_exp, .attributes = "axis"},
    {.name = "TopK", .lower = lower_top_k, .attributes = "axis k largest sorted"});
// clang-format on
