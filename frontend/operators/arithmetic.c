// Elementwise arithmetic, comparison, logic and casts.
#include "frontend/compose.h"
#include "frontend/site.h"
#include "ir/check.h"

#include <math.h>

static void lower_unary(Call *call) {
    set_output(call, 0, ir_unary(call->variant, input(call, 0)));
}

// Before opset 7, `axis` said where the second operand's axes lie among the first's.
static Node *second_operand(const Call *call) {
    Node *a = input(call, 0), *b = input(call, 1);
    if (!has_attribute(call, "axis") || !attribute_integer(call, "broadcast", 0))
        return b;
    for (int axis = attribute_axis(call, a, 0) + b->shape.rank; axis < a->shape.rank; axis++)
        b = insert_axis(b, b->shape.rank);
    return b;
}

static void lower_binary(Call *call) {
    set_output(call, 0, ir_binary(call->variant, input(call, 0), second_operand(call)));
}

static void lower_swapped(Call *call) {
    set_output(call, 0, ir_binary(call->variant, second_operand(call), input(call, 0)));
}

static Node *combine_inputs(const Call *call, Function function) {
    Node *result = input(call, 0);
    for (int i = 1; i < call->input_count; i++)
        result = ir_binary(function, result, input(call, i));
    return result;
}

static void lower_variadic(Call *call) {
    set_output(call, 0, combine_inputs(call, call->variant));
}

static void lower_mean(Call *call) {
    Node *sum = combine_inputs(call, FN_ADD);
    set_output(call, 0, ir_divide(sum, ir_like(sum, call->input_count)));
}

static void lower_reciprocal(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_divide(ir_like(x, 1), x));
}

// null unless the exponent is one for which there is something cheaper and more exact than pow.
static Node *simple_power(Node *base, double exponent) {
    if (exponent == 0.5 && type_is_float(base->type))
        return ir_unary(FN_SQRT, base);
    if (exponent == 2)
        return ir_multiply(base, base);
    if (exponent == 3)
        return ir_multiply(ir_multiply(base, base), base);
    return exponent == 1 ? base : nullptr;
}

static Node *power_in(Type type, Node *base, Node *exponent) {
    return ir_cast(ir_binary(FN_POWER, ir_cast(base, type), ir_cast(exponent, type)), base->type);
}

static Node *power(Node *base, Node *exponent, double known_exponent) {
    if (type_is_float(base->type))
        return power_in(base->type == exponent->type ? base->type : widen_half(base)->type, base, exponent);
    if (!type_is_float(exponent->type) || floor(known_exponent) == known_exponent)
        return power_in(base->type, base, exponent);
    // A device's pow may fall just short of a whole result, which cutting to an integer would lose.
    Node *is_whole = ir_binary(FN_EQUAL, ir_unary(FN_FLOOR, exponent), exponent);
    return choose(is_whole, power_in(base->type, base, exponent), power_in(TYPE_F64, base, exponent));
}

static void lower_pow(Call *call) {
    Node *base = input(call, 0), *exponent = second_operand(call);
    double known = exponent->is_constant && shape_count(exponent->shape) == 1 ? input_real(call, 1, 0) : NAN;
    Node *simple = simple_power(base, known);
    Shape shape = broadcast_shapes(call->context, base->shape, exponent->shape);
    set_output(call, 0, simple ? ir_reshape(simple, shape) : power(base, exponent, known));
}

static void lower_mod(Call *call) {
    Node *a = input(call, 0), *b = input(call, 1);
    set_output(call, 0, attribute_integer(call, "fmod", 0) ? ir_binary(FN_REMAINDER, a, b) : modulo(a, b));
}

static void lower_sign(Call *call) {
    Node *x = input(call, 0);
    Node *unless_positive = choose(is_negative(x), ir_like(x, -1), x);
    set_output(call, 0, choose(ir_binary(FN_LESS, ir_like(x, 0), x), ir_like(x, 1), unless_positive));
}

static void lower_not(Call *call) {
    set_output(call, 0, logical_not(input(call, 0)));
}

static void lower_bitwise_not(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_binary(FN_XOR, x, ir_like(x, type_is_signed(x->type) ? -1 : type_highest(x->type))));
}

static void lower_bit_shift(Call *call) {
    require_attribute(call, "direction");
    Function shift = attribute_choice(call, "direction", "LEFT RIGHT") ? FN_SHIFT_RIGHT : FN_SHIFT_LEFT;
    set_output(call, 0, ir_binary(shift, input(call, 0), input(call, 1)));
}

static void lower_is_nan(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, logical_not(ir_binary(FN_EQUAL, x, x)));
}

static void lower_is_inf(Call *call) {
    Node *x = input(call, 0);
    check_float(x);
    // Nothing equals NaN.
    Node *positive = ir_like(x, attribute_integer(call, "detect_positive", 1) ? INFINITY : NAN);
    Node *negative = ir_like(x, attribute_integer(call, "detect_negative", 1) ? -INFINITY : NAN);
    set_output(call, 0, ir_binary(FN_OR, ir_binary(FN_EQUAL, x, positive), ir_binary(FN_EQUAL, x, negative)));
}

