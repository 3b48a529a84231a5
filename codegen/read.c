// Reading a node: a walk back through views and elementwise nodes, carrying coordinates, as far as memory.
#include "codegen/access.h"

#include "codegen/expression.h"
#include "codegen/families.h"
#include "codegen/locator.h"
#include "codegen/memory.h"
#include "passes/layout.h"

#include <string.h>

// Each reshape that does not simplify repeats its position once for each axis, so a long one gets a name. A name
// hides the lane, so a vector must be split for it, which is worth putting off.
constexpr int LONGEST_POSITION = 160;
constexpr int LONGEST_VECTOR_POSITION = 480;

static const Place *place_of(const Routine *routine, const Node *node) {
    const Kernel *kernel = routine->writer->kernel;
    const Place *place = &routine->writer->program->places[node->id];
    return place->buffer && (node != kernel->anchor || kernel->is_copy) ? place : nullptr;
}

Point operand_point(const Node *operand, Point point) {
    for (int axis = 0; axis < operand->shape.rank; axis++)
        if (operand->shape.dims[axis] == 1)
            point.at[axis] = index_constant(point.at[0].context, 0);
    return point;
}

// Each of these takes a point in a node to the point in its input. They return false where lanes would part ways.

static Shape axes_between(Shape shape, int begin, int end) {
    Shape part = {.rank = end - begin};
    memcpy(part.dims, shape.dims + begin, (size_t)part.rank * sizeof *part.dims);
    return part;
}

// Each run of axes that the shapes share is converted alone, so a coordinate that is out of range, under a condition,
// does not carry into the others.
bool reshape_point(Routine *routine, Shape from, Shape to, Point *point) {
    Point result = origin_point(point->at[0].context, point->lanes);
    for (int from_end = from.rank, to_end = to.rank; from_end > 0 && to_end > 0;) {
        int from_begin = from_end - 1, to_begin = to_end - 1;
        int64_t from_size = from.dims[from_begin], to_size = to.dims[to_begin];
        while (from_size != to_size) {
            if (from_size < to_size)
                from_size *= from.dims[--from_begin];
            else
                to_size *= to.dims[--to_begin];
        }
        Index position =
            index_flatten(point->at[0].context, point->at + from_begin, axes_between(from, from_begin, from_end));
        bool has_lane = index_has_lane(position);
        if (routine && strlen(index_key(position)) > (has_lane ? LONGEST_VECTOR_POSITION : LONGEST_POSITION)) {
            if (has_lane)
                return false;
            position = define_index(routine, index_text(position), from_size);
        }
        index_unflatten(position, axes_between(to, to_begin, to_end), result.at + to_begin);
        from_end = from_begin;
        to_end = to_begin;
    }
    *point = result;
    return true;
}

static void through_view(Context *context, const Node *node, Point *point) {
    Point source = origin_point(context, point->lanes);
    for (int axis = 0; axis < node->inputs[0]->shape.rank; axis++)
        source.at[axis] = index_constant(context, node->view.start[axis]);
    for (int axis = 0; axis < node->shape.rank; axis++)
        if (node->view.source[axis] >= 0)
            source.at[node->view.source[axis]] =
                index_join(point->at[axis], node->view.step[axis], source.at[node->view.source[axis]]);
    *point = source;
}

static Index fold_into_range(Routine *routine, Index coordinate, int64_t size, PadMode mode) {
    Context *context = routine->context;
    if (mode == PAD_WRAP || size == 1)
        return index_modulo(coordinate, size);
    if (mode == PAD_EDGE)
        return define_index(routine, format(context, "clamp(%s, 0, %lld)", index_text(coordinate), (long long)size - 1),
                            size);
    Index from_last = index_offset(index_modulo(coordinate, 2 * (size - 1)), 1 - size);
    return define_index(routine, format(context, "%lld - (int)abs(%s)", (long long)size - 1, index_text(from_last)),
                        size);
}

// The condition for reading the input rather than the fill goes to `steady` where a locator can test it, else `inside`.
static bool through_pad(Routine *routine, const Node *node, Point *point, Text *inside, Text *steady) {
    Shape shape = node->inputs[0]->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        Index coordinate = point->at[axis] = index_offset(point->at[axis], -node->pad.before[axis]);
        if (node->pad.mode == PAD_CONSTANT) {
            Text *condition = index_pace(coordinate) == PACE_STEADY && !index_has_lane(coordinate) ? steady : inside;
            if (!require_range(condition, coordinate, point->lanes, 0, shape.dims[axis]))
                return false;
        } else if (node->shape.dims[axis] > shape.dims[axis]) {
            if (index_has_lane(coordinate))
                return false;
            point->at[axis] = fold_into_range(routine, coordinate, shape.dims[axis], node->pad.mode);
        }
    }
    return true;
}

