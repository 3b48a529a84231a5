#include "tools/difference.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_half.h>
#include <math.h>

double element_value(clcc_type type, const void *data, size_t index) {
    switch (type) {
    case CLCC_BOOL:
    case CLCC_UINT8: return ((const uint8_t *)data)[index];
    case CLCC_INT8: return ((const int8_t *)data)[index];
    case CLCC_INT16: return ((const int16_t *)data)[index];
    case CLCC_UINT16: return ((const uint16_t *)data)[index];
    case CLCC_INT32: return ((const int32_t *)data)[index];
    case CLCC_UINT32: return ((const uint32_t *)data)[index];
    case CLCC_INT64: return (double)((const int64_t *)data)[index];
    case CLCC_UINT64: return (double)((const uint64_t *)data)[index];
    case CLCC_FLOAT16: return cl_half_to_float(((const uint16_t *)data)[index]);
    case CLCC_FLOAT32: return ((const float *)data)[index];
    case CLCC_FLOAT64: break;
    }
    return ((const double *)data)[index];
}

static void add_to_difference(Difference *difference, double value, double expected) {
    double error = value == expected || (isnan(value) && isnan(expected)) ? 0 : fabs(value - expected);
    error = isnan(error) ? INFINITY : error;
    if (error > difference->largest) {
        difference->largest = error;
        difference->largest_at = difference->count;
    }
    difference->squared_error += error * error;
    difference->squared_size += isfinite(expected) ? expected * expected : 0;
    difference->count++;
    difference->unequal += error > 0;
}

static Difference finish_difference(Difference difference) {
    // Values this small are what is left when larger ones cancel, so their own size is no measure of an error.
    const double negligible = 1e-6;
    double least_size = negligible * negligible * (double)(difference.count + 1);
    difference.relative = sqrt(difference.squared_error / fmax(difference.squared_size, least_size));
    return difference;
}

Difference tensor_difference(const clcc_tensor *tensor, const void *values, const void *expected) {
    Difference difference = {0};
    for (size_t i = 0, count = clcc_tensor_size(tensor) / clcc_type_size(tensor->type); i < count; i++)
        add_to_difference(&difference, element_value(tensor->type, values, i),
                          element_value(tensor->type, expected, i));
    return finish_difference(difference);
}
