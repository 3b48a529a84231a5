// Lowers nodes, through an operator's row or the model's own function. A node that fails becomes a `Problem` and blocks
// those after it, so that one run finds all that stands in the way.
#pragma once

#include "frontend/order.h"
#include "frontend/site.h"

enum {
    NEWEST_OPSET = 29,
    MAX_NESTING = 64,            // of subgraphs and calls of functions
    MAX_UNROLLED_NODES = 250000, // in all passes through subgraphs and functions together
};

void index_operators(Importer *importer);
// With its domain, unless that is the standard one.
const char *operator_name(Context *context, const Onnx__NodeProto *node);

Value *find_value(const Scope *scope, const char *name); // null when absent
void define_value(Scope *scope, const char *name, Value value);
// Leaves a name alone that has a value already.
void define_weights(Scope *scope, const Onnx__GraphProto *graph);
// Fails for an unknown name, and loads stored weights.
Value read_value(const Scope *scope, const char *name);

void lower_steps(Scope *scope, StepList steps);
