// cmocka, after the headers that it needs.
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

// The compiler has a function of this name. The tests call cmocka's `_fail` or assertions instead.
#undef fail

#define TEST(name) static void name([[maybe_unused]] void **state)

static inline int64_t random_below(uint64_t *seed, int64_t limit) {
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (int64_t)(*seed >> 33) % limit;
}
