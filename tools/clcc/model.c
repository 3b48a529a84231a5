#include "tools/clcc/model.h"

#include "frontend/test_data.h"
#include "passes/tuning.h"
#include "runtime/include/clcc_plan.h"
#include "support/nearest.h"
#include "tools/npy.h"

#include <stdlib.h>
#include <string.h>

static_assert(TYPE_F64 == (Type)CLCC_FLOAT64, "Type and clcc_type list the same types");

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

static BindOption read_npy(Context *context, const TensorFile *file) {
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

BindOption load_tensor(Context *context, const TensorFile *file) {
    const char *extension = strrchr(file->path, '.');
    if (!extension || strcmp(extension, ".pb") != 0)
        return read_npy(context, file);
    BindOption value = read_test_tensor(context, file->path);
    value.input = file->input;
    return value;
}

clcc_tensor tensor_of(const Node *node) {
    clcc_tensor tensor = {.type = (clcc_type)node->type, .rank = (uint32_t)node->shape.rank};
    for (int axis = 0; axis < node->shape.rank; axis++)
        tensor.dims[axis] = (uint64_t)node->shape.dims[axis];
    return tensor;
}

void save_tensor(Context *context, const char *path, const Node *node, const void *data) {
    clcc_tensor tensor = tensor_of(node);
    NpyError error;
    if (!npy_write(path, &tensor, data, &error))
        fail(context, "cannot write %s: %s", path, error.message);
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
        PUSH(context, options.binds, load_tensor(context, &request->binds.items[i]));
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
        options.tuning = options.chain_tuning = tuning_read(context, request->tuning_path);
        PUSH(context, *files, request->tuning_path);
    }
    return options;
}

CompileOptions load_board_options(const Request *request, const Board *board) {
    Request settled = *request;
    if (request->is_native)
        settled.compile.target = target_for_device(board->device_name, board->is_cpu);
    return load_compile_options(&settled, &(StringList){});
}

const void *load_port_value(const Port *port, const char *role, const char *path) {
    const Node *node = port->node;
    Context *context = node->graph->context;
    BindOption value = load_tensor(context, &(TensorFile){port->name, path});
    if (value.type != node->type || !shape_equal(value.shape, node->shape))
        fail(context, "%s holds %s %s, but %s '%s' is %s %s; save it with that type and shape", path,
             type_name(value.type), shape_text(context, value.shape), role, port->name, type_name(node->type),
             shape_text(context, node->shape));
    return value.data;
}

const void **load_given_inputs(const Request *request, const Graph *graph) {
    const void **inputs = NEW_ARRAY(request->context, const void *, graph->inputs.count);
    for (int i = 0; i < request->inputs.count; i++) {
        int index = find_input(graph, request->inputs.items[i].input);
        inputs[index] = load_port_value(&graph->inputs.items[index], "input", request->inputs.items[i].path);
    }
    return inputs;
}

const char *send_input(const Board *board, int index, const Port *input, const void *data) {
    const char *name = format(board->context, "input_%d.npy", index);
    save_tensor(board->context, local_path(board, name), input->node, data);
    send_file(board, name);
    return format(board->context, "--input=%s=%s", input->name, board_path(board, name));
}
