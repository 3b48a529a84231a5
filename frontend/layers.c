// What the layers share. The layers themselves are beside their operators.
#include "frontend/layers.h"

#include "frontend/compose.h"
#include "ir/check.h"

constexpr int64_t max_table_elements = INT64_C(1) << 27;

Node *add_channel_bias(Node *x, Node *bias) {
    return bias ? ir_add(x, along_axis(require_shape(bias, SHAPE(x->shape.dims[1]), "the bias"), 1, x->shape.rank)) : x;
}

Node *require_rank(Node *x, int rank, const char *name) {
    if (x->shape.rank != rank)
        fail(x->graph->context, "%s must have %d axes, but is %s", name, rank, describe(x));
    return x;
}

Node *require_shape(Node *x, Shape shape, const char *name) {
    if (!shape_equal(x->shape, shape))
        fail(x->graph->context, "%s must be %s, but is %s", name, shape_text(x->graph->context, shape), describe(x));
    return x;
}

int64_t attribute_count(const Call *call, const char *name, int64_t fallback) {
    if (fallback < 1)
        require_attribute(call, name);
    int64_t count = attribute_integer(call, name, fallback);
    if (count < 1 || count > INT32_MAX)
        fail(call->context, "%lld is out of range for %s", (long long)count, name);
    return count;
}

double *table_values(const Call *call, int64_t rows, int64_t columns) {
    if (rows < 0 || columns < 0 || (columns && rows > max_table_elements / columns))
        fail(call->context, "it would need a table of %lld by %lld constants, which is out of range", (long long)rows,
             (long long)columns);
    return NEW_ARRAY(call->context, double, rows *columns);
}

Node *real_table(Graph *graph, Type type, Shape shape, double *values) {
    void *data = allocate(graph->context, (size_t)shape_count(shape), (size_t)type_size(type));
    for (int64_t i = 0, count = shape_count(shape); i < count; i++)
        set_element_real(type, data, i, values[i]);
    release(graph->context, values);
    return ir_constant(graph, type, shape, data);
}
