// Rewrites each convolution and matrix product for its method. GEMM and Winograd become a
// matrix product between views, which kernels read through without a copy. Constant weights are packed by views too:
// the packed form is stored, and the product reads it through the views that undo the packing.
#include "passes/passes.h"

#include "ir/build.h"
#include "ir/recurrence.h"
#include "passes/layout.h"
#include "passes/tiling.h"
#include "passes/winograd.h"
#include "support/integers.h"

#include <string.h>

typedef struct {
    Decision *decision;
    const Problem *problem;
    const Schedule *schedule;
    const Architecture *architecture;
} Lowering;

static Node *pad_to(Node *x, int axis, int64_t size) {
    return ir_pad_axis(x, axis, 0, size - x->shape.dims[axis]);
}

// [batch, depth, columns] is stored as [batch, panels, depth / pack, panel, pack]. For matrix instructions, each two
// words of four columns are stored as two vectors of two words of two columns. The result keeps the last panel's
// padding. `type` is the one that the product takes, and `stored` the one in memory.
static Node *pack_weights(const Lowering *lowering, Node *matrix, Type type, Type stored, int64_t panel, int pack) {
    int64_t batch = matrix->shape.dims[0], depth = matrix->shape.dims[1];
    int64_t columns = round_up(matrix->shape.dims[2], panel);
    panel = lowering->schedule->image ? columns : panel;
    int pair = lowering->schedule->instruction == INSTRUCTION_MATRIX ? 2 : 1;
    Node *blocks =
        ir_reshape(pad_to(ir_cast(matrix, stored), 2, columns),
                   SHAPE(batch, depth / pack / pair, pair, pack, columns / panel, panel / pair / pair, pair, pair));
    Node *packed = ir_weights(type, ir_transpose(blocks, (int[]){0, 4, 1, 6, 5, 2, 7, 3}),
                              lowering->schedule->image ? columns / 4 : 0);
    return ir_reshape(ir_transpose(packed, (int[]){0, 2, 5, 7, 1, 4, 3, 6}), SHAPE(batch, depth, columns));
}

static Type stored_type(const Lowering *lowering) {
    if (lowering->schedule->method == METHOD_WINOGRAD)
        return winograd_tiling(lowering->problem, lowering->schedule, lowering->architecture).is_half ? TYPE_F16
                                                                                                      : TYPE_F32;
    return operand_type(lowering->problem);
}

// Stores [batch, rows, depth] as blocks of 4 rows by `step`, so that a work-item's rows lie together.
static Node *interleave(Node *left, int step) {
    int64_t batch = left->shape.dims[0], rows = left->shape.dims[1], depth = left->shape.dims[2];
    int64_t padded_rows = round_up(rows, 4);
    static const int swap[] = {0, 1, 3, 2, 4};
    Node *blocks = ir_reshape(pad_to(left, 1, padded_rows), SHAPE(batch, padded_rows / 4, 4, depth / step, step));
    blocks = ir_transpose(ir_unary(FN_COPY, ir_transpose(blocks, swap)), swap);
    return ir_slice(ir_reshape(blocks, SHAPE(batch, padded_rows, depth)), 1, 0, rows, 1);
}

// Transposes each block of `height` x `width` vectors of four columns.
static Node *shuffle_columns(Node *matrix, int height, int width) {
    if (height == 1 || width == 1)
        return matrix;
    const int64_t *dims = matrix->shape.dims;
    Node *blocks = ir_reshape(matrix, SHAPE(dims[0], dims[1], dims[2] / 4 / height / width, height, width, 4));
    return ir_reshape(ir_move_axis(blocks, 3, 4), matrix->shape);
}

static Node *contract(const Lowering *lowering, Node *left, Node *right) {
    ProductTiling tiling = product_tiling(lowering->problem, lowering->schedule, lowering->architecture);
    int64_t rows = left->shape.dims[1], depth = tiling.taps * tiling.padded_depth;
    left = pad_to(ir_reshape(left, SHAPE(tiling.batch, rows, tiling.taps, tiling.depth)), 3, tiling.padded_depth);
    right = pad_to(ir_reshape(right, SHAPE(tiling.batch, tiling.taps, tiling.depth, tiling.columns)), 2,
                   tiling.padded_depth);
    left = ir_reshape(left, SHAPE(tiling.batch, rows, depth));
    right = ir_reshape(right, SHAPE(tiling.batch, depth, tiling.columns));
    if (lowering->schedule->interleave)
        left = interleave(left, lowering->schedule->k0);
    if (lowering->problem->has_constant_weights) {
        right = shuffle_columns(pad_to(right, 2, round_up(tiling.columns, tiling.group_columns)), 8, tiling.joined);
        right = pack_weights(lowering, right, left->type, stored_type(lowering), tiling.group_columns, tiling.pack);
        right = ir_slice(shuffle_columns(right, tiling.joined, 8), 2, 0, tiling.columns, 1);
    }
    Node *product = ir_matmul(left, right);
    product->decision = lowering->decision;
    return product;
}

