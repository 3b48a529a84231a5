// How the runtime's functions fail: they write the reason, and return a status.
#pragma once

#include "include/clcc.h"

// Returns from the calling function unless `call` gives CLCC_OK.
#define TRY(call)                                                                                                      \
    do {                                                                                                               \
        clcc_status tried_ = (call);                                                                                   \
        if (tried_ != CLCC_OK)                                                                                         \
            return tried_;                                                                                             \
    } while (0)

// Gives `status`. `error` may be NULL.
#define FAIL(error, status, ...) (clcc_error_set(error, __VA_ARGS__), status)
#define FAIL_MEMORY(error) FAIL(error, CLCC_ERROR_MEMORY, "out of memory")

void clcc_error_set(clcc_error *error, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
void clcc_error_append(clcc_error *error, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
