// Gathers, scatters, and the operators that are made of them.
#include "frontend/compose.h"
#include "frontend/layers.h"
#include "frontend/site.h"
#include "ir/check.h"
#include "ir/evaluate.h"

// Constant indices up to this many are looked at.
constexpr int MAX_CHECKED_INDICES = 1 << 16;

// Returns the indices if they are known, none of them negative, and refuses one that is out of range.
static Integers check_known_indices(Node *indices, int64_t size) {
    Context *context = indices->graph->context;
    if (indices->type != TYPE_I32 && indices->type != TYPE_I64)
        fail(context, "indices must be int32 or int64, not %s", type_name(indices->type));
    Integers known = {};
    int64_t count = shape_count(indices->shape);
    for (int64_t i = 0; indices->is_constant && count <= MAX_CHECKED_INDICES && i < count; i++) {
        int64_t index = element_integer(indices->type, ir_constant_data(indices), i);
        if (index < -size || index >= size)
            fail(context, "the index %lld is out of range for an axis of %lld", (long long)index, (long long)size);
        PUSH(context, known, index < 0 ? index + size : index);
    }
    return known;
}

static Node *from_the_start(Node *indices, int64_t size) {
    return choose(is_negative(indices), shift_by(indices, (double)size), indices);
}

// 0, 1, ... along one axis of a tensor of `rank` axes.
static Node *positions_along(Graph *graph, Type type, int64_t count, int axis, int rank) {
    return along_axis(iota(graph, type, count), axis, rank);
}

static void lower_gather(Call *call) {
    Node *data = input(call, 0), *indices = input(call, 1);
    int axis = attribute_axis(call, data, 0);
    Integers known = check_known_indices(indices, data->shape.dims[axis]);
    int64_t step = known.count > 1 ? known.items[1] - known.items[0] : 1;
    bool is_slice = known.count > 0;
    for (int i = 1; i < known.count; i++)
        is_slice &= known.items[i] - known.items[i - 1] == step;
    Node *slice = is_slice ? ir_slice(data, axis, known.items[0], known.count, step) : nullptr;
    set_output(call, 0, slice ? reshape_axes(slice, axis, axis + 1, indices->shape) : take(data, indices, axis));
}

static void lower_compress(Call *call) {
    Node *data = input(call, 0);
    if (!has_attribute(call, "axis"))
        data = ir_reshape(data, SHAPE(shape_count(data->shape)));
    int axis = attribute_axis(call, data, 0);
    Integers positions = nonzero_positions(input(call, 1));
    Node *indices = integer_vector(call->graph, positions.items, positions.count);
    check_known_indices(indices, data->shape.dims[axis]);
    set_output(call, 0, take(data, indices, axis));
}

// The axis of GatherElements or ScatterElements. On the others, the indices may cover only a corner of the data.
static int elements_axis(const Call *call) {
    Node *data = input(call, 0), *indices = input(call, 1);
    int axis = attribute_axis(call, data, 0);
    bool fits = indices->shape.rank == data->shape.rank;
    for (int other = 0; fits && other < data->shape.rank; other++)
        fits = other == axis || indices->shape.dims[other] <= data->shape.dims[other];
    if (!fits)
        fail(call->context, "cannot index %s with %s", describe(data), describe(indices));
    check_known_indices(indices, data->shape.dims[axis]);
    return axis;
}

static void lower_gather_elements(Call *call) {
    Node *data = input(call, 0), *indices = input(call, 1);
    int axis = elements_axis(call);
    for (int other = 0; other < data->shape.rank; other++)
        data = other == axis ? data : ir_slice(data, other, 0, indices->shape.dims[other], 1);
    set_output(call, 0, ir_gather(data, indices, axis));
}

// GatherND and ScatterND as an index along the middle of three axes.
typedef struct {
    Node *data;    // [batch, positions, rest]
    Node *indices; // [batch, count, 1]
    Shape picked;  // the shape of what is gathered or scattered, as the model has it
} FlatIndexing;

