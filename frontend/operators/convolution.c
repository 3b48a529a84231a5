// Convolution, and its transposes.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "frontend/windows.h"
#include "ir/check.h"
#include "support/integers.h"

static void check_spatial_rank(const Call *call, const Node *x) {
    if (spatial_shape(x).rank > MAX_SPATIAL_RANK)
        fail(call->context, "a convolution has 1 to %d spatial axes, but its input is %s", MAX_SPATIAL_RANK,
             describe(x));
}

Node *convolution(const Call *call, Node *x, Node *weights) {
    check_spatial_rank(call, x);
    Windows windows = fit_windows(call, spatial_shape(x), spatial_shape(weights));
    Convolution conv = {.groups = attribute_count(call, "group", 1)};
    for (int i = 0; i < windows.rank; i++) {
        conv.strides[i] = windows.along[i].stride;
        conv.dilations[i] = windows.along[i].dilation;
    }
    return ir_conv(pad_for_windows(x, &windows, nullptr), weights, conv);
}

static void lower_conv(Call *call) {
    set_output(call, 0, add_channel_bias(convolution(call, input(call, 0), input(call, 1)), optional_input(call, 2)));
}

static void lower_causal_conv_with_state(Call *call) {
    Node *x = require_rank(input(call, 0), 3, "the input"), *weights = require_rank(input(call, 1), 3, "the weights");
    check_float(x);
    int64_t channels = x->shape.dims[1], taps = weights->shape.dims[2], dilation = attribute_count(call, "dilation", 1);
    require_shape(weights, SHAPE(channels, 1, taps), "the weights");
    if (taps < 1 || taps > INT32_MAX)
        fail(call->context, "a kernel of %lld elements is out of range", (long long)taps);
    int64_t history = (taps - 1) * dilation;
    Node *past = optional_input(call, 3);
    if (past)
        require_shape(past, shape_with_size(x->shape, 2, history), "past_state");
    Node *samples = past ? ir_concat((Node *[]){past, x}, 2, 2) : ir_pad_axis(x, 2, history, 0);
    Node *y = shape_count(x->shape) ? ir_conv(samples, weights, (Convolution){channels, {1}, {dilation}}) : x;
    y = add_channel_bias(y, optional_input(call, 2));
    bool has_swish = attribute_choice(call, "activation", "none silu swish");
    set_output(call, 0, has_swish ? ir_multiply(y, ir_unary(FN_SIGMOID, y)) : y);
    set_output(call, 1, ir_slice(samples, 2, x->shape.dims[2], history, 1));
}

// The spatial shape of a ConvTranspose's result. Where that is given or implied, it sets the padding to suit.
static Shape transposed_shape(const Call *call, Shape image, Windows *windows) {
    const int64_t *extra = attribute_sizes(call, "output_padding", image.rank, 0);
    Shape given = shape_from_integers(call, attribute_integers(call, "output_shape"));
    if (given.rank && given.rank != image.rank && given.rank != image.rank + 2)
        fail(call->context, "output_shape has %d values, but needs %d", given.rank, image.rank);
    bool scales = windows->auto_pad == AUTO_PAD_SAME_UPPER || windows->auto_pad == AUTO_PAD_SAME_LOWER;
    Shape shape = image;
    for (int i = 0; i < image.rank; i++) {
        Window *window = &windows->along[i];
        if (image.dims[i] < 1 || image.dims[i] > INT32_MAX)
            fail(call->context, "spatial axis %d of the input is empty or too long", i);
        int64_t full = (image.dims[i] - 1) * window->stride + window_span(*window) + extra[i];
        shape.dims[i] = given.rank ? given.dims[given.rank - image.rank + i]
                        : scales   ? image.dims[i] * window->stride
                                   : full - window->before - window->after;
        if (shape.dims[i] < 1 || shape.dims[i] > INT32_MAX)
            fail(call->context, "spatial axis %d of the result would have size %lld", i, (long long)shape.dims[i]);
        if (given.rank || scales)
            share_padding(window, full - shape.dims[i], windows->auto_pad);
    }
    return shape;
}

