// Integer expressions for coordinates and addresses: sums of variables, and of quotients and remainders of such sums.
// They simplify as they are built, by the ranges of their variables, so a chain of views usually ends as one plain sum.
#pragma once

#include "ir/type.h"

typedef struct {
    Context *context;
    const struct Term *terms;
    int term_count;
    int64_t constant;
} Index;

// How a value changes. One that mixes two paces is varying.
typedef enum {
    PACE_LITERAL = 1, // every call gives it as a literal, so the driver's compiler will find it constant
    PACE_STEADY = 2,  // it is known before the kernel's inner loop
    PACE_VARYING = PACE_LITERAL | PACE_STEADY,
} Pace;

Index index_constant(Context *context, int64_t value);
// A variable of the kernel that lies in [0, extent).
Index index_variable(Context *context, const char *name, int64_t extent, Pace pace);
// The position within a vector. An expression that holds it stands for all the vector's lanes.
Index index_lane(Context *context, int lanes);

Index index_add(Index a, Index b);
Index index_scale(Index a, int64_t factor);
Index index_offset(Index a, int64_t amount);
// major * size + minor
Index index_join(Index major, int64_t size, Index minor);
// Both round down, for negative values too.
Index index_divide(Index a, int64_t divisor);
Index index_modulo(Index a, int64_t divisor);
// Into [0, highest]. The expression has no lane.
Index index_clamp(Index a, int64_t highest);
Index index_replace_lane(Index a, Index replacement);

// Row-major positions in a shape.
Index index_flatten(Context *context, const Index *coordinates, Shape shape);
void index_unflatten(Index position, Shape shape, Index *coordinates);

int64_t index_lowest(Index a);
int64_t index_highest(Index a);
bool index_has_lane(Index a);
bool index_is_multiple(Index a, int64_t divisor);
// Zero for a constant or a lane.
Pace index_pace(Index a);
// The terms of one pace, without the constant.
Index index_part(Index a, Pace pace);
// Equal for equal expressions, even those too large to compute.
const char *index_key(Index a);
// OpenCL C, of type int.
const char *index_text(Index a);