static void lower_where(Call *call) {
    set_output(call, 0, choose(input(call, 0), input(call, 1), input(call, 2)));
}

static void set_cast_output(Call *call, int64_t element) {
    set_output_value(call, 0, tensor_value(ir_cast(input(call, 0), element_type(call->context, element))));
}

static void lower_cast(Call *call) {
    require_attribute(call, "to");
    set_cast_output(call, attribute_integer(call, "to", 0));
}

static void lower_cast_like(Call *call) {
    set_cast_output(call, input_element(call, 1));
}

static void lower_bit_cast(Call *call) {
    // Decoded weights have lost their bits.
    element_type(call->context, input_element(call, 0));
    set_output(call, 0, ir_bitcast(input(call, 0), element_type(call->context, attribute_integer(call, "to", 0))));
}

#define UNARY(operator_name, function) {.name = (operator_name), .lower = lower_unary, .variant = (function)}
#define BINARY(operator_name, lowering, function)                                                                      \
    {.name = (operator_name), .lower = (lowering), .attributes = "axis broadcast", .variant = (function)}

static const char cast_limits[] = "not to or from strings; narrow types only as the source, in weights";

// clang-format off
OPERATOR_TABLE(arithmetic_operators,
    UNARY("Abs", FN_ABS),
    UNARY("Acos", FN_ACOS),
    UNARY("Acosh", FN_ACOSH),
    UNARY("Asin", FN_ASIN),
    UNARY("Asinh", FN_ASINH),
    UNARY("Atan", FN_ATAN),
    UNARY("Atanh", FN_ATANH),
    UNARY("Ceil", FN_CEIL),
    UNARY("Cos", FN_COS),
    UNARY("Cosh", FN_COSH),
    UNARY("Erf", FN_ERF),
    UNARY("Exp", FN_EXP),
    UNARY("Expm1", FN_EXPM1),
    UNARY("Floor", FN_FLOOR),
    UNARY("Log", FN_LOG),
    UNARY("Log1p", FN_LOG1P),
    UNARY("Neg", FN_NEGATE),
    UNARY("Round", FN_ROUND),
    UNARY("Sigmoid", FN_SIGMOID),
    UNARY("Sin", FN_SIN),
    UNARY("Sinh", FN_SINH),
    UNARY("Sqrt", FN_SQRT),
    UNARY("Tan", FN_TAN),
    UNARY("Tanh", FN_TANH),
    BINARY("Add", lower_binary, FN_ADD),
    BINARY("And", lower_binary, FN_AND),
    BINARY("Div", lower_binary, FN_DIVIDE),
    BINARY("Equal", lower_binary, FN_EQUAL),
    BINARY("Greater", lower_swapped, FN_LESS),
    BINARY("Less", lower_binary, FN_LESS),
    BINARY("Mul", lower_binary, FN_MULTIPLY),
    BINARY("Or", lower_binary, FN_OR),
    BINARY("Sub", lower_binary, FN_SUBTRACT),
    BINARY("Xor", lower_binary, FN_XOR),
    {.name = "BitCast", .lower = lower_bit_cast, .attributes = "to"},
    {.name = "BitShift", .lower = lower_bit_shift, .attributes = "direction"},
    {.name = "BitwiseAnd", .lower = lower_binary, .variant = FN_AND},
    {.name = "BitwiseNot", .lower = lower_bitwise_not},
    {.name = "BitwiseOr", .lower = lower_binary, .variant = FN_OR},
    {.name = "BitwiseXor", .lower = lower_binary, .variant = FN_XOR},
    {.name = "Cast", .lower = lower_cast, .attributes = "round_mode saturate to", .limits = cast_limits},
    {.name = "CastLike", .lower = lower_cast_like, .attributes = "round_mode saturate", .limits = cast_limits},
    {.name = "GreaterOrEqual", .lower = lower_swapped, .variant = FN_LESS_EQUAL},
    {.name = "IsInf", .lower = lower_is_inf, .attributes = "detect_negative detect_positive"},
    {.name = "IsNaN", .lower = lower_is_nan},
    {.name = "LessOrEqual", .lower = lower_binary, .variant = FN_LESS_EQUAL},
    {.name = "Max", .lower = lower_variadic, .variant = FN_MAX},
    {.name = "Mean", .lower = lower_mean},
    {.name = "Min", .lower = lower_variadic, .variant = FN_MIN},
    {.name = "Mod", .lower = lower_mod, .attributes = "fmod"},
    {.name = "Not", .lower = lower_not},
    {.name = "Pow", .lower = lower_pow, .attributes = "axis broadcast",
     .limits = "an integer base with a float exponent needs float64, unless the exponent is one whole constant"},
    {.name = "Reciprocal", .lower = lower_reciprocal},
    {.name = "Sign", .lower = lower_sign},
    {.name = "Sum", .lower = lower_variadic, .variant = FN_ADD},
    {.name = "Where", .lower = lower_where});
// clang-format on
