// The `clcc-run` command: runs each plan that it is given, and turns the outcome into an exit status.
#include "runtime/clock.h"
#include "support/files.h"
#include "tools/clcc-run/job.h"
#include "tools/json_memory.h"

#include <stdlib.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_WRONG_USAGE };

typedef struct {
    Context context;
    int count;
    char **arguments;
    Request request;
    clcc_instance *context_holder; // lets several plans share one OpenCL context, which is slow to make
    int status;
} Program;

static clcc_instance *make_instance(Context *context, const clcc_plan *plan, clcc_options options) {
    clcc_error error;
    clcc_instance *instance;
    options.error = &error;
    if (clcc_create(plan, &options, &instance) != CLCC_OK)
        fail(context, "%s", error.message);
    const clcc_info *info = clcc_describe(instance);
    if (!options.context)
        fprintf(stderr, "device: %s (%s)\n", info->device, info->platform);
    return instance;
}

static void make_cache_folder(void *argument) {
    const Job *job = argument;
    make_folder(job->context, job->request->cache_folder);
}

static void create(Job *job, double reading_ms) {
    Context *context = job->context;
    const Request *request = job->request;
    // Without its folder the cache is only slower.
    if (request->cache_folder)
        attempt(context, make_cache_folder, job);
    double start = clock_ms();
    clcc_options options = {
        .device = request->device, .context = job->shared_context, .cache_folder = request->cache_folder};
    job->instance = make_instance(context, job->plan, options);
    double create_ms = reading_ms + clock_ms() - start;
    unmap_plan(job);
    const clcc_info *info = clcc_describe(job->instance);
    json_object_update_new(job->result,
                           json_pack("{so so so so ss sI sI sf sf sf sf}", "device", json_text(context, info->device),
                                     "platform", json_text(context, info->platform), "driver",
                                     json_text(context, info->driver_version), "target",
                                     json_text(context, job->plan->target), "program", info->program, "launches",
                                     (json_int_t)info->launch_count, "device_bytes", (json_int_t)info->device_bytes,
                                     "create_ms", create_ms, "context_ms", info->context_ms, "weights_ms",
                                     info->upload_ms, "program_ms", info->program_ms));
}

static void save_binary(Job *job) {
    size_t size;
    require_ok(job, clcc_get_binary(job->instance, &job->binary, &size));
    replace_files(job->context, &(FileContents){job->request->binary_path, {{job->binary, size}}}, 1);
}

static void measure(Job *job) {
    if (job->request->expected_folder)
        compare_outputs(job);
    if (job->request->bench)
        bench(job);
    if (job->request->profile)
        profile(job);
    print_result(job);
}

static void run_job(void *argument) {
    Job *job = argument;
    const Request *request = job->request;
    double start = clock_ms();
    open_plan(job);
    double reading_ms = clock_ms() - start;
    bool inputs_are_real = load_inputs(job);
    if (job->output_folder)
        make_folder(job->context, job->output_folder);
    create(job, reading_ms);

    job->outputs = NEW_ARRAY(job->context, void *, job->plan->output_count);
    for (uint32_t i = 0; i < job->plan->output_count; i++)
        job->outputs[i] = allocate(job->context, clcc_tensor_size(&job->plan->outputs[i]), 1);
    start = clock_ms();
    require_ok(job, clcc_run(job->instance, (const void *const *)job->inputs, job->outputs));
    json_object_set_new(job->result, "first_run_ms", json_real(clock_ms() - start));
    if (job->output_folder)
        save_outputs(job);
    if (inputs_are_real && !request->json)
        describe_outputs(job);
    if (request->binary_path)
        save_binary(job);
    (request->on_demand ? serve : measure)(job);
}

static void free_job(Job *job) {
    for (uint32_t i = 0; job->pinned && i < job->plan->input_count + job->plan->output_count; i++)
        clcc_pinned_destroy(job->instance, &job->pinned[i]);
    clcc_destroy(job->instance);
    for (uint32_t i = 0; job->inputs && i < job->plan->input_count; i++)
        free(job->inputs[i]);
    free(job->binary);
    clcc_plan_free(job->plan);
    unmap_plan(job);
    json_decref(job->result);
    context_destroy(job->context);
}

// One of several plans may fail without stopping the rest.
static void run_plan(Program *program, int index) {
    const Request *request = &program->request;
    bool one_of_several = request->plans.count > 1;
    Context context = {0};
    Job job = {.context = &context,
               .request = request,
               .path = request->plans.items[index],
               .output_folder = request->output_folder};
    if (one_of_several) {
        job.shared_context = clcc_describe(program->context_holder)->context;
        job.output_folder = job.output_folder ? format(&program->context, "%s/%d", job.output_folder, index) : NULL;
        if (!request->json)
            printf("%s:\n", job.path);
    }
    job.result = json_pack("{so}", "plan", json_text(&program->context, job.path));
    if (!attempt(&context, run_job, &job)) {
        program->status = EXIT_FAILED;
        fprintf(stderr, "clcc-run: %s\n", context.message);
        json_object_set_new(job.result, "error", json_text(&program->context, context.message));
        if (one_of_several)
            print_result(&job);
    }
    free_job(&job);
}

static void describe_device(Program *program) {
    Context *context = &program->context;
    const clcc_info *info = clcc_describe(program->context_holder);
    json_t *device = json_pack("{so so so sb}", "device", json_text(context, info->device), "platform",
                               json_text(context, info->platform), "driver", json_text(context, info->driver_version),
                               "is_cpu", info->is_cpu);
    json_dumpf(device, stdout, 0);
    printf("\n");
    json_decref(device);
}

static void run_program(void *argument) {
    Program *program = argument;
    const Request *request = &program->request;
    bool has_work = parse_request(&program->context, program->count, program->arguments, &program->request);
    program->status = EXIT_FAILED;
    if (request->on_demand)
        end_with_input(&program->context);
    if (has_work && (request->plans.count > 1 || request->describes_device))
        program->context_holder =
            make_instance(&program->context, &(clcc_plan){0}, (clcc_options){.device = request->device});
    if (has_work && request->describes_device)
        describe_device(program);
    program->status = EXIT_DONE;
    for (int i = 0; has_work && i < request->plans.count; i++)
        run_plan(program, i);
    if (fflush(stdout) != 0 || ferror(stdout))
        fail(&program->context, "cannot write to the standard output");
}

int main(int count, char **arguments) {
    guard_json_memory("clcc-run");
    Program program = {.count = count, .arguments = arguments, .status = EXIT_WRONG_USAGE};
    if (!attempt(&program.context, run_program, &program)) {
        fprintf(stderr, "clcc-run: %s\n", program.context.message);
        if (program.status == EXIT_WRONG_USAGE)
            fputs(USAGE "'clcc-run --help' lists the options.\n", stderr);
        else
            program.status = EXIT_FAILED;
    }
    clcc_destroy(program.context_holder);
    context_destroy(&program.context);
    return program.status;
}
