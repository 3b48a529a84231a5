// Resize and Upsample, one axis at a time: gathers from small tables of positions, and weighted sums of them.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "ir/check.h"

#include <math.h>

typedef enum { MODE_NEAREST, MODE_LINEAR, MODE_CUBIC } Mode;
typedef enum {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP
} Transform;
typedef enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, ROUND_FLOOR, ROUND_CEIL } Rounding;
typedef enum { STRETCH, NOT_LARGER, NOT_SMALLER } AspectPolicy;

constexpr int MAX_UNROLLED_TAPS = 4;

// A position this near to halfway between two pixels is a tie that float32 has missed.
constexpr double tie_margin = 1e-6;

// The resizing of one axis. Positions are float32, as in other engines, since their rounding picks the nearest pixel.
typedef struct {
    int axis;
    int64_t size, new_size;
    float scale;
    float new_length; // before it is checked, and rounded down to `new_size`
    float crop_start, crop_end;
    Transform transform;
} Resizing;

static float source_position(const Resizing *resizing, int64_t index) {
    float x = (float)index, last = (float)(resizing->size - 1), new_last = (float)(resizing->new_size - 1);
    float centred = (x + 0.5F) / resizing->scale - 0.5F;
    switch (resizing->transform) {
    case HALF_PIXEL_SYMMETRIC: {
        float size = (float)resizing->size,
              offset = size / 2 * (1 - (float)resizing->new_size / (resizing->scale * size));
        return (float)(offset + (x + 0.5) / resizing->scale - 0.5);
    }
    case PYTORCH_HALF_PIXEL: return resizing->new_size > 1 ? centred : 0;
    case ALIGN_CORNERS: return resizing->new_size > 1 ? x * last / new_last : 0;
    case ASYMMETRIC: return x / resizing->scale;
    case TF_HALF_PIXEL: return (x + 0.5F) / resizing->scale;
    case CROP:
        return resizing->new_size > 1
                   ? resizing->crop_start * last + x * (resizing->crop_end - resizing->crop_start) * last / new_last
                   : (resizing->crop_start + resizing->crop_end) * last / 2;
    default: return centred;
    }
}

static double clamp_position(const Resizing *resizing, double position) {
    return fmin(fmax(position, 0), (double)(resizing->size - 1));
}

static Node *axis_table(const Resizing *resizing, const Node *x, Type type, double *values) {
    return along_axis(real_table(x->graph, type, SHAPE(resizing->new_size), values), resizing->axis, x->shape.rank);
}

// Returns x unchanged, and sets `*repeats`, if the axis only repeats each element.
static Node *resize_nearest(const Call *call, const Resizing *resizing, Node *x, int64_t *repeats) {
    Rounding rounding =
        call->opset >= 11
            ? (Rounding)attribute_choice(call, "nearest_mode", "round_prefer_floor round_prefer_ceil floor ceil")
        : resizing->scale < 1 ? ROUND_CEIL
                              : ROUND_FLOOR;
    double *sources = table_values(call, resizing->new_size, 1);
    int64_t factor = resizing->new_size / resizing->size;
    bool is_repeated = factor * resizing->size == resizing->new_size, is_strided = true;
    for (int64_t i = 0; i < resizing->new_size; i++) {
        double position = source_position(resizing, i);
        sources[i] = clamp_position(resizing, rounding == ROUND_PREFER_FLOOR  ? ceil(position - 0.5 - tie_margin)
                                              : rounding == ROUND_PREFER_CEIL ? floor(position + 0.5 + tie_margin)
                                              : rounding == ROUND_FLOOR       ? floor(position)
                                                                              : ceil(position));
        is_repeated = is_repeated && (int64_t)sources[i] == i / factor;
        is_strided &= i < 2 || sources[i] - sources[i - 1] == sources[1] - sources[0];
    }
    if (is_repeated) {
        *repeats = factor;
        return x;
    }
    if (is_strided)
        return ir_slice(x, resizing->axis, (int64_t)sources[0], resizing->new_size,
                        resizing->new_size > 1 ? (int64_t)(sources[1] - sources[0]) : 1);
    return ir_gather(x, axis_table(resizing, x, TYPE_I32, sources), resizing->axis);
}

