#include "passes/candidates.h"

#include "passes/cost.h"
#include "support/integers.h"

#include <math.h>

const Schedule plain_schedule = {
    .method = METHOD_GEMM, .tile = 2, .m0 = 1, .n0 = 1, .k0 = 1, .h0 = 1, .unroll = 1, .split = 1, .local = {1, 1, 1}};

typedef struct {
    const Problem *problem;
    const Target *target;
    const Schedule *forced;
    void (*visit)(const Schedule *candidate, void *state);
    void *state;
} Search;

// Runs the statement after it with each of the values in the field.
#define FOR_EACH(field, ...)                                                                                           \
    for (const int *value_ = (const int[]){__VA_ARGS__, UNSET}; ((field) = *value_) != UNSET; value_++)

static void offer(const Search *search, const Schedule *candidate) {
    Schedule schedule = fill_schedule(*search->forced, candidate);
    if (!schedule_fault(search->problem, &schedule, search->target->architecture))
        search->visit(&schedule, search->state);
}

static void offer_groups(const Search *search, Schedule schedule, const ProductTiling *sizes) {
    const Architecture *architecture = search->target->architecture;
    constexpr int LARGEST_UNSTAGED_GROUP = 256;
    int step = schedule.k0 * (schedule.instruction == INSTRUCTION_MATRIX ? 4 : 1);
    int fewest_across = schedule.instruction == INSTRUCTION_MATRIX ? 8 : 1;
    FOR_EACH (schedule.local[0], 1, 2, 4, 6, 8, 12, 16, 24, 32) {
        FOR_EACH (schedule.local[1], 1, 2, 4, 8, 16, 32, 64) {
            FOR_EACH (schedule.split, 1, 2, 4, 8, 16, 32) {
                int threads = schedule.local[0] * schedule.local[1] * schedule.split;
                if (schedule.whole && schedule.split != sizes->positions)
                    continue;
                bool is_half_empty =
                    (schedule.local[0] > fewest_across && schedule.local[0] * schedule.n0 >= 2 * sizes->columns) ||
                    (schedule.local[1] > 4 && schedule.local[1] * schedule.m0 >= 2 * sizes->rows) ||
                    (schedule.split > 1 && step * schedule.split > sizes->positions * sizes->taps * sizes->depth);
                if (is_half_empty || threads % architecture->machine.warp || threads > architecture->max_group)
                    continue;
                schedule.stage = 0;
                // A large group's warps run in step, and wait for their loads together.
                FOR_EACH (schedule.unroll, 2, 4)
                    if (schedule.split > 1 || threads <= LARGEST_UNSTAGED_GROUP)
                        offer(search, &schedule);
                schedule.unroll = 1;
                for (int steps = 1; steps <= 8 && architecture->local_bytes; steps *= 2) {
                    schedule.stage = step * schedule.split * steps;
                    offer(search, &schedule);
                }
            }
        }
    }
}

static void offer_blocks(const Search *search, Schedule schedule) {
    bool is_int8 = search->problem->precision == PRECISION_INT8;
    schedule.block = 1;
    schedule.instruction = is_int8 ? INSTRUCTION_DOT : INSTRUCTION_FMA;
    schedule.local[0] = 4;
    FOR_EACH (schedule.m0, 2, 4)
        FOR_EACH (schedule.n0, 4, 8)
            FOR_EACH (schedule.k0, is_int8 ? 4 : 1, is_int8 ? 16 : 4)
                FOR_EACH (schedule.local[1], 4, 16)
                    offer(search, &schedule);
}

static void offer_products(const Search *search, Schedule schedule) {
    const Problem *problem = search->problem;
    const Architecture *architecture = search->target->architecture;
    ProductTiling sizes = product_tiling(problem, &schedule, architecture);
    bool is_wide = schedule.method == METHOD_WINOGRAD && !winograd_tiling(problem, &schedule, architecture).is_half;
    schedule.instruction = is_wide ? INSTRUCTION_FMA : (int)architecture->instructions[problem->precision];
    if (search->forced->instruction != UNSET)
        schedule.instruction = search->forced->instruction;
    schedule.k0 = schedule.instruction == INSTRUCTION_FMA ? 4 : problem->precision == PRECISION_INT8 ? 16 : 8;
    int most_sums = architecture->registers / 2 + 1;
    FOR_EACH (schedule.m0, 1, 2, 4, 6, 7, 8, 12, 16)
        FOR_EACH (schedule.n0, 4, 8, 12, 16)
            if (schedule.m0 <= max64(sizes.rows, 2) && schedule.m0 * schedule.n0 <= most_sums &&
                (schedule.instruction == INSTRUCTION_MATRIX ? schedule.m0 % 2 == 0 : schedule.m0 <= 8) &&
                (schedule.n0 != 12 || sizes.columns % 12 == 0))
                offer_groups(search, schedule, &sizes);
    if (search->target->multiplies_blocks)
        offer_blocks(search, schedule);
}

