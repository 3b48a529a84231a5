#include "passes/cost.h"

#include "support/integers.h"

#include <math.h>

// What one kernel asks of the device. The counts are for one work-item.
typedef struct {
    double groups, threads, registers, local_bytes;
    double instructions;
    double cache_cycles; // that its warp occupies the first cache and local memory
    double waits;        // for memory, one after the other
    double group_bytes;  // that a whole group draws from the shared cache
    double memory_bytes; // of the whole kernel
} Demand;

static double kernel_nanoseconds(const Demand *demand, const Architecture *architecture) {
    const Machine *machine = &architecture->machine;
    if (demand->registers > architecture->registers || demand->registers * demand->threads > machine->registers)
        return 1e12 * demand->registers;
    double warps = ceil(demand->threads / machine->warp), groups = ceil(demand->groups / machine->cores);
    double resident = floor(fmin(machine->registers / demand->registers, machine->threads) / demand->threads);
    resident = fmin(fmin(resident, 32), floor(220e3 / (demand->local_bytes + 1024)));
    double schedulers = (double)machine->fma_lanes / machine->warp;
    double issue = ceil(groups * warps / schedulers) * demand->instructions;
    double cache = groups * warps * demand->cache_cycles;
    double shared = groups * demand->group_bytes / 32;
    double memory = demand->memory_bytes / machine->traffic * machine->clock;
    double latency = ceil(groups / resident) * (demand->waits * 400 + demand->instructions * 1.2);
    double cycles = cbrt(pow(issue, 3) + pow(cache, 3) + pow(shared, 3) + pow(memory, 3) + pow(latency, 3));
    return cycles / machine->clock + machine->launch / 2;
}

static double stored_size(const Problem *problem) {
    return problem->precision == PRECISION_FP16 ? 2 : type_size(problem->type);
}

static double input_elements(const Problem *problem) {
    return (double)(problem_pixels(problem) * problem->groups * problem->inputs) *
           (double)(min64(problem->strides[HEIGHT], problem->kernel[HEIGHT]) *
                    min64(problem->strides[WIDTH], problem->kernel[WIDTH]));
}

static double streaming_nanoseconds(double bytes, const Machine *machine) {
    return bytes / machine->traffic / 0.8 + machine->launch;
}

