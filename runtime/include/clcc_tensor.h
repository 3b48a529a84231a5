// The types and shapes of a model's inputs and outputs.
#ifndef CLCC_TENSOR_H
#define CLCC_TENSOR_H

#include <stddef.h>
#include <stdint.h>

typedef enum {
    CLCC_BOOL,
    CLCC_INT8,
    CLCC_UINT8,
    CLCC_INT16,
    CLCC_UINT16,
    CLCC_INT32,
    CLCC_UINT32,
    CLCC_INT64,
    CLCC_UINT64,
    CLCC_FLOAT16,
    CLCC_FLOAT32,
    CLCC_FLOAT64
} clcc_type;

enum { CLCC_MAX_RANK = 8 };

// An input or an output: dense and row-major.
typedef struct {
    const char *name;
    clcc_type type;
    uint32_t rank;
    uint64_t dims[CLCC_MAX_RANK];
} clcc_tensor;

static inline size_t clcc_type_size(clcc_type type) {
    static const unsigned char sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 4, 8};
    return sizes[type];
}

// As NumPy spells it.
static inline const char *clcc_type_name(clcc_type type) {
    static const char names[][8] = {"bool",   "int8",  "uint8",  "int16",   "uint16",  "int32",
                                    "uint32", "int64", "uint64", "float16", "float32", "float64"};
    return names[type];
}

// The size in bytes, or SIZE_MAX if that overflows.
static inline size_t clcc_tensor_size(const clcc_tensor *tensor) {
    size_t size = clcc_type_size(tensor->type);
    for (uint32_t axis = 0; axis < tensor->rank; axis++) {
        uint64_t dim = tensor->dims[axis];
        size = dim && size > SIZE_MAX / dim ? SIZE_MAX : size * (size_t)dim;
    }
    return size;
}

#endif
