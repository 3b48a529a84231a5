#include "passes/choose.h"

#include "passes/candidates.h"
#include "passes/cost.h"
#include "passes/tuning.h"
#include "support/integers.h"

void choose_local_size(const Architecture *architecture, Work work, const int64_t *range, int *local) {
    architecture->choose_local_size(work, range, local);
    int wanted = (int)min64((int64_t)local[0] * local[1] * local[2], architecture->max_group);
    // A product's weights are padded to whole groups, so its group divides the columns; the rows make up the size.
    if (work == WORK_PRODUCT)
        local[0] = (int)greatest_common_divisor(local[0], range[0]);
    for (int axis = 0; axis < 3; axis++)
        local[axis] = (int)min64(local[axis], range[axis]);
    while (local[0] * local[1] * local[2] * 2 <= wanted && local[1] < range[1])
        local[1] *= 2;
    while (local[0] * local[1] * local[2] > wanted && local[2] > 1)
        local[2] /= 2;
}

static void fill(int *field, int64_t value) {
    if (*field == UNSET)
        *field = (int)value;
}

static int largest_dividing(int64_t size, int power_of_two) {
    return (int)greatest_common_divisor(size, power_of_two);
}

// The least power of two that covers `size`, but no more than `limit`.
static int covering(int64_t size, int limit) {
    int cover = 1;
    while (cover < size && cover < limit)
        cover *= 2;
    return (int)min64(cover, limit);
}

// With few tiles, the larger weights of F(4x4) cost more in traffic than they save in arithmetic.
static int winograd_tile(const Problem *problem) {
    bool is_two_dimensional = problem->kernel[HEIGHT] > 1 && problem->kernel[WIDTH] > 1;
    int64_t tiles = problem_pixels(problem) / (is_two_dimensional ? 16 : 4);
    bool is_large = is_two_dimensional && problem_taps(problem) > 9;
    return problem->precision == PRECISION_FP16 || is_large || tiles < 32 ? 2 : 4;
}

static void fill_depthwise(const Problem *problem, const Target *target, Schedule *schedule) {
    const Architecture *architecture = target->architecture;
    Tile tile = architecture->depthwise_tiles[problem->precision];
    int64_t multiplier = problem->outputs, width = problem->kernel[WIDTH];
    bool slides = problem->strides[WIDTH] == 1 && problem->dilations[WIDTH] == 1 && width > 1 && width < 9;
    // A row of a hosted pointwise convolution takes most of the registers, so the tile is one column.
    if (schedule->fuse == 1 && architecture->registers <= 64) {
        fill(&schedule->m0, 1);
        fill(&schedule->h0, 4);
    }
    fill(&schedule->m0, slides ? min64(tile.m0, problem->size[WIDTH]) : 1);
    if (multiplier > 1)
        fill(&schedule->n0, largest_dividing(multiplier, tile.n0));
    else
        fill(&schedule->n0, max64(largest_dividing(problem->groups, tile.n0), 4));
    fill(&schedule->image,
         target->weights_in_images && problem_taps(problem) > 1 && (multiplier == 1 || multiplier % 4 == 0));
}

static void fill_direct(const Problem *problem, const Target *target, Schedule *schedule) {
    Tile tile = target->architecture->direct_tiles[problem->precision];
    int64_t reach = problem->kernel[WIDTH] * problem->strides[WIDTH];
    bool slides = problem->dilations[WIDTH] == 1 && problem->strides[WIDTH] <= 4;
    fill(&schedule->m0, slides ? min64(tile.m0, problem->size[WIDTH]) : 1);
    fill(&schedule->n0, (problem->groups > 1 ? largest_dividing : covering)(problem->outputs, tile.n0));
    // A row of the window is held in registers, so a wide one takes fewer channels at a time.
    fill(&schedule->k0, largest_dividing(problem->inputs, (int)max64(reach > 3 ? tile.k0 / 2 : tile.k0, 1)));
    fill(&schedule->image, target->weights_in_images);
}

