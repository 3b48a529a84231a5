// --bench, --profile and --trace.
#include "runtime/clock.h"
#include "support/files.h"
#include "tools/clcc-run/job.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_SAMPLES = 5, MOST_SAMPLES = 100000, MOST_PROFILE_SAMPLES = 200 };

typedef LIST(double) Samples;

typedef struct {
    Job *job;
    void *const *inputs, *const *outputs; // NULL to leave the tensors on the device
    Samples enqueue_times;
    double cpu_ms; // of all this process's threads, for each sampled run
} Run;

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double percentile(Samples samples, int percent) {
    if (!samples.items)
        return 0;
    qsort(samples.items, (size_t)samples.count, sizeof(double), compare_times);
    return samples.items[(samples.count - 1) * percent / 100];
}

static void set_time(json_t *object, const char *key, double ms) {
    json_object_set_new(object, key, json_real(ms));
}

static double time_one_run(Run *run) {
    Job *job = run->job;
    double start = clock_ms();
    if (run->inputs) {
        require_ok(job, clcc_run(job->instance, (const void *const *)run->inputs, run->outputs));
        return clock_ms() - start;
    }
    require_ok(job, clcc_enqueue(job->instance, 0, NULL, NULL));
    double enqueued = clock_ms();
    require_ok(job, clcc_wait(job->instance));
    double end = clock_ms();
    PUSH(job->context, run->enqueue_times, enqueued - start);
    return end - start;
}

static bool wants_more(const Job *job, int count, int most, double start) {
    return count < FEWEST_SAMPLES || (count < most && clock_ms() - start < job->request->seconds * 1e3);
}

// Lets the GPU's clock rise, and fills its caches.
static void warm_up(Run run) {
    double end = clock_ms() + run.job->request->seconds * 1e3 / 6;
    do
        time_one_run(&run);
    while (clock_ms() < end);
}

static Samples sample(Run *run) {
    warm_up(*run);
    Samples samples = {0};
    clock_t cpu_start = clock();
    for (double start = clock_ms(); wants_more(run->job, samples.count, MOST_SAMPLES, start);)
        PUSH(run->job->context, samples, time_one_run(run));
    run->cpu_ms = 1e3 * (double)(clock() - cpu_start) / CLOCKS_PER_SEC / samples.count;
    return samples;
}

// As an application would that keeps its frames and results in pinned memory.
static Run pinned_run(Job *job) {
    const clcc_plan *plan = job->plan;
    uint32_t count = plan->input_count + plan->output_count;
    job->pinned = job->pinned ? job->pinned : NEW_ARRAY(job->context, clcc_pinned, count);
    void **pointers = NEW_ARRAY(job->context, void *, count);
    for (uint32_t i = 0; i < count; i++) {
        bool is_input = i < plan->input_count;
        size_t size = clcc_tensor_size(is_input ? &plan->inputs[i] : &plan->outputs[i - plan->input_count]);
        if (!job->pinned[i].buffer)
            require_ok(job, clcc_pinned_create(job->instance, size, &job->pinned[i]));
        pointers[i] = is_input ? memcpy(job->pinned[i].data, job->inputs[i], size) : job->pinned[i].data;
    }
    return (Run){.job = job, .inputs = pointers, .outputs = pointers + plan->input_count};
}

void bench(Job *job) {
    Run on_device = {.job = job};
    Samples runs = sample(&on_device);
    json_object_set_new(job->result, "runs", json_integer(runs.count));
    set_time(job->result, "run_ms", percentile(runs, 50));
    set_time(job->result, "run_min_ms", percentile(runs, 0));
    set_time(job->result, "run_p90_ms", percentile(runs, 90));
    set_time(job->result, "enqueue_ms", percentile(on_device.enqueue_times, 50));

    Run pageable = {.job = job, .inputs = job->inputs, .outputs = job->outputs}, pinned = pinned_run(job);
    double pageable_ms = percentile(sample(&pageable), 50), pinned_ms = percentile(sample(&pinned), 50);
    set_time(job->result, "total_ms", pinned_ms < pageable_ms ? pinned_ms : pageable_ms);
    set_time(job->result, "total_pageable_ms", pageable_ms);
    set_time(job->result, "total_pinned_ms", pinned_ms);
    set_time(job->result, "total_cpu_ms", pageable.cpu_ms);
}

