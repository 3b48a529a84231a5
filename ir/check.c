#include "ir/check.h"

const char *describe(const Node *node) {
    Context *context = node->graph->context;
    return format(context, "%s %s", type_name(node->type), shape_text(context, node->shape));
}

void check_axis(const Node *x, int axis) {
    if (axis < 0 || axis >= x->shape.rank)
        fail(x->graph->context, "axis %d is out of range for %s", axis, describe(x));
}

void check_float(const Node *x) {
    if (!type_is_float(x->type))
        fail(x->graph->context, "expected floats, but got %s", type_name(x->type));
}

void check_same_type(const Node *a, const Node *b) {
    if (a->type != b->type)
        fail(a->graph->context, "operands differ in type: %s and %s", type_name(a->type), type_name(b->type));
}

void check_constant(const Node *x) {
    int64_t count = shape_count(x->shape);
    if (count * type_size(x->type) > INT64_C(1) << 31)
        fail(x->graph->context, "a constant (%s) would take more than 2 GiB; make it an input of the model",
             describe(x));
    if (count && (x->op == OP_MATMUL || x->op == OP_CONV) && product_depth(x) > (INT64_C(1) << 34) / count)
        fail(x->graph->context,
             "a constant (%s) would take more than 2^34 multiplications to compute; store it in the model",
             describe(x));
}

int64_t count_windows(const Node *x, int axis, int64_t size, int64_t stride, int64_t dilation) {
    check_axis(x, axis);
    if (size < 1 || stride < 1 || dilation < 1)
        fail(x->graph->context, "a window's size, stride and dilation must be positive");
    int64_t last = x->shape.dims[axis] - 1;
    if (last < 0 || size - 1 > last / dilation)
        fail(x->graph->context, "a window of %lld with dilation %lld does not fit axis %d of %s", (long long)size,
             (long long)dilation, axis, describe(x));
    return (last - (size - 1) * dilation) / stride + 1;
}
