// One group is the most that a row of a reduction gets, so a few long rows would leave the device idle. This pass
// reduces those in two stages, and writes their normalisations as such reductions and a map.
#include "passes/passes.h"

#include "ir/build.h"
#include "passes/layout.h"
#include "support/integers.h"

#include <math.h>

// Loads that one work-item would make in turn. Fewer take less time than a further launch.
constexpr int LONGEST_SHARE = 64;
constexpr int BLOCK_MULTIPLE = 16;

static int64_t row_length(const Node *x, AxisSet axes) {
    return shape_count(memory_order(x->shape, axes, x->shape.rank - 1).shape);
}

static bool has_few_long_rows(const Node *x, AxisSet axes, const Architecture *architecture) {
    int inner = inner_axis(x);
    int64_t lanes = greatest_common_divisor(x->shape.dims[inner], architecture->vector);
    int64_t rows = shape_count(x->shape) / row_length(x, axes);
    int64_t items = (has_axis(axes, inner) ? rows : rows / lanes) * architecture->reduction_group;
    return 4 * items <= architecture->busy_items && shape_count(x->shape) / lanes / items > LONGEST_SHARE;
}

// Of the longest axes that the first stage could leave, the one that is not contiguous in memory.
static int outer_axis(const Node *x, AxisSet axes) {
    Order order = memory_order(x->shape, axes, inner_axis(x));
    int best = 0;
    for (int i = 1; i < order.shape.rank; i++)
        if (order.shape.dims[i] > BLOCK_MULTIPLE * order.shape.dims[best] || order.shape.dims[best] == 1)
            best = i;
    return order.axes[best];
}

static double identity_of(Function combine, Type type) {
    return combine == FN_MAX ? type_lowest(type) : combine == FN_MIN ? type_highest(type) : combine == FN_MULTIPLY;
}

// The axis becomes two: blocks, and the `size` elements of each.
static Node *split_axis(Node *x, int axis, int64_t size, double fill) {
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {}, length = x->shape.dims[axis];
    after[axis] = round_up(length, size) - length;
    Shape shape = with_new_axis(x->shape, axis, divide_up(length, size));
    shape.dims[axis + 1] = size;
    return ir_reshape(ir_pad(x, before, after, PAD_CONSTANT, ir_like(x, fill)), shape);
}

// Each stage reduces about the square root of a row's length.
static Node *reduce_in_stages(Function combine, Node *x, AxisSet axes) {
    int axis = outer_axis(x, axes);
    int64_t length = row_length(x, axes), size = (int64_t)sqrt((double)length) / (length / x->shape.dims[axis]);
    size = size > 1 && axis == inner_axis(x) ? round_up(size, BLOCK_MULTIPLE) : max64(size, 1);
    AxisSet earlier = axes & ((1U << axis) - 1);
    Node *parts =
        ir_reduce(combine, split_axis(x, axis, size, identity_of(combine, x->type)), earlier | (axes & ~earlier) << 1);
    Shape shape = x->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.dims[i] = has_axis(axes, i) ? 1 : shape.dims[i];
    return ir_reshape(ir_reduce(combine, parts, 1U << axis), shape);
}

static Node *mean_in_stages(Node *x, AxisSet axes) {
    return ir_divide(reduce_in_stages(FN_ADD, x, axes), ir_like(x, (double)row_length(x, axes)));
}

static Node *normalize_in_stages(const Node *node, Node *x) {
    AxisSet axes = node->normalize.axes;
    Normalization kind = node->normalize.kind;
    if (kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX) {
        Node *offset = ir_subtract(x, reduce_in_stages(FN_MAX, x, axes));
        Node *sum = reduce_in_stages(FN_ADD, ir_unary(FN_EXP, offset), axes);
        return kind == NORMALIZE_SOFTMAX ? ir_divide(ir_unary(FN_EXP, offset), sum)
                                         : ir_subtract(offset, ir_unary(FN_LOG, sum));
    }
    Node *offset = kind == NORMALIZE_STANDARD ? ir_subtract(x, mean_in_stages(x, axes)) : x;
    Node *variance = ir_add(mean_in_stages(ir_multiply(offset, offset), axes), ir_like(x, node->normalize.epsilon));
    return ir_multiply(offset, ir_divide(ir_like(x, 1), ir_unary(FN_SQRT, variance)));
}

static Node *split_node(Node *node, void *state) {
    if ((node->op != OP_REDUCE && node->op != OP_NORMALIZE) || node->is_constant)
        return node;
    Node *x = node->inputs[0];
    if (x->shape.rank == 0 || x->shape.rank == MAX_RANK || !has_few_long_rows(x, row_axes(node), state))
        return node;
    x = x->type == TYPE_F16 ? ir_cast(x, TYPE_F32) : x;
    return ir_cast(node->op == OP_REDUCE ? reduce_in_stages(node->reduce.function, x, node->reduce.axes)
                                         : normalize_in_stages(node, x),
                   node->type);
}

void split_rows(Program *program) {
    ir_rewrite(program->graph, split_node, (void *)program->options->target->architecture);
}
