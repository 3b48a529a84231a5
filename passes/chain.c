#include "passes/chain.h"

#include "passes/demand.h"
#include "passes/tiling.h"
#include "support/integers.h"

#include <math.h>

// The first two are for one work-item.
enum { MOST_SUMS = 16, MOST_AHEAD = 8, MOST_SLICES = 64, SHORTEST_SLICE = 4 };

static void divide_sums(const Chain *chain, ChainStep *step, int parts, const Architecture *architecture) {
    int widest = widest_lanes(architecture, step->operand_size == 2 && chain->group_rows == 1 ? TYPE_F16 : TYPE_F32);
    step->lanes = step->reads_along_depth ? 1 : (int)greatest_common_divisor(step->columns, min64(widest, 8));
    step->k0 = step->reads_along_depth ? (int)greatest_common_divisor(step->depth, 4) : 1;
    step->rows = chain->group_rows;
    while (step->rows > 4 && (step->rows * step->lanes > MOST_SUMS || chain->group_rows % step->rows))
        step->rows -= 4;
    step->vectors = divide_up(step->columns / step->lanes, parts);
    int room = chain->threads / (chain->group_rows / step->rows);
    step->side = (int)divide_up(step->vectors, divide_up(step->vectors, room));
    step->slices = (int)min64(min64(room / step->side, MOST_SLICES), divide_up(step->depth / step->k0, SHORTEST_SLICE));
    int64_t turns = divide_up(step->depth / step->k0, step->slices);
    step->ahead = (int)divide_up(turns, divide_up(turns, step->rows > 1 ? MOST_AHEAD / 2 : MOST_AHEAD));
}

static void divide_work(Chain *chain, const Architecture *architecture) {
    // An odd number of vectors spreads neighbouring columns over the banks.
    chain->stride = chain->group_rows == 1 ? 1 : chain->group_rows | 4;
    int64_t values = 0, sums = 0;
    for (int i = 0; i < chain->step_count; i++) {
        ChainStep *step = &chain->steps[i];
        bool is_last = i == chain->step_count - 1;
        if (step->kind == STEP_SOFTMAX) {
            step->slices = (int)min64(chain->threads / chain->group_rows, min64(divide_up(step->columns, 2), 32));
            step->offset = step[-1].offset;
            sums = max64(sums, 2 * (int64_t)step->slices * chain->group_rows);
            continue;
        }
        if (step->kind != STEP_LOAD) {
            divide_sums(chain, step, is_last ? chain->parts : 1, architecture);
            sums = max64(sums, (int64_t)step->slices * chain->group_rows * step->side * step->lanes);
        }
        step->offset = (int)values;
        values = min64(values + (is_last ? 0 : round_up(step->columns * chain->stride, 8)), INT32_MAX / 8);
    }
    chain->sums_offset = (int)values;
    chain->local_floats = (int)(values + sums);
}

// Each value that a work-item finishes may load a bias or a mask.
static void add_finishing(Demand *demand, double values, double terms) {
    double turns = ceil(values / demand->threads);
    demand->instructions += turns * (24 + 2 * terms);
    demand->cache_clocks += values / demand->threads * (4 + terms);
    demand->waits += ceil(turns / 4);
    demand->code += fmin(turns, 4) * (24 + 2 * terms);
    demand->barriers++;
}

static void add_sums(Demand *demand, const Chain *chain, const ChainStep *step) {
    double passes = (double)divide_up(step->vectors, step->side);
    double turns = (double)divide_up(step->depth / step->k0, step->slices);
    double active = (double)step->side * step->slices * chain->group_rows / step->rows / chain->threads;
    double local_loads = step->kind == STEP_PRODUCT ? step->k0 * ceil(step->rows / 4.0) : 0;
    double turn = step->rows * step->lanes * step->k0 + local_loads + 4 + (step->operand_size == 2) * step->lanes;
    double lines = step->reads_along_depth ? 32 : ceil(step->lanes * step->operand_size / 4.0);
    demand->instructions += passes * turns * turn;
    demand->cache_clocks += active * passes * turns * (local_loads * access_clocks(0, 0) + access_clocks(0, lines));
    demand->waits += passes * ceil(turns / step->ahead);
    demand->code += fmin(turns, 2 * step->ahead) * turn;
    demand->barriers += passes;
    demand->group_bytes += (double)(step->depth * step->vectors) * step->lanes * step->operand_size;
    double batch = (double)(step->kind == STEP_POOL ? chain->rows : chain->batch);
    demand->memory_bytes += batch * (double)(step->depth * step->columns) * step->operand_size;
    add_finishing(demand, (double)step->vectors * step->lanes * chain->group_rows, step->slices);
}

static double chain_nanoseconds(const Chain *chain, const Architecture *architecture) {
    Demand demand = {
        .groups = (double)(chain->batch * divide_up(chain->rows, chain->group_rows) * chain->parts),
        .threads = chain->threads,
        .registers = 64,
        .local_bytes = 4.0 * chain->local_floats,
    };
    for (const ChainStep *step = chain->steps; step < chain->steps + chain->step_count; step++) {
        double values = (double)step->columns * chain->group_rows;
        if (step->kind == STEP_POOL || step->kind == STEP_PRODUCT) {
            add_sums(&demand, chain, step);
            continue;
        }
        add_finishing(&demand, values, step->kind == STEP_SOFTMAX ? 8 : 0);
        demand.barriers += 2 * (step->kind == STEP_SOFTMAX);
    }
    return launched_nanoseconds(kernel_clocks(&demand, architecture), &architecture->machine);
}

double schedule_chain(Chain *chain, const Architecture *architecture) {
    enum { MOST_THREADS = 1024, MOST_ROWS = 32, MOST_PARTS = 32 };
    int64_t most_rows = chain->steps[0].kind == STEP_POOL || chain->rows == 1 ? 1 : min64(chain->rows + 3, MOST_ROWS);
    Chain trial = *chain;
    double least = INFINITY;
    for (trial.threads = 128; trial.threads <= MOST_THREADS; trial.threads *= 2) {
        for (trial.group_rows = 1; trial.group_rows <= most_rows; trial.group_rows = trial.group_rows / 4 * 4 + 4) {
            for (trial.parts = 1; trial.parts <= MOST_PARTS; trial.parts *= 2) {
                divide_work(&trial, architecture);
                double time = chain_nanoseconds(&trial, architecture);
                if (trial.local_floats <= architecture->local_bytes / 4 && time < least) {
                    least = time;
                    *chain = trial;
                }
            }
        }
    }
    return least;
}
