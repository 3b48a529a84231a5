// The primitives that move data.
#include "ir/compute.h"

#include "support/integers.h"

#include <string.h>

void compute_view(const Node *node, const void *const *inputs, void *result) {
    Shape source = node->inputs[0]->shape;
    Strides dense = dense_strides(source), from = {};
    for (int axis = 0; axis < source.rank; axis++)
        from.offset += node->view.start[axis] * dense.strides[axis];
    for (int axis = 0; axis < node->shape.rank; axis++)
        if (node->view.source[axis] >= 0)
            from.strides[axis] = node->view.step[axis] * dense.strides[node->view.source[axis]];
    copy_strided(node->type, node->shape, result, dense_strides(node->shape), inputs[0], from);
}

// The place inside an axis of `size` that a place outside it repeats.
static int64_t repeated_place(PadMode mode, int64_t place, int64_t size) {
    if (mode == PAD_EDGE || size == 1)
        return place < 0 ? 0 : size - 1;
    int64_t period = mode == PAD_WRAP ? size : 2 * size - 2;
    place = (place % period + period) % period;
    return place < size ? place : period - place;
}

void compute_pad(const Node *node, const void *const *inputs, void *result) {
    Shape filled = node->inputs[0]->shape;
    Strides to = dense_strides(node->shape);
    if (node->pad.mode == PAD_CONSTANT)
        copy_strided(node->type, node->shape, result, to, inputs[1], (Strides){});
    for (int axis = 0; axis < filled.rank; axis++)
        to.offset += node->pad.before[axis] * to.strides[axis];
    copy_strided(node->type, filled, result, to, inputs[0], dense_strides(filled));
    // The filled block grows one axis at a time, by copies of its own slices.
    for (int axis = 0; axis < filled.rank && node->pad.mode != PAD_CONSTANT; axis++) {
        int64_t size = filled.dims[axis], before = node->pad.before[axis];
        filled.dims[axis] = 1;
        for (int64_t place = -before; place < node->shape.dims[axis] - before; place++) {
            if (place >= 0 && place < size)
                continue;
            Strides slice = to, source = to;
            slice.offset += place * to.strides[axis];
            source.offset += repeated_place(node->pad.mode, place, size) * to.strides[axis];
            copy_strided(node->type, filled, result, slice, result, source);
        }
        filled.dims[axis] = node->shape.dims[axis];
        to.offset -= before * to.strides[axis];
    }
}

void compute_concat(const Node *node, const void *const *inputs, void *result) {
    Strides to = dense_strides(node->shape);
    for (int i = 0; i < node->input_count; i++) {
        Shape part = node->inputs[i]->shape;
        copy_strided(node->type, part, result, to, inputs[i], dense_strides(part));
        to.offset += part.dims[node->axis] * to.strides[node->axis];
    }
}

// Pairs each element of `selected`, which is a gather's result or a scatter's updates, with the element of the data
// that its index names. Gathers write the first to `result`, and scatters the second.
static void move_indexed(const Node *node, const void *const *inputs, Shape selected, void *result) {
    const Node *data = node->inputs[0], *indices = node->inputs[1];
    Strides arrays[] = {dense_strides(data->shape), dense_strides(indices->shape), dense_strides(selected)};
    int64_t limit = data->shape.dims[node->axis], stride = arrays[0].strides[node->axis], size = type_size(node->type);
    bool as_real = type_is_float(node->type);
    arrays[0].strides[node->axis] = 0;
    for (Walk walk = walk_start(selected, arrays, 3, 1); !walk.done; walk_next(&walk)) {
        int64_t index = element_integer(indices->type, inputs[1], walk.runs[1].first);
        index += index < 0 ? limit : 0;
        Run element = {walk.runs[0].first + max64(0, min64(index, limit - 1)) * stride, 1, 1};
        if (node->op == OP_GATHER) {
            memcpy((char *)result + walk.runs[2].first * size, (const char *)inputs[0] + element.first * size,
                   (size_t)size);
        } else if (index >= 0 && index < limit) {
            Wide value, update;
            read_wide(node->type, result, element, as_real, &value);
            read_wide(node->type, inputs[2], walk.runs[2], as_real, &update);
            value = combine(node->function, node->type, value, update);
            write_wide(node->type, result, element, as_real, &value);
        }
    }
}

void compute_gather(const Node *node, const void *const *inputs, void *result) {
    move_indexed(node, inputs, node->shape, result);
}

void compute_scatter(const Node *node, const void *const *inputs, void *result) {
    memcpy(result, inputs[0], byte_count(node));
    move_indexed(node, inputs, node->inputs[2]->shape, result);
}
