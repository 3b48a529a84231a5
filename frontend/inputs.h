// The model's inputs, with the options that fix their sizes or bind them.
#pragma once

#include "frontend/import.h"
#include "frontend/site.h"

// Gives a value to each input and weight of the model's graph.
void define_inputs(Scope *scope, const ImportOptions *options);

const char *declared_text(Context *context, const Onnx__TensorShapeProto *shape); // "[N, 3, 224, 224]"
