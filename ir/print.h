// The IR as text, one node a line.
#pragma once

#include "ir/graph.h"

#include <stdio.h>

void ir_print(const Graph *graph, FILE *file);
