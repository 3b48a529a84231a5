// The primitives that work on rows: the elements that differ only in some axes.
#include "ir/compute.h"

#include <math.h>
#include <stdlib.h>

static Wide identity(Function function, Type type) {
    double value = function == FN_MIN   ? type_highest(type)
                   : function == FN_MAX ? type_lowest(type)
                                        : function == FN_MULTIPLY;
    if (type_is_float(type))
        return (Wide){.real = value};
    // A double cannot hold the highest 64-bit integers.
    return (Wide){.integer = value < 0x1p63 ? (int64_t)value : type == TYPE_U64 ? -1 : INT64_MAX};
}

static Wide fold(Function function, Type type, const Wide *row, int64_t length) {
    Wide total = length ? row[0] : identity(function, type);
    for (int64_t i = 1; i < length; i++)
        total = combine(function, type, total, row[i]);
    return total;
}

typedef struct {
    uint64_t key;
    int64_t position;
} Ranked;

// An unsigned number that sorts as the value does.
static uint64_t sort_key(Type type, Wide value) {
    const uint64_t top = UINT64_C(1) << 63;
    if (!type_is_float(type))
        return type == TYPE_U64 ? value.bits : value.bits ^ top;
    if (isnan(value.real))
        return UINT64_MAX;
    return value.real < 0 ? ~value.bits : value.bits | top;
}

static int compare_ranked(const void *first, const void *second) {
    const Ranked *a = first, *b = second;
    return a->key != b->key ? (a->key < b->key ? -1 : 1) : (a->position > b->position) - (a->position < b->position);
}

static void rank(const Node *node, Wide *row, int64_t length) {
    Type type = node->inputs[0]->type;
    Ranked *ranked = NEW_ARRAY(node->graph->context, Ranked, length);
    for (int64_t i = 0; i < length; i++) {
        // A NaN is also the first smallest element, as it is in NumPy's argmin.
        bool wins = node->op == OP_ARG_REDUCE && type_is_float(type) && isnan(row[i].real);
        uint64_t key = sort_key(type, row[i]);
        ranked[i] = (Ranked){wins ? 0 : node->largest_first ? ~key : key, i};
    }
    qsort(ranked, (size_t)length, sizeof *ranked, compare_ranked);
    for (int64_t i = 0; i < length; i++)
        row[i].integer = ranked[i].position;
    release(node->graph->context, ranked);
}

static void normalize(const Node *node, Wide *row, int64_t length) {
    Normalization kind = node->normalize.kind;
    bool exponential = kind == NORMALIZE_SOFTMAX || kind == NORMALIZE_LOG_SOFTMAX;
    double centre = exponential                  ? fold(FN_MAX, TYPE_F64, row, length).real
                    : kind == NORMALIZE_STANDARD ? fold(FN_ADD, TYPE_F64, row, length).real / (double)length
                                                 : 0;
    double sum = 0;
    for (int64_t i = 0; i < length; i++) {
        row[i].real -= centre;
        sum += exponential ? exp(row[i].real) : row[i].real * row[i].real;
    }
    double deviation = sqrt(sum / (double)length + node->normalize.epsilon);
    for (int64_t i = 0; i < length; i++)
        row[i].real = kind == NORMALIZE_SOFTMAX       ? exp(row[i].real) / sum
                      : kind == NORMALIZE_LOG_SOFTMAX ? row[i].real - log(sum)
                                                      : row[i].real / deviation;
}

// Leaves the result's row at the start of `row`.
static void compute_row(const Node *node, Wide *row, int64_t length) {
    switch (node->op) {
    case OP_REDUCE: row[0] = fold(node->reduce.function, node->type, row, length); break;
    case OP_NORMALIZE: normalize(node, row, length); break;
    case OP_SCAN:
        for (int64_t i = 1; i < length; i++)
            row[i] = combine(node->function, node->type, row[i - 1], row[i]);
        break;
    default: rank(node, row, length);
    }
}

// The shape of one row if `within`; otherwise, the shape that has one element for each row.
static Shape row_shape(Shape shape, AxisSet axes, bool within) {
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = has_axis(axes, axis) == within ? shape.dims[axis] : 1;
    return shape;
}

void compute_rows(const Node *node, const void *const *inputs, void *result) {
    const Node *x = node->inputs[0];
    AxisSet axes = node->op == OP_REDUCE      ? node->reduce.axes
                   : node->op == OP_NORMALIZE ? node->normalize.axes
                                              : 1U << node->axis;
    Strides arrays[] = {dense_strides(x->shape), dense_strides(node->shape)};
    Shape read_shape = row_shape(x->shape, axes, true);
    Walk first_read = walk_start(read_shape, &arrays[0], 1, INT64_MAX);
    Walk first_write = walk_start(row_shape(node->shape, axes, true), &arrays[1], 1, INT64_MAX);
    int64_t length = shape_count(read_shape);
    Wide *row = NEW_ARRAY(node->graph->context, Wide, length + 1);
    for (Walk rows = walk_start(row_shape(x->shape, axes, false), arrays, 2, 1); !rows.done; walk_next(&rows)) {
        Walk walk = first_read;
        walk.runs[0].first = rows.runs[0].first;
        for (Wide *next = row; !walk.done; next += walk.runs[0].count, walk_next(&walk))
            read_wide(x->type, inputs[0], walk.runs[0], type_is_float(x->type), next);
        compute_row(node, row, length);
        walk = first_write;
        walk.runs[0].first = rows.runs[1].first;
        for (Wide *next = row; !walk.done; next += walk.runs[0].count, walk_next(&walk))
            write_wide(node->type, result, walk.runs[0], type_is_float(node->type), next);
    }
    release(node->graph->context, row);
}
