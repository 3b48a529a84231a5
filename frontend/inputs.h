// The model's inputs, with the options that fix their sizes or bind them.
#pragma once

#include "frontend/import.h"
#include "frontend/site.h"

// Gives a value to each input and weight of the model's graph.
void define_inputs(Scope *scope, const ImportOptions *options);