// How a walk yields elements: as values, or as the bits of `words`, which is bytes or halves.
typedef struct {
    bool as_words;
    Type words;
} Yield;

static Value read_as(Routine *routine, const Node *node, Point point, Yield yield);

static const char *yield_type(const Node *node, Yield yield) {
    return yield.as_words ? "int" : register_type(node->type);
}

static int yield_lanes(int lanes, Yield yield) {
    return yield.as_words ? lanes * type_size(yield.words) / 4 : lanes;
}

static Value declare_result(Routine *routine, const Node *node, int lanes, Yield yield, const char *first_value) {
    Value result = {format(routine->context, "v%d", routine->temporaries++), yield_lanes(lanes, yield)};
    emit(routine, "%s %s = %s;", vector_type(routine->context, yield_type(node, yield), result.lanes), result.text,
         first_value);
    return result;
}

static void assign_where(Routine *routine, const char *condition, Value result, const Node *node, Point point,
                         Yield yield) {
    int mark = open_scope(routine, format(routine->context, "if (%s)", condition));
    emit(routine, "%s = %s;", result.text, read_as(routine, node, point, yield).text);
    close_scope(routine, mark);
}

static Point nearest_element(Shape shape, Point point) {
    for (int axis = 0; axis < shape.rank; axis++)
        if (index_lowest(point.at[axis]) < 0 || index_highest(point.at[axis]) >= shape.dims[axis])
            point.at[axis] = index_clamp(point.at[axis], shape.dims[axis] - 1);
    return point;
}

static bool try_pad(Routine *routine, const Node *node, Point point, Yield yield, Value *value) {
    const Node *input = node->inputs[0];
    Text inside = {.context = routine->context}, steady = {.context = routine->context};
    if (!through_pad(routine, node, &point, &inside, &steady))
        return false;
    if (inside.length + steady.length == 0) {
        *value = read_as(routine, input, point, yield);
        return true;
    }
    Value fill = read_as(routine, node->inputs[1], origin_point(routine->context, point.lanes), yield);
    *value = declare_result(routine, node, point.lanes, yield, fill.text);
    // A load with no branch is quicker, but takes registers that the tiles of halves and bytes do not have.
    bool always_loads = inside.length == 0 && !yield.as_words;
    if (steady.length)
        text_print(&inside, "%s%s", inside.length ? " & " : "", located(routine, text_string(&steady)));
    if (always_loads)
        emit(routine, "if (%s) %s = %s;", text_string(&inside), value->text,
             read_as(routine, input, nearest_element(input->shape, point), yield).text);
    else
        assign_where(routine, text_string(&inside), *value, input, point, yield);
    return true;
}

static bool try_concat(Routine *routine, const Node *node, Point point, Yield yield, Value *value) {
    Text *conditions = NEW_ARRAY(routine->context, Text, node->input_count);
    Index coordinate = point.at[node->axis];
    for (int64_t i = 0, start = 0; i < node->input_count; start += node->inputs[i++]->shape.dims[node->axis]) {
        conditions[i].context = routine->context;
        if (!require_range(&conditions[i], coordinate, point.lanes, start,
                           start + node->inputs[i]->shape.dims[node->axis]))
            return false;
    }
    *value = declare_result(routine, node, point.lanes, yield, "0");
    for (int i = 0; i < node->input_count; i++) {
        int64_t size = node->inputs[i]->shape.dims[node->axis];
        Index within = point.at[node->axis];
        if (index_highest(within) >= 0 && index_lowest(within) < size)
            assign_where(routine, conditions[i].length ? text_string(&conditions[i]) : "true", *value, node->inputs[i],
                         point, yield);
        point.at[node->axis] = index_offset(within, -size);
    }
    return true;
}

static bool has_lane(const Point *point) {
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (index_has_lane(point->at[axis]))
            return true;
    return false;
}

static bool try_gather(Routine *routine, const Node *node, Point point, Yield yield, Value *value) {
    const Node *data = node->inputs[0], *indices = node->inputs[1];
    Point where = operand_point(indices, point);
    if (has_lane(&where))
        return false;
    const char *index = read_node(routine, indices, where).text, *type = register_type(indices->type);
    long long size = data->shape.dims[node->axis];
    point = operand_point(data, point);
    point.at[node->axis] = define_index(routine,
                                        format(routine->context, "clamp(%s < 0 ? %s + %lld : %s, (%s)0, (%s)%lld)",
                                               index, index, size, index, type, type, size - 1),
                                        size);
    *value = read_as(routine, data, point, yield);
    return true;
}

