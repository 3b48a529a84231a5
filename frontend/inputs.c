#include "frontend/inputs.h"

#include "frontend/nodes.h"
#include "frontend/tensors.h"
#include "support/nearest.h"
#include "support/text.h"

#include <string.h>

typedef Onnx__TensorShapeProto__Dimension Dimension;

// A symbolic dimension.
typedef struct {
    int64_t size;
    bool is_set_by_option, is_set_by_shape;
    bool is_ambiguous; // two shapes give it different sizes
} Symbol;

typedef struct {
    const char *name;
    const Onnx__TypeProto__Tensor *declared; // null for a sequence or the like
    const Shape *given_shape;
    const BindOption *binding;
} Input;

typedef struct {
    Context *context;
    Names inputs, symbols;
    Input *current;
    Scope *scope;
} Inputs;

static const char *symbol_name(const Dimension *dimension) {
    bool is_named = dimension->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM &&
                    *dimension->dim_param && strcmp(dimension->dim_param, "?") != 0;
    return is_named ? dimension->dim_param : nullptr;
}

// Negative when the model leaves it open.
static int64_t fixed_size(const Dimension *dimension) {
    return dimension->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE ? dimension->dim_value : -1;
}

static Symbol *find_symbol(const Inputs *inputs, const Dimension *dimension) {
    return symbol_name(dimension) ? names_find(&inputs->symbols, symbol_name(dimension)) : nullptr;
}

static const Onnx__TensorShapeProto *declared_shape(const Input *input) {
    return input->declared ? input->declared->shape : nullptr;
}

const char *declared_text(Context *context, const Onnx__TensorShapeProto *shape) {
    Text text = {.context = context};
    for (size_t axis = 0; axis < shape->n_dim; axis++) {
        const Dimension *dimension = shape->dim[axis];
        text_print(&text, "%s", axis ? ", " : "");
        if (fixed_size(dimension) >= 0)
            text_print(&text, "%lld", (long long)fixed_size(dimension));
        else
            text_print(&text, "%s", symbol_name(dimension) ? symbol_name(dimension) : "?");
    }
    return format(context, "[%s]", text_string(&text));
}

static void index_inputs(Inputs *inputs, const Onnx__GraphProto *graph) {
    Context *context = inputs->context;
    for (size_t i = 0; i < graph->n_input; i++) {
        const Onnx__TypeProto *type = graph->input[i]->type;
        Input *input = NEW(context, Input);
        input->name = graph->input[i]->name;
        input->declared = type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ? type->tensor_type : nullptr;
        if (!*input->name || !names_add(context, &inputs->inputs, input->name, input))
            fail(context, "the model's input '%s' has no name of its own", input->name);
        const Onnx__TensorShapeProto *shape = declared_shape(input);
        for (size_t axis = 0; shape && axis < shape->n_dim; axis++)
            if (symbol_name(shape->dim[axis]))
                names_add(context, &inputs->symbols, symbol_name(shape->dim[axis]), NEW(context, Symbol));
    }
}

static void *find_for_option(Context *context, const Names *names, const char *name, const char *option,
                             const char *noun) {
    void *found = names_find(names, name);
    if (found)
        return found;
    constexpr int MAX_LISTED = 8;
    StringList known = names_list(context, names);
    Text listed = {.context = context};
    for (int i = 0; i < known.count && i < MAX_LISTED; i++)
        text_print(&listed, "%s'%s'", i ? ", " : "", known.items[i]);
    fail(context, "%s: the model has no %s named '%s' (it has %s%s)%s", option, noun, name,
         known.count ? text_string(&listed) : "none", known.count > MAX_LISTED ? ", ..." : "",
         suggest_name(context, name, known.items, known.count));
}

static void give_shape(Inputs *inputs, Input *input, const Shape *shape, const char *option) {
    Context *context = inputs->context;
    if (input->given_shape && !shape_equal(*input->given_shape, *shape))
        fail(context, "%s: the input '%s' is given two shapes, %s and %s; drop one", option, input->name,
             shape_text(context, *input->given_shape), shape_text(context, *shape));
    input->given_shape = shape;
    const Onnx__TensorShapeProto *declared = declared_shape(input);
    bool fits = !declared || declared->n_dim == (size_t)shape->rank;
    for (int axis = 0; declared && fits && axis < shape->rank; axis++) {
        int64_t size = shape->dims[axis];
        // Some exporters write 0 for an open size.
        fits = fixed_size(declared->dim[axis]) <= 0 || fixed_size(declared->dim[axis]) == size;
        Symbol *symbol = find_symbol(inputs, declared->dim[axis]);
        if (!symbol)
            continue;
        if (symbol->is_set_by_option && symbol->size != size)
            fail(context, "%s gives '%s' the shape %s, but --dim sets %s to %lld; drop one", option, input->name,
                 shape_text(context, *shape), symbol_name(declared->dim[axis]), (long long)symbol->size);
        symbol->is_ambiguous |= symbol->is_set_by_shape && symbol->size != size;
        symbol->is_set_by_shape = true;
        symbol->size = size;
    }
    if (!fits)
        fail(context,
             "%s: %s does not fit the input '%s', which the model declares as %s; only its open sizes can be set",
             option, shape_text(context, *shape), input->name, declared_text(context, declared));
}

