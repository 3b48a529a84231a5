// Makes, describes and destroys instances.
#include "instance.h"

#include "clock.h"

#include <stdlib.h>
#include <string.h>

static const clcc_options default_options;

static clcc_status check_needs(clcc_instance *instance) {
    // A loader has the functions of 1.2 even where the driver has not, and calling one would crash.
    const char *version = instance->device.version;
    if (strncmp(version, "OpenCL 1.", 9) == 0 && version[9] < '2')
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED, "%s has %s, and plans need 1.2; update its driver",
                    instance->device.name, version);
    if (instance->plan.needs & CLCC_NEEDS_DOUBLE && !clcc_device_has(&instance->device, "cl_khr_fp64"))
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED,
                    "the model computes in float64, which %s lacks; export it in float32", instance->device.name);
    return CLCC_OK;
}

static clcc_status prepare(clcc_instance *instance, const clcc_options *options) {
    const clcc_plan *plan = &instance->plan;
    Device *device = &instance->device;
    TRY(clcc_plan_check(plan, &instance->error));
    double start = clock_ms();
    TRY(clcc_device_open(device, options, &instance->error));
    TRY(check_needs(instance));
    clcc_info *info = &instance->info;
    *info = (clcc_info){
        .inputs = plan->inputs,
        .outputs = plan->outputs,
        .input_count = plan->input_count,
        .output_count = plan->output_count,
        .launch_count = plan->launch_count,
        .device = device->name,
        .device_version = device->version,
        .driver_version = device->driver_version,
        .platform = device->platform_name,
        .is_cpu = (device->type & CL_DEVICE_TYPE_CPU) != 0,
        .program = "none",
        .context = device->context,
        .queue = device->queue,
    };
    info->context_ms = lap_ms(&start);
    TRY(clcc_memory_create(instance));
    info->upload_ms = lap_ms(&start);
    if (plan->launch_count)
        TRY(clcc_program_create(instance, options));
    info->program_ms = lap_ms(&start);
    instance->error.message[0] = '\0';
    return CLCC_OK;
}

clcc_status clcc_create(const clcc_plan *plan, const clcc_options *options, clcc_instance **instance) {
    options = options ? options : &default_options;
    *instance = calloc(1, sizeof **instance);
    if (!*instance)
        return FAIL_MEMORY(options->error);
    (*instance)->plan = *plan;
    clcc_status status = prepare(*instance, options);
    if (status != CLCC_OK) {
        clcc_error_set(options->error, "%s", (*instance)->error.message);
        clcc_destroy(*instance);
        *instance = NULL;
    }
    return status;
}

clcc_status clcc_load(const void *bytes, size_t size, const clcc_options *options, clcc_instance **instance) {
    *instance = NULL;
    clcc_plan *plan;
    TRY(clcc_plan_read(bytes, size, &plan, options ? options->error : NULL));
    clcc_status status = clcc_create(plan, options, instance);
    if (status == CLCC_OK)
        (*instance)->owned_plan = plan;
    else
        clcc_plan_free(plan);
    return status;
}

clcc_status clcc_create_paired(const clcc_plan *tables, uint64_t checksum, const void *bytes, size_t size,
                               const clcc_options *options, clcc_instance **instance) {
    *instance = NULL;
    clcc_error *error = options ? options->error : NULL;
    clcc_plan *file;
    TRY(clcc_plan_read(bytes, size, &file, error));
    clcc_plan plan = *tables;
    plan.source = file->source;
    plan.weights = file->weights;
    plan.weights_size = file->weights_size;
    plan.modules = file->modules;
    plan.module_count = file->module_count;
    clcc_status status = clcc_plan_checksum(file) == checksum
                             ? clcc_create(&plan, options, instance)
                             : FAIL(error, CLCC_ERROR_PLAN,
                                    "the .plan and the .c file come from different compilations; "
                                    "compile the model again, and rebuild the program");
    clcc_plan_free(file);
    return status;
}

void clcc_destroy(clcc_instance *instance) {
    if (!instance)
        return;
    Device *device = &instance->device;
    if (device->queue)
        device->cl.Finish(device->queue);
    if (instance->profiling_queue)
        device->cl.ReleaseCommandQueue(instance->profiling_queue);
    clcc_program_release(instance);
    clcc_memory_release(instance);
    clcc_device_close(device);
    clcc_plan_free(instance->owned_plan);
    free(instance);
}

const clcc_info *clcc_describe(const clcc_instance *instance) {
    return &instance->info;
}

const char *clcc_last_error(const clcc_instance *instance) {
    return instance->error.message;
}
