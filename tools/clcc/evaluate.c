// `clcc evaluate`: runs a model on the evaluator, with no device.
#include "ir/evaluate.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "support/files.h"
#include "tools/clcc/model.h"
#include "tools/npy.h"

static void write_output(Context *context, const char *path, const Node *node, const void *data) {
    clcc_tensor tensor = {.type = (clcc_type)node->type, .rank = (uint32_t)node->shape.rank};
    for (int axis = 0; axis < node->shape.rank; axis++)
        tensor.dims[axis] = (uint64_t)node->shape.dims[axis];
    NpyError error;
    if (!npy_write(path, &tensor, data, &error))
        fail(context, "cannot write %s: %s", path, error.message);
}

static void evaluate(const Request *request) {
    Context *context = request->context;
    Graph *graph = load_model(request, &(StringList){0});
    if (request->compile.dump_ir)
        ir_print(graph, stderr);
    ir_verify(graph);
    const void **inputs = load_inputs(request, graph);
    Node **wanted = NEW_ARRAY(context, Node *, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++)
        wanted[i] = graph->outputs.items[i].node;
    const void **outputs = ir_evaluate(graph, inputs, wanted, graph->outputs.count);
    make_folder(context, request->output_folder);
    for (int i = 0; i < graph->outputs.count; i++)
        write_output(context, format(context, "%s/output_%d.npy", request->output_folder, i), wanted[i], outputs[i]);
}

const Command evaluate_command = {
    .name = "evaluate",
    .usage = " MODEL.onnx --input NAME=FILE.npy... --output-dir DIR [OPTION]...",
    .summary = "Runs a model on the plain C reference evaluator, with no device.",
    .example = "clcc evaluate model.onnx --dim N=1 --input input=image.npy --output-dir out",
    .option_sets = OPTIONS_IMPORT | OPTIONS_INPUTS | OPTIONS_OUTPUT_FILES | OPTIONS_DUMP,
    .run = evaluate,
};
