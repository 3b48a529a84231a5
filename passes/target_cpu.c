// docs/cpu.md has the reasons for these rules, and what they achieve.
#include "passes/target_cpu.h"

#include "support/integers.h"

constexpr int LANES = 16;
constexpr int PIXELS = 6;
constexpr int WINDOW_PIXELS = 4;

static bool can_widen(const Problem *problem) {
    return problem->is_convolution && problem->groups == 1 && problem->inputs > 1;
}

// A copy of the input with its padding costs a launch, but spares GEMM's inner loop the tests for the border.
static bool is_worth_padding(const Problem *problem) {
    constexpr double FEWEST_MULTIPLICATIONS = 4e6;
    double depth = (double)problem_taps(problem) * (double)problem->inputs;
    return can_widen(problem) && problem_taps(problem) > 1 &&
           depth * (double)problem_pixels(problem) * (double)problem->outputs >= FEWEST_MULTIPLICATIONS;
}

MethodChoice cpu_method(const Problem *problem) {
    if (allows_method(problem, METHOD_WINOGRAD) && problem->inputs >= 32 && problem->outputs >= 24 &&
        problem_pixels(problem) >= 128)
        return (MethodChoice){METHOD_WINOGRAD, "Winograd is valid, with at least 32 inputs, 24 outputs and 128 pixels"};
    if (is_worth_padding(problem) && problem->inputs >= LANES && problem->outputs > LANES)
        return (MethodChoice){METHOD_GEMM, "a large layer, with at least 16 inputs and 17 outputs"};
    if (allows_method(problem, METHOD_DIRECT) && problem_taps(problem) > 1 && problem->size[WIDTH] >= WINDOW_PIXELS)
        return (MethodChoice){METHOD_DIRECT, "rows of at least 4 pixels share the loads of a sliding window"};
    return (MethodChoice){METHOD_GEMM, "pointwise or narrow"};
}

// Up to `most` vectors, which divide the channels' vectors if they can.
static int channels_in_tile(int64_t channels, int most) {
    int64_t vectors = divide_up(channels, LANES);
    for (int count = most; count > 1; count--)
        if (vectors % count == 0)
            return count * LANES;
    return vectors == 1 ? LANES : 2 * LANES;
}

// Dot products read whole words, so a convolution's channels are first padded to fours.
static void prefer_for_bytes(const Problem *problem, Schedule *schedule) {
    bool has_words = problem->has_constant_weights && (problem->inputs % 4 == 0 || can_widen(problem));
    schedule->instruction = has_words ? INSTRUCTION_DOT : INSTRUCTION_FMA;
    schedule->widen |= has_words && problem->inputs % 4;
}

static void prefer_for_floats(const Problem *problem, Method method, Schedule *schedule) {
    if (problem->outputs > LANES / 2)
        schedule->n0 = channels_in_tile(problem->outputs, problem->inputs <= 128 ? 4 : 3);
    // Five pixels are as fast as six, and leave fewer over of a 7x7 image.
    int64_t pixels = problem_pixels(problem);
    if (method == METHOD_GEMM && schedule->n0 > LANES && pixels > PIXELS &&
        16 * round_up(pixels, PIXELS - 1) < 15 * round_up(pixels, PIXELS))
        schedule->m0 = PIXELS - 1;
    int64_t depth = round_up(problem->inputs, schedule->widen ? 4 : 1);
    schedule->k0 = schedule->widen ? 4 : 1;
    // Asked for a count that leaves a remainder, PoCL unrolls the whole loop, and keeps each address on the stack.
    schedule->unroll = depth < 4 ? UNSET : (int)greatest_common_divisor(depth / schedule->k0, 4);
}

static void prefer_for_window(const Problem *problem, bool is_depthwise, Schedule *schedule) {
    // A direct convolution takes its pixels an element at a time, so a patch embedding's wide window costs no
    // registers.
    for (int axis = HEIGHT; axis <= WIDTH; axis++) {
        int64_t stride = problem->strides[axis], dilation = problem->dilations[axis];
        bool takes_patches = !is_depthwise && stride > 2 && stride <= 16 && dilation == 1;
        if (!takes_patches && (problem->kernel[axis] > 7 || stride > 2 || dilation > 8))
            return;
    }
    if (is_depthwise && problem->groups * problem->outputs > LANES / 2)
        schedule->n0 = LANES;
    if (!is_depthwise && (problem->groups > 1 ? problem->outputs % LANES == 0 : problem->outputs > LANES / 2))
        schedule->n0 = channels_in_tile(problem->outputs, 4);
    // Two rows keep eight sums going, and share the loads of a small window.
    bool takes_two_rows =
        is_depthwise ? problem_taps(problem) <= 9 && problem->strides[HEIGHT] == 1 : problem->outputs <= LANES;
    schedule->m0 = (int)min64(problem->size[WIDTH], WINDOW_PIXELS);
    schedule->h0 = (int)min64(problem->size[HEIGHT], 1 + takes_two_rows);
}

static Schedule cpu_schedule(const Problem *problem, Method method) {
    Schedule schedule = unset_schedule();
    if (problem->precision == PRECISION_OTHER)
        return schedule;
    if (method == METHOD_DIRECT || method == METHOD_DEPTHWISE) {
        prefer_for_window(problem, method == METHOD_DEPTHWISE, &schedule);
        return schedule;
    }
    schedule.widen = method == METHOD_GEMM && is_worth_padding(problem);
    if (problem->precision == PRECISION_INT8)
        prefer_for_bytes(problem, &schedule);
    else
        prefer_for_floats(problem, method, &schedule);
    return schedule;
}

// The length of a group along `axis`. PoCL gives its first thread one group more than its share, so a few would be
// shared out unevenly.
static int group_length(const int64_t *range, int axis, int longest) {
    constexpr int FEWEST_GROUPS = 24;
    int64_t length = min64(max64(range[0] * range[1] * range[2] / FEWEST_GROUPS, 1), longest);
    return (int)divide_up(range[axis], max64(divide_up(range[axis], length), 1));
}

// A group runs on one thread, item after item. So it should be long enough to be worth starting, and its items should
// share what is in the first cache: a panel of weights, or the same pixels.
static void cpu_local_size(Work work, const int64_t *range, int *local) {
    if (work == WORK_OTHER)
        set_size(local, group_length(range, 0, 64), 1, 1);
    else if (work == WORK_PRODUCT || work == WORK_DIRECT)
        set_size(local, 1, group_length(range, 1, 12), 1);
    else
        set_size(local, (int)min64(range[0], 8), 4, 1);
}

// Twelve 256-bit accumulators fit AVX2's sixteen registers.
static const Tile tiles[] = {{PIXELS, LANES, 1}, {PIXELS, LANES, 1}, {PIXELS, LANES, 4}, {4, 8, 1}};

// The machine is two cores with AVX2.
// clang-format off
const Architecture cpu = {
    .vector = LANES, .registers = 128, .max_group = 256, .busy_items = 8, .reduction_group = 1, .transform_lanes = LANES,
    .scratch_bytes = 1 << 20, .product_tiles = tiles, .direct_tiles = tiles, .depthwise_tiles = tiles,
    .preferred_schedule = cpu_schedule, .choose_local_size = cpu_local_size, .works_in_passes = true,
    .instructions = {[PRECISION_INT8] = INSTRUCTION_DOT}, .inlines_functions = true, .widens_halves = true,
    .machine = {.cores = 2, .warp = 1, .fma_lanes = 16, .threads = 1, .registers = 128, .local_bytes = 32e3, .cache_bytes = 8e6, .clock = 3, .traffic = 41, .launch = 2400},
};
// clang-format on
