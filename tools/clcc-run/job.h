// The state of running one plan. What it holds outside its context is freed by main.c, even after a failure.
#pragma once

#include "runtime/include/clcc_plan.h"
#include "tools/clcc-run/request.h"
#include "tools/json_text.h"

typedef struct {
    Context *context;
    const Request *request;
    const char *path;          // as it was typed
    const char *output_folder; // or NULL
    clcc_context shared_context;
    void *mapping; // of the plan's file, until the instance is made
    size_t mapping_size;
    clcc_plan *plan;
    clcc_instance *instance;
    void **inputs; // each from malloc
    void **outputs;
    clcc_pinned *pinned; // NULL, or one for each input and output
    void *binary;        // from malloc
    json_t *result;
} Job;

// Fails with the instance's message unless `status` is CLCC_OK.
static inline void require_ok(const Job *job, clcc_status status) {
    if (status != CLCC_OK)
        fail(job->context, "%s", clcc_last_error(job->instance));
}

// plan_path.c
void open_plan(Job *job);
void unmap_plan(Job *job);

// tensors.c
// Returns whether every input was given, or is empty.
bool load_inputs(Job *job);
void save_outputs(const Job *job);
void compare_outputs(const Job *job);
void describe_outputs(const Job *job);
const char *tensor_text(Context *context, const clcc_tensor *tensor); // "float32 1x3x224x224"

// measure.c
void bench(Job *job);
void profile(Job *job);

// serve.c
// Ends the process when its standard input is closed, even while a kernel or the driver's compiler hangs.
void end_with_input(Context *context);
void serve(Job *job);

// report.c
void print_result(const Job *job);
