#include "passes/tiling.h"

#include "support/integers.h"

// Tiles of up to 8 inputs are accurate enough in fp32.
constexpr int LONGEST_TRANSFORM = 8;
constexpr int LONGEST_HALF_TRANSFORM = 4;

WinogradTiling winograd_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    WinogradTiling tiling = {.tiles = problem->images, .is_half = problem->precision == PRECISION_FP16};
    for (int axis = 0; axis < 2; axis++) {
        int kernel = (int)problem->kernel[HEIGHT + axis];
        tiling.outputs[axis] = kernel == 1 ? 1 : (int)min64(schedule->tile, LONGEST_TRANSFORM + 1 - kernel);
        tiling.inputs[axis] = tiling.outputs[axis] + kernel - 1;
        tiling.counts[axis] = divide_up(problem->size[HEIGHT + axis], tiling.outputs[axis]);
        tiling.tiles *= tiling.counts[axis];
        tiling.is_half &= tiling.inputs[axis] <= LONGEST_HALF_TRANSFORM;
    }
    int64_t tile_bytes = (problem->inputs + problem->outputs) * tiling.inputs[0] * tiling.inputs[1];
    tile_bytes *= tiling.is_half ? 2 : 4;
    // Each band reads all the weights again, so it is never very short.
    constexpr int SHORTEST_BAND = 96;
    int64_t fitting = max64(architecture->scratch_bytes / tile_bytes / SHORTEST_BAND, 1) * SHORTEST_BAND;
    tiling.bands = is_whole_winograd(schedule) ? 1 : divide_up(tiling.tiles, fitting);
    tiling.band_tiles =
        tiling.bands == 1 ? tiling.tiles : round_up(divide_up(tiling.tiles, tiling.bands), SHORTEST_BAND / 4);
    tiling.bands = divide_up(tiling.tiles, tiling.band_tiles);
    return tiling;
}

int widest_lanes(const Architecture *architecture, Type stored) {
    return (int)min64(architecture->vector * 4 / type_size(stored), max64(architecture->vector, 8));
}

static int vector_lanes(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    bool loads_halves = problem->precision == PRECISION_FP16 && slides_window(schedule);
    int widest = widest_lanes(architecture, loads_halves                    ? TYPE_F16
                                            : type_size(problem->type) == 8 ? TYPE_F64
                                                                            : TYPE_F32);
    if (schedule->instruction == INSTRUCTION_HALF)
        widest = 8;
    bool has_wide_dot = schedule->instruction == INSTRUCTION_DOT && !schedule->block &&
                        architecture->inlines_functions && problem->has_constant_weights;
    if (schedule->image || (schedule->instruction >= INSTRUCTION_DOT && !has_wide_dot))
        widest = 4;
    return (int)greatest_common_divisor(schedule->n0, widest);
}

bool needs_passes(const Schedule *schedule, const Architecture *architecture) {
    int sums = schedule->m0 * schedule->n0 * (slides_window(schedule) ? schedule->h0 : 1);
    return architecture->works_in_passes && sums > architecture->registers * 3 / 4;
}

static void size_local_memory(const Problem *problem, const Schedule *schedule, ProductTiling *tiling) {
    int sum_bytes = type_size(problem->type) == 8 ? 8 : 4;
    if (schedule->split > 1)
        tiling->local_bytes = schedule->split * tiling->group_rows * tiling->group_columns * sum_bytes;
    if (!schedule->stage)
        return;
    // The padding spreads the work-items that read together over the banks.
    bool is_matrix = schedule->instruction == INSTRUCTION_MATRIX;
    int steps = schedule->stage / schedule->k0;
    tiling->left_stride = is_matrix ? steps | 4 : steps | 1;
    tiling->right_size =
        schedule->stage / tiling->pack * tiling->group_columns / tiling->vector + is_matrix * 2 * steps;
    tiling->left_bytes =
        (int)round_up((int64_t)tiling->group_rows * tiling->left_stride * schedule->k0 * tiling->operand_size, 64);
    int64_t right_bytes = (int64_t)tiling->right_size * tiling->vector * tiling->pack * tiling->operand_size;
    int buffers = tiling->padded_depth * tiling->positions > schedule->stage ? 2 : 1;
    tiling->local_bytes = (int)max64(tiling->local_bytes, buffers * (tiling->left_bytes + right_bytes));
}