static void fill_product(const Problem *problem, const Target *target, Schedule *schedule) {
    const Architecture *architecture = target->architecture;
    Precision precision = problem->precision;
    if (schedule->method == METHOD_WINOGRAD) {
        fill(&schedule->tile, winograd_tile(problem));
        precision = winograd_tiling(problem, schedule, architecture).is_half ? PRECISION_FP16 : PRECISION_FP32;
    }
    Tile tile = architecture->product_tiles[precision];
    bool takes_words = precision == PRECISION_INT8 && schedule->instruction != INSTRUCTION_FMA;
    // Input channels that are loaded one by one take few registers, which leaves room for twice the output channels.
    if (precision <= PRECISION_FP16 && problem->inputs < 4 && 4 * tile.m0 * tile.n0 <= architecture->registers)
        tile.n0 *= 2;
    fill(&schedule->n0, covering(takes_words ? max64(problem->outputs, 4) : problem->outputs, tile.n0));
    if (precision == PRECISION_INT8 && architecture->instructions[precision] == INSTRUCTION_DOT && takes_words)
        fill(&schedule->k0, largest_dividing(round_up(problem->inputs, 4), tile.k0));
    fill(&schedule->k0,
         largest_dividing(problem->inputs, schedule->instruction == INSTRUCTION_FMA ? covering(4, tile.k0) : tile.k0));
    fill(&schedule->interleave, precision == PRECISION_INT8 && architecture->interleaves_int8 && schedule->fuse != 1);
    fill(&schedule->image, target->weights_in_images);
    fill(&schedule->stage, 0);
    fill(&schedule->unroll, problem->inputs < 4 ? problem->inputs : 1);

    // ACL halves the tile of a small output, to give more of the device something to do.
    Schedule whole = fill_schedule(*schedule, &(Schedule){.m0 = 1, .split = 1});
    ProductTiling tiling = product_tiling(problem, &whole, architecture);
    int64_t outputs = tiling.batch * tiling.rows * divide_up(tiling.columns, schedule->n0);
    fill(&schedule->m0, min64(tiling.rows, outputs / tile.m0 < architecture->busy_items / 8 ? tile.m0 / 2 : tile.m0));
}

static Schedule schedule_by_rules(const Problem *problem, const Target *target, const Schedule *forced) {
    const Architecture *architecture = target->architecture;
    Schedule schedule = *forced;
    Work work = WORK_PRODUCT;
    if (schedule.method == METHOD_DEPTHWISE) {
        work = WORK_DEPTHWISE;
        fill_depthwise(problem, target, &schedule);
    } else if (schedule.method == METHOD_DIRECT) {
        work = WORK_DIRECT;
        fill_direct(problem, target, &schedule);
    } else {
        fill_product(problem, target, &schedule);
    }
    schedule = fill_schedule(schedule, &plain_schedule);
    if (forced->local[0] == UNSET && schedule.block) {
        set_size(schedule.local, 4, 16, 1);
    } else if (forced->local[0] == UNSET) {
        if (slides_window(&schedule))
            choose_local_size(architecture, work, window_tiling(problem, &schedule, architecture).range,
                              schedule.local);
        else
            choose_local_size(architecture, work, product_tiling(problem, &schedule, architecture).range,
                              schedule.local);
        schedule.local[2] = schedule.stage || schedule.split > 1 ? 1 : schedule.local[2];
    }
    return schedule;
}

// The rules prefer the target's instruction and an image, and give up first the image and then the instruction where
// the problem, or a forced field, does not allow them. Returns the last try if none is legal.
static Schedule legal_schedule_by_rules(const Problem *problem, const Target *target, const Schedule *forced) {
    const Architecture *architecture = target->architecture;
    Schedule schedule, preferred = unset_schedule();
    if (architecture->preferred_schedule && forced->fuse != 1 && forced->stage <= 0 && forced->split <= 1)
        preferred = architecture->preferred_schedule(problem, forced->method);
    fill(&preferred.instruction, architecture->instructions[problem->precision]);
    for (int concessions = 0; concessions < 4; concessions++) {
        Schedule wish = *forced;
        if (concessions / 2)
            fill(&wish.instruction, INSTRUCTION_FMA);
        if (concessions % 2)
            fill(&wish.image, 0);
        wish = fill_schedule(wish, &preferred);
        schedule = schedule_by_rules(problem, target, &wish);
        if (!schedule_fault(problem, &schedule, architecture))
            break;
    }
    return schedule;
}

