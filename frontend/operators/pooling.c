// Pools: reductions over sliding windows, or over whole images.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "frontend/windows.h"
#include "ir/check.h"
#include "support/integers.h"

typedef struct {
    Windows declared;
    Windows used; // its padding ends with the last window, which `ceil_mode` can put beyond the declared padding
    Shape image, result;
} Pool;

static Shape kernel_shape(const Call *call) {
    require_attribute(call, "kernel_shape");
    return shape_from_integers(call, attribute_integers(call, "kernel_shape"));
}

static Pool read_pool(const Call *call, const Node *x) {
    Pool pool = {.image = spatial_shape(x), .result = x->shape};
    pool.used = pool.declared = fit_windows(call, pool.image, kernel_shape(call));
    bool rounds_up = attribute_integer(call, "ceil_mode", 0);
    for (int i = 0; i < pool.image.rank; i++) {
        Window *window = &pool.used.along[i];
        int64_t end = window->before + pool.image.dims[i];
        window->after += rounds_up ? window->stride - 1 : 0;
        int64_t count = count_positions(call, *window, pool.image.dims[i]);
        // A last window that would start in the padding is left out.
        count -= rounds_up && count > 1 && (count - 1) * window->stride >= end;
        window->after = max64((count - 1) * window->stride + window_span(*window) - end, 0);
        pool.result.dims[2 + i] = count;
    }
    return pool;
}

// [batch, channels, positions..., kernel...]
static Node *pool_windows(const Pool *pool, Node *x, double fill) {
    x = pad_for_windows(x, &pool->used, ir_like(x, fill));
    for (int i = 0; i < pool->used.rank; i++) {
        Window window = pool->used.along[i];
        x = ir_window(x, 2 + i, window.size, window.stride, window.dilation);
    }
    return x;
}

static Node *reduce_windows(const Pool *pool, Function combine, Node *windows) {
    return ir_reshape(ir_reduce(combine, windows, axis_range(pool->result.rank, windows->shape.rank)), pool->result);
}

static AxisSet spatial_axes(const Node *x) {
    return axis_range(2, x->shape.rank);
}

static Node *reduce_pool(const Pool *pool, Function combine, Node *x) {
    bool is_global = true;
    for (int i = 0; i < pool->used.rank; i++) {
        Window window = pool->used.along[i];
        is_global &= window.size == pool->image.dims[i] && window.before == 0 && window.after == 0;
    }
    if (is_global)
        return ir_reduce(combine, x, spatial_axes(x));
    return reduce_windows(pool, combine, pool_windows(pool, x, combine == FN_MAX ? type_lowest(x->type) : 0));
}

// The places in the flattened x of the first largest element of each window.
static Node *max_indices(const Call *call, const Pool *pool, Node *x, Node *largest) {
    int rank = x->shape.rank;
    int64_t area = shape_count(pool->image);
    Node *places =
        ir_reshape(iota(call->graph, TYPE_I32, area), shape_splice(call->context, x->shape, 0, 2, SHAPE(1, 1)));
    Node *windows = pool_windows(pool, x, type_lowest(x->type));
    while (largest->shape.rank < windows->shape.rank)
        largest = insert_axis(largest, rank);
    Node *candidates =
        choose(ir_binary(FN_LESS, windows, largest), ir_like(places, INT32_MAX), pool_windows(pool, places, INT32_MAX));
    Node *indices = reduce_windows(pool, FN_MIN, candidates);
    if (attribute_integer(call, "storage_order", 0)) {
        Node *rest = indices;
        indices = ir_like(rest, 0);
        for (int i = pool->image.rank - 1; i >= 0; i--) {
            Node *size = ir_like(rest, (double)pool->image.dims[i]);
            indices = ir_add(ir_multiply(indices, size), ir_binary(FN_REMAINDER, rest, size));
            rest = ir_divide(rest, size);
        }
    }
    Node *planes = along_axis(iota(call->graph, TYPE_I64, shape_span(x->shape, 0, 2)), 1, rank);
    planes = reshape_axes(planes, 0, 2, SHAPE(x->shape.dims[0], x->shape.dims[1]));
    return ir_add(ir_cast(indices, TYPE_I64), scale_by(planes, (double)area));
}

static void lower_max_pool(Call *call) {
    Node *x = input(call, 0);
    Pool pool = read_pool(call, x);
    Node *largest = reduce_pool(&pool, FN_MAX, x);
    set_output(call, 0, largest);
    if (has_output(call, 1))
        set_output(call, 1, max_indices(call, &pool, x, largest));
}

