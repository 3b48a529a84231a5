// A chain is several small layers in one launch. A group takes a few rows through all of them, and keeps what lies
// between them in local memory. Squeeze-and-excite and attention are chains.
#pragma once

#include "passes/target.h"

typedef enum { STEP_LOAD, STEP_POOL, STEP_PRODUCT, STEP_SOFTMAX } StepKind;

typedef struct {
    StepKind kind;
    int64_t depth, columns; // the terms of each sum, and the results in each row
    int operand_size;       // in bytes, of what it reads from memory
    bool reads_along_depth; // a product's right operand is contiguous that way

    // A work-item sums `rows` x `lanes` results, `k0` terms at a time. The group takes `side` such vectors in each
    // pass, and `slices` work-items share each sum.
    int rows, lanes, k0, side, slices;
    int ahead; // loads that a work-item has under way
    int64_t vectors; // of a row, for each group
    int offset;      // of its results in local memory, in floats
} ChainStep;

enum { MOST_STEPS = 4 };

// The first step is a load or a pool, and the last a product.
typedef struct Chain {
    int64_t batch, rows;
    ChainStep steps[MOST_STEPS];
    int step_count;

    int threads, group_rows;
    int parts;  // groups that share the last step's columns. Each repeats the steps before
    int stride; // between a row's values in local memory, where a column's values lie together
    int sums_offset, local_floats;
} Chain;

// Fills in the fastest way to divide the work, and returns its nanoseconds: infinite if local memory is too small.
double schedule_chain(Chain *chain, const Architecture *architecture);
