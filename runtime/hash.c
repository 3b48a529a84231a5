#include "hash.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t clcc_hash(const void *data, size_t size, uint64_t seed) {
    return XXH64(data, size, seed);
}

uint64_t clcc_hash_text(const char *text, uint64_t seed) {
    return clcc_hash(text, strlen(text), seed);
}