// How many elements each window along one spatial axis averages: a scalar if all are alike.
static Node *window_counts(const Call *call, const Pool *pool, int i) {
    Window window = pool->declared.along[i];
    bool counts_padding = attribute_integer(call, "count_include_pad", 0), uniform = true;
    int64_t begin = counts_padding ? 0 : window.before, count = pool->result.dims[2 + i];
    int64_t end = window.before + pool->image.dims[i] + (counts_padding ? window.after : 0);
    double *counts = table_values(call, count, 1);
    for (int64_t position = 0; position < count; position++) {
        int64_t start = position * window.stride;
        int64_t first_tap = divide_up(max64(begin - start, 0), window.dilation);
        int64_t end_tap = min64(divide_up(max64(end - start, 0), window.dilation), window.size);
        counts[position] = (double)max64(end_tap - first_tap, 1);
        uniform &= counts[position] == counts[0];
    }
    return along_axis(real_table(call->graph, TYPE_F64, SHAPE(uniform ? 1 : count), counts), 2 + i, pool->result.rank);
}

Node *average_pool(const Call *call, Node *x) {
    check_float(x);
    Pool pool = read_pool(call, x);
    Node *sum = reduce_pool(&pool, FN_ADD, widen_half(x)), *share = ir_scalar(call->graph, TYPE_F64, 1);
    for (int i = 0; i < pool.image.rank; i++)
        share = ir_divide(share, window_counts(call, &pool, i));
    return ir_cast(ir_multiply(sum, ir_cast(share, sum->type)), x->type);
}

static void lower_average_pool(Call *call) {
    set_output(call, 0, average_pool(call, input(call, 0)));
}

Node *global_average_pool(Node *x) {
    check_float(x);
    Node *sum = ir_reduce(FN_ADD, widen_half(x), spatial_axes(x));
    return ir_cast(scale_by(sum, 1 / (double)shape_span(x->shape, 2, x->shape.rank)), x->type);
}

static void lower_global_average_pool(Call *call) {
    set_output(call, 0, global_average_pool(input(call, 0)));
}

static void lower_global_max_pool(Call *call) {
    Node *x = input(call, 0);
    set_output(call, 0, ir_reduce(FN_MAX, x, spatial_axes(x)));
}

enum { WINDOWED, GLOBAL };

static void lower_lp_pool(Call *call) {
    Node *x = input(call, 0), *sum;
    check_float(x);
    double p = (double)attribute_count(call, "p", 2);
    Node *size = ir_unary(FN_ABS, widen_half(x)), *powers = ir_binary(FN_POWER, size, ir_like(size, p));
    if (call->variant == GLOBAL) {
        sum = ir_reduce(FN_ADD, powers, spatial_axes(x));
    } else {
        Pool pool = read_pool(call, x);
        sum = reduce_pool(&pool, FN_ADD, powers);
    }
    set_output(call, 0, ir_cast(ir_binary(FN_POWER, sum, ir_like(sum, 1 / p)), x->type));
}

static void lower_max_unpool(Call *call) {
    Node *x = input(call, 0), *indices = require_shape(input(call, 1), x->shape, "the indices");
    Windows windows = fit_windows(call, spatial_shape(x), kernel_shape(call));
    Shape shape = x->shape, flat = SHAPE(shape_count(x->shape));
    for (int i = 0; i < windows.rank; i++) {
        Window window = windows.along[i];
        shape.dims[2 + i] =
            (min64(shape.dims[2 + i], INT32_MAX) - 1) * window.stride + window.size - window.before - window.after;
    }
    Shape wanted = shape_from_integers(call, input_integers(call, 2));
    if (wanted.rank && wanted.rank != shape.rank)
        fail(call->context, "output_shape has %d values, but needs %d", wanted.rank, shape.rank);
    shape = wanted.rank ? wanted : shape;
    Node *zeros = filled(call->graph, x->type, shape, 0);
    zeros = ir_reshape(zeros, SHAPE(shape_count(shape)));
    set_output(call, 0,
               ir_reshape(ir_scatter(FN_COPY, zeros, ir_reshape(indices, flat), ir_reshape(x, flat), 0), shape));
}

OPERATOR_TABLE(
    pooling_operators, //
    {.name = "MaxPool", .lower = lower_max_pool, .attributes = WINDOW_ATTRIBUTES " ceil_mode storage_order"},
    {.name = "AveragePool",
     .lower = lower_average_pool,
     .attributes = WINDOW_ATTRIBUTES " ceil_mode count_include_pad"},
    {.name = "LpPool", .lower = lower_lp_pool, .attributes = WINDOW_ATTRIBUTES " ceil_mode p", .variant = WINDOWED},
    {.name = "GlobalMaxPool", .lower = lower_global_max_pool},
    {.name = "GlobalAveragePool", .lower = lower_global_average_pool},
    {.name = "GlobalLpPool", .lower = lower_lp_pool, .attributes = "p", .variant = GLOBAL},
    {.name = "MaxUnpool",
     .lower = lower_max_unpool,
     .attributes = "kernel_shape pads strides",
     .limits = "see above for `output_shape`"});
