// ONNX's element types and stored tensors, as the IR's.
#pragma once

#include "frontend/lowering.h"
#include "frontend/model_file.h"

Element element_of_type(Type type);
const char *element_name(int64_t element); // "?" for an unknown one

// Borrows the parsed data where it can. A type that the IR lacks is decoded to the narrowest one that holds it.
Node *read_tensor(const ModelFile *file, Graph *graph, const Onnx__TensorProto *tensor);
Node *read_sparse_tensor(const ModelFile *file, Graph *graph, const Onnx__SparseTensorProto *sparse);
