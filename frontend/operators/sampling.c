// Operators that read an image at places that are computed at run time.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "frontend/windows.h"
#include "ir/check.h"

#include <math.h>

typedef enum { LINEAR, NEAREST, CUBIC } Interpolation;
typedef enum { PADDING_ZEROS, PADDING_BORDER, PADDING_REFLECTION } Padding;

constexpr int MAX_TAPS = 4;

typedef struct {
    Interpolation interpolation;
    Padding padding;
    bool aligns_corners; // reflects about the centres of the outer pixels, not about their edges
    Function combine;    // of the weighted taps
} Sampler;

static Node *within(Node *x, double lowest, double highest) {
    return ir_binary(FN_AND, ir_binary(FN_LESS_EQUAL, ir_like(x, lowest), x),
                     ir_binary(FN_LESS_EQUAL, x, ir_like(x, highest)));
}

static Node *cubic_weight(Node *distance, bool is_near) {
    const double a = -0.75;
    if (is_near)
        return shift_by(ir_multiply(shift_by(scale_by(distance, a + 2), -a - 3), ir_multiply(distance, distance)), 1);
    return scale_by(shift_by(ir_multiply(shift_by(ir_multiply(shift_by(distance, -5), distance), 8), distance), -4), a);
}

// The int32 pixel that a whole place along an axis of `size` stands for.
static Node *pixel_at(Sampler sampler, Node *place, int64_t size) {
    if (sampler.padding == PADDING_REFLECTION && size > 1) {
        double edge = sampler.aligns_corners ? 0 : 0.5, range = (double)size - 1 + 2 * edge;
        Node *phase = ir_binary(FN_REMAINDER, ir_unary(FN_ABS, shift_by(place, edge)), ir_like(place, 2 * range));
        place = ir_subtract(ir_like(place, range - edge), ir_unary(FN_ABS, shift_by(phase, -range)));
    }
    return ir_cast(clamp(place, 0, (double)size - 1), TYPE_I32);
}

// Interpolates along spatial axis i, and those after it. `index` counts the pixels chosen on the earlier axes.
static Node *sample_from(Sampler sampler, Node *pixels, Shape image, Node *const *places, int i, Node *index) {
    if (i == image.rank)
        return ir_gather(pixels, index, 2);
    int taps = sampler.interpolation == NEAREST ? 1 : sampler.interpolation == LINEAR ? 2 : MAX_TAPS;
    Node *base = ir_unary(taps == 1 ? FN_ROUND : FN_FLOOR, places[i]), *total = nullptr;
    for (int tap = 0; tap < taps; tap++) {
        Node *place = shift_by(base, tap - (taps == MAX_TAPS)), *pixel = pixel_at(sampler, place, image.dims[i]);
        Node *next = index ? ir_add(scale_by(index, (double)image.dims[i]), pixel) : pixel;
        Node *value = sample_from(sampler, pixels, image, places, i + 1, next);
        Node *distance = ir_unary(FN_ABS, ir_subtract(places[i], place));
        if (taps > 1) {
            Node *weight =
                taps == 2 ? ir_subtract(ir_like(place, 1), distance) : cubic_weight(distance, tap == 1 || tap == 2);
            value = ir_multiply(ir_cast(value, weight->type), weight);
        }
        if (sampler.padding == PADDING_ZEROS)
            value = choose(within(place, 0, (double)image.dims[i] - 1), value, ir_like(value, 0));
        total = total ? ir_binary(sampler.combine, total, value) : value;
    }
    return total;
}

// x at `places`: one tensor of pixel coordinates for each spatial axis, which broadcast to [batch, 1, points...].
static Node *sample(Sampler sampler, Node *x, Node *const *places) {
    Shape image = spatial_shape(x);
    if (image.rank > MAX_SPATIAL_RANK || shape_count(image) > INT32_MAX)
        fail(x->graph->context, "cannot sample %s: it has too many axes or pixels", describe(x));
    Node *pixels = reshape_axes(x, 2, x->shape.rank, SHAPE(shape_count(image)));
    while (pixels->shape.rank < places[0]->shape.rank)
        pixels = insert_axis(pixels, 3);
    return ir_cast(sample_from(sampler, pixels, image, places, 0, nullptr), x->type);
}

