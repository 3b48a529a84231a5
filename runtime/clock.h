// Wall-clock time in milliseconds.
#pragma once

#include <time.h>

static inline double clock_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// The time since `*start`, which moves on to now.
static inline double lap_ms(double *start) {
    double before = *start;
    *start = clock_ms();
    return *start - before;
}
