#include "ir/type.h"

#include "support/text.h"

#include <math.h>
#include <stdckdint.h>
#include <string.h>

static const struct {
    const char *name;
    int size;
    double lowest, highest;
} types[TYPE_COUNT] = {
    [TYPE_BOOL] = {"bool", 1, 0, 1},
    [TYPE_I8] = {"int8", 1, INT8_MIN, INT8_MAX},
    [TYPE_U8] = {"uint8", 1, 0, UINT8_MAX},
    [TYPE_I16] = {"int16", 2, INT16_MIN, INT16_MAX},
    [TYPE_U16] = {"uint16", 2, 0, UINT16_MAX},
    [TYPE_I32] = {"int32", 4, INT32_MIN, INT32_MAX},
    [TYPE_U32] = {"uint32", 4, 0, UINT32_MAX},
    [TYPE_I64] = {"int64", 8, -0x1p63, 0x1p63},
    [TYPE_U64] = {"uint64", 8, 0, 0x1p64},
    [TYPE_F16] = {"float16", 2, -INFINITY, INFINITY},
    [TYPE_F32] = {"float32", 4, -INFINITY, INFINITY},
    [TYPE_F64] = {"float64", 8, -INFINITY, INFINITY},
};

const char *type_name(Type type) {
    return types[type].name;
}

int type_size(Type type) {
    return types[type].size;
}

bool type_is_float(Type type) {
    return type == TYPE_F16 || type == TYPE_F32 || type == TYPE_F64;
}

bool type_is_signed(Type type) {
    return types[type].lowest < 0;
}

double type_lowest(Type type) {
    return types[type].lowest;
}

double type_highest(Type type) {
    return types[type].highest;
}

static double half_to_real(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? (fraction + 1024) * 0x1p-25 * (1 << exponent)
                                 : fraction * 0x1p-24;
    return bits >> 15 ? -size : size;
}

static inline uint16_t real_to_half(double value) {
    int sign = signbit(value) ? 0x8000 : 0;
    double size = fabs(value);
    if (!(size < 65520))
        return (uint16_t)(sign | (isnan(value) ? 0x7e00 : 0x7c00));
    if (size < 0x1p-14)
        return (uint16_t)(sign | (int)lrint(size * 0x1p24));
    // Rounds to even on the bits of the double; the significand carries into the exponent field by itself.
    uint64_t bits;
    memcpy(&bits, &size, sizeof bits);
    bits += (UINT64_C(1) << 41) - 1 + (bits >> 42 & 1);
    return (uint16_t)(sign | (int)((bits >> 42) - ((1023 - 15) << 10)));
}

double element_real(Type type, const void *data, int64_t index) {
    switch (type) {
    case TYPE_F16: return half_to_real(((const uint16_t *)data)[index]);
    case TYPE_F32: return ((const float *)data)[index];
    case TYPE_F64: return ((const double *)data)[index];
    case TYPE_U64: return (double)((const uint64_t *)data)[index];
    default: return (double)element_integer(type, data, index);
    }
}

static int64_t saturate(Type type, double value) {
    if (isnan(value))
        return 0;
    if (value >= 0x1p63 && type == TYPE_U64)
        return value >= 0x1p64 ? -1 : (int64_t)(uint64_t)value;
    double clamped = fmin(fmax(value, type_lowest(type)), type_highest(type));
    return clamped >= 0x1p63 ? INT64_MAX : (int64_t)clamped;
}

int64_t element_integer(Type type, const void *data, int64_t index) {
    switch (type) {
    case TYPE_BOOL: return ((const uint8_t *)data)[index] != 0;
    case TYPE_I8: return ((const int8_t *)data)[index];
    case TYPE_U8: return ((const uint8_t *)data)[index];
    case TYPE_I16: return ((const int16_t *)data)[index];
    case TYPE_U16: return ((const uint16_t *)data)[index];
    case TYPE_I32: return ((const int32_t *)data)[index];
    case TYPE_U32: return ((const uint32_t *)data)[index];
    case TYPE_I64:
    case TYPE_U64: return ((const int64_t *)data)[index];
    default: return saturate(TYPE_I64, element_real(type, data, index));
    }
}

void set_element_real(Type type, void *data, int64_t index, double value) {
    switch (type) {
    case TYPE_F16: ((uint16_t *)data)[index] = real_to_half(value); break;
    case TYPE_F32: ((float *)data)[index] = (float)value; break;
    case TYPE_F64: ((double *)data)[index] = value; break;
    default: set_element_integer(type, data, index, type == TYPE_BOOL ? value != 0 : saturate(type, value));
    }
}

void set_element_integer(Type type, void *data, int64_t index, int64_t value) {
    if (type_is_float(type)) {
        set_element_real(type, data, index, (double)value);
        return;
    }
    switch (type_size(type)) {
    case 1: ((uint8_t *)data)[index] = type == TYPE_BOOL ? value != 0 : (uint8_t)value; break;
    case 2: ((uint16_t *)data)[index] = (uint16_t)value; break;
    case 4: ((uint32_t *)data)[index] = (uint32_t)value; break;
    default: ((int64_t *)data)[index] = value;
    }
}

void read_wide(Type type, const void *data, Run run, bool as_real, Wide *values) {
    if (as_real && type == TYPE_F32)
        for (int64_t i = 0; i < run.count; i++)
            values[i].real = ((const float *)data)[run.first + i * run.step];
    else if (as_real)
        for (int64_t i = 0; i < run.count; i++)
            values[i].real = element_real(type, data, run.first + i * run.step);
    else
        for (int64_t i = 0; i < run.count; i++)
            values[i].integer = element_integer(type, data, run.first + i * run.step);
}

void write_wide(Type type, void *data, Run run, bool as_real, const Wide *values) {
    if (as_real && type == TYPE_F32)
        for (int64_t i = 0; i < run.count; i++)
            ((float *)data)[run.first + i * run.step] = (float)values[i].real;
    else if (as_real && type == TYPE_F16)
        for (int64_t i = 0; i < run.count; i++)
            ((uint16_t *)data)[run.first + i * run.step] = real_to_half(values[i].real);
    else if (as_real)
        for (int64_t i = 0; i < run.count; i++)
            set_element_real(type, data, run.first + i * run.step, values[i].real);
    else
        for (int64_t i = 0; i < run.count; i++)
            set_element_integer(type, data, run.first + i * run.step, values[i].integer);
}

// Saturates, because builders count a shape before ir_node has refused it as too large.
int64_t shape_span(Shape shape, int begin, int end) {
    int64_t count = 1;
    for (int axis = begin; axis < end; axis++)
        if (ckd_mul(&count, count, shape.dims[axis]))
            count = INT64_MAX;
    return count;
}

int64_t shape_count(Shape shape) {
    return shape_span(shape, 0, shape.rank);
}

bool shape_equal(Shape a, Shape b) {
    return a.rank == b.rank && memcmp(a.dims, b.dims, (size_t)a.rank * sizeof a.dims[0]) == 0;
}

const char *shape_text(Context *context, Shape shape) {
    Text text = {.context = context};
    for (int axis = 0; axis < shape.rank; axis++)
        text_print(&text, "%s%lld", axis ? "x" : "", (long long)shape.dims[axis]);
    return shape.rank ? text_string(&text) : "scalar";
}