static void lower_grid_sample(Call *call) {
    static const Interpolation modes[] = {LINEAR, NEAREST, CUBIC, LINEAR, CUBIC};
    Sampler sampler = {modes[attribute_choice(call, "mode", "linear nearest cubic bilinear bicubic")],
                       (Padding)attribute_choice(call, "padding_mode", "zeros border reflection"),
                       attribute_integer(call, "align_corners", 0), FN_ADD};
    Node *x = input(call, 0), *grid = widen_half(require_rank(input(call, 1), x->shape.rank, "the grid")),
         *places[MAX_RANK];
    Shape image = spatial_shape(x);
    int last = grid->shape.rank - 1;
    require_shape(grid, shape_with_size(shape_with_size(grid->shape, 0, x->shape.dims[0]), last, image.rank),
                  "the grid");
    for (int i = 0; i < image.rank; i++) {
        // The grid's coordinates run from -1 to 1, and begin with the innermost axis.
        Node *unit = scale_by(shift_by(insert_axis(pick(grid, last, image.rank - 1 - i), 1), 1), 0.5);
        double size = (double)image.dims[i];
        places[i] = sampler.aligns_corners ? scale_by(unit, size - 1) : shift_by(scale_by(unit, size), -0.5);
    }
    set_output(call, 0, sample(sampler, x, places));
}

static void lower_affine_grid(Call *call) {
    Shape size = shape_from_integers(call, input_integers(call, 1));
    if (size.rank != 4 && size.rank != 5)
        fail(call->context, "size must have 4 or 5 values");
    int rank = size.rank - 2;
    Node *theta = require_shape(input(call, 0), SHAPE(size.dims[0], rank, rank + 1), "theta");
    check_float(theta);
    for (int i = 0; i < rank; i++)
        theta = insert_axis(theta, 1);
    bool aligns_corners = attribute_integer(call, "align_corners", 0);
    Node *grid = pick(theta, rank + 2, rank);
    for (int i = 0; i < rank; i++) {
        int64_t count = size.dims[2 + i];
        double *units = table_values(call, count, 1);
        for (int64_t j = 0; j < count; j++)
            units[j] =
                (aligns_corners ? 2 * (double)j / fmax((double)count - 1, 1) : (2 * (double)j + 1) / (double)count) - 1;
        Node *coordinates = along_axis(real_table(call->graph, theta->type, SHAPE(count), units), 1 + i, rank + 2);
        grid = ir_add(grid, ir_multiply(coordinates, pick(theta, rank + 2, rank - 1 - i)));
    }
    set_output(call, 0, grid);
}

// Where the taps of a plain convolution lie along spatial axis i: [1, 1, kernel's elements, positions...].
static Node *tap_places(const Call *call, const Windows *windows, Shape kernel, int i, int64_t count, Type type) {
    Window window = windows->along[i];
    int64_t taps = shape_count(kernel), inner = shape_span(kernel, i + 1, kernel.rank);
    double *values = table_values(call, taps, count);
    for (int64_t j = 0; j < taps * count; j++) {
        int64_t place = j % count * window.stride + j / count / inner % window.size * window.dilation - window.before;
        values[j] = (double)place;
    }
    Shape shape = along_axis(filled(call->graph, type, SHAPE(count), 0), 3 + i, 3 + kernel.rank)->shape;
    return real_table(call->graph, type, shape_with_size(shape, 2, taps), values);
}

