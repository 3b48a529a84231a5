// Gathers the inputs, from files or seeded, and the outputs that a plan should give for them.
#include "frontend/outline.h"
#include "ir/evaluate.h"
#include "tools/clcc/model.h"
#include "tools/clcc/verify/verify.h"
#include "tools/seeded.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

// A model's folder in ONNX's layout stands for its first set.
static const char *find_test_set(Context *context, const char *folder) {
    const char *first = format(context, "%s/test_data_set_0", folder);
    return access(first, F_OK) == 0 ? first : folder;
}

static bool names_input(TensorFileList files, const char *name) {
    for (int i = 0; i < files.count; i++)
        if (strcmp(files.items[i].input, name) == 0)
            return true;
    return false;
}

// The files are numbered as the model's inputs are.
static void add_test_inputs(Request *request, const char *folder) {
    Context *context = request->context;
    if (request->inputs.count || request->import.stop_at.count || request->images.count)
        fail(context,
             "--test-data has the model's own inputs and outputs; leave out --input, --stop-at and --image-input");
    TensorOutlines inputs = outline_model(context, request->import.path).inputs;
    for (int i = 0; i < inputs.count; i++)
        if (!names_input(request->binds, inputs.items[i].name))
            PUSH(context, request->inputs, {inputs.items[i].name, format(context, "%s/input_%d.pb", folder, i)});
}

static void take_shapes_from_files(Request *request) {
    for (int i = 0; i < request->inputs.count && !request->images.count; i++) {
        const TensorFile *file = &request->inputs.items[i];
        int known = 0;
        while (known < request->import.shapes.count &&
               strcmp(request->import.shapes.items[known].input, file->input) != 0)
            known++;
        if (known == request->import.shapes.count)
            PUSH(request->context, request->import.shapes, {file->input, load_tensor(request->context, file).shape});
    }
}

static const void **load_test_outputs(const Graph *graph, const char *folder) {
    Context *context = graph->context;
    const void **outputs = NEW_ARRAY(context, const void *, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++) {
        const Port *output = &graph->outputs.items[i];
        outputs[i] = load_port_value(output, "output", format(context, "%s/output_%d.pb", folder, i));
    }
    return outputs;
}

static void send_inputs(Verifier *verifier) {
    Context *context = verifier->request.context;
    Example *example = &verifier->example;
    for (int i = 0; i < verifier->graph->inputs.count; i++) {
        const Port *input = &verifier->graph->inputs.items[i];
        if (!example->inputs[i]) {
            clcc_tensor tensor = tensor_of(input->node);
            void *values = allocate(context, clcc_tensor_size(&tensor), 1);
            fill_seeded(&tensor, values, (uint64_t)i + 1);
            example->inputs[i] = values;
        }
        PUSH(context, example->input_arguments, send_input(verifier->board, i, input, example->inputs[i]));
    }
}

void load_example(Verifier *verifier) {
    Request *request = &verifier->request;
    Example *example = &verifier->example;
    const char *folder =
        request->verify.test_data ? find_test_set(request->context, request->verify.test_data) : nullptr;
    if (folder)
        add_test_inputs(request, folder);
    take_shapes_from_files(request);
    verifier->graph = load_model(request, &(StringList){});
    example->inputs = load_given_inputs(request, verifier->graph);
    send_inputs(verifier);
    example->source = folder ? folder : "the evaluator";
    example->evaluated = ir_evaluate_outputs(verifier->graph, example->inputs);
    example->expected = folder ? load_test_outputs(verifier->graph, folder) : example->evaluated;
}

double compare_outputs(const Verifier *verifier, const void *const *outputs, Difference *each) {
    double worst = 0;
    for (int i = 0; i < verifier->graph->outputs.count; i++) {
        clcc_tensor tensor = tensor_of(verifier->graph->outputs.items[i].node);
        Difference difference = tensor_difference(&tensor, outputs[i], verifier->example.expected[i]);
        worst = fmax(worst, difference.relative);
        if (each)
            each[i] = difference;
    }
    return worst;
}
