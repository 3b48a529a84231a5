// `clcc evaluate`: runs a model on the evaluator, with no device.
#include "ir/evaluate.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "support/files.h"
#include "tools/clcc/model.h"

static void evaluate(const Request *request) {
    Context *context = request->context;
    Graph *graph = load_model(request, &(StringList){});
    if (request->compile.dump_ir)
        ir_print(graph, stderr);
    ir_verify(graph);
    const void **inputs = load_given_inputs(request, graph);
    for (int i = 0; i < graph->inputs.count; i++) {
        const char *name = graph->inputs.items[i].name;
        if (!inputs[i])
            fail(context, "input '%s' has no value; give it one with --input %s=FILE.npy", name, name);
    }
    const void **outputs = ir_evaluate_outputs(graph, inputs);
    make_folder(context, request->output_folder);
    for (int i = 0; i < graph->outputs.count; i++)
        save_tensor(context, format(context, "%s/output_%d.npy", request->output_folder, i),
                    graph->outputs.items[i].node, outputs[i]);
}

const Command evaluate_command = {
    .name = "evaluate",
    .usage = " MODEL.onnx --input NAME=FILE.npy... --output-dir DIR [OPTION]...",
    .summary = "Runs a model on the plain C reference evaluator, with no device.",
    .example = "clcc evaluate model.onnx --dim N=1 --input input=image.npy --output-dir out",
    .option_sets = OPTIONS_IMPORT | OPTIONS_INPUTS | OPTIONS_OUTPUT_FILES | OPTIONS_DUMP,
    .run = evaluate,
};
