#include "frontend/compose.h"

#include "ir/check.h"

#include <math.h>

AxisSet axis_range(int begin, int end) {
    return begin < end ? (1U << end) - (1U << begin) : 0;
}

Shape shape_with_size(Shape shape, int axis, int64_t size) {
    shape.dims[axis] = size;
    return shape;
}

Shape shape_splice(Context *context, Shape shape, int begin, int end, Shape middle) {
    if (begin < 0 || begin > end || end > shape.rank)
        fail(context, "a tensor of shape %s has too few axes", shape_text(context, shape));
    if (shape.rank - (end - begin) + middle.rank > MAX_RANK)
        fail(context, "a tensor of shape %s has too many axes for this operator", shape_text(context, shape));
    Shape result = shape;
    result.rank = begin;
    for (int axis = 0; axis < middle.rank; axis++)
        result.dims[result.rank++] = middle.dims[axis];
    for (int axis = end; axis < shape.rank; axis++)
        result.dims[result.rank++] = shape.dims[axis];
    return result;
}

Node *reshape_axes(Node *x, int begin, int end, Shape middle) {
    return ir_reshape(x, shape_splice(x->graph->context, x->shape, begin, end, middle));
}

Node *insert_axis(Node *x, int axis) {
    return reshape_axes(x, axis, axis, SHAPE(1));
}

Node *drop_axes(Node *x, AxisSet axes) {
    Shape shape = {};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (!has_axis(axes, axis))
            shape.dims[shape.rank++] = x->shape.dims[axis];
        else if (x->shape.dims[axis] != 1)
            fail(x->graph->context, "axis %d of %s does not have size 1", axis, describe(x));
    }
    return ir_reshape(x, shape);
}

static Shape ones(int rank) {
    Shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.dims[axis] = 1;
    return shape;
}

Node *along_axis(Node *vector, int axis, int rank) {
    Shape length = SHAPE(shape_count(vector->shape));
    return ir_reshape(vector, shape_splice(vector->graph->context, ones(rank), axis, axis + 1, length));
}

Node *reverse_axis(Node *x, int axis) {
    check_axis(x, axis);
    return ir_slice(x, axis, x->shape.dims[axis] - 1, x->shape.dims[axis], -1);
}

Node *pick(Node *x, int axis, int64_t position) {
    Node *part = ir_slice(x, axis, position, 1, 1);
    return drop_axes(part, 1U << axis);
}

Node *stack(Node *const *parts, int count, int axis) {
    Node **raised = NEW_ARRAY(parts[0]->graph->context, Node *, count);
    for (int i = 0; i < count; i++)
        raised[i] = insert_axis(parts[i], axis);
    return ir_concat(raised, count, axis);
}

NodeList split_axis(Node *x, int axis, const int64_t *sizes, int count) {
    NodeList parts = {};
    int64_t start = 0;
    for (int i = 0; i < count; i++) {
        PUSH(x->graph->context, parts, ir_slice(x, axis, start, sizes[i], 1));
        start += sizes[i];
    }
    if (start != x->shape.dims[axis])
        fail(x->graph->context, "the parts do not add up to axis %d of %s", axis, describe(x));
    return parts;
}

Node *take(Node *data, Node *indices, int axis) {
    check_axis(data, axis);
    Node *gathered = ir_gather(data, along_axis(indices, axis, data->shape.rank), axis);
    return reshape_axes(gathered, axis, axis + 1, indices->shape);
}

Node *filled(Graph *graph, Type type, Shape shape, double value) {
    return ir_broadcast(ir_scalar(graph, type, value), shape);
}

Node *iota(Graph *graph, Type type, int64_t count) {
    if (count < 0 || count > INT32_MAX)
        fail(graph->context, "a range of %lld elements is out of bounds", (long long)count);
    void *data = allocate(graph->context, (size_t)count, (size_t)type_size(type));
    for (int64_t i = 0; i < count; i++)
        set_element_integer(type, data, i, i);
    return ir_constant(graph, type, SHAPE(count), data);
}

Node *integer_scalar(Graph *graph, int64_t value) {
    int64_t *data = NEW(graph->context, int64_t);
    *data = value;
    return ir_constant(graph, TYPE_I64, (Shape){}, data);
}

Node *integer_vector(Graph *graph, const int64_t *values, int64_t count) {
    return ir_constant(graph, TYPE_I64, SHAPE(count), count ? values : NEW(graph->context, int64_t));
}

Node *choose(Node *condition, Node *if_true, Node *if_false) {
    return ir_ternary(FN_SELECT, condition, if_true, if_false);
}