// Splits an axis of the kernel into [taps, phases]: the taps that reach the results at each place within a stride.
static Node *split_phases(Node *weights, int axis, Window window) {
    if (window.stride > 1) {
        Node *spread = ir_pad_axis(insert_axis(weights, axis + 1), axis + 1, 0, window.dilation - 1);
        spread = reshape_axes(spread, axis, axis + 2, SHAPE(window.size * window.dilation));
        weights = crop_or_pad(spread, axis, 0, round_up(window_span(window), window.stride));
    }
    Shape split = SHAPE(weights->shape.dims[axis] / window.stride, window.stride);
    return reverse_axis(reshape_axes(weights, axis, axis + 1, split), axis);
}

// [channels, outputs / groups, kernel...] -> [groups, phases..., outputs / groups, channels / groups, taps...]
static Node *phase_weights(Node *weights, int64_t groups, const Windows *windows) {
    int rank = windows->rank, order[MAX_RANK] = {};
    weights = reshape_axes(weights, 0, 1, SHAPE(groups, weights->shape.dims[0] / groups));
    for (int i = 0; i < rank; i++) {
        weights = split_phases(weights, 3 + 2 * i, windows->along[i]);
        order[1 + i] = 4 + 2 * i;
        order[rank + 3 + i] = 3 + 2 * i;
    }
    order[rank + 1] = 2;
    order[rank + 2] = 1;
    return ir_transpose(weights, order);
}

// [batch, groups, phases..., outputs / groups, spatial...] -> [batch, outputs, spatial * phases...]
static Node *interleave_phases(Node *x, int rank) {
    const int64_t *dims = x->shape.dims;
    int order[MAX_RANK] = {0, 1, 2 + rank};
    Shape shape = SHAPE(dims[0], dims[1] * dims[2 + rank]);
    for (int i = 0; i < rank; i++) {
        order[3 + 2 * i] = 3 + rank + i;
        order[4 + 2 * i] = 2 + i;
        shape.dims[shape.rank++] = dims[3 + rank + i] * dims[2 + i];
    }
    return ir_reshape(ir_transpose(x, order), shape);
}

// One convolution of stride 1 gives every phase of the stride as further channels, so no product is with a hole.
static void lower_conv_transpose(Call *call) {
    Node *x = input(call, 0), *weights = require_rank(input(call, 1), x->shape.rank, "the weights");
    check_spatial_rank(call, x);
    Convolution conv = {.groups = attribute_count(call, "group", 1)};
    if (weights->shape.dims[0] != x->shape.dims[1] || x->shape.dims[1] % conv.groups)
        fail(call->context, "weights %s in %lld groups do not fit the input %s", describe(weights),
             (long long)conv.groups, describe(x));
    Windows windows = read_windows(call, spatial_shape(weights)), padding = {.rank = windows.rank};
    Shape result = transposed_shape(call, spatial_shape(x), &windows);
    int rank = windows.rank;
    int64_t group_outputs = weights->shape.dims[1];
    weights = phase_weights(weights, conv.groups, &windows);
    Shape channels = weights->shape;
    channels.rank = rank + 2;
    weights = reshape_axes(weights, 0, channels.rank, SHAPE(shape_count(channels)));
    int64_t starts[MAX_SPATIAL_RANK], counts[MAX_SPATIAL_RANK];
    for (int i = 0; i < rank; i++) {
        Window window = windows.along[i];
        conv.strides[i] = 1;
        conv.dilations[i] = window.stride == 1 ? window.dilation : 1;
        int64_t first = window.before / window.stride - (weights->shape.dims[2 + i] - 1) * conv.dilations[i];
        int64_t end = divide_up(window.before + result.dims[i], window.stride);
        padding.along[i] = (Window){.before = max64(-first, 0), .after = max64(end - x->shape.dims[2 + i], 0)};
        starts[i] = max64(first, 0);
        counts[i] = end - first;
    }
    x = pad_for_windows(x, &padding, nullptr);
    for (int i = 0; i < rank; i++)
        x = ir_slice(x, 2 + i, starts[i], counts[i], 1);
    Node *y = ir_conv(x, weights, conv);
    if (has_input(call, 2)) {
        Node *bias = require_shape(input(call, 2), SHAPE(conv.groups * group_outputs), "the bias");
        Shape phases = SHAPE(conv.groups, shape_span(channels, 1, 1 + rank), group_outputs);
        bias = ir_broadcast(ir_reshape(bias, shape_with_size(phases, 1, 1)), phases);
        y = add_channel_bias(y, ir_reshape(bias, SHAPE(shape_count(phases))));
    }
    y = interleave_phases(reshape_axes(y, 1, 2, channels), rank);
    for (int i = 0; i < rank; i++)
        y = ir_slice(y, 2 + i, windows.along[i].before % windows.along[i].stride, result.dims[i], 1);
    set_output(call, 0, y);
}