// Samples each tap into a channel of its own, which leaves a pointwise convolution.
static void lower_deform_conv(Call *call) {
    Node *x = input(call, 0), *weights = input(call, 1), *places[MAX_RANK];
    Shape image = spatial_shape(x), kernel = spatial_shape(weights), result = x->shape;
    Windows windows = fit_windows(call, image, kernel);
    int64_t groups = attribute_count(call, "offset_group", 1), taps = shape_count(kernel), batch = x->shape.dims[0];
    int64_t channels = x->shape.dims[1];
    x = reshape_axes(reshape_axes(x, 1, 2, SHAPE(groups, channels / groups)), 0, 2, SHAPE(batch * groups));
    for (int i = 0; i < image.rank; i++)
        result.dims[2 + i] = count_positions(call, windows.along[i], image.dims[i]);
    if (taps > INT32_MAX / groups)
        fail(call->context, "the kernel is too large");
    Node *offsets =
        require_shape(input(call, 2), shape_with_size(result, 1, groups * taps * image.rank), "the offsets");
    offsets = reshape_axes(widen_half(offsets), 0, 2, SHAPE(batch * groups, 1, taps, image.rank));
    for (int i = 0; i < image.rank; i++)
        places[i] =
            ir_add(pick(offsets, 3, i), tap_places(call, &windows, kernel, i, result.dims[2 + i], offsets->type));
    Node *columns = sample((Sampler){LINEAR, PADDING_ZEROS, false, FN_ADD}, x, places);
    if (has_input(call, 4)) {
        Node *mask = require_shape(input(call, 4), shape_with_size(result, 1, groups * taps), "the mask");
        columns = ir_multiply(columns, reshape_axes(mask, 0, 2, SHAPE(batch * groups, 1, taps)));
    }
    Shape pointwise = weights->shape;
    pointwise.dims[1] *= taps;
    for (int i = 0; i < image.rank; i++)
        pointwise.dims[2 + i] = 1;
    Convolution conv = {attribute_count(call, "group", 1), {1, 1, 1}, {1, 1, 1}};
    Node *y = ir_conv(reshape_axes(columns, 0, 3, SHAPE(batch, channels * taps)), ir_reshape(weights, pointwise), conv);
    set_output(call, 0, add_channel_bias(y, optional_input(call, 3)));
}

// The regions along one spatial axis: vectors of where each starts, and of the size of its bins.
typedef struct {
    Node *start, *bin;
    int64_t bins, size;
} Regions;

static Regions read_regions(const Call *call, const Node *x, int i) {
    Node *boxes = widen_half(require_rank(input(call, 1), 2, "rois"));
    require_shape(boxes, SHAPE(boxes->shape.dims[0], 4), "rois");
    bool is_centred =
        has_attribute(call, "coordinate_transformation_mode")
            ? attribute_choice(call, "coordinate_transformation_mode", "half_pixel output_half_pixel") == 0
            : call->opset >= 16;
    boxes = shift_by(scale_by(boxes, attribute_real(call, "spatial_scale", 1)), is_centred ? -0.5 : 0);
    Regions regions = {.start = pick(boxes, 1, 1 - i),
                       .bins = attribute_count(call, i ? "output_width" : "output_height", 1),
                       .size = x->shape.dims[2 + i]};
    Node *extent = ir_subtract(pick(boxes, 1, 3 - i), regions.start);
    regions.bin = ir_divide(is_centred ? extent : ir_binary(FN_MAX, extent, ir_like(extent, 1)),
                            ir_like(extent, (double)regions.bins));
    return regions;
}

static Node *counting(const Node *model, int64_t count, int axis, int rank) {
    return along_axis(iota(model->graph, model->type, count), axis, rank);
}

// Where the bins start, with the regions on `axis` and their bins on `bin_axis`.
static Node *bin_starts(Regions regions, int axis, int bin_axis, int rank) {
    Node *offsets =
        ir_multiply(counting(regions.bin, regions.bins, bin_axis, rank), along_axis(regions.bin, axis, rank));
    return ir_add(along_axis(regions.start, axis, rank), offsets);
}