static Node *repeat_elements(Node *x, const int64_t *repeats) {
    Shape split = {}, repeated = {}, result = x->shape;
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t size = x->shape.dims[axis];
        bool grows = repeats[axis] > 1;
        split = shape_splice(x->graph->context, split, split.rank, split.rank, grows ? SHAPE(size, 1) : SHAPE(size));
        repeated = shape_splice(x->graph->context, repeated, repeated.rank, repeated.rank,
                                grows ? SHAPE(size, repeats[axis]) : SHAPE(size));
        result.dims[axis] *= grows ? repeats[axis] : 1;
    }
    return ir_reshape(ir_broadcast(ir_reshape(x, split), repeated), result);
}

static double filter_weight(Mode mode, double a, double distance) {
    double d = fabs(distance);
    if (mode == MODE_LINEAR)
        return fmax(1 - d, 0);
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

static Node *resize_filtered(const Call *call, const Resizing *resizing, Mode mode, Node *x) {
    double a = attribute_real(call, "cubic_coeff_a", -0.75);
    bool antialias = attribute_integer(call, "antialias", 0), excludes = attribute_integer(call, "exclude_outside", 0);
    double shrink = antialias ? fmin(resizing->scale, 1) : 1;
    int64_t count = resizing->new_size, reach = (int64_t)ceil((mode == MODE_LINEAR ? 1 : 2) / shrink), taps = 2 * reach;
    double *sources = table_values(call, taps, count), *weights = table_values(call, taps, count);
    bool is_identity = count == resizing->size;
    for (int64_t i = 0; i < count; i++) {
        double position = source_position(resizing, i), total = 0;
        is_identity &= position == (double)i;
        for (int64_t tap = 0; tap < taps; tap++) {
            double source = floor(position) + (double)(tap - reach + 1), inside = clamp_position(resizing, source);
            sources[tap * count + i] = inside;
            weights[tap * count + i] =
                excludes && inside != source ? 0 : filter_weight(mode, a, (source - position) * shrink);
            total += weights[tap * count + i];
        }
        for (int64_t tap = 0; total != 0 && tap < taps; tap++)
            weights[tap * count + i] /= total;
    }
    if (is_identity)
        return x;
    int axis = resizing->axis, rank = x->shape.rank;
    Node *positions = real_table(call->graph, TYPE_I32, SHAPE(taps, count), sources);
    Node *factors = real_table(call->graph, x->type, SHAPE(taps, count), weights), *sum = nullptr;
    if (taps > MAX_UNROLLED_TAPS) {
        factors = reshape_axes(along_axis(factors, axis, rank), axis, axis + 1, factors->shape);
        return drop_axes(ir_reduce(FN_ADD, ir_multiply(take(x, positions, axis), factors), 1U << axis), 1U << axis);
    }
    for (int64_t tap = 0; tap < taps; tap++) {
        Node *term = ir_multiply(take(x, pick(positions, 0, tap), axis), along_axis(pick(factors, 0, tap), axis, rank));
        sum = sum ? ir_add(sum, term) : term;
    }
    return sum;
}

static Node *extrapolate(const Call *call, const Resizing *resizing, Node *y) {
    double *outside = table_values(call, resizing->new_size, 1);
    bool any = false;
    for (int64_t i = 0; i < resizing->new_size; i++) {
        double position = source_position(resizing, i);
        outside[i] = position != clamp_position(resizing, position);
        any |= outside[i] != 0;
    }
    return any ? choose(axis_table(resizing, y, TYPE_BOOL, outside),
                        ir_like(y, attribute_real(call, "extrapolation_value", 0)), y)
               : y;
}

static void size_by_scales(Resizing *resizings, Reals scales) {
    for (int i = 0; i < scales.count; i++) {
        resizings[i].scale = (float)scales.items[i];
        resizings[i].new_length = resizings[i].scale * (float)resizings[i].size;
    }
}

static void size_by_sizes(const Call *call, Resizing *resizings, Integers sizes) {
    AspectPolicy policy =
        (AspectPolicy)attribute_choice(call, "keep_aspect_ratio_policy", "stretch not_larger not_smaller");
    float common = NAN;
    for (int i = 0; i < sizes.count; i++) {
        resizings[i].new_length = (float)sizes.items[i];
        resizings[i].scale =
            sizes.items[i] == resizings[i].size ? 1 : resizings[i].new_length / (float)resizings[i].size;
        common = (policy == NOT_LARGER ? fminf : fmaxf)(common, resizings[i].scale);
    }
    for (int i = 0; policy != STRETCH && i < sizes.count; i++) {
        resizings[i].scale = common;
        resizings[i].new_length = roundf(common * (float)resizings[i].size);
    }
}

// Fills one Resizing for each axis that the node names, and returns their count.
static int read_resizings(const Call *call, const Node *x, Resizing *resizings) {
    bool is_modern = call->opset >= 11;
    Transform transform =
        !is_modern ? ASYMMETRIC
                   : (Transform)attribute_choice(call, "coordinate_transformation_mode",
                                                 "half_pixel half_pixel_symmetric pytorch_half_pixel align_corners "
                                                 "asymmetric tf_half_pixel_for_nn tf_crop_and_resize");
    Integers axes = attribute_integers(call, "axes"), sizes = input_integers(call, 3);
    resolve_axes(call, axes, x->shape.rank);
    int count = axes.count ? axes.count : x->shape.rank;
    Reals scales =
        has_attribute(call, "scales") ? attribute_reals(call, "scales") : input_reals(call, is_modern ? 2 : 1);
    if (has_attribute(call, "height_scale"))
        for (int i = 0; i < 4; i++)
            PUSH(call->context, scales, i < 2 ? 1 : attribute_real(call, i == 2 ? "height_scale" : "width_scale", 1));
    Reals crop = transform == CROP ? input_reals(call, 1) : (Reals){};
    if ((sizes.count ? sizes.count : scales.count) != count || (crop.count && crop.count != 2 * count))
        fail(call->context, "it needs a scale or a size for each of %d axes, and a roi of twice as many if it crops",
             count);
    for (int i = 0; i < count; i++) {
        int axis = axes.count ? resolve_axis(call, axes.items[i], x->shape.rank) : i;
        resizings[i] = (Resizing){.axis = axis, .size = x->shape.dims[axis], .transform = transform};
        resizings[i].crop_start = crop.count ? (float)crop.items[i] : 0;
        resizings[i].crop_end = crop.count ? (float)crop.items[count + i] : 1;
    }
    if (sizes.count)
        size_by_sizes(call, resizings, sizes);
    else
        size_by_scales(resizings, scales);
    for (int i = 0; i < count; i++) {
        Resizing *resizing = &resizings[i];
        if (!(resizing->scale > 0 && resizing->new_length < 0x1p24F) ||
            (resizing->size == 0 && resizing->new_length > 0))
            fail(call->context, "axis %d of %s cannot be scaled by %g", resizing->axis, describe(x), resizing->scale);
        resizing->new_size = (int64_t)resizing->new_length;
    }
    return count;
}

static void lower_resize(Call *call) {
    Node *x = input(call, 0);
    int choice = attribute_choice(call, "mode", "nearest linear cubic bilinear");
    Mode mode = choice > MODE_CUBIC ? MODE_LINEAR : (Mode)choice;
    Resizing resizings[MAX_RANK];
    int count = read_resizings(call, x, resizings);
    bool rounds = mode != MODE_NEAREST && !type_is_float(x->type);
    Node *y = rounds ? ir_cast(x, TYPE_F32) : x;
    int64_t repeats[MAX_RANK] = {};
    for (const Resizing *resizing = resizings; resizing < resizings + count; resizing++) {
        if (resizing->new_size == 0)
            y = ir_slice(y, resizing->axis, 0, 0, 1);
        else if (mode == MODE_NEAREST && (resizing->scale != 1 || resizing->transform == CROP))
            y = resize_nearest(call, resizing, y, &repeats[resizing->axis]);
        else if (resizing->scale != 1 || resizing->transform == CROP)
            y = resize_filtered(call, resizing, mode, y);
    }
    y = repeat_elements(y, repeats);
    for (int i = 0; i < count && resizings[i].transform == CROP; i++)
        y = extrapolate(call, &resizings[i], y);
    set_output(call, 0, rounds ? ir_cast(ir_unary(FN_ROUND, y), x->type) : y);
}

OPERATOR_TABLE(resize_operators, //
               {.name = "Resize",
                .lower = lower_resize,
                .attributes = "antialias axes coordinate_transformation_mode cubic_coeff_a exclude_outside "
                              "extrapolation_value keep_aspect_ratio_policy mode nearest_mode",
                .limits = "constant scales, sizes and roi; see above for a fractional length"},
               {.name = "Upsample",
                .lower = lower_resize,
                .attributes = "height_scale mode scales width_scale",
                .limits = "constant scales"});