static Value read_elementwise(Routine *routine, const Node *node, Point point) {
    Value operands[3] = {};
    for (int i = 0; i < node->input_count; i++)
        operands[i] = read_node(routine, node->inputs[i], operand_point(node->inputs[i], point));
    return apply_function(routine, node->function, node->type, node->inputs[0]->type, operands);
}

void set_window_position(const Node *pool, Index position, Point *point) {
    const Node *windows = pool->inputs[0];
    Order order = memory_order(windows->shape, pool->reduce.axes, inner_axis(windows));
    Index coordinates[MAX_RANK];
    index_unflatten(position, order.shape, coordinates);
    for (int i = 0; i < order.shape.rank; i++)
        point->at[order.axes[i]] = coordinates[i];
}

static Value read_pool(Routine *routine, const Node *pool, Point point) {
    Value operands[3] = {};
    for (int64_t tap = 0; tap < shape_count(pool->inputs[0]->shape) / shape_count(pool->shape); tap++) {
        set_window_position(pool, index_constant(routine->context, tap), &point);
        operands[tap > 0] = read_node(routine, pool->inputs[0], point);
        if (tap > 0)
            operands[0] = apply_function(routine, pool->reduce.function, pool->type, pool->type, operands);
    }
    return operands[0];
}

// False if the lanes cannot be read together, or not as words.
static bool try_read(Routine *routine, const Node *node, Point point, Yield yield, Value *value) {
    const Place *place = place_of(routine, node);
    if (place && yield.as_words)
        return place->buffer->type == yield.words && try_load_words(routine, place, point, value);
    if (place)
        return try_load(routine, place, point, value);
    if (node->is_nested && routine->passed.text) {
        *value = routine->passed;
        return !yield.as_words;
    }
    switch (node->op) {
    case OP_RESHAPE:
        if (!reshape_point(routine, node->shape, node->inputs[0]->shape, &point))
            return false;
        *value = read_as(routine, node->inputs[0], point, yield);
        return true;
    case OP_VIEW:
        through_view(routine->context, node, &point);
        *value = read_as(routine, node->inputs[0], point, yield);
        return true;
    case OP_PAD: return try_pad(routine, node, point, yield, value);
    case OP_CONCAT: return try_concat(routine, node, point, yield, value);
    case OP_GATHER: return try_gather(routine, node, point, yield, value);
    case OP_TILE_TRANSFORM: return !yield.as_words && try_transform_element(routine, node, point, value);
    case OP_CONV: return !yield.as_words && try_call_stage(routine, node, point, value);
    default:
        if (!yield.as_words)
            *value = (node->op == OP_REDUCE ? read_pool : read_elementwise)(routine, node, point);
        return !yield.as_words;
    }
}

static Value pack_words(Routine *routine, Value value, int lanes, Yield yield) {
    Context *context = routine->context;
    int words = yield_lanes(lanes, yield);
    const char *vector = widened(context, value, yield.words, lanes);
    return define(routine, "int", words,
                  yield.words == TYPE_F16 ? format(context, "words_of_float%d(%s)", lanes, vector)
                                          : format(context, "as_%s(%s)", vector_type(context, "int", words), vector));
}

static Value read_in_halves(Routine *routine, const Node *node, Point point, Yield yield) {
    Value lower = read_as(routine, node, half_of_point(point, 0), yield);
    Value upper = read_as(routine, node, half_of_point(point, 1), yield);
    return join_halves(routine, yield.as_words ? TYPE_I32 : node->type, lower, upper, yield_lanes(point.lanes, yield));
}

bool is_stored_as(const Routine *routine, const Node *node, Type type) {
    while (!place_of(routine, node) && node->op >= OP_RESHAPE && node->op <= OP_CONCAT)
        node = node->inputs[0];
    return place_of(routine, node) && place_of(routine, node)->buffer->type == type;
}

static const char *point_key(const Node *node, Point point, Yield yield) {
    Text key = {.context = point.at[0].context};
    text_print(&key, "%d %d", point.lanes, yield.as_words);
    for (int axis = 0; axis < node->shape.rank; axis++)
        text_print(&key, ";%s", index_key(point.at[axis]));
    return text_string(&key);
}

