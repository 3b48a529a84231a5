// Loads the model and the tensors that a request names.
#pragma once

#include "tools/clcc/command.h"

// Adds the files that it read to `files`.
Graph *load_model(const Request *request, StringList *files);

// The elements of each of the graph's inputs, from the request's files. Fails unless each fits its input.
const void **load_inputs(const Request *request, const Graph *graph);
