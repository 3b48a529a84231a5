// The builders of leaves and of primitives that compute. Those that only move data are in build_views.c.
#include "ir/build.h"

#include "ir/check.h"

Node *ir_input(Graph *graph, const char *name, Type type, Shape shape) {
    Node *node = ir_node(graph, OP_INPUT, type, shape, nullptr, 0);
    PUSH(graph->context, graph->inputs, (Port){name, node});
    return node;
}

void ir_output(Graph *graph, const char *name, Node *node) {
    PUSH(graph->context, graph->outputs, (Port){name, node});
}

Node *ir_constant(Graph *graph, Type type, Shape shape, const void *data) {
    Node *node = ir_node(graph, OP_CONSTANT, type, shape, nullptr, 0);
    node->data = data;
    return node;
}

Node *ir_weights(Type type, Node *contents, int64_t image_width) {
    Node *node = ir_node(contents->graph, OP_WEIGHTS, type, contents->shape, nullptr, 0);
    node->weights.contents = contents;
    node->weights.image_width = image_width;
    return node;
}

Node *ir_scalar(Graph *graph, Type type, double value) {
    void *data = allocate(graph->context, 1, (size_t)type_size(type));
    set_element_real(type, data, 0, value);
    return ir_constant(graph, type, (Shape){}, data);
}

Node *ir_like(const Node *model, double value) {
    return ir_scalar(model->graph, model->type, value);
}

static Shape with_rank(Shape shape, int rank) {
    Shape longer = {.rank = rank};
    for (int axis = 0, added = rank - shape.rank; axis < rank; axis++)
        longer.dims[axis] = axis < added ? 1 : shape.dims[axis - added];
    return longer;
}

Shape broadcast_shapes(Context *context, Shape a, Shape b) {
    int rank = a.rank > b.rank ? a.rank : b.rank;
    Shape result = with_rank(a, rank), other = with_rank(b, rank);
    for (int axis = 0; axis < rank; axis++) {
        if (result.dims[axis] == 1)
            result.dims[axis] = other.dims[axis];
        else if (other.dims[axis] != 1 && other.dims[axis] != result.dims[axis])
            fail(context, "shapes %s and %s do not broadcast", shape_text(context, a), shape_text(context, b));
    }
    return result;
}

static Node *elementwise(Function function, Type type, Node **operands, int count) {
    Graph *graph = operands[0]->graph;
    if (count != function_arity(function))
        fail(graph->context, "%s takes %d operands", function_name(function), function_arity(function));
    Shape shape = operands[0]->shape;
    for (int i = 1; i < count; i++)
        shape = broadcast_shapes(graph->context, shape, operands[i]->shape);
    for (int i = 0; i < count; i++)
        operands[i] = ir_reshape(operands[i], with_rank(operands[i]->shape, shape.rank));
    Node *node = ir_node(graph, OP_ELEMENTWISE, type, shape, operands, count);
    node->function = function;
    return node;
}

Node *ir_unary(Function function, Node *x) {
    if (function >= FN_FLOOR && function <= FN_SIGMOID)
        check_float(x);
    return elementwise(function, x->type, &x, 1);
}

Node *ir_binary(Function function, Node *a, Node *b) {
    check_same_type(a, b);
    if (function >= FN_AND && function <= FN_SHIFT_RIGHT && type_is_float(a->type))
        fail(a->graph->context, "expected integers, but got %s", type_name(a->type));
    return elementwise(function, function >= FN_EQUAL ? TYPE_BOOL : a->type, (Node *[]){a, b}, 2);
}

Node *ir_ternary(Function function, Node *a, Node *b, Node *c) {
    if (function == FN_SELECT) {
        check_same_type(b, c);
        if (a->type != TYPE_BOOL)
            fail(a->graph->context, "a condition must be bool, not %s", type_name(a->type));
    } else {
        check_same_type(a, function == FN_QUANTIZE ? b : c);
        if (function == FN_QUANTIZE)
            check_float(a);
        if (type_is_float(c->type) || type_size(c->type) > 4)
            fail(a->graph->context, "%s is not a quantized type", type_name(c->type));
    }
    return elementwise(function, function == FN_QUANTIZE ? c->type : b->type, (Node *[]){a, b, c}, 3);
}

Node *ir_cast(Node *x, Type type) {
    return x->type == type ? x : elementwise(FN_CAST, type, &x, 1);
}

Node *ir_bitcast(Node *x, Type type) {
    if (type_size(type) != type_size(x->type))
        fail(x->graph->context, "%s and %s differ in size", type_name(x->type), type_name(type));
    return x->type == type ? x : elementwise(FN_BITCAST, type, &x, 1);
}