// Adds up the elements of overlapping blocks: axis `within` runs over a block, and `across` over the blocks.
static Node *overlap_blocks(const Call *call, Node *x, int within, int across, Window window, int64_t size) {
    double *blocks = table_values(call, window.size, size);
    for (int64_t i = 0; i < window.size * size; i++) {
        int64_t start = i % size + window.before - i / size * window.dilation, block = start / window.stride;
        bool exists = start >= 0 && start % window.stride == 0 && block < x->shape.dims[across];
        blocks[i] = exists ? (double)block : -1;
    }
    Shape shape = along_axis(filled(call->graph, TYPE_I32, SHAPE(size), 0), across, x->shape.rank)->shape;
    Node *indices = real_table(call->graph, TYPE_I32, shape_with_size(shape, within, window.size), blocks);
    Node *terms =
        choose(ir_binary(FN_LESS, indices, ir_like(indices, 0)), ir_like(x, 0), ir_gather(x, indices, across));
    return ir_reduce(FN_ADD, terms, 1U << within);
}

static void lower_col2im(Call *call) {
    Node *x = require_rank(input(call, 0), 3, "the input");
    Shape image = shape_from_integers(call, input_integers(call, 1));
    Shape block = shape_from_integers(call, input_integers(call, 2)), positions = image;
    Windows windows = fit_windows(call, image, block);
    int64_t channels = x->shape.dims[1];
    for (int i = 0; i < image.rank; i++) {
        if (image.dims[i] < 1 || image.dims[i] > INT32_MAX)
            fail(call->context, "image_shape is out of range");
        positions.dims[i] = count_positions(call, windows.along[i], image.dims[i]);
        channels /= block.dims[i];
    }
    x = reshape_axes(x, 2, 3, positions);
    x = reshape_axes(x, 1, 2, shape_splice(call->context, block, 0, 0, SHAPE(channels)));
    for (int i = 0; i < image.rank; i++)
        x = overlap_blocks(call, x, 2 + i, 2 + image.rank + i, windows.along[i], image.dims[i]);
    set_output(call, 0, drop_axes(x, axis_range(2, 2 + image.rank)));
}

OPERATOR_TABLE(
    convolution_operators, //
    {.name = "Conv", .lower = lower_conv, .attributes = WINDOW_ATTRIBUTES " group", .limits = "1 to 3 spatial axes"},
    {.name = "ConvTranspose",
     .lower = lower_conv_transpose,
     .attributes = WINDOW_ATTRIBUTES " group output_padding output_shape",
     .limits = "1 to 3 spatial axes"},
    {.name = "CausalConvWithState", .lower = lower_causal_conv_with_state, .attributes = "activation dilation"},
    {.name = "Col2Im", .lower = lower_col2im, .attributes = "dilations pads strides"});
