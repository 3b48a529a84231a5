// Reads and writes NumPy's .npy files.
#pragma once

#include "runtime/include/clcc_tensor.h"

#include <stdbool.h>
#include <stdio.h>

// Row-major, in the host's byte order. `tensor.name` is NULL. The caller frees `data`.
typedef struct {
    clcc_tensor tensor;
    void *data;
} NpyArray;

// Why a call returned false. It does not repeat the path.
typedef struct {
    char message[256];
} NpyError;

bool npy_read(const char *path, NpyArray *array, NpyError *error);
bool npy_read_stream(FILE *file, NpyArray *array, NpyError *error);
bool npy_write(const char *path, const clcc_tensor *tensor, const void *data, NpyError *error);
