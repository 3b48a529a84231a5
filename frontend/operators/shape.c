// Operators that rearrange a tensor in a way that is known at compile time.
#include "frontend/compose.h"
#include "frontend/lowering.h"
#include "ir/check.h"
#include "support/integers.h"

#include <stdckdint.h>

static Integers required_integers(const Call *call, const char *attribute, int index) {
    if (!has_attribute(call, attribute))
        input(call, index);
    return attribute_or_input_integers(call, attribute, index);
}

// The axes that a list of `count` sizes is for: the first ones, unless `axes` names them.
static Integers listed_axes(const Call *call, Integers axes, int count, int rank) {
    for (int axis = 0, is_default = axes.count == 0; is_default && axis < count; axis++)
        PUSH(call->context, axes, axis);
    if (axes.count != count)
        fail(call->context, "it has %d sizes for %d axes", count, axes.count);
    resolve_axes(call, axes, rank);
    for (int i = 0; i < count; i++)
        axes.items[i] = resolve_axis(call, axes.items[i], rank);
    return axes;
}

static void lower_reshape(Call *call) {
    Node *x = input(call, 0);
    Shape wanted = shape_from_integers(call, required_integers(call, "shape", 1)), shape = wanted;
    bool zero_copies = !attribute_integer(call, "allowzero", 0), fits = true;
    int open_axis = -1;
    int64_t known_count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 0 && zero_copies && axis < x->shape.rank)
            shape.dims[axis] = x->shape.dims[axis];
        if (shape.dims[axis] == -1 && open_axis < 0)
            open_axis = axis;
        else
            fits &= shape.dims[axis] >= 0 && !ckd_mul(&known_count, known_count, shape.dims[axis]);
    }
    if (!fits || (open_axis >= 0 && (known_count == 0 || shape_count(x->shape) % known_count)))
        fail(call->context, "cannot reshape %s to %s", shape_text(call->context, x->shape),
             shape_text(call->context, wanted));
    if (open_axis >= 0)
        shape.dims[open_axis] = shape_count(x->shape) / known_count;
    set_output(call, 0, ir_reshape(x, shape));
}

static void lower_flatten(Call *call) {
    Node *x = input(call, 0);
    int rank = x->shape.rank, axis = attribute_integer(call, "axis", 1) == rank ? rank : attribute_axis(call, x, 1);
    set_output(call, 0, ir_reshape(x, SHAPE(shape_span(x->shape, 0, axis), shape_span(x->shape, axis, rank))));
}

static void lower_squeeze(Call *call) {
    Node *x = input(call, 0);
    Integers listed = attribute_or_input_integers(call, "axes", 1);
    AxisSet axes = resolve_axes(call, listed, x->shape.rank);
    for (int axis = 0; listed.count == 0 && axis < x->shape.rank; axis++)
        axes |= (AxisSet)(x->shape.dims[axis] == 1) << axis;
    set_output(call, 0, drop_axes(x, axes));
}

static void lower_unsqueeze(Call *call) {
    Node *x = input(call, 0);
    Integers listed = required_integers(call, "axes", 1);
    int rank = x->shape.rank + listed.count;
    AxisSet axes = resolve_axes(call, listed, rank);
    for (int axis = 0; axis < rank; axis++)
        x = has_axis(axes, axis) ? insert_axis(x, axis) : x;
    set_output(call, 0, x);
}

static void lower_transpose(Call *call) {
    Node *x = input(call, 0);
    int rank = x->shape.rank, order[MAX_RANK] = {};
    Integers listed = attribute_integers(call, "perm");
    if (listed.count && listed.count != rank)
        fail(call->context, "a permutation of %d axes does not fit %s", listed.count, describe(x));
    for (int axis = 0; axis < rank; axis++)
        order[axis] = listed.count ? resolve_axis(call, listed.items[axis], rank) : rank - 1 - axis;
    set_output(call, 0, ir_transpose(x, order));
}

static void lower_expand(Call *call) {
    Node *x = input(call, 0);
    Shape wanted = shape_from_integers(call, required_integers(call, "shape", 1));
    set_output(call, 0, ir_broadcast(x, broadcast_shapes(call->context, x->shape, wanted)));
}