// The samples are [1, channels, regions, rows, columns, samples down, samples across].
static Node *align_on_grid(Node *x, const Regions *regions, int64_t samples, Function combine, Node *images) {
    constexpr int RANK = 7;
    Node *places[2], *inside = ir_scalar(x->graph, TYPE_BOOL, 1);
    for (int i = 0; i < 2; i++) {
        Node *steps = ir_multiply(shift_by(counting(regions[i].bin, samples, 5 + i, RANK), 0.5),
                                  along_axis(regions[i].bin, 2, RANK));
        Node *place = ir_add(bin_starts(regions[i], 2, 3 + i, RANK), ir_divide(steps, ir_like(steps, (double)samples)));
        inside = ir_binary(FN_AND, inside, within(place, -1, (double)regions[i].size));
        places[i] = clamp(place, 0, (double)regions[i].size - 1);
    }
    // The images of the batch lie end to end, and each region starts from its own.
    const int64_t *dims = x->shape.dims;
    Node *pixels = ir_reshape(ir_move_axis(x, 0, 1), SHAPE(1, dims[1], dims[0] * dims[2] * dims[3], 1, 1, 1, 1));
    Node *values = sample_from((Sampler){LINEAR, PADDING_BORDER, false, combine}, pixels, spatial_shape(x), places, 0,
                               along_axis(images, 2, RANK));
    values = choose(inside, values, ir_like(values, 0));
    AxisSet within_bin = axis_range(5, RANK);
    Node *pooled = combine == FN_MAX ? ir_reduce(FN_MAX, values, within_bin) : reduce_mean(values, within_bin);
    return ir_move_axis(drop_axes(pooled, within_bin | 1), 0, 1);
}

// [regions, bins, pixels]: each pixel's weight in a bin whose number of samples follows its size. Those samples are
// over half a pixel apart, so however many there are, only a few reach any one pixel.
static Node *adaptive_weights(Regions regions) {
    constexpr int RANK = 4;
    constexpr int REACHING_SAMPLES = 6;
    Node *bin = along_axis(regions.bin, 0, RANK), *start = bin_starts(regions, 0, 1, RANK), *zero = ir_like(bin, 0);
    Node *samples = ir_unary(FN_CEIL, bin), *spacing = ir_divide(bin, samples),
         *pixel = counting(bin, regions.size, 2, RANK);
    Node *first = ir_unary(FN_FLOOR, shift_by(ir_divide(ir_subtract(shift_by(pixel, -1), start), spacing), -0.5));
    first = choose(ir_binary(FN_LESS, zero, first), first, zero);
    Node *number = ir_add(first, counting(bin, REACHING_SAMPLES, 3, RANK));
    Node *place = ir_add(start, ir_multiply(shift_by(number, 0.5), spacing));
    Node *distance = ir_unary(FN_ABS, ir_subtract(clamp(place, 0, (double)regions.size - 1), pixel));
    Node *weight = ir_divide(ir_binary(FN_MAX, ir_subtract(ir_like(bin, 1), distance), zero), samples);
    Node *counts = ir_binary(FN_AND, ir_binary(FN_LESS, number, samples), within(place, -1, (double)regions.size));
    return drop_axes(ir_reduce(FN_ADD, choose(counts, weight, zero), 1U << 3), 1U << 3);
}

static Node *align_adaptively(Node *x, const Regions *regions, Node *images) {
    const int64_t *dims = x->shape.dims;
    Node *rows = insert_axis(adaptive_weights(regions[0]), 2), *columns = insert_axis(adaptive_weights(regions[1]), 1);
    Node *is_own = ir_binary(FN_EQUAL, along_axis(images, 0, 4), counting(images, dims[0], 2, 4));
    rows = reshape_axes(choose(is_own, rows, ir_like(rows, 0)), 2, 4, SHAPE(dims[0] * dims[2]));
    Node *pixels = ir_reshape(ir_move_axis(ir_cast(x, rows->type), 1, 3), SHAPE(dims[0] * dims[2], dims[3] * dims[1]));
    Node *strips = reshape_axes(numpy_matmul(rows, pixels), 2, 3, SHAPE(dims[3], dims[1]));
    return ir_move_axis(numpy_matmul(columns, strips), 3, 1);
}

