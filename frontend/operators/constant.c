// Operators whose result is known at compile time.
#include "frontend/compose.h"
#include "frontend/site.h"
#include "ir/check.h"
#include "support/integers.h"

#include <math.h>

static Value constant_value(const Call *call) {
    const Onnx__AttributeProto *dense = find_attribute(call, "value", ATTRIBUTE(TENSOR));
    const Onnx__AttributeProto *sparse = find_attribute(call, "sparse_value", ATTRIBUTE(SPARSE_TENSOR));
    if (dense && dense->t)
        return stored_value(dense->t, nullptr);
    if (sparse && sparse->sparse_tensor)
        return stored_value(nullptr, sparse->sparse_tensor);
    if (has_attribute(call, "value_float"))
        return tensor_value(ir_scalar(call->graph, TYPE_F32, attribute_real(call, "value_float", 0)));
    if (has_attribute(call, "value_int"))
        return tensor_value(integer_scalar(call->graph, attribute_integer(call, "value_int", 0)));
    if (has_attribute(call, "value_ints")) {
        Integers values = attribute_integers(call, "value_ints");
        return tensor_value(integer_vector(call->graph, values.items, values.count));
    }
    const Onnx__AttributeProto *reals = find_attribute(call, "value_floats", ATTRIBUTE(FLOATS));
    if (!reals)
        fail(call->context, "it has no value");
    const float *values = reals->n_floats ? reals->floats : NEW(call->context, float);
    return tensor_value(ir_constant(call->graph, TYPE_F32, SHAPE((int64_t)reals->n_floats), values));
}

static void lower_constant(Call *call) {
    Value value = constant_value(call);
    load_value(call->site->scope->importer, &value);
    set_output_value(call, 0, value);
}

static void lower_constant_of_shape(Call *call) {
    Value value =
        has_attribute(call, "value") ? constant_value(call) : tensor_value(ir_scalar(call->graph, TYPE_F32, 0));
    load_value(call->site->scope->importer, &value);
    input(call, 0);
    value.tensor =
        ir_broadcast(ir_reshape(value.tensor, (Shape){}), shape_from_integers(call, input_integers(call, 0)));
    set_output_value(call, 0, value);
}

static int64_t clamp_axis(int64_t axis, int rank) {
    return axis < 0 ? max64(axis + rank, 0) : min64(axis, rank);
}

static void lower_shape(Call *call) {
    const Shape *shape = &input(call, 0)->shape;
    int64_t start = clamp_axis(attribute_integer(call, "start", 0), shape->rank);
    int64_t end = clamp_axis(attribute_integer(call, "end", shape->rank), shape->rank);
    Integers sizes = {};
    for (int64_t axis = start; axis < end; axis++)
        PUSH(call->context, sizes, shape->dims[axis]);
    set_output(call, 0, integer_vector(call->graph, sizes.items, sizes.count));
}

static void lower_size(Call *call) {
    set_output(call, 0, integer_scalar(call->graph, shape_count(input(call, 0)->shape)));
}

static double count_real_steps(const Call *call, Type type) {
    double distance = input_real(call, 1, 0) - input_real(call, 0, 0);
    return ceil((type == TYPE_F32 ? (float)distance : distance) / input_real(call, 2, 0));
}

// Unsigned, because the distance between two int64 values can overflow.
static double count_integer_steps(const Call *call) {
    int64_t start = input_integer(call, 0, 0), limit = input_integer(call, 1, 0), delta = input_integer(call, 2, 0);
    if (delta > 0 ? limit <= start : limit >= start)
        return 0;
    uint64_t distance = delta > 0 ? (uint64_t)limit - (uint64_t)start : (uint64_t)start - (uint64_t)limit;
    uint64_t count = (distance - 1) / (delta > 0 ? (uint64_t)delta : -(uint64_t)delta) + 1;
    return (double)count;
}

// The type that a range is computed in.
static Type range_type(const Call *call) {
    Type type = element_type(call->context, input_element(call, 0));
    if (type != TYPE_F16)
        return type;
    int64_t stash = attribute_integer(call, "stash_type", ELEMENT_FLOAT);
    if (stash != ELEMENT_FLOAT && stash != ELEMENT_DOUBLE)
        fail(call->context, "stash_type must be float32 or float64");
    return element_type(call->context, stash);
}

static void lower_range(Call *call) {
    Node *start = ir_reshape(input(call, 0), (Shape){}), *delta = ir_reshape(input(call, 2), (Shape){});
    check_same_type(start, input(call, 1));
    check_same_type(start, delta);
    if (input_real(call, 2, 0) == 0)
        fail(call->context, "its step is zero");
    Type type = range_type(call);
    double count = type_is_float(type) ? count_real_steps(call, type) : count_integer_steps(call);
    if (!(count <= INT32_MAX))
        fail(call->context, "the range has too many elements");
    Node *distances = ir_multiply(iota(call->graph, type, (int64_t)fmax(count, 0)), ir_cast(delta, type));
    set_output(call, 0, ir_cast(ir_add(distances, ir_cast(start, type)), start->type));
}

static void lower_non_zero(Call *call) {
    Node *x = input(call, 0);
    Integers positions = nonzero_positions(x);
    Shape shape = x->shape.rank ? x->shape : SHAPE(1);
    Integers coordinates = {};
    for (int axis = 0; axis < shape.rank; axis++)
        for (int i = 0; i < positions.count; i++)
            PUSH(call->context, coordinates,
                 positions.items[i] / shape_span(shape, axis + 1, shape.rank) % shape.dims[axis]);
    Node *flat = integer_vector(call->graph, coordinates.items, coordinates.count);
    set_output(call, 0, ir_reshape(flat, SHAPE(shape.rank, positions.count)));
}

// clang-format off
OPERATOR_TABLE(constant_operators,
    {.name = "Constant", .lower = lower_constant,
     .attributes = "sparse_value value value_float value_floats value_int value_ints", .limits = "no strings"},
    {.name = "ConstantOfShape", .lower = lower_constant_of_shape, .attributes = "value"},
    {.name = "NonZero", .lower = lower_non_zero, .limits = "only of a constant"},
    {.name = "Range", .lower = lower_range, .attributes = "stash_type",
     .limits = "`stash_type` is float32 or float64"},
    {.name = "Shape", .lower = lower_shape, .attributes = "end start"},
    {.name = "Size", .lower = lower_size});
// clang-format on
