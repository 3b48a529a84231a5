// Element types and static shapes.
#pragma once

#include "support/context.h"

// A bool is one byte, 0 or 1.
typedef enum {
    TYPE_BOOL,
    TYPE_I8,
    TYPE_U8,
    TYPE_I16,
    TYPE_U16,
    TYPE_I32,
    TYPE_U32,
    TYPE_I64,
    TYPE_U64,
    TYPE_F16,
    TYPE_F32,
    TYPE_F64,
    TYPE_COUNT,
} Type;

const char *type_name(Type type); // as NumPy spells it
int type_size(Type type);
bool type_is_float(Type type);
bool type_is_signed(Type type); // true of floats too
// The extremes of a type: infinities for a float.
double type_lowest(Type type);
double type_highest(Type type);

// One element of a dense array. Reals stored in an integer type are cut toward zero and saturate, with NaN as zero;
// integers wrap.
double element_real(Type type, const void *data, int64_t index);
int64_t element_integer(Type type, const void *data, int64_t index);
void set_element_real(Type type, void *data, int64_t index, double value);
void set_element_integer(Type type, void *data, int64_t index, int64_t value);

// The same, for many evenly spaced elements at once.
typedef struct {
    int64_t first, step, count;
} Run;

typedef union {
    double real;
    int64_t integer;
    uint64_t bits; // `integer`, for arithmetic that wraps
} Wide;

void read_wide(Type type, const void *data, Run run, bool as_real, Wide *values);
void write_wide(Type type, void *data, Run run, bool as_real, const Wide *values);

// A model's tensors have at most 8 axes; lowering needs a few more.
constexpr int MAX_MODEL_RANK = 8;
constexpr int MAX_RANK = 12;

typedef struct {
    int rank;
    int64_t dims[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){(int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), {__VA_ARGS__}})

int64_t shape_count(Shape shape);
// The product of the axes from `begin` up to, and without, `end`.
int64_t shape_span(Shape shape, int begin, int end);
bool shape_equal(Shape a, Shape b);
const char *shape_text(Context *context, Shape shape); // "1x3x224x224", or "scalar"