static Value read_as(Routine *routine, const Node *node, Point point, Yield yield) {
    if (node->op == OP_CONSTANT && !yield.as_words)
        return literal(routine->context, node->type, node->data);
    if (node->op == OP_CONSTANT && memcmp(node->data, &(int64_t){}, (size_t)type_size(node->type)) == 0)
        return (Value){
            format(routine->context, "(%s)0", vector_type(routine->context, "int", yield_lanes(point.lanes, yield))),
            yield_lanes(point.lanes, yield)};
    if (!yield.as_words && !has_lane(&point))
        point.lanes = 1;
    const char *key = point_key(node, point, yield);
    for (int i = 0; i < routine->known.count; i++)
        if (routine->known.items[i].node == node && strcmp(routine->known.items[i].point, key) == 0)
            return routine->known.items[i].value;
    Value value;
    if (node->op == OP_CONSTANT || !try_read(routine, node, point, yield, &value)) {
        if (yield.as_words &&
            !(is_stored_as(routine, node, yield.words) && has_lane(&point) && yield_lanes(point.lanes, yield) > 1))
            value = pack_words(routine, read_node(routine, node, point), point.lanes, yield);
        else
            value = read_in_halves(routine, node, point, yield);
    }
    PUSH(routine->context, routine->known, (Known){node, key, value});
    return value;
}

Value read_node(Routine *routine, const Node *node, Point point) {
    return read_as(routine, node, point, (Yield){});
}

static Value read_within(Routine *routine, const Node *node, Point point, const Shape *limits, Yield yield) {
    // A constant pad checks every coordinate itself.
    bool is_checked = !limits || (node->op == OP_PAD && node->pad.mode == PAD_CONSTANT && !place_of(routine, node));
    for (int axis = 0; axis < node->shape.rank && !is_checked; axis++) {
        Index coordinate = point.at[axis];
        int64_t size = limits->dims[axis];
        if (index_highest(coordinate) < size)
            continue;
        // Whole vectors are clamped, so the lanes must fill a block that divides the axis.
        int64_t block = 1;
        while (block <= point.lanes && index_has_lane(index_divide(coordinate, block)))
            block *= 2;
        bool fits = block <= point.lanes && size % block == 0;
        if (!fits && yield.as_words)
            return pack_words(routine, read_within(routine, node, point, limits, (Yield){}), point.lanes, yield);
        if (!fits) {
            Value lower = read_within(routine, node, half_of_point(point, 0), limits, yield);
            Value upper = read_within(routine, node, half_of_point(point, 1), limits, yield);
            return join_halves(routine, node->type, lower, upper, point.lanes);
        }
        Index clamped = index_clamp(index_divide(coordinate, block), size / block - 1);
        point.at[axis] = index_join(clamped, block, index_modulo(coordinate, block));
    }
    return read_as(routine, node, point, yield);
}

static Value read_operand(Routine *routine, const Node *node, Point point, const Shape *limits, Yield yield) {
    Ragged ragged;
    if (!limits || !find_ragged(routine, point, *limits, &ragged))
        return read_within(routine, node, point, limits, yield);
    Value result = declare_result(routine, node, point.lanes, yield, "0");
    for (int is_whole = 1; is_whole >= 0; is_whole--) {
        int mark = open_ragged(routine, &ragged, is_whole, &point);
        emit(routine, "%s = %s;", result.text, read_within(routine, node, point, limits, yield).text);
        close_scope(routine, mark);
    }
    return result;
}

void finish_reader(Routine *routine, const Node *node, Point point, const Shape *limits) {
    emit(routine, "return %s;", read_within(routine, node, point, limits, (Yield){}).text);
    finish_routine(routine, vector_type(routine->context, register_type(node->type), point.lanes));
}

Type sum_type(Type operand) {
    return operand == TYPE_I8 ? TYPE_I32 : operand == TYPE_F16 ? TYPE_F32 : operand;
}

const char *finish_operand(Routine *routine, const Node *node, Point point, const Shape *limits, Form form) {
    Context *context = routine->context;
    Yield yield = {form != FORM_SUMS, node->type == TYPE_I8 ? TYPE_I8 : TYPE_F16};
    routine->writer->features->half_words |= yield.as_words && yield.words == TYPE_F16;
    Value value = read_operand(routine, node, point, limits, yield);
    const char *type = vector_type(context, "int", yield_lanes(point.lanes, yield));
    if (form == FORM_HALF_RUNS) {
        type = vector_type(context, "run", point.lanes);
        value.text = format(context, "%s_of_words(%s)", type, value.text);
    } else if (form == FORM_SUMS) {
        type = vector_type(context, register_type(sum_type(node->type)), point.lanes);
        if (node->type == TYPE_I8)
            value = apply_function(routine, FN_CAST, TYPE_I32, TYPE_I8, &value);
    }
    emit(routine, "return %s;", value.text);
    finish_routine(routine, type);
    return type;
}
