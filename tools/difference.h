// How far a tensor lies from the one that was expected.
#pragma once

#include "runtime/include/clcc_tensor.h"

typedef struct {
    double relative; // in the L2 norm; infinite where a NaN or an infinity is on one side only
    double largest;  // of the absolute differences
    size_t largest_at;
    double squared_error, squared_size;
    size_t count, unequal;
} Difference;

double element_value(clcc_type type, const void *data, size_t index);

Difference tensor_difference(const clcc_tensor *tensor, const void *values, const void *expected);
