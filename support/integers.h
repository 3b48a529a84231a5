// Arithmetic on sizes.
#pragma once

#include <stdbool.h>
#include <stdint.h>

static inline int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t size, int64_t step) {
    return (size + step - 1) / step;
}

static inline int64_t round_up(int64_t size, int64_t step) {
    return divide_up(size, step) * step;
}

static inline int64_t greatest_common_divisor(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static inline bool is_power_of_two(int value) {
    return (value & (value - 1)) == 0;
}