// [outputs, inputs, kernel...] as [groups, kernel... * inputs, outputs / groups].
static Node *weights_as_matrix(Node *weights, int64_t groups) {
    int64_t outputs = weights->shape.dims[0];
    Node *rows = ir_move_axis(weights, 1, weights->shape.rank - 1);
    return ir_move_axis(ir_reshape(rows, SHAPE(groups, outputs / groups, shape_count(weights->shape) / outputs)), 1, 2);
}

// The shape with one axis moved to the end.
static Shape with_axis_last(Node *node, int axis) {
    return ir_move_axis(node, axis, node->shape.rank - 1)->shape;
}

static Node *lower_to_gemm(const Lowering *lowering, Node *conv, Node *x, Node *weights) {
    const Problem *problem = lowering->problem;
    for (int axis = 2; axis < conv->shape.rank; axis++)
        x = ir_window(x, axis, weights->shape.dims[axis], conv->conv.strides[axis - 2], conv->conv.dilations[axis - 2]);
    int64_t pixels = problem_pixels(problem), taps = problem_taps(problem), inputs = weights->shape.dims[1];
    x = ir_reshape(ir_move_axis(x, 1, x->shape.rank - 1), SHAPE(pixels, taps, problem->groups, inputs));
    x = ir_reshape(ir_move_axis(x, 2, 0), SHAPE(problem->groups, pixels, taps * inputs));
    Node *product = contract(lowering, x, weights_as_matrix(weights, problem->groups));
    return ir_move_axis(ir_reshape(ir_move_axis(product, 0, 1), with_axis_last(conv, 1)), conv->shape.rank - 1, 1);
}

static Node *transform(const Lowering *lowering, Node *x, const double *rows, int height, const double *columns,
                       int width) {
    Node *node = ir_tile_transform(x, rows, height, columns, width);
    node->decision = lowering->decision;
    return node;
}

static Node *lower_to_winograd(const Lowering *lowering, Node *conv, Node *x) {
    const Problem *problem = lowering->problem;
    WinogradTiling tiling = winograd_tiling(problem, lowering->schedule, lowering->architecture);
    const int *in = tiling.inputs, *out = tiling.outputs;
    const int64_t *counts = tiling.counts, *kernel = problem->kernel + HEIGHT, *size = problem->size + HEIGHT;
    int64_t images = problem->images, inputs = problem->inputs, outputs = problem->outputs;

    WinogradMatrices matrices[2];
    x = ir_reshape(x, SHAPE(images, inputs, size[0] + kernel[0] - 1, size[1] + kernel[1] - 1));
    for (int axis = 0; axis < 2; axis++) {
        matrices[axis] = winograd_matrices(conv->graph->context, out[axis], (int)kernel[axis]);
        x = pad_to(x, 2 + axis, counts[axis] * out[axis] + kernel[axis] - 1);
    }
    x = ir_window(ir_window(x, 2, in[0], out[0], 1), 3, in[1], out[1], 1);
    x = ir_reshape(ir_transpose(x, (int[]){4, 5, 0, 2, 3, 1}), SHAPE(in[0], in[1], tiling.tiles, inputs));
    x = transform(lowering, x, matrices[0].input, in[0], matrices[1].input, in[1]);
    x->is_nested = is_whole_winograd(lowering->schedule);

    Node *weights = ir_reshape(ir_cast(conv->inputs[1], TYPE_F32), SHAPE(outputs, inputs, kernel[0], kernel[1]));
    weights = ir_tile_transform(ir_transpose(weights, (int[]){2, 3, 1, 0}), matrices[0].filter, in[0],
                                matrices[1].filter, in[1]);
    Node *y = contract(lowering, ir_reshape(x, SHAPE(in[0] * in[1], tiling.tiles, inputs)), weights);
    y->is_nested = x->is_nested;

    y = ir_reshape(y, SHAPE(in[0], in[1], tiling.tiles, outputs));
    y = transform(lowering, y, matrices[0].output, out[0], matrices[1].output, out[1]);
    y = ir_reshape(y, SHAPE(out[0], out[1], images, counts[0], counts[1], outputs));
    y = ir_reshape(ir_transpose(y, (int[]){2, 5, 3, 0, 4, 1}),
                   SHAPE(images, outputs, counts[0] * out[0], counts[1] * out[1]));
    return ir_reshape(ir_slice(ir_slice(y, 2, 0, size[0], 1), 3, 0, size[1], 1), conv->shape);
}

