#include "passes/shape_lines.h"

#include "ir/recurrence.h"
#include "passes/choose.h"
#include "passes/layout.h"
#include "support/integers.h"

#include <string.h>

// What OpenCL 1.2 promises.
constexpr int LOCAL_BYTES = 32 << 10;

// The lanes run along the contiguous axis of the first operand.
static void take_lanes(Kernel *kernel, int widest) {
    const Node *input = kernel->anchor->inputs[0];
    kernel->lane_axis = inner_axis(input);
    kernel->lanes = (int)greatest_common_divisor(input->shape.dims[kernel->lane_axis], widest);
}

static void spread_items(Kernel *kernel, const Architecture *architecture, int64_t count) {
    memcpy(kernel->range, (int64_t[]){count, 1, 1}, sizeof kernel->range);
    choose_local_size(architecture, WORK_OTHER, kernel->range, kernel->local);
}

void shape_scan(Kernel *kernel, const Architecture *architecture) {
    const Node *scan = kernel->anchor;
    take_lanes(kernel, architecture->vector);
    int64_t lines = shape_count(scan->shape) / scan->shape.dims[scan->axis];
    spread_items(kernel, architecture, kernel->lane_axis == scan->axis ? lines : lines / kernel->lanes);
}

void shape_sort(Kernel *kernel, const Architecture *architecture) {
    take_lanes(kernel, 1);
    spread_items(kernel, architecture, shape_count(kernel->anchor->inputs[0]->shape));
}

void shape_scatter(Kernel *kernel, const Architecture *architecture) {
    const Node *scatter = kernel->anchor;
    int axis = inner_axis(scatter->inputs[0]);
    bool lanes_share_indices = axis != scatter->axis && scatter->inputs[1]->shape.dims[axis] == 1;
    take_lanes(kernel, lanes_share_indices ? architecture->vector : 1);
    spread_items(kernel, architecture, shape_count(scatter->shape) / kernel->lanes);
}

void shape_recurrence(Kernel *kernel, const Architecture *architecture) {
    const Node *node = kernel->anchor;
    int64_t units = node->shape.dims[3], state_bytes = units * (node->type == TYPE_F64 ? 8 : 4);
    if (2 * state_bytes > LOCAL_BYTES)
        fail(node->graph->context, "%s: a hidden size of %lld does not fit in local memory; the most is %lld",
             node->origin->name, (long long)units, (long long)(units * LOCAL_BYTES / (2 * state_bytes)));
    kernel->lane_axis = 3;
    kernel->lanes = (int)greatest_common_divisor(units, architecture->vector);

    // The steps follow each other, so one group is all that a sequence can use.
    int group = architecture->local_bytes ? architecture->max_group : architecture->reduction_group;
    int64_t blocks = units / kernel->lanes, side = divide_up(blocks, divide_up(blocks, group));
    int64_t room = (LOCAL_BYTES / state_bytes - 2) / cell_gates(node->recurrence->cell);
    int64_t split = side < blocks ? 1 : max64(1, min64(min64(group / side, units / 8), room));
    set_size(kernel->local, (int)side, (int)split, 1);
    memcpy(kernel->range, (int64_t[]){side, split, node->shape.dims[1] * node->shape.dims[2]}, sizeof kernel->range);
    kernel->has_fixed_group = true;
}