ProductTiling product_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    ProductTiling tiling = {.batch = problem->groups,
                            .rows = problem_pixels(problem),
                            .columns = problem->outputs,
                            .taps = problem_taps(problem),
                            .depth = round_up(problem->inputs, schedule->widen ? 4 : 1)};
    if (schedule->method == METHOD_WINOGRAD) {
        WinogradTiling winograd = winograd_tiling(problem, schedule, architecture);
        tiling.batch = (int64_t)winograd.inputs[0] * winograd.inputs[1];
        tiling.rows = winograd.band_tiles;
        tiling.taps = 1;
    }
    tiling.positions = is_whole_winograd(schedule) ? (int)tiling.batch : 1;
    bool is_matrix = schedule->instruction == INSTRUCTION_MATRIX;
    tiling.cooperates = schedule->stage || schedule->split > 1 || is_matrix;
    if (tiling.cooperates) {
        tiling.depth *= tiling.taps;
        tiling.taps = 1;
    }
    tiling.cooperates |= schedule->block;
    tiling.padded_depth =
        round_up(tiling.depth, schedule->stage ? divide_up(schedule->stage, tiling.positions)
                                               : schedule->k0 * (is_matrix || schedule->block ? 4 : 1));
    tiling.operand_size = schedule->instruction == INSTRUCTION_FMA ? (int)max64(type_size(problem->type), 4)
                          : problem->precision == PRECISION_INT8   ? 1
                                                                   : 2;
    tiling.pack = schedule->instruction >= INSTRUCTION_DOT ? 4 / tiling.operand_size : 1;
    tiling.vector = vector_lanes(problem, schedule, architecture);
    tiling.joined =
        is_matrix && schedule->split == 1 ? (int)greatest_common_divisor(schedule->n0 / tiling.vector, tiling.pack) : 1;

    int across = (int)max64(schedule->local[0], 1), down = (int)max64(schedule->local[1], 1);
    tiling.group_rows = down * schedule->m0;
    tiling.group_columns = across * schedule->n0;
    tiling.threads = across * down * schedule->split;
    tiling.range[0] = divide_up(tiling.columns, tiling.group_columns) * across;
    tiling.range[1] = round_up(divide_up(tiling.rows, schedule->m0), tiling.cooperates ? down : 1);
    tiling.range[2] = tiling.batch / tiling.positions * schedule->split;
    size_local_memory(problem, schedule, &tiling);
    return tiling;
}

WindowTiling window_tiling(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    WindowTiling tiling = {.channels = problem->groups * problem->outputs};
    tiling.vector = vector_lanes(problem, schedule, architecture);
    tiling.padded_channels = round_up(tiling.channels, schedule->n0);
    tiling.range[0] = divide_up(tiling.channels, schedule->n0);
    tiling.range[1] = divide_up(problem->size[WIDTH], schedule->m0);
    tiling.range[2] = problem->images * divide_up(problem->size[HEIGHT], schedule->h0);
    constexpr int LONGEST_UNROLLED = 11;
    for (int axis = 0; axis < 2; axis++) {
        int64_t kernel = problem->kernel[HEIGHT + axis], stride = problem->strides[HEIGHT + axis];
        int64_t dilation = problem->dilations[HEIGHT + axis], outputs = axis ? schedule->m0 : schedule->h0;
        // Unrolling the rows gains only where a work-item's rows share them.
        bool unrolls =
            kernel <= LONGEST_UNROLLED && (axis == 1 || outputs > 1 || problem_taps(problem) * problem->inputs <= 9);
        int64_t taps = unrolls ? kernel : 1;
        int64_t spacing = max64(greatest_common_divisor(outputs > 1 ? stride : 0, taps > 1 ? dilation : 0), 1);
        tiling.unrolled[axis] = (int)taps;
        tiling.spacing[axis] = (int)spacing;
        tiling.span[axis] = (int)min64(((outputs - 1) * stride + (taps - 1) * dilation) / spacing + 1, INT32_MAX);
    }
    return tiling;
}

