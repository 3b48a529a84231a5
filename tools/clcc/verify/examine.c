// Runs a plan twice: as it is, and with a place of its own for every tensor, in memory that is read back afterwards.
// A tensor's offset is an argument, so both runs have the very same kernels.
#include "emit/plan_file.h"
#include "support/integers.h"
#include "tools/clcc/model.h"
#include "tools/clcc/verify/verify.h"

#include <string.h>

constexpr int ALIGNMENT = 128;

typedef struct {
    const Verifier *verifier;
    const CompileOptions *options;
    Examination *examination;
} Task;

static void give_each_tensor_its_own_place(Program *program) {
    program->scratch_bytes = 0;
    for (int i = 0; i < program->buffers.count; i++) {
        Buffer *buffer = program->buffers.items[i];
        if (buffer->kind != BUFFER_SCRATCH)
            continue;
        buffer->offset = program->scratch_bytes;
        program->scratch_bytes += round_up(buffer_bytes(buffer), ALIGNMENT);
    }
}

static void *copy_of(Context *context, const void *items, size_t count, size_t room, size_t size) {
    void *copy = allocate(context, room, size);
    return count ? memcpy(copy, items, count * size) : copy;
}

// It becomes the last output.
static void expose_scratch(Context *context, clcc_plan *plan, int64_t size) {
    clcc_tensor *outputs = copy_of(context, plan->outputs, plan->output_count, plan->output_count + 1, sizeof *outputs);
    outputs[plan->output_count] = (clcc_tensor){"scratch", CLCC_UINT8, 1, {(uint64_t)size}};
    clcc_memory *memories = copy_of(context, plan->memories, plan->memory_count, plan->memory_count, sizeof *memories);
    clcc_argument *arguments =
        copy_of(context, plan->arguments, plan->argument_count, plan->argument_count, sizeof *arguments);
    for (clcc_argument *argument = arguments; argument < arguments + plan->argument_count; argument++) {
        if (argument->kind == CLCC_ARGUMENT_MEMORY && memories[argument->value].kind == CLCC_MEMORY_SCRATCH) {
            memories[argument->value].size = ALIGNMENT;
            *argument = (clcc_argument){CLCC_ARGUMENT_OUTPUT, plan->output_count};
        }
    }
    plan->outputs = outputs;
    plan->output_count++;
    plan->memories = memories;
    plan->arguments = arguments;
}

static void take_programs(const Verifier *verifier, Context *context, clcc_plan *plan) {
    if (verifier->stored) {
        const clcc_plan *stored = verifier->stored->plan;
        plan->source = stored->source;
        plan->weights = stored->weights;
        plan->modules = stored->modules;
        plan->module_count = stored->module_count;
    }
    if (verifier->request.verify.kernels) {
        plan->source = read_file(context, verifier->request.verify.kernels).data;
        plan->module_count = 0;
    }
}

static void require_same_compilation(Context *context, const StoredPlan *stored, const Compiled *compiled) {
    if (!stored->report.data || strcmp(stored->report.data, compiled->report) != 0 ||
        stored->plan->weights_size != compiled->plan.weights_size)
        fail(context,
             "%s and the .json beside it are not what this model and these options compile to; give the options that "
             "compiled it, or leave out --plan",
             stored->path);
}

static const void **run_plan(const Verifier *verifier, const Board *board, const clcc_plan *plan) {
    Context *context = board->context;
    FileContents file = encode_plan(context, plan, local_path(board, "verified.plan"), &(uint64_t){});
    replace_files(context, &file, 1);
    send_file(board, "verified.plan");
    StringList arguments = {};
    const char *options[] = {board_path(board, "verified.plan"), "--json", "--no-cache", "--output-dir", board->folder};
    for (int i = 0; i < COUNT_OF(options); i++)
        PUSH(context, arguments, options[i]);
    for (int i = 0; i < verifier->example.input_arguments.count; i++)
        PUSH(context, arguments, verifier->example.input_arguments.items[i]);
    call_runner(board, arguments);
    const void **outputs = NEW_ARRAY(context, const void *, plan->output_count);
    for (uint32_t i = 0; i < plan->output_count; i++) {
        const char *name = format(context, "output_%u.npy", i);
        fetch_file(board, name);
        BindOption value = load_tensor(context, &(TensorFile){.path = local_path(board, name)});
        if ((size_t)(shape_count(value.shape) * type_size(value.type)) != clcc_tensor_size(&plan->outputs[i]))
            fail(context, "%s came back with another size", name);
        outputs[i] = value.data;
    }
    return outputs;
}

static void run_task(void *argument) {
    const Task *task = argument;
    const Verifier *verifier = task->verifier;
    Examination *examination = task->examination;
    Request request = verifier->request;
    Board board = *verifier->board;
    Context *context = request.context = board.context = &examination->context;

    Program *program = run_passes(load_model(&request, &(StringList){}), task->options);
    Compiled compiled = compile_program(program);
    if (verifier->stored) {
        require_same_compilation(context, verifier->stored, &compiled);
        compiled.plan = *verifier->stored->plan;
    }
    take_programs(verifier, context, &compiled.plan);
    examination->outputs = NEW_ARRAY(context, Difference, compiled.plan.output_count);
    examination->worst_output =
        compare_outputs(verifier, run_plan(verifier, &board, &compiled.plan), examination->outputs);

    give_each_tensor_its_own_place(program);
    compiled = compile_program(program);
    take_programs(verifier, context, &compiled.plan);
    expose_scratch(context, &compiled.plan, program->scratch_bytes);
    const void **outputs = run_plan(verifier, &board, &compiled.plan);
    examination->worst_unshared = compare_outputs(verifier, outputs, nullptr);
    check_kernels(verifier, &compiled, outputs[compiled.plan.output_count - 1], outputs, examination);
}

void examine(const Verifier *verifier, const CompileOptions *options, Examination *examination) {
    if (!attempt(&examination->context, run_task, &(Task){verifier, options, examination}))
        fail(verifier->request.context, "%s", examination->context.message);
}
