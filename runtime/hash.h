// XXH64, for checksums and cache keys. It is compiled in, so that the runtime links nothing but libc.
#pragma once

#include <stddef.h>
#include <stdint.h>

// To hash several pieces, give each the hash so far as its seed.
uint64_t clcc_hash(const void *data, size_t size, uint64_t seed);
uint64_t clcc_hash_text(const char *text, uint64_t seed);
