#include "ir/walk.h"

#include "support/integers.h"

#include <string.h>

Strides dense_strides(Shape shape) {
    Strides dense = {};
    for (int axis = 0; axis < shape.rank; axis++)
        dense.strides[axis] = shape.dims[axis] == 1 ? 0 : shape_span(shape, axis + 1, shape.rank);
    return dense;
}

Walk walk_start(Shape shape, const Strides *arrays, int array_count, int64_t longest_run) {
    Walk walk = {.done = shape_count(shape) == 0, .array_count = array_count, .longest_run = longest_run};
    int last = 0;
    walk.shape.dims[0] = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.dims[axis] == 1)
            continue;
        bool follows = true;
        for (int i = 0; i < array_count; i++)
            follows &= walk.arrays[i].strides[last] == arrays[i].strides[axis] * shape.dims[axis];
        if (!follows && walk.shape.dims[last] > 1)
            walk.shape.dims[++last] = 1;
        walk.shape.dims[last] *= shape.dims[axis];
        for (int i = 0; i < array_count; i++)
            walk.arrays[i].strides[last] = arrays[i].strides[axis];
    }
    walk.shape.rank = last + 1;
    for (int i = 0; i < array_count; i++)
        walk.runs[i] = (Run){arrays[i].offset, walk.arrays[i].strides[last], min64(walk.shape.dims[last], longest_run)};
    return walk;
}

void walk_next(Walk *walk) {
    int last = walk->shape.rank - 1;
    walk->done = true;
    for (int axis = last; axis >= 0 && walk->done; axis--) {
        int64_t move = axis == last ? walk->runs[0].count : 1;
        walk->done = walk->position[axis] + move == walk->shape.dims[axis];
        move = walk->done ? -walk->position[axis] : move;
        walk->position[axis] += move;
        for (int i = 0; i < walk->array_count; i++)
            walk->runs[i].first += move * walk->arrays[i].strides[axis];
    }
    for (int i = 0; i < walk->array_count; i++)
        walk->runs[i].count = min64(walk->shape.dims[last] - walk->position[last], walk->longest_run);
}

// Inlined with each constant size, so that an element is one load and one store.
static inline void copy_run(int size, char *destination, Run to, const char *source, Run from) {
    destination += to.first * size;
    source += from.first * size;
    if (to.step == 1 && from.step == 1)
        memcpy(destination, source, (size_t)(to.count * size));
    else
        for (int64_t i = 0; i < to.count; i++)
            memcpy(destination + i * to.step * size, source + i * from.step * size, (size_t)size);
}

void copy_strided(Type type, Shape shape, void *destination, Strides to, const void *source, Strides from) {
    int size = type_size(type);
    for (Walk walk = walk_start(shape, (Strides[]){to, from}, 2, INT64_MAX); !walk.done; walk_next(&walk)) {
        switch (size) {
        case 1: copy_run(1, destination, walk.runs[0], source, walk.runs[1]); break;
        case 2: copy_run(2, destination, walk.runs[0], source, walk.runs[1]); break;
        case 4: copy_run(4, destination, walk.runs[0], source, walk.runs[1]); break;
        default: copy_run(8, destination, walk.runs[0], source, walk.runs[1]);
        }
    }
}