static void apply_options(Inputs *inputs, const ImportOptions *options) {
    Context *context = inputs->context;
    for (int i = 0; i < options->dims.count; i++) {
        const DimOption *dim = &options->dims.items[i];
        Symbol *symbol = find_for_option(context, &inputs->symbols, dim->name, "--dim", "dimension");
        if (symbol->is_set_by_option && symbol->size != dim->size)
            fail(context, "--dim: '%s' is given two sizes; drop one", dim->name);
        *symbol = (Symbol){.size = dim->size, .is_set_by_option = true};
    }
    for (int i = 0; i < options->shapes.count; i++) {
        const ShapeOption *option = &options->shapes.items[i];
        Input *input = find_for_option(context, &inputs->inputs, option->input, "--shape", "input");
        give_shape(inputs, input, &option->shape, "--shape");
    }
    for (int i = 0; i < options->binds.count; i++) {
        const BindOption *option = &options->binds.items[i];
        Input *input = find_for_option(context, &inputs->inputs, option->input, "--bind", "input");
        if (input->binding)
            fail(context, "--bind: the input '%s' is bound twice; drop one", input->name);
        give_shape(inputs, input, &option->shape, "--bind");
        input->binding = option;
    }
}

static Shape input_shape(const Inputs *inputs, const Input *input) {
    Context *context = inputs->context;
    const Onnx__TensorShapeProto *declared = declared_shape(input);
    if (!input->given_shape && !declared)
        fail(context, "the model gives it no shape; pass one, as in --shape %s=1x3x224x224", input->name);
    size_t rank = input->given_shape ? (size_t)input->given_shape->rank : declared->n_dim;
    if (rank > MAX_MODEL_RANK)
        fail(context, "it has %zu axes, and the limit is %d", rank, MAX_MODEL_RANK);
    if (input->given_shape)
        return *input->given_shape;
    Shape shape = {.rank = (int)rank};
    Text dim_options = {.context = context};
    bool is_open = false, is_named = true;
    for (int axis = 0; axis < shape.rank; axis++) {
        const Symbol *symbol = find_symbol(inputs, declared->dim[axis]);
        bool is_set = symbol && (symbol->is_set_by_option || symbol->is_set_by_shape) && !symbol->is_ambiguous;
        shape.dims[axis] = is_set ? symbol->size : fixed_size(declared->dim[axis]);
        if (shape.dims[axis] >= 0)
            continue;
        shape.dims[axis] = 1;
        is_open = true;
        is_named &= symbol && !symbol->is_ambiguous;
        if (symbol)
            text_print(&dim_options, " --dim %s=1", symbol_name(declared->dim[axis]));
    }
    if (is_open)
        fail(context, "its shape %s is not fixed; give the sizes that you need, as in --shape %s=%s%s%s",
             declared_text(context, declared), input->name, shape_text(context, shape), is_named ? " or" : "",
             is_named ? text_string(&dim_options) : "");
    return shape;
}

static void define_input(void *argument) {
    const Inputs *inputs = argument;
    const Input *input = inputs->current;
    Graph *graph = inputs->scope->importer->graph;
    Value *weights = find_value(inputs->scope, input->name);
    // Older exporters list every weight as an input too.
    if (weights && !input->binding)
        return;
    if (!input->declared)
        fail(inputs->context, "only tensors can be inputs; export the model with one input for each tensor");
    Type type = element_type(inputs->context, input->declared->elem_type);
    Shape shape = input_shape(inputs, input);
    if (input->binding && input->binding->type != type)
        fail(inputs->context, "it is %s, but --bind gives %s; save the file as %s", type_name(type),
             type_name(input->binding->type), type_name(type));
    Value value = tensor_value(input->binding ? ir_constant(graph, type, shape, input->binding->data)
                                              : ir_input(graph, input->name, type, shape));
    if (weights)
        *weights = value;
    else
        define_value(inputs->scope, input->name, value);
}

void define_inputs(Scope *scope, const ImportOptions *options) {
    Context *context = scope->importer->context;
    const Onnx__GraphProto *graph = scope->importer->model->graph;
    Inputs inputs = {.context = context, .scope = scope};
    index_inputs(&inputs, graph);
    apply_options(&inputs, options);
    define_weights(scope, graph);
    Text errors = {.context = context};
    for (size_t i = 0; i < graph->n_input; i++) {
        inputs.current = names_find(&inputs.inputs, graph->input[i]->name);
        if (!attempt(context, define_input, &inputs))
            text_print(&errors, "%sinput '%s': %s", errors.length ? "\n" : "", inputs.current->name, context->message);
    }
    if (errors.length)
        fail(context, "%s", text_string(&errors));
}