static void lower_tile(Call *call) {
    Node *x = input(call, 0);
    Integers repeats = input_integers(call, 1);
    if (repeats.count != x->shape.rank || has_input(call, 2))
        fail(call->context, "%d repeats do not fit %s", repeats.count, describe(x));
    for (int axis = 0; axis < repeats.count; axis++) {
        Node *raised = insert_axis(x, axis);
        Node *repeated = ir_broadcast(raised, shape_with_size(raised->shape, axis, repeats.items[axis]));
        x = reshape_axes(repeated, axis, axis + 2, SHAPE(shape_span(repeated->shape, axis, axis + 2)));
    }
    set_output(call, 0, x);
}

static void lower_concat(Call *call) {
    NodeList parts = {}, filled_parts = {};
    for (int i = 0; i < call->input_count || i == 0; i++) {
        PUSH(call->context, parts, input(call, i));
        if (shape_count(input(call, i)->shape))
            PUSH(call->context, filled_parts, input(call, i));
    }
    // Exporters write an empty part with any shape.
    parts = filled_parts.count ? filled_parts : parts;
    set_output(call, 0, ir_concat(parts.items, parts.count, attribute_axis(call, parts.items[0], 1)));
}

static void lower_split(Call *call) {
    Node *x = input(call, 0);
    int axis = attribute_axis(call, x, 0), count = call->output_count;
    Integers sizes = attribute_or_input_integers(call, "split", 1);
    int64_t length = x->shape.dims[axis];
    for (int i = 0, is_even = sizes.count == 0; is_even && i < count; i++)
        PUSH(call->context, sizes, min64(divide_up(length, count), max64(length - i * divide_up(length, count), 0)));
    if (sizes.count != count || attribute_integer(call, "num_outputs", count) != count)
        fail(call->context, "the number of parts is not that of its %d outputs", count);
    NodeList parts = split_axis(x, axis, sizes.items, sizes.count);
    for (int i = 0; i < count; i++)
        set_output(call, i, parts.items[i]);
}

static Node *slice_axis(Node *x, int axis, int64_t start, int64_t end, int64_t step) {
    int64_t size = x->shape.dims[axis];
    if (step == 0)
        fail(x->graph->context, "a slice's step is zero");
    // A longer step than this takes the same one element, and could overflow.
    step = max64(min64(step, size + 1), -size - 1);
    int64_t last = step > 0 ? size : size - 1;
    start = min64(max64(start < 0 ? start + size : start, 0), last);
    end = min64(max64(end < 0 ? end + size : end, step > 0 ? 0 : -1), last);
    int64_t count = step > 0 ? divide_up(end - start, step) : divide_up(start - end, -step);
    return ir_slice(x, axis, start, max64(count, 0), step);
}

static void lower_slice(Call *call) {
    Node *x = input(call, 0);
    Integers starts = required_integers(call, "starts", 1), ends = required_integers(call, "ends", 2);
    Integers axes = listed_axes(call, attribute_or_input_integers(call, "axes", 3), starts.count, x->shape.rank);
    Integers steps = input_integers(call, 4);
    if (ends.count != starts.count || (steps.count && steps.count != starts.count))
        fail(call->context, "its starts, ends and steps differ in number");
    for (int i = 0; i < starts.count; i++)
        x = slice_axis(x, (int)axes.items[i], starts.items[i], ends.items[i], steps.count ? steps.items[i] : 1);
    set_output(call, 0, x);
}

// What is cropped beyond the data comes off the padding at the other end.
static void crop_into_padding(int64_t size, int64_t *near, int64_t *far) {
    if (*near < -size && *far > 0) {
        *far += *near + size;
        *near = -size;
    }
}

// A negative amount crops, and does so before any padding.
static Node *crop_and_pad(Node *x, int64_t *before, int64_t *after, PadMode mode, Node *fill) {
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int64_t size = x->shape.dims[axis];
        crop_into_padding(size, &before[axis], &after[axis]);
        crop_into_padding(size, &after[axis], &before[axis]);
        if (before[axis] < -size || after[axis] < -size - min64(before[axis], 0))
            fail(x->graph->context, "the negative padding of axis %d is larger than %s", axis, describe(x));
        x = ir_slice(x, axis, -min64(before[axis], 0), size + min64(before[axis], 0) + min64(after[axis], 0), 1);
        before[axis] = max64(before[axis], 0);
        after[axis] = max64(after[axis], 0);
    }
    return ir_pad(x, before, after, mode, fill);
}

