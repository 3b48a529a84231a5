// Reads an ONNX model into the IR. Nothing after this knows ONNX.
#pragma once

#include "ir/graph.h"

typedef struct {
    const char *input;
    Shape shape;
} ShapeOption;

typedef struct {
    const char *name;
    int64_t size;
} DimOption;

typedef struct {
    const char *input;
    Type type;
    Shape shape;
    const void *data;
} BindOption;

typedef struct {
    const char *path;
    LIST(ShapeOption) shapes;
    LIST(DimOption) dims;
    LIST(BindOption) binds;
    StringList stop_at;
} ImportOptions;

// Returns a pruned graph, or fails with all that stands in the way. Adds the files that it read to `files`.
Graph *import_model(Context *context, const ImportOptions *options, StringList *files);
