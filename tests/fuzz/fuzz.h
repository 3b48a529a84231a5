// What the fuzzers share. scripts/fuzz runs each in a folder of its own.
#pragma once

#include "support/files.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline void require(bool holds, const char *otherwise) {
    if (!holds) {
        fprintf(stderr, "%s\n", otherwise);
        abort();
    }
}

static inline const char *as_file(const uint8_t *bytes, size_t size) {
    FILE *file = fopen("input", "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0, "cannot write the input");
    return "input";
}

// Lets AddressSanitizer see that every byte is there.
static inline void touch(const void *data, size_t size) {
    for (size_t i = 0; i < size; i++)
        (void)((const volatile char *)data)[i];
}