Node *logical_not(Node *x) {
    return ir_binary(FN_XOR, x, ir_scalar(x->graph, TYPE_BOOL, 1));
}

Node *is_negative(Node *x) {
    return ir_binary(FN_LESS, x, ir_like(x, 0));
}

Node *is_finite(Node *x) {
    return ir_binary(FN_LESS, ir_unary(FN_ABS, x), ir_like(x, INFINITY));
}

Node *modulo(Node *a, Node *b) {
    Node *rest = ir_binary(FN_REMAINDER, a, b);
    if (!type_is_signed(rest->type))
        return rest;
    Node *has_wrong_sign = choose(is_negative(b), ir_binary(FN_LESS, ir_like(rest, 0), rest), is_negative(rest));
    Node *result = choose(has_wrong_sign, ir_add(rest, b), rest);
    if (!type_is_float(rest->type))
        return result;
    Node *zero = ir_like(rest, 0);
    return choose(ir_binary(FN_EQUAL, rest, zero), choose(is_negative(b), ir_like(rest, -0.0), zero), result);
}

Node *clamp(Node *x, double lowest, double highest) {
    Node *raised = ir_binary(FN_MAX, x, ir_like(x, lowest));
    return ir_binary(FN_MIN, raised, ir_like(x, highest));
}

Node *scale_by(Node *x, double factor) {
    return factor == 1 ? x : ir_multiply(x, ir_like(x, factor));
}

Node *shift_by(Node *x, double amount) {
    return amount == 0 ? x : ir_add(x, ir_like(x, amount));
}

Node *widen_half(Node *x) {
    return x->type == TYPE_F16 ? ir_cast(x, TYPE_F32) : x;
}

Node *as_real(Node *x) {
    return ir_cast(x, x->type == TYPE_F32 || type_size(x->type) < 4 ? TYPE_F32 : TYPE_F64);
}

Node *reduce_mean(Node *x, AxisSet axes) {
    Node *sum = ir_reduce(FN_ADD, widen_half(x), axes);
    double count = 1;
    for (int axis = 0; axis < x->shape.rank; axis++)
        count *= has_axis(axes, axis) ? (double)x->shape.dims[axis] : 1;
    return count == 1 ? x : ir_cast(ir_divide(sum, ir_like(sum, count)), x->type);
}

static Shape leading_axes(const Node *matrices) {
    Shape shape = matrices->shape;
    shape.rank -= 2;
    return shape;
}

// [leading..., rows, columns] -> [the count of `batch`, rows, columns]
static Node *as_batch(Node *matrices, Shape batch) {
    Shape full = shape_splice(matrices->graph->context, matrices->shape, 0, matrices->shape.rank - 2, batch);
    Node *repeated = ir_broadcast(matrices, full);
    return reshape_axes(repeated, 0, batch.rank, SHAPE(shape_count(batch)));
}

Node *numpy_matmul(Node *a, Node *b) {
    Context *context = a->graph->context;
    if (a->shape.rank == 0 || b->shape.rank == 0 ||
        a->shape.dims[a->shape.rank - 1] != b->shape.dims[b->shape.rank > 1 ? b->shape.rank - 2 : 0])
        fail(context, "cannot multiply %s by %s", describe(a), describe(b));
    if (b->shape.rank == 1) {
        Node *product = numpy_matmul(a, insert_axis(b, 1));
        return drop_axes(product, 1U << (product->shape.rank - 1));
    }
    if (a->shape.rank == 1) {
        Node *product = numpy_matmul(insert_axis(a, 0), b);
        return drop_axes(product, 1U << (product->shape.rank - 2));
    }
    Shape batch = broadcast_shapes(context, leading_axes(a), leading_axes(b));
    int64_t rows = a->shape.dims[a->shape.rank - 2], depth = a->shape.dims[a->shape.rank - 1];
    int64_t columns = b->shape.dims[b->shape.rank - 1];
    // One right matrix serves the whole batch, so the batch is only more rows.
    bool folds = shape_count(leading_axes(b)) == 1;
    Node *left = folds ? ir_reshape(a, SHAPE(1, shape_count(batch) * rows, depth)) : as_batch(a, batch);
    Node *right = folds ? ir_reshape(b, SHAPE(1, depth, columns)) : as_batch(b, batch);
    Node *product = ir_matmul(left, right);
    return ir_reshape(product, shape_splice(context, batch, batch.rank, batch.rank, SHAPE(rows, columns)));
}
