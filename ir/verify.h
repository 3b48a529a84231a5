// Checks what the builders guarantee, and what a pass that edits nodes could break.
#pragma once

#include "ir/graph.h"

// Fails with a message that names the first faulty node.
void ir_verify(const Graph *graph);
