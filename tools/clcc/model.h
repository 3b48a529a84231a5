// Loads what a request names: the model, its tensors, the tuning file and the target.
#pragma once

#include "runtime/include/clcc_tensor.h"
#include "tools/clcc/command.h"

// Both add the files that they read to `files`.
CompileOptions load_compile_options(const Request *request, StringList *files);
Graph *load_model(const Request *request, StringList *files);

// The same for a board, whose device is the one that -t native means.
CompileOptions load_board_options(const Request *request, const Board *board);

// From a .npy file, or from a .pb file of ONNX's test data.
BindOption load_tensor(Context *context, const TensorFile *file);
void save_tensor(Context *context, const char *path, const Node *node, const void *data);
clcc_tensor tensor_of(const Node *node); // of an input or an output

// Fails unless the file fits the port. `role` is "input" or "output".
const void *load_port_value(const Port *port, const char *role, const char *path);
// The elements of each of the graph's inputs, or null where the request has no file.
const void **load_given_inputs(const Request *request, const Graph *graph);
// Returns the argument that gives it to clcc-run.
const char *send_input(const Board *board, int index, const Port *input, const void *data);
