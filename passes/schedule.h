// How one convolution or matrix product is computed. A schedule is plain data, and has a text form for tuning files.
#pragma once

#include "passes/problem.h"

typedef enum {
    INSTRUCTION_FMA,    // in the type of the sums
    INSTRUCTION_HALF,   // runs of k0 half FMAs, each added into fp32
    INSTRUCTION_DOT,    // four int8 products at once
    INSTRUCTION_MATRIX, // a tile of halves or bytes, spread over 32 work-items
} Instruction;

// A field that nothing has chosen yet.
constexpr int UNSET = -1;

typedef struct {
    int method;      // a Method
    int tile;        // Winograd's outputs along each axis
    int whole;       // Winograd's transforms run in its product's launch
    int instruction; // an Instruction
    int m0, n0, k0;  // a work-item's pixels and output channels, and the input channels of one step
    int h0;          // a work-item's rows, in a sliding window
    int unroll;      // steps in each turn of the inner loop
    int stage;       // the depth of the tiles in local memory, or 0 to read operands straight into registers
    int split;       // work-items of a group that share each sum
    int block;       // 16 work-items multiply together, with cl_arm_matrix_multiply
    int image;       // the weights are in an image
    int interleave;  // the activations are first copied into blocks of 4 rows
    int widen;       // the input is first copied with its padding, and with its channels last and in fours
    int fuse;        // the convolution before is computed inside the loads
    int flat;        // a sliding window's three ranges are launched as one
    int local[3];    // along channels, pixels, and the batch or the rows
} Schedule;

// What was chosen for a node, and why. A Winograd convolution's three nodes share one.
typedef struct Decision {
    Problem problem;
    Schedule schedule;
    const char *key, *reason;
    const struct Decision *host; // the convolution inside whose loads this one runs, or null
} Decision;

Schedule unset_schedule();
// `schedule`, with its unset fields taken from `defaults`.
Schedule fill_schedule(Schedule schedule, const Schedule *defaults);

const char *method_name(Method method);
const char *schedule_text(Context *context, const Schedule *schedule);
// Fields that the text leaves out are unset. The target gives meaning to the names of local sizes.
Schedule parse_schedule(Context *context, const char *text, const struct Target *target);
