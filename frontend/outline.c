#include "frontend/outline.h"

#include "frontend/inputs.h"
#include "frontend/nodes.h"
#include "frontend/tensors.h"

#include <stdlib.h>
#include <string.h>

static TensorOutline outline_tensor(Context *context, const Onnx__ValueInfoProto *value) {
    if (!value->type || value->type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        return (TensorOutline){value->name, "?", "?"};
    const Onnx__TypeProto__Tensor *tensor = value->type->tensor_type;
    return (TensorOutline){value->name, element_name(tensor->elem_type),
                           tensor->shape ? declared_text(context, tensor->shape) : "?"};
}

static void count_operators(Context *context, const Onnx__GraphProto *graph, Names *counts) {
    for (size_t i = 0; i < graph->n_node; i++) {
        const Onnx__NodeProto *node = graph->node[i];
        const char *name = operator_name(context, node);
        if (!names_find(counts, name))
            names_add(context, counts, name, NEW(context, int64_t));
        ++*(int64_t *)names_find(counts, name);
        for (size_t j = 0; j < node->n_attribute; j++)
            if (node->attribute[j]->g)
                count_operators(context, node->attribute[j]->g, counts);
    }
}

static int commonest_first(const void *left, const void *right) {
    const NamedNumber *a = left, *b = right;
    return a->number == b->number ? strcmp(a->name, b->name) : a->number > b->number ? -1 : 1;
}

static NamedNumbers list_operators(Context *context, const Onnx__GraphProto *graph) {
    Names counts = {};
    count_operators(context, graph, &counts);
    StringList names = names_list(context, &counts);
    NamedNumbers operators = {};
    for (int i = 0; i < names.count; i++)
        PUSH(context, operators, {names.items[i], *(int64_t *)names_find(&counts, names.items[i])});
    if (operators.count)
        qsort(operators.items, (size_t)operators.count, sizeof(NamedNumber), commonest_first);
    return operators;
}

ModelOutline outline_model(Context *context, const char *path) {
    const Onnx__ModelProto *model = read_model(&(ModelFile){context, path, &(StringList){}});
    const Onnx__GraphProto *graph = model->graph;
    ModelOutline outline = {.producer = model->producer_name, .operators = list_operators(context, graph)};
    for (size_t i = 0; i < model->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *opset = model->opset_import[i];
        PUSH(context, outline.opsets, {*opset->domain ? opset->domain : "ai.onnx", opset->version});
    }
    // Older exporters list every weight as an input too.
    Names weights = {};
    for (size_t i = 0; i < graph->n_initializer; i++)
        names_add(context, &weights, graph->initializer[i]->name, graph->initializer[i]);
    for (size_t i = 0; i < graph->n_input; i++)
        if (!names_find(&weights, graph->input[i]->name))
            PUSH(context, outline.inputs, outline_tensor(context, graph->input[i]));
    for (size_t i = 0; i < graph->n_output; i++)
        PUSH(context, outline.outputs, outline_tensor(context, graph->output[i]));
    return outline;
}
