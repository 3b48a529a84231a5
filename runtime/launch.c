// One kernel object for each launch, with its arguments set and its work-group fitted to the device.
#include "instance.h"

#include <stdlib.h>

static Binding *binding_of(const clcc_instance *instance, const clcc_argument *argument) {
    if (argument->kind == CLCC_ARGUMENT_INPUT)
        return &instance->bindings[argument->value];
    if (argument->kind == CLCC_ARGUMENT_OUTPUT)
        return &instance->bindings[instance->plan.input_count + argument->value];
    return NULL;
}

static clcc_status check_launch(clcc_instance *instance, uint32_t index, cl_int code, const char *doing) {
    clcc_status status = CHECK(instance, code, doing);
    const clcc_launch *launch = &instance->plan.launches[index];
    if (status != CLCC_OK)
        clcc_error_append(&instance->error, " %s (%s)", launch->kernel, launch->label);
    return status;
}

static clcc_status set_arguments(clcc_instance *instance, uint32_t index, bool only_changed) {
    const clcc_launch *launch = &instance->plan.launches[index];
    for (uint32_t i = 0; i < launch->argument_count; i++) {
        const clcc_argument *argument = &instance->plan.arguments[launch->first_argument + i];
        const Binding *binding = binding_of(instance, argument);
        if (only_changed && !(binding && binding->changed))
            continue;
        bool is_number = argument->kind == CLCC_ARGUMENT_NUMBER;
        const void *value = is_number ? (const void *)&argument->value
                            : binding ? &binding->bound.buffer
                                      : &instance->memories[argument->value];
        cl_int code = instance->device.cl.SetKernelArg(instance->launches[index].kernel, i,
                                                       is_number ? sizeof(cl_uint) : sizeof(cl_mem), value);
        TRY(check_launch(instance, index, code, "setting an argument of"));
    }
    return CLCC_OK;
}

static uint64_t group_size(const size_t *local) {
    return (uint64_t)local[0] * local[1] * local[2];
}

static cl_int ask_kernel(const clcc_instance *instance, uint32_t index, cl_kernel_work_group_info what, void *value,
                         size_t size) {
    const Device *device = &instance->device;
    return device->cl.GetKernelWorkGroupInfo(instance->launches[index].kernel, device->id, what, size, value, NULL);
}

static void shrink_group(size_t *local, size_t limit, const size_t *side_limits) {
    for (int axis = 0; axis < 3; axis++)
        while (local[axis] > side_limits[axis] && local[axis] > 1)
            local[axis] /= 2;
    while (group_size(local) > limit && group_size(local) > 1) {
        int longest = local[2] >= local[1] ? 2 : 1;
        local[local[0] > local[longest] ? 0 : longest] /= 2;
    }
}

static clcc_status fit_group(clcc_instance *instance, uint32_t index) {
    const clcc_launch *launch = &instance->plan.launches[index];
    ReadyLaunch *ready = &instance->launches[index];
    for (int axis = 0; axis < 3; axis++) {
        ready->global[axis] = launch->global[axis];
        ready->local[axis] = launch->local[axis];
    }
    // A fixed group is tried as it is, since some drivers run larger groups than they report.
    if (launch->fixed_group || launch->local[0] == 0)
        return CLCC_OK;
    size_t limit;
    TRY(check_launch(instance, index, ask_kernel(instance, index, CL_KERNEL_WORK_GROUP_SIZE, &limit, sizeof limit),
                     "asking about"));
    shrink_group(ready->local, limit, instance->device.largest_group_side);
    for (int axis = 0; axis < 3; axis++)
        ready->global[axis] = (ready->global[axis] + ready->local[axis] - 1) / ready->local[axis] * ready->local[axis];
    return CLCC_OK;
}

clcc_status clcc_launches_create(clcc_instance *instance) {
    instance->launches = calloc(instance->plan.launch_count, sizeof(ReadyLaunch));
    if (!instance->launches)
        return FAIL_MEMORY(&instance->error);
    for (uint32_t i = 0; i < instance->plan.launch_count; i++) {
        cl_int code;
        instance->launches[i].kernel =
            instance->device.cl.CreateKernel(instance->program, instance->plan.launches[i].kernel, &code);
        TRY(check_launch(instance, i, code, "making kernel"));
        TRY(set_arguments(instance, i, false));
        TRY(fit_group(instance, i));
    }
    return CLCC_OK;
}

clcc_status clcc_launches_rebind(clcc_instance *instance) {
    if (!instance->bindings_changed)
        return CLCC_OK;
    for (uint32_t i = 0; i < instance->plan.launch_count; i++)
        TRY(set_arguments(instance, i, true));
    for (uint32_t i = 0; i < instance->binding_count; i++)
        instance->bindings[i].changed = false;
    instance->bindings_changed = false;
    return CLCC_OK;
}

// Returns CLCC_ERROR_UNSUPPORTED, with the reason, if the launch asks for more than the device has.
static clcc_status check_limits(clcc_instance *instance, uint32_t index) {
    const Device *device = &instance->device;
    const size_t *local = instance->launches[index].local, *sides = device->largest_group_side;
    size_t limit;
    cl_ulong local_memory;
    if (ask_kernel(instance, index, CL_KERNEL_WORK_GROUP_SIZE, &limit, sizeof limit) != CL_SUCCESS ||
        ask_kernel(instance, index, CL_KERNEL_LOCAL_MEM_SIZE, &local_memory, sizeof local_memory) != CL_SUCCESS)
        return CLCC_OK;
    if (group_size(local) > limit || local[0] > sides[0] || local[1] > sides[1] || local[2] > sides[2])
        clcc_error_append(&instance->error,
                          ": it needs work-groups of %zux%zux%zu, and %s allows it %zu work-items within %zux%zux%zu",
                          local[0], local[1], local[2], device->name, limit, sides[0], sides[1], sides[2]);
    else if (local_memory > device->local_memory_size)
        clcc_error_append(&instance->error, ": it needs %zu bytes of local memory, and %s has %zu",
                          (size_t)local_memory, device->name, (size_t)device->local_memory_size);
    else
        return CLCC_OK;
    clcc_error_append(&instance->error, "; the plan is for %s, so compile with -t native or -t generic",
                      instance->plan.target);
    return CLCC_ERROR_UNSUPPORTED;
}

static clcc_status enqueue_range(clcc_instance *instance, cl_command_queue queue, uint32_t index, const size_t *global,
                                 cl_event *event) {
    const ReadyLaunch *launch = &instance->launches[index];
    if (!launch->global[0] || !launch->global[1] || !launch->global[2])
        return CLCC_OK;
    cl_int code = instance->device.cl.EnqueueNDRangeKernel(queue, launch->kernel, 3, NULL, global,
                                                           launch->local[0] ? launch->local : NULL, 0, NULL, event);
    if (code == CL_SUCCESS)
        return CLCC_OK;
    clcc_status status = check_launch(instance, index, code, "launching");
    TRY(check_limits(instance, index));
    return status;
}

clcc_status clcc_launch_enqueue(clcc_instance *instance, cl_command_queue queue, uint32_t index, cl_event *event) {
    return enqueue_range(instance, queue, index, instance->launches[index].global, event);
}

clcc_status clcc_launches_warm_up(clcc_instance *instance, bool in_full) {
    for (uint32_t i = 0; i < instance->plan.launch_count; i++) {
        const ReadyLaunch *launch = &instance->launches[i];
        TRY(enqueue_range(instance, instance->device.queue, i,
                          in_full || !launch->local[0] ? launch->global : launch->local, NULL));
    }
    return clcc_wait(instance);
}