static FlatIndexing flatten_coordinates(Node *data, Node *coordinates, int64_t batch_rank) {
    Context *context = data->graph->context;
    int rank = data->shape.rank, last = coordinates->shape.rank - 1;
    bool fits = batch_rank >= 0 && batch_rank <= last && coordinates->shape.dims[last] <= rank - batch_rank;
    for (int axis = 0; fits && axis < batch_rank; axis++)
        fits = coordinates->shape.dims[axis] == data->shape.dims[axis];
    if (!fits)
        fail(context, "cannot index %s with %s", describe(data), describe(coordinates));
    int begin = (int)batch_rank, end = begin + (int)coordinates->shape.dims[last];
    Shape outer = shape_splice(context, coordinates->shape, last, last + 1, (Shape){});
    Node *flat = filled(data->graph, coordinates->type, outer, 0);
    for (int axis = begin; axis < end; axis++) {
        Node *coordinate = pick(coordinates, last, axis - begin);
        int64_t size = data->shape.dims[axis];
        check_known_indices(coordinate, size);
        coordinate = from_the_start(coordinate, size);
        flat = axis == begin ? coordinate : ir_add(scale_by(flat, (double)size), coordinate);
    }
    int64_t batch = shape_span(data->shape, 0, begin);
    return (FlatIndexing){
        ir_reshape(data, SHAPE(batch, shape_span(data->shape, begin, end), shape_span(data->shape, end, rank))),
        ir_reshape(flat, SHAPE(batch, shape_span(outer, begin, last), 1)),
        shape_splice(context, data->shape, 0, end, outer),
    };
}

static void lower_gather_nd(Call *call) {
    FlatIndexing flat = flatten_coordinates(input(call, 0), input(call, 1), attribute_integer(call, "batch_dims", 0));
    set_output(call, 0, ir_reshape(ir_gather(flat.data, flat.indices, 1), flat.picked));
}

// `function` of each value and the size of its group, summed over each group: an element of `data` and its updates.
static Node *sum_over_groups(Function function, Node *sizes, Node *data, Node *indices, Node *updates, int axis) {
    Node *terms = ir_binary(function, updates, ir_gather(sizes, indices, axis));
    return ir_scatter(FN_ADD, ir_binary(function, data, sizes), indices, terms, axis);
}

// A group's sum can overflow where its mean does not. The sum of its quotients cannot.
static Node *scatter_mean(Node *data, Node *indices, Node *updates, int axis) {
    Graph *graph = data->graph;
    Type given = data->type;
    check_same_type(data, updates);
    if (given == TYPE_BOOL)
        fail(graph->context, "there is no mean of bools");
    Type type = type_is_float(given) ? widen_half(data)->type : given == TYPE_U64 ? TYPE_U64 : TYPE_I64;
    data = ir_cast(data, type);
    updates = ir_cast(updates, type);
    Node *ones = filled(graph, TYPE_I32, shape_with_size(indices->shape, axis, data->shape.dims[axis]), 1);
    Node *sizes = ir_cast(ir_scatter(FN_ADD, ones, indices, filled(graph, TYPE_I32, indices->shape, 1), axis), type);
    Node *quotients = sum_over_groups(FN_DIVIDE, sizes, data, indices, updates, axis);
    if (type_is_float(type)) {
        // Where it is finite, the plain sum has been rounded less often.
        Node *sum = ir_scatter(FN_ADD, data, indices, updates, axis);
        return ir_cast(choose(is_finite(sum), ir_divide(sum, sizes), quotients), given);
    }
    Node *rest = sum_over_groups(FN_REMAINDER, sizes, data, indices, updates, axis);
    return ir_cast(ir_add(quotients, ir_divide(ir_subtract(rest, modulo(rest, sizes)), sizes)), given);
}

