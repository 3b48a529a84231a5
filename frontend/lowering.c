// A lowering's view of its node: inputs, attributes and outputs.
#include "frontend/site.h"

#include "frontend/tensors.h"
#include "ir/check.h"
#include "ir/evaluate.h"
#include "support/text.h"

#include <string.h>

// Sizes, axes and scales are short. Anything longer is a broken model, and would be slow to evaluate.
constexpr int MAX_KNOWN_ELEMENTS = 1 << 20;

Value tensor_value(Node *tensor) {
    return (Value){.kind = VALUE_TENSOR, .tensor = tensor, .element = element_of_type(tensor->type)};
}

Value stored_value(const Onnx__TensorProto *dense, const Onnx__SparseTensorProto *sparse) {
    return (Value){.kind = VALUE_STORED, .stored = sparse ? sparse->values : dense, .sparse = sparse};
}

typedef struct {
    Importer *importer;
    Value *value;
} Loading;

static void read_stored(void *argument) {
    const Loading *loading = argument;
    Importer *importer = loading->importer;
    Value *value = loading->value;
    value->tensor = value->sparse ? read_sparse_tensor(&importer->file, importer->graph, value->sparse)
                                  : read_tensor(&importer->file, importer->graph, value->stored);
    value->element = (Element)value->stored->data_type;
    value->kind = VALUE_TENSOR;
}

void load_value(Importer *importer, Value *value) {
    if (value->kind == VALUE_STORED && !attempt(importer->context, read_stored, &(Loading){importer, value}))
        fail(importer->context, "weights '%s': %s", value->stored ? value->stored->name : "",
             importer->context->message);
}

Node *value_tensor(Context *context, Value value) {
    if (value.kind != VALUE_TENSOR)
        fail(context, "expected a tensor, but got %s", value.kind == VALUE_SEQUENCE ? "a sequence" : "nothing");
    return value.tensor;
}

Value input_value(const Call *call, int index) {
    return index >= 0 && index < call->input_count ? call->site->inputs[index] : (Value){.kind = VALUE_NOTHING};
}

bool has_input(const Call *call, int index) {
    return input_value(call, index).kind != VALUE_NOTHING;
}

Node *input(const Call *call, int index) {
    if (!has_input(call, index))
        fail(call->context, "input %d is missing", index);
    return value_tensor(call->context, input_value(call, index));
}

Node *optional_input(const Call *call, int index) {
    return has_input(call, index) ? input(call, index) : nullptr;
}

Element input_element(const Call *call, int index) {
    input(call, index);
    return input_value(call, index).element;
}

// The options that would make `tensor` a constant.
static const char *bind_options(const Node *tensor) {
    const Graph *graph = tensor->graph;
    bool *is_source = NEW_ARRAY(graph->context, bool, graph->nodes.count);
    is_source[tensor->id] = true;
    for (int id = tensor->id; id >= 0; id--) {
        const Node *node = graph->nodes.items[id];
        for (int i = 0; is_source[id] && !node->is_constant && i < node->input_count; i++)
            is_source[node->inputs[i]->id] = true;
    }
    Text text = {.context = graph->context};
    for (int i = 0; i < graph->inputs.count; i++)
        if (is_source[graph->inputs.items[i].node->id])
            text_print(&text, " --bind %s=FILE.npy", graph->inputs.items[i].name);
    release(graph->context, is_source);
    return text_string(&text);
}

void fail_as_unknown(const Node *tensor, const char *role) {
    fail(tensor->graph->context, "%s must be known at compile time, but depends on data; if that never changes, pass%s",
         role, bind_options(tensor));
}

const void *known_data(Node *tensor, const char *role) {
    Context *context = tensor->graph->context;
    if (!tensor->is_constant)
        fail_as_unknown(tensor, role);
    if (shape_count(tensor->shape) > MAX_KNOWN_ELEMENTS)
        fail(context, "%s is too large (%s)", role, describe(tensor));
    return ir_constant_data(tensor);
}

const char size_depends_on_data[] = "the size of its result depends on data, and a plan's sizes are fixed";

Integers nonzero_positions(Node *tensor) {
    if (!tensor->is_constant)
        fail(tensor->graph->context, "%s", size_depends_on_data);
    const void *data = known_data(tensor, "its input");
    Integers positions = {};
    for (int64_t i = 0; i < shape_count(tensor->shape); i++)
        if (element_real(tensor->type, data, i) != 0)
            PUSH(tensor->graph->context, positions, i);
    return positions;
}

static const void *input_data(const Call *call, int index) {
    return known_data(input(call, index), format(call->context, "'%s'", call->site->node->input[index]));
}

Integers input_integers(const Call *call, int index) {
    Integers list = {};
    Node *x = optional_input(call, index);
    const void *data = x ? input_data(call, index) : nullptr;
    for (int64_t i = 0; x && i < shape_count(x->shape); i++)
        PUSH(call->context, list, element_integer(x->type, data, i));
    return list;
}

Reals input_reals(const Call *call, int index) {
    Reals list = {};
    Node *x = optional_input(call, index);
    const void *data = x ? input_data(call, index) : nullptr;
    for (int64_t i = 0; x && i < shape_count(x->shape); i++)
        PUSH(call->context, list, element_real(x->type, data, i));
    return list;
}

static bool has_scalar_input(const Call *call, int index) {
    Node *x = optional_input(call, index);
    if (x && shape_count(x->shape) != 1)
        fail(call->context, "input %d must be one number, but is %s", index, describe(x));
    return x;
}

int64_t input_integer(const Call *call, int index, int64_t fallback) {
    if (!has_scalar_input(call, index))
        return fallback;
    return element_integer(input(call, index)->type, input_data(call, index), 0);
}

