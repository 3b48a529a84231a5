// The kernels of scans, sorts and scatters use no barriers, and suit short lines. This pass makes long lines short: a
// scan goes by blocks, a sort becomes a merge sort, and a scatter sorts its indices so that it can search them.
#include "passes/passes.h"

#include "ir/build.h"
#include "support/integers.h"

#include <math.h>

constexpr int LONGEST_SCAN = 256;
constexpr int SCAN_BLOCK = 64;
constexpr int FIRST_RUN = 64;
constexpr int MERGED_RUNS = 16;
constexpr int FEW_UPDATES = 16;
// Up to here, comparing every pair costs less than further launches do.
constexpr int LONGEST_COMPARED = 1024;
constexpr int FEW_COMPARISONS = 1 << 20;

static bool can_compare_all(Shape shape, int64_t length) {
    return length <= LONGEST_COMPARED && shape_count(shape) * length <= FEW_COMPARISONS;
}

// [outer, line, inner]
static Node *as_lines(Node *x, int axis) {
    Shape shape = x->shape;
    return ir_reshape(x, SHAPE(shape_span(shape, 0, axis), shape.dims[axis], shape_span(shape, axis + 1, shape.rank)));
}

// [outer, blocks, size, inner], where `fill` completes the last block.
static Node *as_blocks(Node *lines, int64_t size, double fill) {
    const int64_t *dims = lines->shape.dims;
    int64_t before[3] = {}, after[3] = {0, round_up(dims[1], size) - dims[1], 0};
    Node *padded = ir_pad(lines, before, after, PAD_CONSTANT, ir_like(lines, fill));
    return ir_reshape(padded, SHAPE(dims[0], divide_up(dims[1], size), size, dims[2]));
}

static Node *join_blocks(Node *blocks) {
    const int64_t *dims = blocks->shape.dims;
    return ir_reshape(blocks, SHAPE(dims[0], dims[1] * dims[2], dims[3]));
}

static Node *sum_in_blocks(Node *lines) {
    int64_t length = lines->shape.dims[1];
    if (length <= LONGEST_SCAN)
        return ir_scan(FN_ADD, lines, 1);
    Node *blocks = as_blocks(lines, SCAN_BLOCK, 0), *totals = ir_reduce(FN_ADD, blocks, 1U << 2);
    Node *earlier = ir_slice(ir_pad_axis(join_blocks(totals), 1, 1, 0), 1, 0, totals->shape.dims[1], 1);
    Node *carried = ir_reshape(sum_in_blocks(earlier), totals->shape);
    return ir_slice(join_blocks(ir_add(ir_scan(FN_ADD, blocks, 2), carried)), 1, 0, length, 1);
}

static Node *block_starts(const Node *blocks) {
    int64_t count = blocks->shape.dims[1], *starts = NEW_ARRAY(blocks->graph->context, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        starts[i] = i * blocks->shape.dims[2];
    return ir_constant(blocks->graph, TYPE_I64, SHAPE(count, 1, 1), starts);
}

static Node *merge_runs(Node *x, int axis, int64_t run, int64_t count, bool largest_first) {
    Node *sort = ir_sort(x, axis, count, largest_first);
    sort->sorted_run = run;
    return sort;
}

// Each round keeps the first `count` of each block. Padding sorts last and loses ties, so the last round drops it.
static Node *sort_in_rounds(Node *lines, int64_t run, int64_t count, bool largest_first) {
    int64_t runs = lines->shape.dims[1] / run, blocks_count = divide_up(runs, run == 1 ? FIRST_RUN : MERGED_RUNS);
    if (blocks_count == 1 || (run == 1 && can_compare_all(lines->shape, runs)))
        return merge_runs(lines, 1, run, count, largest_first);
    Type type = lines->type;
    double last = largest_first ? type_lowest(type) : type_is_float(type) ? NAN : type_highest(type);
    Node *blocks = as_blocks(lines, divide_up(runs, blocks_count) * run, last);
    int64_t kept = min64(count, blocks->shape.dims[2]);
    Node *order = join_blocks(ir_add(merge_runs(blocks, 2, run, kept, largest_first), block_starts(blocks)));
    return ir_gather(order, sort_in_rounds(ir_gather(join_blocks(blocks), order, 1), kept, count, largest_first), 1);
}

static Node *sort_lines(Node *x, int axis, int64_t count, bool largest_first) {
    Shape shape = x->shape;
    shape.dims[axis] = count;
    return ir_reshape(sort_in_rounds(as_lines(x, axis), 1, count, largest_first), shape);
}

static Node *replace_negatives(Node *indices, Node *replacement) {
    return ir_ternary(FN_SELECT, ir_binary(FN_LESS, indices, ir_like(indices, 0)), replacement, indices);
}

static Node *scatter_in_order(Node *scatter) {
    int axis = scatter->axis;
    Node *indices = scatter->inputs[1], *end = ir_like(indices, (double)scatter->shape.dims[axis]);
    indices = replace_negatives(replace_negatives(indices, ir_add(indices, end)), end);
    indices = ir_cast(ir_binary(FN_MIN, indices, end), TYPE_I32);
    int64_t count = indices->shape.dims[axis];
    Node *order = indices->is_constant ? ir_sort(indices, axis, count, false) : sort_lines(indices, axis, count, false);
    // The copy is stored, since it is searched many times.
    Node *sorted = ir_unary(FN_COPY, ir_gather(indices, order, axis));
    Node *result =
        ir_scatter(scatter->function, scatter->inputs[0], sorted, ir_gather(scatter->inputs[2], order, axis), axis);
    result->sorted_run = count;
    return result;
}

static Node *split_node(Node *node, void *state) {
    const Architecture *architecture = state;
    if (node->is_constant || (node->op != OP_SCAN && node->op != OP_SORT && node->op != OP_SCATTER))
        return node;
    Node *x = node->inputs[node->op == OP_SCATTER];
    int64_t length = x->shape.dims[node->axis];
    if (node->op == OP_SCATTER)
        return length > FEW_UPDATES && !can_compare_all(node->shape, length) ? scatter_in_order(node) : node;
    if (node->op == OP_SORT)
        return length > FIRST_RUN && !can_compare_all(x->shape, length)
                   ? sort_lines(x, node->axis, node->shape.dims[node->axis], node->largest_first)
                   : node;
    // The product of a block can overflow where no running product does.
    bool is_worth_it =
        node->function == FN_ADD && length > LONGEST_SCAN && shape_count(x->shape) / length < architecture->busy_items;
    return is_worth_it ? ir_reshape(sum_in_blocks(as_lines(x, node->axis)), node->shape) : node;
}

void split_lines(Program *program) {
    Architecture architecture = *program->options->target->architecture;
    ir_rewrite(program->graph, split_node, &architecture);
}