Schedule expansion_schedule(const Decision *host) {
    Schedule schedule = host->schedule;
    schedule.method = METHOD_DIRECT;
    schedule.k0 = (int)greatest_common_divisor(host->problem.stage_inputs, 4);
    return schedule;
}

int64_t repeated_operations(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    if (!schedule->fuse)
        return 0;
    if (!slides_window(schedule)) {
        ProductTiling tiling = product_tiling(problem, schedule, architecture);
        int64_t readers = tiling.range[0] / (schedule->stage ? schedule->local[0] : 1);
        return 2 * problem->stage_taps * tiling.rows * tiling.depth * (readers - 1);
    }
    WindowTiling tiling = window_tiling(problem, schedule, architecture);
    int64_t turns = problem_taps(problem) / tiling.unrolled[0] / tiling.unrolled[1];
    int64_t computed = tiling.range[1] * tiling.range[2] * turns * tiling.span[0] * tiling.span[1];
    int64_t needed = problem_pixels(problem) * problem->strides[HEIGHT] * problem->strides[WIDTH];
    return 2 * problem->stage_inputs * tiling.channels * max64(computed - needed, 0);
}

static const char *instruction_fault(const Problem *problem, const Schedule *schedule, bool is_half) {
    bool is_int8 = problem->precision == PRECISION_INT8;
    if (schedule->instruction >= INSTRUCTION_DOT && slides_window(schedule))
        return "a sliding window has no dot or matrix form";
    switch ((Instruction)schedule->instruction) {
    case INSTRUCTION_FMA: return nullptr;
    case INSTRUCTION_HALF:
        if (!is_half || schedule->stage)
            return "instruction=half needs fp16 operands and stage=0";
        return schedule->n0 % 2 || (schedule->method != METHOD_DEPTHWISE && schedule->k0 % 2)
                   ? "instruction=half needs even n0 and k0"
                   : nullptr;
    case INSTRUCTION_DOT:
        return is_int8 && schedule->k0 % 4 == 0 && schedule->n0 % 4 == 0
                   ? nullptr
                   : "instruction=dot needs int8 operands, and n0 and k0 in fours";
    case INSTRUCTION_MATRIX:
        if (!is_int8 && !is_half)
            return "instruction=matrix needs fp16 or int8 operands";
        if (schedule->k0 != (is_int8 ? 16 : 8) || schedule->stage % (4 * schedule->k0 * schedule->split))
            return "instruction=matrix needs a k0 of 16 bytes, and a stage of 4 such steps for each split";
        return schedule->m0 % 2 || schedule->n0 % 4 || schedule->local[0] % 8 || schedule->local[1] % 4
                   ? "instruction=matrix needs m0 in twos, n0 in fours, and a local size in blocks of 8x4"
                   : nullptr;
    }
    return nullptr;
}