static double total_ms(const clcc_span *spans, uint32_t count) {
    double total = 0;
    for (uint32_t i = 0; i < count; i++)
        total += (double)(spans[i].end_ns - spans[i].start_ns) / 1e6;
    return total;
}

static json_t *launch_times(const Job *job, const Samples *samples) {
    json_t *launches = json_array();
    for (uint32_t i = 0; i < job->plan->launch_count; i++) {
        json_t *launch = json_launch(job->context, &job->plan->launches[i]);
        set_time(launch, "ms", percentile(samples[i], 50));
        json_array_append_new(launches, launch);
    }
    return launches;
}

// In the Trace Event format, whose times are microseconds.
static void write_trace(const Job *job, const clcc_span *spans, uint32_t count) {
    Context *context = job->context;
    const clcc_plan *plan = job->plan;
    json_t *trace = json_array();
    uint64_t origin = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (spans[i].end_ns == 0)
            continue;
        origin = origin ? origin : spans[i].start_ns;
        uint32_t launch = i - plan->input_count;
        bool is_input = i < plan->input_count, is_launch = !is_input && launch < plan->launch_count;
        const char *name = is_input    ? plan->inputs[i].name
                           : is_launch ? plan->launches[launch].label
                                       : plan->outputs[launch - plan->launch_count].name;
        const char *category = is_input ? "upload" : is_launch ? plan->launches[launch].kernel : "read-back";
        json_array_append_new(trace, json_pack("{so so ss sf sf si si}", "name", json_text(context, name), "cat",
                                               json_text(context, category), "ph", "X", "ts",
                                               (double)(int64_t)(spans[i].start_ns - origin) / 1e3, "dur",
                                               total_ms(&spans[i], 1) * 1e3, "pid", 1, "tid", 1));
    }
    trace = json_pack("{so}", "traceEvents", trace);
    size_t size = json_dumpb(trace, NULL, 0, JSON_REAL_PRECISION(12));
    char *text = allocate(context, size, 1);
    json_dumpb(trace, text, size, JSON_REAL_PRECISION(12));
    json_decref(trace);
    replace_files(context, &(FileContents){job->request->trace_path, {{text, size}}}, 1);
}

void profile(Job *job) {
    Context *context = job->context;
    const clcc_plan *plan = job->plan;
    uint32_t count = plan->input_count + plan->launch_count + plan->output_count;
    clcc_span *spans = NEW_ARRAY(context, clcc_span, count), *launch_spans = spans + plan->input_count;
    Samples *launches = NEW_ARRAY(context, Samples, plan->launch_count), uploads = {0}, readbacks = {0}, walls = {0};
    const void *const *inputs = (const void *const *)job->inputs;
    require_ok(job, clcc_profile(job->instance, inputs, job->outputs, spans));
    warm_up((Run){.job = job});
    for (double start = clock_ms(); wants_more(job, walls.count, MOST_PROFILE_SAMPLES, start);) {
        double before = clock_ms();
        require_ok(job, clcc_profile(job->instance, inputs, job->outputs, spans));
        PUSH(context, walls, clock_ms() - before);
        PUSH(context, uploads, total_ms(spans, plan->input_count));
        PUSH(context, readbacks, total_ms(launch_spans + plan->launch_count, plan->output_count));
        for (uint32_t i = 0; i < plan->launch_count; i++)
            PUSH(context, launches[i], total_ms(&launch_spans[i], 1));
    }
    double upload = percentile(uploads, 50), readback = percentile(readbacks, 50), wall = percentile(walls, 50),
           kernels = 0;
    for (uint32_t i = 0; i < plan->launch_count; i++)
        kernels += percentile(launches[i], 50);
    json_object_set_new(job->result, "profile",
                        json_pack("{sf sf sf sf sf so}", "upload_ms", upload, "kernels_ms", kernels, "readback_ms",
                                  readback, "idle_ms", wall - upload - kernels - readback, "wall_ms", wall, "launches",
                                  launch_times(job, launches)));
    if (job->request->trace_path)
        write_trace(job, spans, count);
}