static void lower_pad(Call *call) {
    Node *x = input(call, 0), *fill = optional_input(call, 2);
    Integers pads = required_integers(call, "pads", 1);
    if (pads.count % 2 || (!has_input(call, 3) && pads.count != 2 * x->shape.rank))
        fail(call->context, "%d pads do not fit %s", pads.count, describe(x));
    Integers axes = listed_axes(call, input_integers(call, 3), pads.count / 2, x->shape.rank);
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    for (int i = 0; i < axes.count; i++) {
        before[axes.items[i]] = pads.items[i];
        after[axes.items[i]] = pads.items[axes.count + i];
    }
    if (!fill || shape_count(fill->shape) == 0)
        fill = ir_like(x, attribute_real(call, "value", 0));
    static const PadMode modes[] = {PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP};
    PadMode mode = modes[attribute_choice(call, "mode", "constant edge reflect wrap")];
    set_output(call, 0, crop_and_pad(x, before, after, mode, fill));
}

static void lower_center_crop_pad(Call *call) {
    Node *x = input(call, 0);
    Integers sizes = required_integers(call, "shape", 1);
    Integers axes = listed_axes(call, attribute_integers(call, "axes"), sizes.count, x->shape.rank);
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    for (int i = 0; i < axes.count; i++) {
        if (sizes.items[i] < 0)
            fail(call->context, "a size is negative");
        int64_t axis = axes.items[i], growth = sizes.items[i] - x->shape.dims[axis];
        before[axis] = growth / 2;
        after[axis] = growth - growth / 2;
    }
    set_output(call, 0, crop_and_pad(x, before, after, PAD_CONSTANT, nullptr));
}

static int64_t block_size(const Call *call) {
    int64_t block = attribute_integer(call, "blocksize", 0);
    if (input(call, 0)->shape.rank != 4 || block < 1 || block > UINT16_MAX)
        fail(call->context, "blocks of %lld do not fit %s", (long long)block, describe(input(call, 0)));
    return block;
}

static void lower_depth_to_space(Call *call) {
    Node *x = input(call, 0);
    const int64_t *dims = x->shape.dims;
    int64_t block = block_size(call), channels = dims[1] / (block * block);
    Node *moved = attribute_choice(call, "mode", "DCR CRD")
                      ? ir_transpose(reshape_axes(x, 1, 2, SHAPE(channels, block, block)), (int[]){0, 1, 4, 2, 5, 3})
                      : ir_transpose(reshape_axes(x, 1, 2, SHAPE(block, block, channels)), (int[]){0, 3, 4, 1, 5, 2});
    set_output(call, 0, reshape_axes(moved, 2, 6, SHAPE(dims[2] * block, dims[3] * block)));
}

static void lower_space_to_depth(Call *call) {
    Node *x = input(call, 0);
    const int64_t *dims = x->shape.dims;
    int64_t block = block_size(call);
    Node *blocks = reshape_axes(x, 2, 4, SHAPE(dims[2] / block, block, dims[3] / block, block));
    Node *moved = attribute_choice(call, "mode", "DCR CRD") ? ir_transpose(blocks, (int[]){0, 1, 3, 5, 2, 4})
                                                            : ir_transpose(blocks, (int[]){0, 3, 5, 1, 2, 4});
    set_output(call, 0, reshape_axes(moved, 1, 4, SHAPE(block * block * dims[1])));
}

// clang-format off
OPERATOR_TABLE(shape_operators,
    {.name = "CenterCropPad", .lower = lower_center_crop_pad, .attributes = "axes"},
    {.name = "Concat", .lower = lower_concat, .attributes = "axis"},
    {.name = "DepthToSpace", .lower = lower_depth_to_space, .attributes = "blocksize mode"},
    {.name = "Expand", .lower = lower_expand},
    {.name = "Flatten", .lower = lower_flatten, .attributes = "axis"},
    {.name = "Pad", .lower = lower_pad, .attributes = "mode pads value"},
    {.name = "Reshape", .lower = lower_reshape, .attributes = "allowzero shape"},
    {.name = "Slice", .lower = lower_slice, .attributes = "axes ends starts"},
    {.name = "SpaceToDepth", .lower = lower_space_to_depth, .attributes = "blocksize mode"},
    {.name = "Split", .lower = lower_split, .attributes = "axis num_outputs split"},
    {.name = "Squeeze", .lower = lower_squeeze, .attributes = "axes"},
    {.name = "Tile", .lower = lower_tile},
    {.name = "Transpose", .lower = lower_transpose, .attributes = "perm"},
    {.name = "Unsqueeze", .lower = lower_unsqueeze, .attributes = "axes"});
// clang-format on
