// "ACL" is Arm Compute Library v52.3.0, whose rules were tuned on real Malis.
#include "passes/target_mali.h"

// ACL's rule of 2021, which was for every Mali of the time.
MethodChoice early_mali_method(const Problem *problem) {
    if (problem->inputs < 16)
        return (MethodChoice){METHOD_GEMM, "fewer than 16 input channels"};
    if (allows_method(problem, METHOD_WINOGRAD))
        return (MethodChoice){METHOD_WINOGRAD, "Winograd is valid, with at least 16 input channels"};
    if (allows_ungrouped_direct(problem) && problem->kernel[HEIGHT] >= 7 && problem->kernel[WIDTH] >= 7)
        return (MethodChoice){METHOD_DIRECT, "the kernel is at least 7x7, with at least 16 input channels"};
    return (MethodChoice){METHOD_GEMM, "Winograd is not valid, and the kernel is under 7x7 or grouped"};
}

// ACL's ClConv2d.cpp. Its indirect convolution is what GEMM is here.
MethodChoice late_mali_method(const Problem *problem) {
    const int64_t *kernel = problem->kernel, *size = problem->size;
    bool is_big = problem_pixels(problem) * problem->outputs >= 131072;
    if (problem->dilations[HEIGHT] * problem->dilations[WIDTH] > 1 || !allows_ungrouped_direct(problem))
        return (MethodChoice){METHOD_GEMM, "dilated, grouped or three-dimensional"};
    if (problem_taps(problem) == 1)
        return (MethodChoice){METHOD_GEMM, "pointwise"};
    if (kernel[HEIGHT] == 9 && size[HEIGHT] > 720)
        return (MethodChoice){METHOD_DIRECT, "a kernel 9 high, over more than 720 rows"};
    if (allows_method(problem, METHOD_WINOGRAD) && problem->inputs >= 8 && problem->outputs > 8)
        return (MethodChoice){METHOD_WINOGRAD, "Winograd is valid, with at least 8 input and 9 output channels"};
    if (problem->outputs <= 8)
        return (MethodChoice){METHOD_DIRECT, "at most 8 output channels"};
    // Ours, for under 4 channels: with no im2col buffer, GEMM would gather them one by one for every tap.
    if (is_big && problem->inputs < 16 && problem->strides[WIDTH] > 1 && (problem->outputs < 64 || problem->inputs < 4))
        return (MethodChoice){METHOD_DIRECT, "a strided first layer with a large output"};
    if (is_big && problem->inputs >= 16 && kernel[HEIGHT] >= 5 && kernel[WIDTH] >= 5)
        return (MethodChoice){METHOD_DIRECT, "the kernel is at least 5x5, with a large output"};
    return (MethodChoice){METHOD_GEMM, "no rule for Winograd or direct convolution applies"};
}

// ACL's DefaultLWSHeuristics.cpp. It leaves other kernels to the driver, which takes 128 on Midgard.
static void mali_local_size(Work work, const int64_t *range, int *local) {
    if (work == WORK_PRODUCT && range[2] > 1)
        set_size(local, 4, 4, 2);
    else if (work == WORK_PRODUCT)
        set_size(local, range[0] > 256 ? 2 : 32, range[0] > 256 ? 16 : 4, 1);
    else if (work == WORK_DIRECT && range[0] >= range[1])
        set_size(local, 8, 4, 1);
    else if (work == WORK_DIRECT)
        set_size(local, range[0] < 4 ? 2 : 4, range[0] < 4 ? 32 : 8, 1);
    else if (work == WORK_DEPTHWISE)
        set_size(local, range[0] < 32 ? (int)range[0] : 8, 4, range[0] < 32 ? 4 : 2);
    else if (work == WORK_TRANSFORM)
        set_size(local, 4, 2, 1);
    else
        set_size(local, 128, 1, 1);
}

// Arm's exhaustive search of 2017, on MobileNet's shapes, for its depthwise im2col kernel.
static const NamedLocalSize arm_depthwise = {"arm-depthwise", {1, 2, 1}};

// By precision: fp32, fp16, int8 and the rest. The Mali tiles are ACL's, made smaller where they spill here.
static const Tile early_product_tiles[] = {{4, 4, 4}, {4, 4, 8}, {2, 4, 16}, {2, 2, 2}};
static const Tile late_product_tiles[] = {{4, 4, 4}, {4, 4, 8}, {4, 4, 16}, {2, 2, 2}};
static const Tile mali_direct_tiles[] = {{4, 4, 4}, {4, 4, 4}};
static const Tile mali_depthwise_tiles[] = {{2, 4, 1}, {4, 4, 1}, {2, 4, 1}, {2, 4, 1}};

#define MALI                                                                                                           \
    .vector = 4, .registers = 64, .max_group = 256, .reduction_group = 64, .transform_lanes = 1,                       \
    .scratch_bytes = 32 << 20, .direct_tiles = mali_direct_tiles, .depthwise_tiles = mali_depthwise_tiles,             \
    .choose_local_size = mali_local_size, .spells_out_addresses = true, .fuses_by_rule = true,                         \
    .instructions = {[PRECISION_FP16] = INSTRUCTION_HALF, [PRECISION_INT8] = INSTRUCTION_DOT}

// The machines are a typical product of each family: T860 MP4, G52 MC4, G610 MC4 and G720 MC7.
// clang-format off
const Architecture midgard = {
    MALI, .product_tiles = early_product_tiles, .busy_items = 1024, .interleaves_int8 = true, .offline_extensions = "cl_khr_fp16",
    .machine = {.cores = 4, .warp = 1, .fma_lanes = 8, .threads = 256, .registers = 4096, .local_bytes = 32e3, .cache_bytes = 1e6, .clock = 0.8, .traffic = 6, .launch = 150e3},
};
const Architecture bifrost = {
    MALI, .product_tiles = early_product_tiles, .busy_items = 1536, .named_local_size = &arm_depthwise, .offline_extensions = "cl_khr_fp16",
    .machine = {.cores = 4, .warp = 8, .fma_lanes = 16, .threads = 768, .registers = 24576, .local_bytes = 32e3, .cache_bytes = 1e6, .clock = 0.8, .traffic = 8, .launch = 20e3},
};
const Architecture valhall = {
    MALI, .product_tiles = late_product_tiles, .busy_items = 4096, .offline_extensions = "cl_khr_fp16 cl_khr_integer_dot_product",
    .machine = {.cores = 4, .warp = 16, .fma_lanes = 64, .threads = 2048, .registers = 65536, .local_bytes = 32e3, .cache_bytes = 1e6, .clock = 1, .traffic = 27, .launch = 10e3},
};
const Architecture fifth_generation = {
    MALI, .product_tiles = late_product_tiles, .busy_items = 8192, .offline_extensions = "cl_khr_fp16 cl_khr_integer_dot_product",
    .machine = {.cores = 7, .warp = 16, .fma_lanes = 128, .threads = 2048, .registers = 65536, .local_bytes = 32e3, .cache_bytes = 1e6, .clock = 1, .traffic = 50, .launch = 10e3},
};
// clang-format on