static void offer_windows(const Search *search, Schedule schedule) {
    bool is_direct = schedule.method == METHOD_DIRECT;
    schedule.flat = 1;
    schedule.k0 = is_direct && search->problem->has_channels_last_input
                      ? (int)greatest_common_divisor(search->problem->inputs, 4)
                      : 1;
    FOR_EACH (schedule.m0, 1, 2, 4, 7, 8)
        FOR_EACH (schedule.h0, 1, 2, 4, 7)
            FOR_EACH (schedule.n0, 1, 2, 4, 8, 16)
                FOR_EACH (schedule.local[0], 64, 128, 256)
                    if (schedule.m0 * schedule.h0 * schedule.n0 <= search->target->architecture->registers / 2 + 1)
                        offer(search, &schedule);
}

void visit_candidates(const Problem *problem, const Target *target, const Schedule *forced,
                      void (*visit)(const Schedule *candidate, void *state), void *state) {
    Search search = {problem, target, forced, visit, state};
    Schedule schedule = plain_schedule;
    FOR_EACH (schedule.method, METHOD_GEMM, METHOD_DIRECT, METHOD_WINOGRAD, METHOD_DEPTHWISE) {
        bool is_pointwise_window = schedule.method == METHOD_DIRECT && problem_taps(problem) == 1;
        if (forced->method == UNSET ? is_pointwise_window || !allows_method(problem, schedule.method)
                                    : forced->method != schedule.method)
            continue;
        int largest_tile = schedule.method == METHOD_WINOGRAD && problem->precision == PRECISION_FP32 ? 4 : 2;
        bool is_gemm = schedule.method == METHOD_GEMM;
        bool may_widen = is_gemm && problem_taps(problem) > 1 && problem->inputs % 4;
        bool may_fuse = can_host_stage(problem) && (is_gemm || schedule.method == METHOD_DEPTHWISE);
        for (schedule.tile = 2; schedule.tile <= largest_tile; schedule.tile += 2)
            for (schedule.widen = 0; schedule.widen <= may_widen; schedule.widen++)
                for (schedule.fuse = 0; schedule.fuse <= (may_fuse && forced->fuse == UNSET); schedule.fuse++)
                    (slides_window(&schedule) ? offer_windows : offer_products)(&search, schedule);
        // Every group transforms its input again, which was measured to pay only with few channels.
        if (schedule.method == METHOD_WINOGRAD && (problem->inputs <= 16 || forced->whole == 1)) {
            Schedule whole = plain_schedule;
            whole.method = METHOD_WINOGRAD;
            whole.whole = 1;
            offer_products(&search, whole);
        }
    }
}

typedef struct {
    const Problem *problem;
    const Architecture *architecture;
    Schedule schedule;
    double cost;
} Cheapest;

static void keep_cheapest(const Schedule *candidate, void *state) {
    Cheapest *cheapest = state;
    double cost = estimate_nanoseconds(cheapest->problem, candidate, cheapest->architecture);
    if (cost < cheapest->cost) {
        cheapest->cost = cost;
        cheapest->schedule = *candidate;
    }
}

Schedule cheapest_schedule(const Problem *problem, const Target *target, const Schedule *forced) {
    Cheapest cheapest = {problem, target->architecture, fill_schedule(*forced, &plain_schedule), INFINITY};
    // The cost model is fitted to no grouped window, so it leaves those to the tuner.
    Schedule wish = *forced;
    if (wish.method == UNSET && problem->groups > 1 && !is_depthwise(problem))
        wish.method = METHOD_GEMM;
    visit_candidates(problem, target, &wish, keep_cheapest, &cheapest);
    return cheapest.schedule;
}
