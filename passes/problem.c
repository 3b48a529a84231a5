#include "passes/problem.h"

#include "passes/layout.h"
#include "passes/precision.h"
#include "support/text.h"

static Precision precision_of(Node *product, const CompileOptions *options) {
    Node *weights = product->inputs[1];
    if (weights->type == TYPE_I8)
        return PRECISION_INT8;
    if (weights->type != TYPE_F32 && weights->type != TYPE_F16)
        return PRECISION_OTHER;
    bool is_half = wants_half(product, options) && (!weights->is_constant || fits_half(weights));
    return is_half ? PRECISION_FP16 : PRECISION_FP32;
}

Problem describe_problem(Node *product, const CompileOptions *options) {
    const Node *x = product->inputs[0], *weights = product->inputs[1];
    const int64_t *dims = product->shape.dims;
    Problem problem = {
        .is_convolution = product->op == OP_CONV,
        .type = x->type,
        .precision = precision_of(product, options),
        .has_constant_weights = weights->is_constant,
        .has_channels_last_input = inner_axis(x) == (product->op == OP_CONV ? 1 : 2),
        .size = {1, 1, 1},
        .kernel = {1, 1, 1},
        .strides = {1, 1, 1},
        .dilations = {1, 1, 1},
    };
    problem.inputs = weights->shape.dims[1];
    if (!problem.is_convolution) {
        problem.images = 1;
        problem.groups = dims[0];
        problem.size[WIDTH] = dims[1];
        problem.outputs = dims[2];
        return problem;
    }
    problem.images = dims[0];
    problem.groups = product->conv.groups;
    problem.outputs = dims[1] / problem.groups;
    for (int axis = 2; axis < product->shape.rank; axis++) {
        int spatial = axis - product->shape.rank + MAX_SPATIAL_RANK;
        problem.size[spatial] = dims[axis];
        problem.kernel[spatial] = weights->shape.dims[axis];
        problem.strides[spatial] = product->conv.strides[axis - 2];
        problem.dilations[spatial] = problem.kernel[spatial] > 1 ? product->conv.dilations[axis - 2] : 1;
    }
    return problem;
}

Type operand_type(const Problem *problem) {
    return problem->precision == PRECISION_FP16   ? TYPE_F16
           : problem->precision == PRECISION_FP32 ? TYPE_F32
                                                  : problem->type;
}

const char *precision_name(const Problem *problem) {
    return type_name(operand_type(problem));
}

static void print_sizes(Text *key, const char *name, const int64_t *sizes) {
    text_print(key, " %s=", name);
    if (sizes[DEPTH] > 1)
        text_print(key, "%lldx", (long long)sizes[DEPTH]);
    text_print(key, "%lldx%lld", (long long)sizes[HEIGHT], (long long)sizes[WIDTH]);
}

const char *problem_key(Context *context, const Problem *problem, const char *target_name) {
    Text key = {.context = context};
    text_print(&key, "%s %s", target_name, precision_name(problem));
    long long groups = problem->groups, inputs = problem->inputs, outputs = problem->outputs;
    if (problem->is_convolution) {
        text_print(&key, " conv images=%lld groups=%lld in=%lld out=%lld", (long long)problem->images, groups, inputs,
                   outputs);
        print_sizes(&key, "size", problem->size);
        print_sizes(&key, "kernel", problem->kernel);
        print_sizes(&key, "stride", problem->strides);
        print_sizes(&key, "dilation", problem->dilations);
    } else {
        text_print(&key, " matmul batch=%lld m=%lld k=%lld n=%lld", groups, (long long)problem->size[WIDTH], inputs,
                   outputs);
    }
    if (!problem->has_constant_weights)
        text_print(&key, " weights=variable");
    if (problem->stage_taps)
        text_print(&key, " after=depthwise%lld/%lld", (long long)problem->stage_taps, (long long)problem->stage_stride);
    if (problem->stage_inputs)
        text_print(&key, " after=pointwise%lld", (long long)problem->stage_inputs);
    if (problem->pool_taps)
        text_print(&key, " after=pool%lld", (long long)problem->pool_taps);
    if (problem->has_slow_stage)
        text_print(&key, "+slow");
    return text_string(&key);
}

static int64_t volume(const int64_t *sizes) {
    return sizes[DEPTH] * sizes[HEIGHT] * sizes[WIDTH];
}

int64_t problem_taps(const Problem *problem) {
    return volume(problem->kernel);
}

int64_t problem_pixels(const Problem *problem) {
    return problem->images * volume(problem->size);
}

static bool is_planar(const Problem *problem) {
    return problem->is_convolution && problem->size[DEPTH] == 1 && problem->kernel[DEPTH] == 1;
}

bool is_depthwise(const Problem *problem) {
    return is_planar(problem) && problem->inputs == 1 && problem->groups > 1;
}

// Longer transforms than these lose too much accuracy, and do not fit a Mali's registers.
static bool has_winograd_form(const Problem *problem) {
    int64_t height = problem->kernel[HEIGHT], width = problem->kernel[WIDTH];
    int64_t longest = height == 1 || width == 1 ? 7 : 5;
    return height % 2 && width % 2 && height * width > 1 && height <= longest && width <= longest;
}

const char *method_fault(const Problem *problem, Method method) {
    if (is_depthwise(problem) != (method == METHOD_DEPTHWISE))
        return "a depthwise convolution has a method of its own";
    if (method == METHOD_GEMM || method == METHOD_DEPTHWISE)
        return nullptr;
    if (!is_planar(problem) || problem->precision > PRECISION_FP16)
        return "it needs floats, and at most two spatial axes";
    if (method == METHOD_DIRECT)
        return nullptr;
    if (problem->groups > 1)
        return "it needs one group";
    if (!has_winograd_form(problem))
        return "it needs an odd kernel, from 1x3 to 1x7 or 5x5";
    if (!problem->has_constant_weights)
        return "it needs constant weights";
    return volume(problem->strides) * volume(problem->dilations) > 1 ? "it needs strides and dilations of 1" : nullptr;
}
