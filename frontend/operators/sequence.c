// Sequences and optionals. Both exist only at compile time.
#include "frontend/compose.h"
#include "frontend/site.h"
#include "ir/check.h"
#include "support/integers.h"

constexpr int MAX_SEQUENCE_LENGTH = 1 << 16;

static NodeList input_sequence(const Call *call, int index) {
    if (input_value(call, index).kind != VALUE_SEQUENCE)
        fail(call->context, "input %d must be a sequence", index);
    return input_value(call, index).items;
}

static void set_sequence_output(Call *call, int index, NodeList items) {
    set_output_value(call, index, (Value){.kind = VALUE_SEQUENCE, .items = items});
}

static void lower_identity(Call *call) {
    set_output_value(call, 0, input_value(call, 0));
}

static void lower_optional_has_element(Call *call) {
    set_output(call, 0, ir_scalar(call->graph, TYPE_BOOL, has_input(call, 0)));
}

static void lower_optional_get_element(Call *call) {
    if (!has_input(call, 0))
        fail(call->context, "the optional is empty");
    lower_identity(call);
}

static void lower_sequence_construct(Call *call) {
    NodeList items = {};
    for (int i = 0; i < call->input_count; i++)
        PUSH(call->context, items, input(call, i));
    set_sequence_output(call, 0, items);
}

static void lower_sequence_length(Call *call) {
    set_output(call, 0, integer_scalar(call->graph, input_sequence(call, 0).count));
}

// The position in input `index`, which is at most `last`, and is `last` when absent.
static int sequence_position(const Call *call, int index, int last) {
    int count = input_sequence(call, 0).count;
    int64_t position = input_integer(call, index, last);
    if (position < -count || position > last)
        fail(call->context, "position %lld is out of range for a sequence of %d", (long long)position, count);
    return (int)(position < 0 ? position + count : position);
}

static void lower_sequence_at(Call *call) {
    NodeList items = input_sequence(call, 0);
    set_output(call, 0, items.items[sequence_position(call, 1, items.count - 1)]);
}

static void lower_sequence_insert(Call *call) {
    NodeList old = input_sequence(call, 0), items = {};
    int position = sequence_position(call, 2, old.count);
    for (int i = 0; i <= old.count; i++)
        PUSH(call->context, items, i == position ? input(call, 1) : old.items[i - (i > position)]);
    set_sequence_output(call, 0, items);
}

static void lower_sequence_erase(Call *call) {
    NodeList old = input_sequence(call, 0), items = {};
    int position = sequence_position(call, 1, old.count - 1);
    for (int i = 0; i < old.count; i++)
        if (i != position)
            PUSH(call->context, items, old.items[i]);
    set_sequence_output(call, 0, items);
}

static void lower_split_to_sequence(Call *call) {
    Node *x = input(call, 0), *split = optional_input(call, 1);
    int axis = attribute_axis(call, x, 0);
    Integers sizes = {};
    if (split && split->shape.rank > 0) {
        sizes = input_integers(call, 1);
    } else {
        int64_t size = input_integer(call, 1, 1), length = x->shape.dims[axis];
        if (size < 1 || length / size > MAX_SEQUENCE_LENGTH)
            fail(call->context, "cannot split %s into parts of %lld", describe(x), (long long)size);
        for (int64_t left = length; left > 0; left -= size)
            PUSH(call->context, sizes, min64(size, left));
    }
    NodeList parts = split_axis(x, axis, sizes.items, sizes.count);
    for (int i = 0; !split && !attribute_integer(call, "keepdims", 1) && i < parts.count; i++)
        parts.items[i] = drop_axes(parts.items[i], 1U << axis);
    set_sequence_output(call, 0, parts);
}

static void lower_concat_from_sequence(Call *call) {
    NodeList parts = input_sequence(call, 0);
    require_attribute(call, "axis");
    if (parts.count == 0)
        fail(call->context, "the sequence is empty");
    bool is_new_axis = attribute_integer(call, "new_axis", 0);
    int axis = resolve_axis(call, attribute_integer(call, "axis", 0), parts.items[0]->shape.rank + is_new_axis);
    set_output(call, 0, (is_new_axis ? stack : ir_concat)(parts.items, parts.count, axis));
}

static void lower_sequence_map(Call *call) {
    int length = input_sequence(call, 0).count;
    NodeList *results = NEW_ARRAY(call->context, NodeList, call->output_count);
    for (int position = 0; position < length; position++) {
        ValueList inputs = {};
        for (int i = 0; i < call->input_count; i++) {
            Value value = input_value(call, i);
            if (value.kind == VALUE_SEQUENCE && value.items.count != length)
                fail(call->context, "its sequences differ in length");
            PUSH(call->context, inputs,
                 value.kind == VALUE_SEQUENCE ? tensor_value(value.items.items[position]) : value);
        }
        ValueList outputs = lower_subgraph(call, "body", inputs, call->output_count);
        for (int i = 0; i < call->output_count; i++)
            PUSH(call->context, results[i], value_tensor(call->context, outputs.items[i]));
    }
    for (int i = 0; i < call->output_count; i++)
        set_sequence_output(call, i, results[i]);
}

// clang-format off
OPERATOR_TABLE(sequence_operators,
    {.name = "ConcatFromSequence", .lower = lower_concat_from_sequence, .attributes = "axis new_axis"},
    {.name = "Identity", .lower = lower_identity},
    {.name = "Optional", .lower = lower_identity, .attributes = "type"},
    {.name = "OptionalGetElement", .lower = lower_optional_get_element},
    {.name = "OptionalHasElement", .lower = lower_optional_has_element},
    {.name = "SequenceAt", .lower = lower_sequence_at},
    {.name = "SequenceConstruct", .lower = lower_sequence_construct},
    {.name = "SequenceEmpty", .lower = lower_sequence_construct, .attributes = "dtype"},
    {.name = "SequenceErase", .lower = lower_sequence_erase},
    {.name = "SequenceInsert", .lower = lower_sequence_insert},
    {.name = "SequenceLength", .lower = lower_sequence_length},
    {.name = "SequenceMap", .lower = lower_sequence_map, .attributes = "body"},
    {.name = "SplitToSequence", .lower = lower_split_to_sequence, .attributes = "axis keepdims"});
// clang-format on