static Node *lower_to_window(const Lowering *lowering, Node *conv, Node *x) {
    const Schedule *schedule = lowering->schedule;
    Node *weights = conv->inputs[1];
    if (weights->is_constant) {
        WindowTiling tiling = window_tiling(lowering->problem, schedule, lowering->architecture);
        // A lone work-item streams its own block of channels; neighbours in a group read each tap's channels together.
        int64_t panel =
            schedule->local[0] == 1 && schedule->method == METHOD_DIRECT ? schedule->n0 : tiling.padded_channels;
        Shape unpacked = with_axis_last(ir_move_axis(weights, 1, weights->shape.rank - 1), 0);
        int last = unpacked.rank - 1;
        unpacked.dims[last] = tiling.padded_channels;
        weights = pack_weights(lowering, weights_as_matrix(weights, 1), x->type, stored_type(lowering), panel, 1);
        weights = ir_slice(ir_reshape(weights, unpacked), last, 0, tiling.channels, 1);
        weights = ir_move_axis(ir_move_axis(weights, last, 0), last, 1);
    }
    Node *lowered = ir_conv(x, weights, conv->conv);
    lowered->decision = lowering->decision;
    lowered->is_nested = conv->is_nested;
    return lowered;
}

static Node *widen(Node *x) {
    return pad_to(x, 1, round_up(x->shape.dims[1], 4));
}

static Node *copy_channels_last(Node *x) {
    int last = x->shape.rank - 1;
    return ir_move_axis(ir_unary(FN_COPY, ir_move_axis(x, 1, last)), last, 1);
}

// With enough channels to fill vectors, one transposing copy costs less than gathering them for every tap.
static Node *with_channels_last(const Problem *problem, Node *x) {
    return problem->has_channels_last_input || problem->groups * problem->inputs < 8 ? x : copy_channels_last(x);
}

// The same holds for gathering the vectors of a transposed matrix again for each tile of rows.
static Node *with_columns_last(const Lowering *lowering, Node *right) {
    const Schedule *schedule = lowering->schedule;
    int64_t rows = problem_pixels(lowering->problem), group_rows = (int64_t)schedule->m0 * schedule->local[1];
    bool gathers_often = lowering->architecture->vector > 8 ? rows > 4 * (int64_t)schedule->m0 : rows > 12 * group_rows;
    return gathers_often && lowering->problem->outputs >= 8 && !right->is_constant && inner_axis(right) != 2
               ? ir_unary(FN_COPY, right)
               : right;
}

// A work-item that takes each block of units in turn streams that block's weights, for all its gates.
static Node *with_streamed_weights(Node *recurrence, const Architecture *architecture) {
    Node *weights = recurrence->inputs[RECURRENCE_WEIGHTS];
    if (!runs_items_in_turn(architecture) || !weights->is_constant || recurrence->is_constant)
        return recurrence;
    int64_t units = weights->shape.dims[1], lanes = greatest_common_divisor(units, architecture->vector);
    Node *blocks = ir_reshape(
        weights, SHAPE(weights->shape.dims[0], units, cell_gates(recurrence->recurrence->cell), units / lanes, lanes));
    Node *packed = ir_move_axis(ir_weights(weights->type, ir_move_axis(blocks, 3, 1), 0), 1, 3);
    Node *inputs[RECURRENCE_INPUT_COUNT];
    memcpy(inputs, recurrence->inputs, sizeof inputs);
    inputs[RECURRENCE_WEIGHTS] = ir_reshape(packed, weights->shape);
    Node *lowered =
        ir_node(recurrence->graph, OP_RECURRENCE, recurrence->type, recurrence->shape, inputs, COUNT_OF(inputs));
    lowered->recurrence = recurrence->recurrence;
    return lowered;
}

static Node *lower(Node *node, void *state) {
    const CompileOptions *options = state;
    if (node->op == OP_RECURRENCE)
        return with_streamed_weights(node, options->target->architecture);
    Decision *decision = node->decision;
    if (!decision)
        return node;
    Lowering lowering = {decision, &decision->problem, &decision->schedule, options->target->architecture};
    if (node->op == OP_MATMUL)
        return contract(&lowering, node->inputs[0], with_columns_last(&lowering, node->inputs[1]));
    Schedule as_stage;
    if (decision->host && !is_depthwise(lowering.problem)) {
        as_stage = expansion_schedule(decision->host);
        lowering.schedule = &as_stage;
    }
    if (lowering.schedule->widen)
        return lower_to_gemm(&lowering, node, copy_channels_last(widen(node->inputs[0])), widen(node->inputs[1]));
    Node *x = with_channels_last(lowering.problem, node->inputs[0]);
    if (slides_window(lowering.schedule))
        return lower_to_window(&lowering, node, x);
    if (lowering.schedule->method == METHOD_WINOGRAD)
        return lower_to_winograd(&lowering, node, x);
    return lower_to_gemm(&lowering, node, x, node->inputs[1]);
}

void lower_products(Program *program) {
    ir_rewrite(program->graph, lower, (void *)program->options);
}