static Node *scatter(const Call *call, Node *data, Node *indices, Node *updates, int axis) {
    static const Function combiners[] = {FN_COPY, FN_ADD, FN_MULTIPLY, FN_MIN, FN_MAX};
    int reduction = attribute_choice(call, "reduction", "none add mul min max mean");
    if (reduction == COUNT_OF(combiners))
        return scatter_mean(data, indices, updates, axis);
    Function combine = combiners[reduction];
    Node *scattered = ir_scatter(combine, data, indices, updates, axis);
    if (combine != FN_COPY || !indices->is_constant || scattered->is_constant || scattered == data)
        return scattered;
    // A scatter is serial. With known indices, scatter the updates' positions now, and gather from them at run time.
    Node *untouched = filled(call->graph, TYPE_I32, shape_with_size(indices->shape, axis, data->shape.dims[axis]), -1);
    Node *positions = positions_along(call->graph, TYPE_I32, indices->shape.dims[axis], axis, data->shape.rank);
    Node *source = ir_scatter(FN_COPY, untouched, indices, ir_broadcast(positions, indices->shape), axis);
    return choose(is_negative(source), data, ir_gather(updates, source, axis));
}

static void check_updates(const Call *call, Shape expected) {
    if (!shape_equal(input(call, 2)->shape, expected))
        fail(call->context, "the updates are %s, but the indices call for %s", describe(input(call, 2)),
             shape_text(call->context, expected));
}

static void lower_scatter_elements(Call *call) {
    Node *data = input(call, 0), *indices = input(call, 1);
    int axis = elements_axis(call);
    check_updates(call, indices->shape);
    int64_t before[MAX_RANK] = {}, after[MAX_RANK] = {};
    for (int other = 0; other < data->shape.rank; other++)
        after[other] = other == axis ? 0 : data->shape.dims[other] - indices->shape.dims[other];
    // The indices that are added are out of range, so their updates are skipped.
    indices = ir_pad(indices, before, after, PAD_CONSTANT, ir_like(indices, (double)data->shape.dims[axis]));
    Node *updates = ir_pad(input(call, 2), before, after, PAD_CONSTANT, nullptr);
    set_output(call, 0, scatter(call, data, indices, updates, axis));
}

static void lower_scatter_nd(Call *call) {
    FlatIndexing flat = flatten_coordinates(input(call, 0), input(call, 1), 0);
    check_updates(call, flat.picked);
    Node *updates = ir_reshape(input(call, 2), shape_with_size(flat.data->shape, 1, flat.indices->shape.dims[1]));
    set_output(call, 0, ir_reshape(scatter(call, flat.data, flat.indices, updates, 1), input(call, 0)->shape));
}

// Input `index`, which has one integer for each place along `axis` of x.
static Node *per_batch(const Call *call, int index, const Node *x, int axis) {
    Node *values = input(call, index);
    if (!shape_equal(values->shape, SHAPE(x->shape.dims[axis])))
        fail(call->context, "input %d is %s, which does not fit axis %d of %s", index, describe(values), axis,
             describe(x));
    return along_axis(ir_cast(values, TYPE_I64), axis, x->shape.rank);
}

static void lower_tensor_scatter(Call *call) {
    Node *cache = input(call, 0), *update = input(call, 1);
    int axis = attribute_axis(call, cache, -2);
    int64_t capacity = cache->shape.dims[axis], length = update->shape.dims[axis];
    if (axis == 0 || length > capacity || !shape_equal(shape_with_size(update->shape, axis, capacity), cache->shape))
        fail(call->context, "cannot write %s into %s along axis %d", describe(update), describe(cache), axis);
    Node *source = positions_along(call->graph, TYPE_I64, capacity, axis, cache->shape.rank);
    if (has_input(call, 2))
        source = ir_subtract(source, per_batch(call, 2, cache, 0));
    if (attribute_choice(call, "mode", "linear circular"))
        source = modulo(source, ir_like(source, (double)capacity));
    Node *is_kept =
        ir_binary(FN_OR, is_negative(source), ir_binary(FN_LESS_EQUAL, ir_like(source, (double)length), source));
    set_output(call, 0, length ? choose(is_kept, cache, ir_gather(update, source, axis)) : cache);
}