static double product_nanoseconds(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    ProductTiling tiling = product_tiling(problem, schedule, architecture);
    bool is_matrix = schedule->instruction == INSTRUCTION_MATRIX, is_winograd = schedule->method == METHOD_WINOGRAD;
    double m0 = schedule->m0, n0 = schedule->n0, size = stored_size(problem);
    double depth = (double)(tiling.taps * tiling.padded_depth), step = schedule->k0 * (is_matrix ? 4 : 1);
    double steps = ceil(depth / step / schedule->split);
    double right_loads = is_matrix ? n0 / 2 : n0 / tiling.vector * schedule->k0 / tiling.pack;
    double multiplies = is_matrix ? m0 * n0 / 2 * 6 : m0 * n0 * schedule->k0 / tiling.pack;
    bool is_scattered =
        !is_winograd && (problem->inputs % schedule->k0 || (!problem->has_channels_last_input && problem->inputs < 8));
    double left_loads = (is_scattered ? schedule->k0 : 1) * (schedule->fuse ? 1.5 * (double)problem->stage_taps : 1);
    double left_cost = left_loads * (schedule->fuse ? 7 : problem_taps(problem) > 1 && !is_winograd ? 10 : 2);
    Demand demand = {
        .groups = ceil((double)(tiling.range[0] * tiling.range[1] * tiling.range[2]) / tiling.threads),
        .threads = tiling.threads,
        .registers = m0 * n0 + 4 * m0 + 2 * n0 + 24,
        .local_bytes = tiling.local_bytes,
        .instructions = steps * (multiplies + m0 + right_loads) + m0 * n0 * 4 + 40,
        .cache_cycles = steps * (m0 + right_loads) * (is_matrix ? 4 : 2) + m0 * n0,
        .group_bytes =
            (depth * (tiling.group_rows + tiling.group_columns) + tiling.group_rows * tiling.group_columns) * size,
    };
    double outputs = (double)(tiling.batch * tiling.rows * tiling.columns),
           weights = (double)(tiling.batch * tiling.columns) * depth;
    double inputs = is_winograd ? (double)(tiling.batch * tiling.rows) * depth : input_elements(problem);
    demand.memory_bytes = (outputs + weights + inputs) * size;
    if (schedule->stage) {
        double tiles = depth / schedule->stage;
        double left = ceil((double)tiling.group_rows * schedule->stage / schedule->k0 / tiling.threads);
        double right = ceil((double)tiling.right_size / tiling.threads);
        demand.registers += 5 * left + 4 * right;
        demand.instructions += tiles * (left * (left_cost + 1) + right * 3 + 12);
        demand.cache_cycles += tiles * (left * (left_loads + 1) + right * 2) * 4;
        demand.waits = tiles * (schedule->fuse ? 2 : 1) + 2;
    } else {
        demand.registers += (schedule->unroll - 1) * 2 * (m0 + right_loads);
        demand.instructions += steps * (m0 * left_cost + 3);
        demand.cache_cycles += steps * (m0 * left_loads * fmin(32.0 / schedule->local[0], 32) / 2 + right_loads * 2);
        demand.waits = ceil(steps / schedule->unroll) * (schedule->fuse ? 2 : 1) * 1.3 + 1.5;
    }
    if (schedule->split > 1) {
        demand.instructions += m0 * n0 * 1.5 + schedule->split * 3 + 20;
        demand.cache_cycles += m0 * n0 * 2;
        demand.waits += 0.5;
    }
    double time = kernel_nanoseconds(&demand, architecture);
    const Machine *machine = &architecture->machine;
    if (is_winograd) {
        time += streaming_nanoseconds((inputs + input_elements(problem)) * size, machine);
        time += streaming_nanoseconds((outputs + (double)(problem_pixels(problem) * problem->outputs)) * size, machine);
        time *= (double)winograd_tiling(problem, schedule, architecture).bands;
    }
    double stage_bytes = inputs * size * (double)(problem->stage_stride * problem->stage_stride);
    if (problem->stage_taps)
        time += schedule->fuse ? (stage_bytes - inputs * size) / machine->traffic
                               : streaming_nanoseconds(stage_bytes + inputs * size, machine);
    return time;
}

static double window_nanoseconds(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    WindowTiling tiling = window_tiling(problem, schedule, architecture);
    bool is_direct = schedule->method == METHOD_DIRECT;
    double sums = (double)schedule->m0 * schedule->h0 * schedule->n0, vectors = (double)schedule->n0 / tiling.vector;
    double taps = (double)tiling.unrolled[0] * tiling.unrolled[1], size = stored_size(problem);
    double turns = (double)(problem_taps(problem) * problem->inputs) / taps / schedule->k0;
    double loads = (double)tiling.span[0] * tiling.span[1] * (is_direct ? 1 : vectors),
           weight_loads = taps * schedule->k0 * vectors;
    double threads = (double)schedule->local[0] * schedule->local[1] * schedule->local[2];
    double line_cycles = fmax(tiling.vector * vectors * size / 4, 1);
    Demand demand = {
        .groups = ceil((double)(tiling.range[0] * tiling.range[1] * tiling.range[2]) / threads),
        .threads = threads,
        .registers = sums + tiling.span[1] * (is_direct ? schedule->k0 : schedule->n0) +
                     fmin(weight_loads, 9) * tiling.vector + 24,
        .instructions =
            turns * (sums * taps * schedule->k0 + loads * (3 + tiling.vector / 2.0) + weight_loads + 6) + sums * 4 + 50,
        .cache_cycles = turns * (loads * (is_direct ? 2 : line_cycles) + weight_loads * line_cycles) +
                        sums / tiling.vector * line_cycles,
        .waits = turns * ceil((loads + weight_loads) / 24) + 1.5,
        .memory_bytes = (input_elements(problem) + (double)(problem_pixels(problem) * tiling.channels)) * size,
    };
    demand.group_bytes =
        (demand.memory_bytes / demand.groups * 1.5) + (double)(problem_taps(problem) * problem->inputs) *
                                                          fmin((double)tiling.channels, threads * schedule->n0) * size;
    return kernel_nanoseconds(&demand, architecture);
}

double estimate_nanoseconds(const Problem *problem, const Schedule *schedule, const Architecture *architecture) {
    return (slides_window(schedule) ? window_nanoseconds : product_nanoseconds)(problem, schedule, architecture);
}
