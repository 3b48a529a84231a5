// The parts of `clcc verify`.
#pragma once

#include "codegen/compile.h"
#include "tools/clcc/command.h"
#include "tools/clcc/plan_folder.h"
#include "tools/difference.h"

// What goes into a plan, and what should come out.
typedef struct {
    const void **inputs, **expected;
    const char *source;         // of the expected outputs, in words
    StringList input_arguments; // for clcc-run
    const void **evaluated;     // the evaluator's outputs
} Example;

// What one kernel stored.
typedef struct {
    int launch; // its first
    const char *kernel, *label, *schedule;
    StringList names;   // the nodes that --keep-fp32 would need
    Difference own;     // from the evaluator's result for the tensors that the kernel really read
    double accumulated; // from the evaluator's result for the model's inputs
    const char *detail; // the worst element
    bool is_wrong, is_half, rounds;
} Finding;

typedef struct {
    Context context; // owns all the rest
    LIST(Finding) findings;
    Difference *outputs;
    double worst_output;
    double worst_unshared;  // in the run that gave each tensor its own memory
    double worst_rewritten; // of the evaluator, on the graph that the passes made
} Examination;

typedef struct {
    Request request; // with the shapes that the example's files show
    const Board *board;
    CompileOptions options;
    Graph *graph; // as imported
    Example example;
    const StoredPlan *stored; // or null
} Verifier;

// example.c
// Imports the model, and sends its inputs to the board.
void load_example(Verifier *verifier);
// The largest relative difference from the expected outputs. `each` may be null.
double compare_outputs(const Verifier *verifier, const void *const *outputs, Difference *each);

// examine.c
// Compiles with `options`, runs the plan, and checks each kernel. The caller destroys the examination's context.
void examine(const Verifier *verifier, const CompileOptions *options, Examination *examination);

// findings.c
// `scratch` is the memory of a run in which no two tensors shared any.
void check_kernels(const Verifier *verifier, const Compiled *compiled, const char *scratch, const void *const *outputs,
                   Examination *examination);
