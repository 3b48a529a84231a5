#include "codegen/memory.h"

#include "codegen/expression.h"
#include "passes/layout.h"

Point origin_point(Context *context, int lanes) {
    Point point = {.lanes = lanes};
    for (int axis = 0; axis < MAX_RANK; axis++)
        point.at[axis] = index_constant(context, 0);
    return point;
}

Point half_of_point(Point point, int half) {
    point.lanes /= 2;
    Index lane = index_offset(index_lane(point.at[0].context, point.lanes), half * point.lanes);
    for (int axis = 0; axis < MAX_RANK; axis++)
        point.at[axis] = index_replace_lane(point.at[axis], lane);
    return point;
}

Value join_halves(Routine *routine, Type type, Value lower, Value upper, int lanes) {
    Context *context = routine->context;
    return define(routine, register_type(type), lanes,
                  format(context, "(%s%d)(%s, %s)", register_type(type), lanes,
                         widened(context, lower, type, lanes / 2), widened(context, upper, type, lanes / 2)));
}

Value half_of_value(Context *context, Value value, int half) {
    return value.lanes == 1 ? value
                            : (Value){format(context, "%s.%s", value.text, half ? "hi" : "lo"), value.lanes / 2};
}

static bool lanes_agree_on(Index coordinate, int lanes, int64_t bound) {
    return !index_has_lane(index_divide(index_offset(coordinate, -bound), lanes));
}

bool require_range(Text *condition, Index coordinate, int lanes, int64_t begin, int64_t end) {
    bool may_precede = index_lowest(coordinate) < begin, may_pass = index_highest(coordinate) >= end;
    if ((may_precede && !lanes_agree_on(coordinate, lanes, begin)) ||
        (may_pass && !lanes_agree_on(coordinate, lanes, end)))
        return false;
    if (may_precede || may_pass) {
        Index first = index_replace_lane(index_offset(coordinate, -begin), index_constant(coordinate.context, 0));
        text_print(condition, "%s((uint)(%s) < %lld)", condition->length ? " & " : "", index_text(first),
                   (long long)(end - begin));
    }
    return true;
}

// The position of the first lane in the buffer. False if the other lanes do not follow it.
static bool find_run(const Place *place, Point point, Index *first) {
    const Buffer *buffer = place->buffer;
    Context *context = point.at[0].context;
    Order order = memory_order(buffer->shape, ALL_AXES, buffer->inner_axis);
    Index ordered[MAX_RANK];
    for (int i = 0; i < order.shape.rank; i++) {
        int axis = order.axes[i];
        ordered[i] = index_offset(point.at[axis], place->start[axis]);
        if (axis == buffer->band_axis && buffer->shape.dims[axis] < buffer->node->shape.dims[axis])
            ordered[i] = index_modulo(ordered[i], buffer->shape.dims[axis]);
    }
    *first = index_join(index_lane(context, point.lanes), -1, index_flatten(context, ordered, order.shape));
    return !index_has_lane(*first);
}

// The part that the driver's compiler will find constant is added last, so that unrolled loads share one pointer and
// put the rest in the instruction.
static const char *pointer_to(Routine *routine, const Buffer *buffer, bool is_written, Index position) {
    Index parts[] = {index_join(index_literal_part(position), -1, position), index_literal_part(position)};
    Text pointer = {.context = routine->context};
    text_print(&pointer, "%s", routine_buffer(routine, buffer, is_written));
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (parts[i].term_count || parts[i].constant)
            text_print(&pointer, " + (%s)", index_text(parts[i]));
    return text_string(&pointer);
}

static const char *pixel_of(Routine *routine, const Buffer *image, Index first, const char *function) {
    Index pixel = index_divide(first, 4);
    int64_t width = image->node->weights.image_width;
    return format(routine->context, "%s(%s, (int2)(%s, %s))", function, routine_buffer(routine, image, false),
                  index_text(index_modulo(pixel, width)), index_text(index_divide(pixel, width)));
}

static bool is_half_vector(Routine *routine, const Buffer *buffer, Index first, int lanes) {
    bool is_vector = buffer->type == TYPE_F16 && lanes > 1 && index_is_multiple(first, lanes);
    routine->writer->features->half_vectors |= is_vector;
    return is_vector;
}

bool try_load(Routine *routine, const Place *place, Point point, Value *value) {
    Context *context = routine->context;
    const Buffer *buffer = place->buffer;
    int lanes = point.lanes;
    Index first;
    if (!find_run(place, point, &first))
        return false;
    const char *type = register_type(buffer->type), *load;
    if (is_image(buffer)) {
        if (lanes > 1 && (lanes != 4 || !index_is_multiple(first, 4)))
            return false;
        load = pixel_of(routine, buffer, first, "read_imagef");
        if (lanes == 1)
            load = format(context, "shuffle(%s, (uint2)(%s)).x", load, index_text(index_modulo(first, 4)));
        *value = define(routine, type, lanes, load);
        return true;
    }
    const char *pointer = pointer_to(routine, buffer, false, first), *suffix = lanes_suffix(context, lanes);
    bool is_aligned = index_is_multiple(first, lanes);
    if (is_half_vector(routine, buffer, first, lanes))
        load = format(context, "load_half%d(%s)", lanes, pointer);
    else if (buffer->type == TYPE_F16)
        load = format(context, "vload_half%s(0, %s)", suffix, pointer);
    else if (is_aligned)
        load = format(context, "*(global const %s%s *)(%s)", type, suffix, pointer);
    else
        load = format(context, "vload%d(0, %s)", lanes, pointer);
    *value = define(routine, type, lanes, load);
    return true;
}

bool try_load_words(Routine *routine, const Place *place, Point point, Value *words) {
    const Buffer *buffer = place->buffer;
    int count = point.lanes * type_size(buffer->type) / 4;
    Index first;
    if (!find_run(place, point, &first) || !index_is_multiple(first, point.lanes) ||
        (is_image(buffer) && point.lanes != 4))
        return false;
    if (is_image(buffer)) {
        *words = define(routine, "int", count, pixel_of(routine, buffer, first, "read_image_words"));
        return true;
    }
    const char *type = vector_type(routine->context, "int", count);
    *words =
        define(routine, "int", count,
               format(routine->context, "*(global const %s *)(%s)", type, pointer_to(routine, buffer, false, first)));
    return true;
}

void store(Routine *routine, const Place *place, Point point, Value value) {
    Context *context = routine->context;
    const Buffer *buffer = place->buffer;
    int lanes = point.lanes;
    Index first;
    if (!find_run(place, point, &first)) {
        for (int half = 0; half < 2; half++)
            store(routine, place, half_of_point(point, half), half_of_value(context, value, half));
        return;
    }
    const char *pointer = pointer_to(routine, buffer, true, first), *suffix = lanes_suffix(context, lanes);
    const char *vector = widened(context, value, buffer->type, lanes);
    bool is_aligned = index_is_multiple(first, lanes);
    if (is_half_vector(routine, buffer, first, lanes))
        emit(routine, "store_half%d(%s, %s);", lanes, vector, pointer);
    else if (buffer->type == TYPE_F16)
        emit(routine, "vstore_half%s(%s, 0, %s);", suffix, vector, pointer);
    else if (is_aligned)
        emit(routine, "*(global %s%s *)(%s) = %s;", register_type(buffer->type), suffix, pointer, vector);
    else
        emit(routine, "vstore%d(%s, 0, %s);", lanes, vector, pointer);
}