static const char *product_fault(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    ProductTiling tiling = product_tiling(problem, schedule, architecture);
    if (schedule->image && (tiling.batch * tiling.taps * tiling.padded_depth > MAX_IMAGE_SIDE ||
                            round_up(tiling.columns, tiling.group_columns) / 4 > MAX_IMAGE_SIDE))
        return "the weights are too large for an image";
    bool has_block_form =
        schedule->instruction == (problem->precision == PRECISION_INT8 ? INSTRUCTION_DOT : INSTRUCTION_FMA) &&
        problem->precision != PRECISION_OTHER;
    if (schedule->block && (!has_block_form || schedule->stage || schedule->split > 1 || schedule->local[0] != 4 ||
                            schedule->local[1] % 4))
        return "block=1 needs floats with fma or bytes with dot, stage=0, split=1, and a local size of 4x4, 4x8...";
    if (is_whole_winograd(schedule) &&
        (problem->kernel[HEIGHT] != 3 || problem->kernel[WIDTH] != 3 || schedule->tile != 2 || !schedule->stage ||
         schedule->split != tiling.positions || problem->precision != PRECISION_FP32))
        return "whole=1 needs a 3x3 kernel in fp32, tile=2, split=16, and a stage";
    if (tiling.cooperates && schedule->local[2] > 1)
        return "with staging, splitting or matrix instructions, the third local size is 1";
    if (schedule->stage % (schedule->k0 * schedule->split))
        return "stage must be a multiple of k0 times split";
    if (schedule->stage && tiling.threads < max64(schedule->stage / schedule->k0, tiling.group_columns / tiling.vector))
        return "the group is too small to load a row of its tiles";
    // OpenCL 1.2 promises 32 KiB.
    if (tiling.local_bytes > max64(architecture->local_bytes, 32 << 10))
        return "the tiles do not fit in local memory";
    if (schedule->fuse &&
        (!problem->stage_taps || schedule->interleave || schedule->widen || problem->inputs % schedule->k0))
        return "fuse=1 needs a depthwise convolution before, interleave=0, widen=0, and a k0 that divides the channels";
    return nullptr;
}

static const char *window_fault(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    WindowTiling tiling = window_tiling(problem, schedule, architecture);
    if (schedule->image &&
        (problem_taps(problem) * problem->inputs > MAX_IMAGE_SIDE || tiling.padded_channels / 4 > MAX_IMAGE_SIDE))
        return "the weights are too large for an image";
    if (schedule->fuse && (!problem->stage_inputs || problem->groups % schedule->n0 ||
                           schedule->instruction != INSTRUCTION_FMA || problem->stage_inputs > MAX_IMAGE_SIDE))
        return "fuse=1 needs a pointwise convolution before, instruction=fma, and an n0 that divides the channels";
    if (schedule->method == METHOD_DIRECT && problem->inputs % schedule->k0)
        return "k0 must divide the input channels";
    if (schedule->method == METHOD_DIRECT && problem->groups > 1 && problem->outputs % schedule->n0)
        return "n0 must divide a group's output channels";
    if (schedule->instruction == INSTRUCTION_HALF && tiling.unrolled[0] * tiling.unrolled[1] * schedule->k0 > 32)
        return "a run of half FMAs is at most 32 long";
    return tiling.span[0] > 64 || tiling.span[1] > 64 ? "the window is too wide for this m0 and h0" : nullptr;
}

const char *schedule_fault(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    if (!allows_method(problem, schedule->method))
        return "the method cannot compute this operation";
    if (schedule->widen && (!problem->is_convolution || problem->groups > 1 || schedule->method != METHOD_GEMM))
        return "widen=1 needs a GEMM convolution of one group";
    if (!is_power_of_two(schedule->k0))
        return "k0 must be a power of two";
    if (schedule->local[0] * schedule->local[1] * (int64_t)schedule->local[2] * schedule->split > 1024)
        return "a group has at most 1024 work-items";
    if (schedule->image && (!problem->has_constant_weights || problem->precision > PRECISION_FP16 || schedule->n0 % 4 ||
                            schedule->instruction == INSTRUCTION_MATRIX))
        return "image=1 needs constant float weights, n0 in fours, and no matrix instruction";
    bool is_half = schedule->method == METHOD_WINOGRAD ? winograd_tiling(problem, schedule, architecture).is_half
                                                       : problem->precision == PRECISION_FP16;
    const char *fault = instruction_fault(problem, schedule, is_half);
    if (fault)
        return fault;
    return (slides_window(schedule) ? window_fault : product_fault)(problem, schedule, architecture);
}
