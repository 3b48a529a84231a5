// Loads what a request names: the model, its tensors, the tuning file and the target.
#pragma once

#include "tools/clcc/command.h"

// Both add the files that they read to `files`.
CompileOptions load_compile_options(const Request *request, StringList *files);
Graph *load_model(const Request *request, StringList *files);

// The same for a board, whose device is the one that -t native means.
CompileOptions load_board_options(const Request *request, const Board *board);

// The elements of each of the graph's inputs, from the request's files. Fails unless each fits its input.
const void **load_inputs(const Request *request, const Graph *graph);
