// What the two halves of fusion share: fuse.c decides which kernel computes each node, and place.c what is stored.
#pragma once

#include "passes/program.h"

typedef struct {
    // The kernel that has the node as its anchor or in its epilogue. Any other node floats: it is computed inside the
    // loads of its readers, or by a map of its own.
    Kernel *kernel;
    int ready; // the id of the latest anchor that the node needs, or -1
    int frame; // nodes of one kernel and one frame have the same coordinates
    // What reading the node takes, if all that floats before it is computed in the load.
    int cost, loads, depth;
    bool is_joined_in_place; // a concat whose parts are stored straight into their slices
    bool follows_stage;      // it floats between a nested layer and the one that computes it
    bool must_store;
} Fusion;

// The operands of these are read through accessors, and their results go through a store.
bool is_anchor(const Node *node);
// Whether a view in an epilogue drops some of its input.
bool is_crop(const Node *node);

void place_results(Program *program, Fusion *fusions);
