// A convolution or a matrix product, as the choice of its schedule sees it.
#pragma once

#include "passes/options.h"

typedef enum { PRECISION_FP32, PRECISION_FP16, PRECISION_INT8, PRECISION_OTHER, PRECISION_COUNT } Precision;

// A matrix product is a pointwise convolution of one row of pixels, with a group for each matrix of its batch.
// Spatial sizes are depth, height and width; a convolution of fewer axes has the last ones.
typedef struct {
    bool is_convolution;
    Type type; // of the operands
    Precision precision;
    bool has_constant_weights;
    bool has_channels_last_input;
    int64_t images, groups;
    int64_t inputs, outputs; // channels in each group
    int64_t size[MAX_SPATIAL_RANK];
    int64_t kernel[MAX_SPATIAL_RANK], strides[MAX_SPATIAL_RANK], dilations[MAX_SPATIAL_RANK];
    bool has_residual, has_slow_epilogue; // its store reads another tensor, or computes a costly function
    // Of the convolution that could run inside this one's loads, if there is one: see stages.h.
    int64_t stage_taps, stage_stride; // of a depthwise one
    int64_t stage_inputs;             // of a pointwise one
    bool has_slow_stage;              // its activation is costly to compute twice
    double stage_nanoseconds;         // the estimate for it on its own
    int64_t pool_taps, pooled_pixels; // of a pool that does run inside its loads, and of that pool's input
} Problem;

enum { DEPTH, HEIGHT, WIDTH };

Problem describe_problem(Node *product, const CompileOptions *options);
// Names the problem in tuning files.
const char *problem_key(Context *context, const Problem *problem, const char *target_name);
const char *precision_name(const Problem *problem);

int64_t problem_taps(const Problem *problem);
int64_t problem_pixels(const Problem *problem); // of all the images' outputs
bool is_depthwise(const Problem *problem);
// Why the method cannot compute the problem, or null if it can.
const char *method_fault(const Problem *problem, Method method);

// That its operands are stored in.
Type operand_type(const Problem *problem);

// Of an element of its operands, in bytes.
static inline int stored_size(const Problem *problem) {
    return type_size(operand_type(problem));
}

static inline bool allows_method(const Problem *problem, Method method) {
    return !method_fault(problem, method);
}

// The GPUs' rules ask for this, since a grouped direct convolution has not been timed on one.
static inline bool allows_ungrouped_direct(const Problem *problem) {
    return allows_method(problem, METHOD_DIRECT) && problem->groups == 1;
}

static inline bool can_host_stage(const Problem *problem) {
    return problem->stage_taps || problem->stage_inputs;
}