double input_real(const Call *call, int index, double fallback) {
    if (!has_scalar_input(call, index))
        return fallback;
    return element_real(input(call, index)->type, input_data(call, index), 0);
}

bool has_attribute(const Call *call, const char *name) {
    return names_find(&call->site->attributes, name);
}

void require_attribute(const Call *call, const char *name) {
    if (!has_attribute(call, name))
        fail(call->context, "the attribute '%s' is missing", name);
}

const Onnx__AttributeProto *find_attribute(const Call *call, const char *name,
                                           Onnx__AttributeProto__AttributeType type) {
    const Onnx__AttributeProto *attribute = names_find(&call->site->attributes, name);
    if (attribute && attribute->type != type)
        fail(call->context, "the attribute '%s' must be of type %s", name,
             protobuf_c_enum_descriptor_get_value(&onnx__attribute_proto__attribute_type__descriptor, (int)type)->name);
    return attribute;
}

int64_t attribute_integer(const Call *call, const char *name, int64_t fallback) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(INT));
    return attribute ? attribute->i : fallback;
}

double attribute_real(const Call *call, const char *name, double fallback) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(FLOAT));
    return attribute ? attribute->f : fallback;
}

static const char *bytes_as_string(Context *context, ProtobufCBinaryData bytes) {
    return bytes.len ? memcpy(allocate(context, bytes.len + 1, 1), bytes.data, bytes.len) : "";
}

const char *attribute_string(const Call *call, const char *name, const char *fallback) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(STRING));
    return attribute ? bytes_as_string(call->context, attribute->s) : fallback;
}

Integers attribute_integers(const Call *call, const char *name) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(INTS));
    Integers list = {};
    for (size_t i = 0; attribute && i < attribute->n_ints; i++)
        PUSH(call->context, list, attribute->ints[i]);
    return list;
}

Reals attribute_reals(const Call *call, const char *name) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(FLOATS));
    Reals list = {};
    for (size_t i = 0; attribute && i < attribute->n_floats; i++)
        PUSH(call->context, list, attribute->floats[i]);
    return list;
}

StringList attribute_strings(const Call *call, const char *name) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(STRINGS));
    StringList list = {};
    for (size_t i = 0; attribute && i < attribute->n_strings; i++)
        PUSH(call->context, list, bytes_as_string(call->context, attribute->strings[i]));
    return list;
}

Node *attribute_tensor(const Call *call, const char *name) {
    const Onnx__AttributeProto *attribute = find_attribute(call, name, ATTRIBUTE(TENSOR));
    if (attribute && !attribute->t)
        fail(call->context, "the attribute '%s' holds no tensor", name);
    return attribute ? read_tensor(&call->site->scope->importer->file, call->graph, attribute->t) : nullptr;
}

int find_word(const char *words, const char *word) {
    for (int place = 0; *words; place++) {
        size_t length = strcspn(words, " ");
        if (strlen(word) == length && strncmp(words, word, length) == 0)
            return place;
        words += length + (words[length] == ' ');
    }
    return -1;
}

int attribute_choice(const Call *call, const char *name, const char *choices) {
    const char *choice = attribute_string(call, name, nullptr);
    int place = choice ? find_word(choices, choice) : 0;
    if (place < 0)
        fail(call->context, "the attribute '%s' is '%s', but must be one of: %s", name, choice, choices);
    return place;
}

Integers attribute_or_input_integers(const Call *call, const char *name, int index) {
    return has_attribute(call, name) ? attribute_integers(call, name) : input_integers(call, index);
}

bool has_output(const Call *call, int index) {
    return index < call->output_count && *call->site->node->output[index];
}

void set_output_value(Call *call, int index, Value value) {
    if (index < call->output_count)
        call->site->outputs[index] = value;
}

void set_output(Call *call, int index, Node *node) {
    Value value = tensor_value(node), first = input_value(call, 0);
    // Decoded weights that are only moved about keep their type: a zero point's type sets the quantized range.
    bool only_moves = node == first.tensor || (node->op >= OP_RESHAPE && node->op <= OP_GATHER);
    if (first.kind == VALUE_TENSOR && first.tensor->type == node->type && node->is_constant && only_moves)
        value.element = first.element;
    set_output_value(call, index, value);
}

int resolve_axis(const Call *call, int64_t axis, int rank) {
    if (axis < -rank || axis >= rank)
        fail(call->context, "axis %lld is out of range for %d axes", (long long)axis, rank);
    return (int)(axis < 0 ? axis + rank : axis);
}

AxisSet resolve_axes(const Call *call, Integers axes, int rank) {
    if (rank > MAX_RANK)
        fail(call->context, "a tensor has too many axes (%d)", rank);
    AxisSet set = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis = resolve_axis(call, axes.items[i], rank);
        if (has_axis(set, axis))
            fail(call->context, "axis %d is given twice", axis);
        set |= 1U << axis;
    }
    return set;
}

int attribute_axis(const Call *call, const Node *x, int64_t fallback) {
    return resolve_axis(call, attribute_integer(call, "axis", fallback), x->shape.rank);
}

Shape shape_from_integers(const Call *call, Integers sizes) {
    if (sizes.count > MAX_RANK)
        fail(call->context, "a tensor has too many axes (%d)", sizes.count);
    Shape shape = {.rank = sizes.count};
    for (int axis = 0; axis < shape.rank; axis++) {
        if (sizes.items[axis] < -1) // Reshape gives -1 a meaning
            fail(call->context, "a tensor has a negative size (%lld)", (long long)sizes.items[axis]);
        shape.dims[axis] = sizes.items[axis];
    }
    return shape;
}
