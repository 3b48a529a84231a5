#include "tools/clcc/model.h"

#include "passes/tuning.h"
#include "runtime/include/clcc_plan.h"
#include "support/nearest.h"
#include "tools/npy.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)TYPE_F64 == (int)CLCC_FLOAT64, "Type and clcc_type list the same types");

typedef struct {
    Context *context;
    NpyArray array;
    void *copy;
} Adoption;

static void copy_into_context(void *argument) {
    Adoption *adoption = argument;
    size_t size = clcc_tensor_size(&adoption->array.tensor);
    adoption->copy = memcpy(allocate(adoption->context, size, 1), adoption->array.data, size);
}

static BindOption read_tensor(Context *context, const TensorFile *file) {
    Adoption adoption = {.context = context};
    NpyError error;
    if (!npy_read(file->path, &adoption.array, &error))
        fail(context, "cannot read %s: %s", file->path, error.message);
    bool copied = attempt(context, copy_into_context, &adoption);
    free(adoption.array.data);
    if (!copied)
        fail(context, "cannot read %s: %s", file->path, context->message);
    const clcc_tensor *tensor = &adoption.array.tensor;
    BindOption value = {file->input, (Type)tensor->type, {.rank = (int)tensor->rank}, adoption.copy};
    for (int axis = 0; axis < value.shape.rank; axis++)
        value.shape.dims[axis] = (int64_t)tensor->dims[axis];
    return value;
}

static int find_input(const Graph *graph, const char *name) {
    const char **names = NEW_ARRAY(graph->context, const char *, graph->inputs.count);
    for (int i = 0; i < graph->inputs.count; i++) {
        names[i] = graph->inputs.items[i].name;
        if (strcmp(names[i], name) == 0)
            return i;
    }
    fail(graph->context, "the model has no input '%s'%s", name,
         suggest_name(graph->context, name, names, graph->inputs.count));
}

Graph *load_model(const Request *request, StringList *files) {
    Context *context = request->context;
    ImportOptions options = request->import;
    for (int i = 0; i < request->binds.count; i++) {
        PUSH(context, options.binds, read_tensor(context, &request->binds.items[i]));
        PUSH(context, *files, request->binds.items[i].path);
    }
    Graph *graph = import_model(context, &options, files);
    for (int i = 0; i < request->images.count; i++) {
        const ImageInput *image = &request->images.items[i];
        apply_image_input(graph->inputs.items[find_input(graph, image->input)].node, image);
    }
    return graph;
}

static const Target *native_target(Context *context) {
    static const clcc_plan empty_plan;
    clcc_error error;
    clcc_instance *instance;
    if (clcc_create(&empty_plan, &(clcc_options){.error = &error}, &instance) != CLCC_OK)
        fail(context, "%s\n-t native needs a device on this machine; without one, name a target of 'clcc targets'",
             error.message);
    const clcc_info *info = clcc_describe(instance);
    const Target *target = target_for_device(info->device, info->is_cpu);
    clcc_destroy(instance);
    return target;
}

CompileOptions load_compile_options(const Request *request, StringList *files) {
    Context *context = request->context;
    CompileOptions options = request->compile;
    if (!options.target)
        options.target = request->is_native ? native_target(context) : target_find(context, "generic");
    if (request->tuning_path) {
        options.tuning = tuning_read(context, request->tuning_path);
        PUSH(context, *files, request->tuning_path);
    }
    return options;
}

CompileOptions load_board_options(const Request *request, const Board *board) {
    Request settled = *request;
    if (request->is_native)
        settled.compile.target = target_for_device(board->device_name, board->is_cpu);
    return load_compile_options(&settled, &(StringList){0});
}

const void **load_inputs(const Request *request, const Graph *graph) {
    Context *context = request->context;
    const void **inputs = NEW_ARRAY(context, const void *, graph->inputs.count);
    for (int i = 0; i < request->inputs.count; i++) {
        const TensorFile *file = &request->inputs.items[i];
        int index = find_input(graph, file->input);
        const Node *input = graph->inputs.items[index].node;
        BindOption value = read_tensor(context, file);
        if (value.type != input->type || !shape_equal(value.shape, input->shape))
            fail(context, "%s holds %s %s, but input '%s' is %s %s; save it with that type and shape", file->path,
                 type_name(value.type), shape_text(context, value.shape), file->input, type_name(input->type),
                 shape_text(context, input->shape));
        inputs[index] = value.data;
    }
    for (int i = 0; i < graph->inputs.count; i++) {
        const char *name = graph->inputs.items[i].name;
        if (!inputs[i])
            fail(context, "input '%s' has no value; give it one with --input %s=FILE.npy", name, name);
    }
    return inputs;
}
