#include "tools/seeded.h"

#include <string.h>

// Floats lie between -1 and 1, and bytes take any value. Wider integers may be indices or masks, so they are 0 or 1.
static void set_seeded(clcc_type type, void *element, uint32_t random) {
    double real = random / 2147483648.0 - 1;
    uint64_t bits = type == CLCC_INT8 || type == CLCC_UINT8 ? random >> 24 : random >> 31;
    if (type == CLCC_FLOAT16)
        bits = (random >> 16 & 0x87FF) | 0x3400;
    if (type == CLCC_FLOAT32)
        *(float *)element = (float)real;
    else if (type == CLCC_FLOAT64)
        *(double *)element = real;
    else
        memcpy(element, &bits, clcc_type_size(type));
}

void fill_seeded(const clcc_tensor *tensor, void *data, uint64_t seed) {
    for (size_t offset = 0, size = clcc_tensor_size(tensor); offset < size; offset += clcc_type_size(tensor->type)) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        set_seeded(tensor->type, (char *)data + offset, (uint32_t)(seed >> 32));
    }
}
