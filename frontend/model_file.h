// Reads a model's file, and the files of external data beside it.
#pragma once

#include "support/context.h"

#include "onnx.pb-c.h"

typedef struct {
    Context *context;
    const char *path;
    StringList *files_read;
} ModelFile;

// The model has a graph. Strings that the file leaves out are empty, never null.
Onnx__ModelProto *read_model(const ModelFile *file);
Onnx__TensorProto *read_lone_tensor(const ModelFile *file);
// The `size` bytes of a tensor that is stored in another file.
const void *read_external_data(const ModelFile *file, const Onnx__TensorProto *tensor, size_t size);
// Opens a regular file for reading. The caller closes it.
int open_regular_file(Context *context, const char *path, size_t *size);