Schedule complete_schedule(const Problem *problem, const Target *target, const Schedule *forced) {
    return (target->architecture->product_tiles ? legal_schedule_by_rules : cheapest_schedule)(problem, target, forced);
}

// Nothing has been timed on a Mali, so this asks for a clear gain on paper, and for a form that does not spill.
bool fuse_by_rule(const Problem *problem, const Target *target, Schedule forced, Schedule *fused) {
    if (!problem->stage_inputs || problem->stage_inputs % 4 || problem->precision != PRECISION_FP32 ||
        problem->has_slow_stage || problem_taps(problem) > 9)
        return false;
    const Architecture *architecture = target->architecture;
    forced.method = METHOD_DEPTHWISE;
    forced.fuse = 1;
    *fused = complete_schedule(problem, target, &forced);
    if (schedule_fault(problem, fused, architecture))
        return false;
    const Machine *machine = &architecture->machine;
    double balance = 2 * machine->cores * machine->fma_lanes * machine->clock / machine->traffic;
    int64_t elements = problem->groups * problem_pixels(problem) * problem->strides[HEIGHT] * problem->strides[WIDTH];
    double bytes_saved = 2.0 * sizeof(float) * (double)elements;
    WindowTiling tiling = window_tiling(problem, fused, architecture);
    return tiling.range[0] * tiling.range[1] * tiling.range[2] >= architecture->busy_items &&
           (double)repeated_operations(problem, fused, architecture) < balance / 2 * bytes_saved;
}

static MethodChoice choose_method(const Problem *problem, const CompileOptions *options) {
    if (is_depthwise(problem))
        return (MethodChoice){METHOD_DEPTHWISE, "one input channel in each group"};
    if (!problem->is_convolution)
        return (MethodChoice){METHOD_GEMM, "a matrix product"};
    if (problem->precision > PRECISION_FP16)
        return (MethodChoice){METHOD_GEMM, "quantized, integer and double convolutions always use GEMM"};
    if (options->conv_method != METHOD_AUTO && allows_method(problem, options->conv_method))
        return (MethodChoice){options->conv_method, "--conv-method"};
    if (options->target->choose_method)
        return options->target->choose_method(problem);
    return (MethodChoice){METHOD_AUTO, "the cost model's first choice"};
}

Decision decide(Context *context, const Problem *problem, const CompileOptions *options, bool hosts_stage) {
    const Target *target = options->target;
    Decision decision = {.problem = *problem, .key = problem_key(context, problem, target->name)};
    Schedule forced = tuning_find(options->tuning, decision.key);
    forced.fuse = hosts_stage;

    MethodChoice choice = choose_method(problem, options);
    decision.reason = forced.method == UNSET ? choice.reason : "the tuning file";
    if (choice.method != METHOD_AUTO)
        fill(&forced.method, choice.method);
    const char *fault = "the method cannot compute this operation";
    if (forced.method == UNSET || allows_method(problem, forced.method)) {
        decision.schedule = complete_schedule(problem, target, &forced);
        fault = schedule_fault(problem, &decision.schedule, target->architecture);
    }
    if (fault)
        fail(context, "the tuning file's schedule for '%s' cannot run: %s", decision.key, fault);
    return decision;
}

double untuned_nanoseconds(Context *context, const Problem *problem, const CompileOptions *options) {
    CompileOptions untuned = *options;
    untuned.tuning = nullptr;
    Schedule schedule = decide(context, problem, &untuned, false).schedule;
    return estimate_nanoseconds(problem, &schedule, options->target->architecture);
}
