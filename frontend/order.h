// Decides which of a graph's nodes are lowered, and in what order.
#pragma once

#include "frontend/model_file.h"

typedef struct {
    const Onnx__NodeProto *node;
    StringList reads; // its inputs, and the names that its subgraphs take from outside
} Step;

typedef LIST(Step) StepList;

// The nodes that `wanted` depend on, each after those that it reads. They keep the file's order where that is valid.
StepList order_nodes(Context *context, Onnx__NodeProto *const *nodes, size_t count, StringList wanted);

StringList output_names(Context *context, const Onnx__GraphProto *graph);
const char *node_label(const Onnx__NodeProto *node);
