#include "frontend/import.h"

#include "frontend/inputs.h"
#include "frontend/nodes.h"
#include "frontend/report.h"
#include "support/nearest.h"

static void check_stops(const Scope *scope, StringList stops) {
    Context *context = scope->importer->context;
    const Onnx__GraphProto *graph = scope->importer->model->graph;
    Names made = {}, seen = {};
    for (size_t i = 0; stops.count && i < graph->n_node; i++)
        for (size_t j = 0; j < graph->node[i]->n_output; j++)
            if (*graph->node[i]->output[j])
                names_add(context, &made, graph->node[i]->output[j], graph->node[i]);
    for (int i = 0; i < stops.count; i++) {
        const char *name = stops.items[i];
        if (!names_add(context, &seen, name, &seen))
            fail(context, "--stop-at: '%s' is given twice; drop one", name);
        if (names_find(&made, name) || find_value(scope, name))
            continue;
        StringList known = names_list(context, &made);
        fail(context, "--stop-at: the model has no tensor named '%s'%s", name,
             suggest_name(context, name, known.items, known.count));
    }
}

typedef struct {
    const Scope *scope;
    const char *name;
    const Onnx__TypeProto *declared; // null for --stop-at
} Output;

static void define_output(void *argument) {
    const Output *output = argument;
    Importer *importer = output->scope->importer;
    Value value = read_value(output->scope, output->name);
    if (value.kind != VALUE_TENSOR)
        fail(importer->context, "only tensors can be outputs; choose others with --stop-at");
    if (value.tensor->shape.rank > MAX_MODEL_RANK)
        fail(importer->context, "it has %d axes, and the limit is %d", value.tensor->shape.rank, MAX_MODEL_RANK);
    // Declared shapes and types are often stale, but a type that a plan cannot give must not change unnoticed.
    const Onnx__TypeProto *declared = output->declared;
    if (declared && declared->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE && declared->tensor_type->elem_type)
        element_type(importer->context, declared->tensor_type->elem_type);
    ir_output(importer->graph, output->name, value.tensor);
}

Graph *import_model(Context *context, const ImportOptions *options, StringList *files) {
    Importer importer = {.context = context, .graph = ir_graph(context), .file = {context, options->path, files}};
    importer.model = read_model(&importer.file);
    const Onnx__GraphProto *graph = importer.model->graph;
    index_operators(&importer);
    Scope scope = {.importer = &importer};
    define_inputs(&scope, options);
    check_stops(&scope, options->stop_at);

    StringList outputs = options->stop_at.count ? options->stop_at : output_names(context, graph);
    if (outputs.count == 0)
        fail(context, "'%s' has no outputs; choose some with --stop-at", options->path);
    StepList steps = order_nodes(context, graph->node, graph->n_node, outputs);
    lower_steps(&scope, steps);
    if (importer.problems.count)
        fail(context, "%s", report_problems(&scope, steps, outputs));

    for (int i = 0; i < outputs.count; i++) {
        Output output = {&scope, outputs.items[i], options->stop_at.count ? nullptr : graph->output[i]->type};
        if (!attempt(context, define_output, &output))
            fail(context, "output '%s': %s", output.name, context->message);
    }
    ir_prune(importer.graph);
    return importer.graph;
}
