// The elementwise functions, on reals and on integers.
#include "ir/compute.h"

#include <math.h>
#include <string.h>

constexpr int RUN_LENGTH = 256;

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static double (*const library_functions[FN_COUNT])(double) = {
    [FN_ABS] = fabs,    [FN_FLOOR] = floor, [FN_CEIL] = ceil,       [FN_ROUND] = rint,  [FN_SQRT] = sqrt,
    [FN_EXP] = exp,     [FN_EXPM1] = expm1, [FN_LOG] = log,         [FN_LOG1P] = log1p, [FN_SIN] = sin,
    [FN_COS] = cos,     [FN_TAN] = tan,     [FN_ASIN] = asin,       [FN_ACOS] = acos,   [FN_ATAN] = atan,
    [FN_SINH] = sinh,   [FN_COSH] = cosh,   [FN_TANH] = tanh,       [FN_ASINH] = asinh, [FN_ACOSH] = acosh,
    [FN_ATANH] = atanh, [FN_ERF] = erf,     [FN_SIGMOID] = sigmoid,
};

static double real_function(Function function, Type type, double a, double b, double c) {
    switch (function) {
    case FN_NEGATE: return -a;
    case FN_ADD: return a + b;
    case FN_SUBTRACT: return a - b;
    case FN_MULTIPLY: return a * b;
    case FN_DIVIDE: return a / b;
    case FN_REMAINDER: return fmod(a, b);
    case FN_POWER: return pow(a, b);
    case FN_MIN: return a < b || isnan(a) ? a : b;
    case FN_MAX: return a > b || isnan(a) ? a : b;
    case FN_EQUAL: return a == b;
    case FN_LESS: return a < b;
    case FN_LESS_EQUAL: return a <= b;
    case FN_SELECT: return a != 0 ? b : c;
    // The quotient is rounded as a device rounds it, since that decides the ties. Storing the result saturates it.
    case FN_QUANTIZE: return fmax(rint(type == TYPE_F64 ? a / b : (float)(a / b)) + c, -INFINITY);
    case FN_DEQUANTIZE: return (a - c) * b;
    default: return library_functions[function](a);
    }
}

static uint64_t integer_power(Type type, Wide base, Wide exponent) {
    if (type_is_signed(type) && exponent.integer < 0)
        return base.integer == 1 || base.integer == -1 ? (exponent.bits & 1 ? base.bits : 1) : 0;
    uint64_t power = 1;
    for (; exponent.bits; exponent.bits >>= 1, base.bits *= base.bits)
        power *= exponent.bits & 1 ? base.bits : 1;
    return power;
}

static uint64_t integer_quotient(Type type, Wide a, Wide b) {
    if (b.bits == 0 || !type_is_signed(type))
        return b.bits ? a.bits / b.bits : 0;
    return b.integer == -1 ? -a.bits : (uint64_t)(a.integer / b.integer);
}

static uint64_t integer_function(Function function, Type type, Wide a, Wide b, Wide c) {
    bool less = type == TYPE_U64 ? a.bits < b.bits : a.integer < b.integer;
    bool negative = type != TYPE_U64 && a.integer < 0;
    uint64_t sign_fill = negative ? UINT64_MAX : 0;
    bool shifts_out = b.bits >= (uint64_t)type_size(type) * 8;
    switch (function) {
    case FN_NEGATE: return -a.bits;
    case FN_ABS: return negative ? -a.bits : a.bits;
    case FN_ADD: return a.bits + b.bits;
    case FN_SUBTRACT: return a.bits - b.bits;
    case FN_MULTIPLY: return a.bits * b.bits;
    case FN_DIVIDE: return integer_quotient(type, a, b);
    case FN_REMAINDER: return b.bits ? a.bits - integer_quotient(type, a, b) * b.bits : 0;
    case FN_POWER: return integer_power(type, a, b);
    case FN_MIN: return less ? a.bits : b.bits;
    case FN_MAX: return less ? b.bits : a.bits;
    case FN_AND: return a.bits & b.bits;
    case FN_OR: return a.bits | b.bits;
    case FN_XOR: return a.bits ^ b.bits;
    case FN_SHIFT_LEFT: return shifts_out ? 0 : a.bits << b.bits;
    case FN_SHIFT_RIGHT: return shifts_out ? sign_fill : ((a.bits ^ sign_fill) >> b.bits) ^ sign_fill;
    case FN_EQUAL: return a.bits == b.bits;
    case FN_LESS: return less;
    case FN_LESS_EQUAL: return less || a.bits == b.bits;
    case FN_SELECT: return a.bits ? b.bits : c.bits;
    default: return (a.bits - c.bits) * b.bits; // FN_DEQUANTIZE
    }
}

Wide combine(Function function, Type type, Wide a, Wide b) {
    if (function == FN_COPY)
        return b;
    if (type_is_float(type))
        return (Wide){.real = real_function(function, type, a.real, b.real, 0)};
    return (Wide){.bits = integer_function(function, type, a, b, b)};
}

// Leaves the results in `a`.
static void apply(Function function, Type type, int64_t count, Wide *a, const Wide *b, const Wide *c) {
    if (!type_is_float(type))
        for (int64_t i = 0; i < count; i++)
            a[i].bits = integer_function(function, type, a[i], b[i], c[i]);
    else if (function == FN_MULTIPLY) // scales whole networks' weights
        for (int64_t i = 0; i < count; i++)
            a[i].real *= b[i].real;
    else
        for (int64_t i = 0; i < count; i++)
            a[i].real = real_function(function, type, a[i].real, b[i].real, c[i].real);
}

void compute_elementwise(const Node *node, const void *const *inputs, void *result) {
    if (node->function == FN_COPY || node->function == FN_BITCAST) {
        memcpy(result, inputs[0], byte_count(node));
        return;
    }
    int count = node->input_count;
    // With three operands, it is the second whose type says how to compute.
    Type type = node->inputs[count / 2]->type;
    bool as_real = type_is_float(type) || type_is_float(node->type);
    Strides arrays[MAX_WALKED_ARRAYS];
    for (int i = 0; i <= count; i++)
        arrays[i] = dense_strides(i < count ? node->inputs[i]->shape : node->shape);
    Wide operands[3][RUN_LENGTH] = {};
    for (Walk walk = walk_start(node->shape, arrays, count + 1, RUN_LENGTH); !walk.done; walk_next(&walk)) {
        for (int i = 0; i < count; i++)
            read_wide(node->inputs[i]->type, inputs[i], walk.runs[i], as_real, operands[i]);
        if (node->function != FN_CAST)
            apply(node->function, type, walk.runs[0].count, operands[0], operands[1], operands[2]);
        write_wide(node->type, result, walk.runs[count], as_real, operands[0]);
    }
}