static Shape without_axes(const Node *x, AxisSet axes) {
    if (axes >> x->shape.rank)
        fail(x->graph->context, "an axis is out of range for %s", describe(x));
    Shape shape = x->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = has_axis(axes, axis) ? 1 : shape.dims[axis];
    return shape;
}

Node *ir_reduce(Function combine, Node *x, AxisSet axes) {
    Shape shape = without_axes(x, axes);
    if (shape_equal(shape, x->shape))
        return x;
    Node *node = ir_node(x->graph, OP_REDUCE, x->type, shape, &x, 1);
    node->reduce.function = combine;
    node->reduce.axes = axes;
    return node;
}

static Node *ranking(Op op, Node *x, int axis, int64_t count, bool largest_first) {
    check_axis(x, axis);
    if (count > x->shape.dims[axis])
        fail(x->graph->context, "cannot pick %lld elements along axis %d of %s", (long long)count, axis, describe(x));
    Shape shape = x->shape;
    shape.dims[axis] = count;
    Node *node = ir_node(x->graph, op, TYPE_I64, shape, &x, 1);
    node->axis = axis;
    node->largest_first = largest_first;
    node->sorted_run = 1;
    return node;
}

Node *ir_arg_reduce(Node *x, int axis, bool largest) {
    return ranking(OP_ARG_REDUCE, x, axis, 1, largest);
}

Node *ir_sort(Node *x, int axis, int64_t count, bool largest_first) {
    return ranking(OP_SORT, x, axis, count, largest_first);
}

Node *ir_scan(Function combine, Node *x, int axis) {
    check_axis(x, axis);
    Node *node = ir_node(x->graph, OP_SCAN, x->type, x->shape, &x, 1);
    node->function = combine;
    node->axis = axis;
    return node;
}

Node *ir_normalize(Normalization kind, Node *x, AxisSet axes, double epsilon) {
    check_float(x);
    without_axes(x, axes);
    Node *node = ir_node(x->graph, OP_NORMALIZE, x->type, x->shape, &x, 1);
    node->normalize.kind = kind;
    node->normalize.axes = axes;
    node->normalize.epsilon = epsilon;
    return node;
}

static Node *product(Op op, Shape shape, Node *a, Node *b) {
    check_same_type(a, b);
    if (type_size(a->type) < 4 && a->type != TYPE_I8 && a->type != TYPE_F16)
        fail(a->graph->context, "cannot multiply matrices of %s", type_name(a->type));
    return ir_node(a->graph, op, a->type == TYPE_I8 ? TYPE_I32 : a->type, shape, (Node *[]){a, b}, 2);
}

Node *ir_matmul(Node *a, Node *b) {
    const int64_t *left = a->shape.dims, *right = b->shape.dims;
    if (a->shape.rank != 3 || b->shape.rank != 3 || left[0] != right[0] || left[2] != right[1])
        fail(a->graph->context, "cannot multiply %s by %s", describe(a), describe(b));
    return product(OP_MATMUL, SHAPE(left[0], left[1], right[2]), a, b);
}

Node *ir_conv(Node *x, Node *weights, Convolution conv) {
    Context *context = x->graph->context;
    Shape shape = x->shape;
    const int64_t *kernel = weights->shape.dims;
    if (shape.rank < 3 || shape.rank > 2 + MAX_SPATIAL_RANK)
        fail(context, "a convolution has 1 to %d spatial axes, but its input is %s", MAX_SPATIAL_RANK, describe(x));
    if (weights->shape.rank != shape.rank || conv.groups < 1 || kernel[0] % conv.groups ||
        shape.dims[1] % conv.groups || shape.dims[1] / conv.groups != kernel[1])
        fail(context, "weights %s in %lld groups do not fit the input %s", describe(weights), (long long)conv.groups,
             describe(x));
    shape.dims[1] = kernel[0];
    for (int axis = 2; axis < shape.rank; axis++)
        shape.dims[axis] = count_windows(x, axis, kernel[axis], conv.strides[axis - 2], conv.dilations[axis - 2]);
    Node *node = product(OP_CONV, shape, x, weights);
    node->conv = conv;
    return node;
}

Node *ir_tile_transform(Node *x, const double *rows, int64_t height, const double *columns, int64_t width) {
    check_float(x);
    check_axis(x, 3);
    Shape shape = SHAPE(height, width, x->shape.dims[2], x->shape.dims[3]);
    Node *node = ir_node(x->graph, OP_TILE_TRANSFORM, x->type, shape, &x, 1);
    node->transform.rows = rows;
    node->transform.columns = columns;
    return node;
}