static void lower_roi_align(Call *call) {
    Node *x = require_rank(input(call, 0), 4, "X");
    Regions regions[] = {read_regions(call, x, 0), read_regions(call, x, 1)};
    Node *images = ir_cast(require_shape(input(call, 2), regions[0].start->shape, "batch_indices"), TYPE_I32);
    Function combine = attribute_choice(call, "mode", "avg max") ? FN_MAX : FN_ADD;
    bool is_adaptive = attribute_integer(call, "sampling_ratio", 0) == 0;
    if (is_adaptive && combine == FN_MAX)
        fail(call->context, "in max mode, the number of samples must not depend on the regions; set sampling_ratio");
    Node *y = is_adaptive ? align_adaptively(x, regions, images)
                          : align_on_grid(x, regions, attribute_count(call, "sampling_ratio", 0), combine, images);
    set_output(call, 0, ir_cast(y, x->type));
}

// Rounds half away from zero.
static Node *nearest_pixel(Node *place) {
    Node *size = ir_unary(FN_FLOOR, shift_by(ir_unary(FN_ABS, place), 0.5));
    return choose(ir_binary(FN_LESS, place, ir_like(place, 0)), ir_unary(FN_NEGATE, size), size);
}

// Works on [regions, channels, rows, columns, height, width], and reduces one spatial axis after the other.
static void lower_max_roi_pool(Call *call) {
    constexpr int RANK = 6;
    Node *x = require_rank(input(call, 0), 4, "X"), *boxes = widen_half(require_rank(input(call, 1), 2, "rois"));
    require_shape(boxes, SHAPE(boxes->shape.dims[0], 5), "rois");
    require_attribute(call, "pooled_shape");
    const int64_t *bins = attribute_sizes(call, "pooled_shape", 2, 1);
    Node *corners = nearest_pixel(scale_by(boxes, attribute_real(call, "spatial_scale", 1)));
    Node *y = reshape_axes(take(x, ir_cast(pick(boxes, 1, 0), TYPE_I32), 0), 2, 2, SHAPE(1, 1));
    Node *is_filled = ir_scalar(call->graph, TYPE_BOOL, 1);
    for (int i = 0; i < 2; i++) {
        Node *start = along_axis(pick(corners, 1, 2 - i), 0, RANK), *end = along_axis(pick(corners, 1, 4 - i), 0, RANK);
        Node *bin = ir_divide(clamp(shift_by(ir_subtract(end, start), 1), 1, INFINITY), ir_like(end, (double)bins[i]));
        Node *number = counting(bin, bins[i], 2 + i, RANK);
        Node *pixel = ir_subtract(counting(bin, x->shape.dims[2 + i], 4 + i, RANK), start);
        Node *inside = ir_binary(FN_AND, ir_binary(FN_LESS_EQUAL, ir_unary(FN_FLOOR, ir_multiply(number, bin)), pixel),
                                 ir_binary(FN_LESS, pixel, ir_multiply(shift_by(number, 1), bin)));
        y = ir_reduce(FN_MAX, choose(inside, y, ir_like(y, -INFINITY)), 1U << (4 + i));
        is_filled = ir_binary(FN_AND, is_filled, ir_reduce(FN_MAX, inside, 1U << (4 + i)));
    }
    set_output(call, 0, drop_axes(choose(is_filled, y, ir_like(y, 0)), axis_range(4, RANK)));
}

OPERATOR_TABLE(
    sampling_operators, //
    {.name = "GridSample",
     .lower = lower_grid_sample,
     .attributes = "align_corners mode padding_mode",
     .limits = "1 to 3 spatial axes"},
    {.name = "AffineGrid", .lower = lower_affine_grid, .attributes = "align_corners", .limits = "constant size"},
    {.name = "DeformConv",
     .lower = lower_deform_conv,
     .attributes = "dilations group kernel_shape offset_group pads strides",
     .limits = "1 to 3 spatial axes"},
    {.name = "RoiAlign",
     .lower = lower_roi_align,
     .attributes = "coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale",
     .limits = "`max` mode needs a `sampling_ratio`; without one, `avg` reads the whole image for each region"},
    {.name = "MaxRoiPool",
     .lower = lower_max_roi_pool,
     .attributes = "pooled_shape spatial_scale",
     .limits = "reads the whole image for each region"});
