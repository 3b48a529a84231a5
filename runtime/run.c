// Runs an instance, on host memory or on the caller's buffers.
#include "instance.h"

#include <stdlib.h>

// `events` is NULL, or has room for one a launch.
static clcc_status enqueue_launches(clcc_instance *instance, cl_command_queue queue, uint32_t first, uint32_t count,
                                    cl_event *events) {
    TRY(clcc_launches_rebind(instance));
    for (uint32_t i = 0; i < count; i++)
        TRY(clcc_launch_enqueue(instance, queue, first + i, events ? &events[i] : NULL));
    return CLCC_OK;
}

static clcc_status flush(clcc_instance *instance) {
    return CHECK(instance, instance->device.cl.Flush(instance->device.queue), "flushing the queue");
}

clcc_status clcc_enqueue(clcc_instance *instance, uint32_t wait_count, const clcc_event *wait_list, clcc_event *done) {
    const OpenCL *cl = &instance->device.cl;
    cl_command_queue queue = instance->device.queue;
    if (done)
        *done = NULL;
    if (wait_count)
        TRY(CHECK(instance, cl->EnqueueBarrierWithWaitList(queue, wait_count, wait_list, NULL), "waiting for events"));
    TRY(enqueue_launches(instance, queue, 0, instance->plan.launch_count, NULL));
    if (done)
        TRY(CHECK(instance, cl->EnqueueBarrierWithWaitList(queue, 0, NULL, done), "making an event"));
    clcc_status status = flush(instance);
    if (status != CLCC_OK && done) {
        cl->ReleaseEvent(*done);
        *done = NULL;
    }
    return status;
}

clcc_status clcc_enqueue_slice(clcc_instance *instance, uint32_t first_launch, uint32_t launch_count) {
    if ((uint64_t)first_launch + launch_count > instance->plan.launch_count)
        return FAIL(&instance->error, CLCC_ERROR_ARGUMENT, "the slice ends after the plan's %u launches",
                    instance->plan.launch_count);
    TRY(enqueue_launches(instance, instance->device.queue, first_launch, launch_count, NULL));
    return flush(instance);
}

clcc_status clcc_wait(clcc_instance *instance) {
    return CHECK(instance, instance->device.cl.Finish(instance->device.queue), "running the kernels");
}

// `events` is NULL, or has room for one for each input, launch and output.
static clcc_status enqueue_host_run(clcc_instance *instance, cl_command_queue queue, const void *const *inputs,
                                    void *const *outputs, cl_event *events) {
    const OpenCL *cl = &instance->device.cl;
    const clcc_plan *plan = &instance->plan;
    TRY(clcc_bind(instance, NULL, NULL));
    for (uint32_t i = 0; i < plan->input_count; i++) {
        const Binding *input = &instance->bindings[i];
        if (input->size == 0)
            continue;
        if (!inputs || !inputs[i])
            return FAIL(&instance->error, CLCC_ERROR_ARGUMENT, "input '%s' is NULL", input->tensor->name);
        TRY(CHECK(instance,
                  cl->EnqueueWriteBuffer(queue, input->own, CL_FALSE, 0, input->size, inputs[i], 0, NULL,
                                         events ? &events[i] : NULL),
                  "uploading an input"));
    }
    TRY(enqueue_launches(instance, queue, 0, plan->launch_count, events ? events + plan->input_count : NULL));
    for (uint32_t i = 0; outputs && i < plan->output_count; i++) {
        const Binding *output = &instance->bindings[plan->input_count + i];
        cl_event *event = events ? &events[plan->input_count + plan->launch_count + i] : NULL;
        if (output->size && outputs[i])
            TRY(CHECK(instance,
                      cl->EnqueueReadBuffer(queue, output->own, CL_FALSE, 0, output->size, outputs[i], 0, NULL, event),
                      "reading an output"));
    }
    return CLCC_OK;
}

static clcc_status run_on_host(clcc_instance *instance, cl_command_queue queue, const void *const *inputs,
                               void *const *outputs, cl_event *events) {
    clcc_status status = enqueue_host_run(instance, queue, inputs, outputs, events);
    // Even after a failure: the transfers that were enqueued still use the caller's memory.
    cl_int code = instance->device.cl.Finish(queue);
    return status != CLCC_OK ? status : CHECK(instance, code, "running the kernels");
}

clcc_status clcc_run(clcc_instance *instance, const void *const *inputs, void *const *outputs) {
    return run_on_host(instance, instance->device.queue, inputs, outputs, NULL);
}

static clcc_status read_time(clcc_instance *instance, cl_event event, cl_profiling_info which, uint64_t *time) {
    return CHECK(instance, instance->device.cl.GetEventProfilingInfo(event, which, sizeof *time, time, NULL),
                 "reading an event's time");
}

static clcc_status read_span(clcc_instance *instance, cl_event event, clcc_span *span) {
    TRY(read_time(instance, event, CL_PROFILING_COMMAND_START, &span->start_ns));
    return read_time(instance, event, CL_PROFILING_COMMAND_END, &span->end_ns);
}

clcc_status clcc_profile(clcc_instance *instance, const void *const *inputs, void *const *outputs, clcc_span *spans) {
    const Device *device = &instance->device;
    TRY(clcc_wait(instance));
    // A queue of its own, since profiling slows some drivers and hangs a few.
    cl_int code = CL_SUCCESS;
    if (!instance->profiling_queue)
        instance->profiling_queue =
            device->cl.CreateCommandQueue(device->context, device->id, CL_QUEUE_PROFILING_ENABLE, &code);
    TRY(CHECK(instance, code, "making a profiling queue"));
    size_t count = (size_t)instance->binding_count + instance->plan.launch_count;
    cl_event *events = calloc(count + 1, sizeof(cl_event));
    if (!events)
        return FAIL_MEMORY(&instance->error);
    clcc_status status = run_on_host(instance, instance->profiling_queue, inputs, outputs, events);
    for (size_t i = 0; i < count; i++) {
        spans[i] = (clcc_span){0};
        if (events[i] && status == CLCC_OK)
            status = read_span(instance, events[i], &spans[i]);
        if (events[i])
            device->cl.ReleaseEvent(events[i]);
    }
    free(events);
    return status;
}