static void lower_reverse_sequence(Call *call) {
    Node *x = input(call, 0);
    int rank = x->shape.rank, time = resolve_axis(call, attribute_integer(call, "time_axis", 0), rank);
    int batch = resolve_axis(call, attribute_integer(call, "batch_axis", 1), rank);
    if (time == batch)
        fail(call->context, "the time axis is also the batch axis");
    Node *steps = positions_along(call->graph, TYPE_I64, x->shape.dims[time], time, rank);
    Node *mirrored = ir_subtract(shift_by(per_batch(call, 1, x, batch), -1), steps);
    set_output(call, 0, ir_gather(x, choose(is_negative(mirrored), steps, mirrored), time));
}

static void lower_one_hot(Call *call) {
    Node *indices = ir_cast(input(call, 0), TYPE_I64), *values = ir_reshape(input(call, 2), SHAPE(2));
    int64_t depth = input_integer(call, 1, -1);
    int rank = indices->shape.rank + 1, axis = resolve_axis(call, attribute_integer(call, "axis", -1), rank);
    Node *classes = insert_axis(call->opset < 11 ? indices : from_the_start(indices, depth), axis);
    Node *is_hot = ir_binary(FN_EQUAL, classes, positions_along(call->graph, TYPE_I64, depth, axis, rank));
    set_output(call, 0, choose(is_hot, pick(values, 0, 1), pick(values, 0, 0)));
}

// [tokens, depth] x [groups, depth, width] -> [tokens, choices, width]. How many tokens a group gets depends on data,
// so either each choice has its own copy of a matrix, or each token meets all of them: whichever reads fewer weights.
static Node *multiply_by_chosen(Node *x, Node *weights, Node *chosen) {
    const int64_t *dims = weights->shape.dims;
    if (shape_count(chosen->shape) < dims[0])
        return drop_axes(numpy_matmul(reshape_axes(x, 1, 1, SHAPE(1, 1)), take(weights, chosen, 0)), 1U << 2);
    Node *products = numpy_matmul(x, reshape_axes(ir_move_axis(weights, 0, 1), 1, 3, SHAPE(dims[0] * dims[2])));
    return ir_gather(reshape_axes(products, 1, 2, SHAPE(dims[0], dims[2])), insert_axis(chosen, 2), 1);
}

static void lower_grouped_matmul(Call *call) {
    Node *x = require_rank(input(call, 0), 2, "the input"), *weights = require_rank(input(call, 1), 3, "the weights");
    Node *chosen = require_rank(input(call, 2), 2, "group_indices"), *bias = optional_input(call, 3);
    check_float(x);
    weights = attribute_integer(call, "transB", 0) ? ir_move_axis(weights, 2, 1) : weights;
    int64_t groups = weights->shape.dims[0], width = weights->shape.dims[2];
    require_shape(x, SHAPE(chosen->shape.dims[0], weights->shape.dims[1]), "the input");
    check_known_indices(chosen, groups);
    Node *y = multiply_by_chosen(x, weights, chosen);
    set_output(call, 0, bias ? ir_add(y, take(require_shape(bias, SHAPE(groups, width), "the bias"), chosen, 0)) : y);
}

// clang-format off
OPERATOR_TABLE(indexing_operators,
    {.name = "Compress", .lower = lower_compress, .attributes = "axis", .limits = "only with a constant condition"},
    {.name = "Gather", .lower = lower_gather, .attributes = "axis"},
    {.name = "GatherElements", .lower = lower_gather_elements, .attributes = "axis"},
    {.name = "GatherND", .lower = lower_gather_nd, .attributes = "batch_dims"},
    {.name = "GroupedMatMul", .lower = lower_grouped_matmul, .attributes = "transB",
     .limits = "with as many selections in all as there are groups, or more, it multiplies every row by every group"},
    {.name = "OneHot", .lower = lower_one_hot, .attributes = "axis"},
    {.name = "ReverseSequence", .lower = lower_reverse_sequence, .attributes = "batch_axis time_axis"},
    {.name = "Scatter", .lower = lower_scatter_elements, .attributes = "axis"},
    {.name = "ScatterElements", .lower = lower_scatter_elements, .attributes = "axis reduction"},
    {.name = "ScatterND", .lower = lower_scatter_nd, .attributes = "reduction"},
    {.name = "TensorScatter", .lower = lower_tensor_scatter, .attributes = "axis mode"});
// clang-format on
