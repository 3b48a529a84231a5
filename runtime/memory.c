// An instance's buffers and images, and the caller's pinned buffers.
#include "instance.h"

#include <inttypes.h>
#include <stdlib.h>

// OpenCL has no empty buffers.
static size_t allocated_size(size_t size) {
    return size ? size : 1;
}

static clcc_status make_buffer(clcc_instance *instance, cl_mem_flags flags, uint64_t size, cl_mem *buffer) {
    const Device *device = &instance->device;
    if (size > device->largest_allocation || size > PTRDIFF_MAX)
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED,
                    "a buffer of %" PRIu64 " bytes is needed, and %s allows %" PRIu64
                    "; use smaller inputs or --precision fp16",
                    size, device->name, (uint64_t)device->largest_allocation);
    cl_int code;
    *buffer = device->cl.CreateBuffer(device->context, flags, allocated_size((size_t)size), NULL, &code);
    return CHECK(instance, code, "making a buffer");
}

static clcc_status upload(clcc_instance *instance, cl_mem buffer, const void *contents, size_t size) {
    const Device *device = &instance->device;
    return CHECK(instance,
                 device->cl.EnqueueWriteBuffer(device->queue, buffer, CL_TRUE, 0, size, contents, 0, NULL, NULL),
                 "filling a buffer");
}

static clcc_status make_image(clcc_instance *instance, const clcc_memory *memory, const void *pixels, cl_mem *image) {
    const Device *device = &instance->device;
    if (!device->has_images || memory->width > device->largest_image_width ||
        memory->height > device->largest_image_height)
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED,
                    "the plan needs an image of %ux%u pixels, and %s allows %zux%zu; compile with -t generic",
                    memory->width, memory->height, device->name, device->has_images ? device->largest_image_width : 0,
                    device->has_images ? device->largest_image_height : 0);
    cl_image_format format = {CL_RGBA, memory->kind == CLCC_MEMORY_HALF_IMAGE ? CL_HALF_FLOAT : CL_FLOAT};
    cl_image_desc shape = {
        .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = memory->width, .image_height = memory->height};
    cl_int code;
    *image = device->cl.CreateImage(device->context, CL_MEM_READ_ONLY, &format, &shape, NULL, &code);
    TRY(CHECK(instance, code, "making an image"));
    const size_t origin[3] = {0}, region[3] = {memory->width, memory->height, 1};
    code = device->cl.EnqueueWriteImage(device->queue, *image, CL_TRUE, origin, region, 0, 0, pixels, 0, NULL, NULL);
    return CHECK(instance, code, "filling an image");
}

static clcc_status make_memory(clcc_instance *instance, const clcc_memory *memory, cl_mem *object) {
    instance->info.device_bytes += memory->size ? memory->size : allocated_size(0);
    if (memory->kind == CLCC_MEMORY_SCRATCH || memory->size == 0)
        return make_buffer(instance, CL_MEM_READ_WRITE, memory->size, object);
    const void *contents = (const char *)instance->plan.weights + memory->offset;
    if (memory->kind != CLCC_MEMORY_WEIGHTS)
        return make_image(instance, memory, contents, object);
    // Written and not copied at creation, since a driver may keep that copy on the host as well.
    TRY(make_buffer(instance, CL_MEM_READ_ONLY, memory->size, object));
    return upload(instance, *object, contents, (size_t)memory->size);
}

static clcc_status make_binding(clcc_instance *instance, const clcc_tensor *tensor, Binding *binding) {
    binding->tensor = tensor;
    binding->size = clcc_tensor_size(tensor);
    TRY(make_buffer(instance, CL_MEM_READ_WRITE, binding->size, &binding->own));
    binding->bound = (Place){binding->own, binding->own, 0};
    size_t size = allocated_size(binding->size);
    instance->info.device_bytes += size;
    if (binding >= instance->bindings + instance->plan.input_count)
        return CLCC_OK;
    // The warm-up reads the inputs.
    void *zeros = calloc(size, 1);
    clcc_status status = zeros ? upload(instance, binding->own, zeros, size) : FAIL_MEMORY(&instance->error);
    free(zeros);
    return status;
}

clcc_status clcc_memory_create(clcc_instance *instance) {
    const clcc_plan *plan = &instance->plan;
    instance->binding_count = plan->input_count + plan->output_count;
    instance->memories = calloc((size_t)plan->memory_count + 1, sizeof(cl_mem));
    instance->bindings = calloc((size_t)instance->binding_count + 1, sizeof(Binding));
    if (!instance->memories || !instance->bindings)
        return FAIL_MEMORY(&instance->error);
    for (uint32_t i = 0; i < plan->memory_count; i++)
        TRY(make_memory(instance, &plan->memories[i], &instance->memories[i]));
    for (uint32_t i = 0; i < instance->binding_count; i++)
        TRY(make_binding(instance, i < plan->input_count ? &plan->inputs[i] : &plan->outputs[i - plan->input_count],
                         &instance->bindings[i]));
    return CLCC_OK;
}

static void release_object(const clcc_instance *instance, cl_mem object) {
    if (object)
        instance->device.cl.ReleaseMemObject(object);
}

void clcc_memory_release(clcc_instance *instance) {
    for (uint32_t i = 0; instance->memories && i < instance->plan.memory_count; i++)
        release_object(instance, instance->memories[i]);
    for (uint32_t i = 0; instance->bindings && i < instance->binding_count; i++) {
        if (instance->bindings[i].bound.buffer != instance->bindings[i].own)
            release_object(instance, instance->bindings[i].bound.buffer);
        release_object(instance, instance->bindings[i].own);
    }
    free(instance->memories);
    free(instance->bindings);
}

clcc_status clcc_pinned_create(clcc_instance *instance, size_t size, clcc_pinned *pinned) {
    *pinned = (clcc_pinned){.size = size};
    TRY(make_buffer(instance, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, size, &pinned->buffer));
    clcc_status status = clcc_pinned_map(instance, pinned);
    if (status != CLCC_OK)
        clcc_pinned_destroy(instance, pinned);
    return status;
}

clcc_status clcc_pinned_map(clcc_instance *instance, clcc_pinned *pinned) {
    const Device *device = &instance->device;
    if (pinned->data)
        return clcc_wait(instance);
    cl_int code;
    pinned->data = device->cl.EnqueueMapBuffer(device->queue, pinned->buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0,
                                               allocated_size(pinned->size), 0, NULL, NULL, &code);
    return CHECK(instance, code, "mapping a buffer");
}

clcc_status clcc_pinned_unmap(clcc_instance *instance, clcc_pinned *pinned) {
    const Device *device = &instance->device;
    if (pinned->data)
        TRY(CHECK(instance,
                  device->cl.EnqueueUnmapMemObject(device->queue, pinned->buffer, pinned->data, 0, NULL, NULL),
                  "unmapping a buffer"));
    pinned->data = NULL;
    return CLCC_OK;
}

void clcc_pinned_destroy(clcc_instance *instance, clcc_pinned *pinned) {
    clcc_pinned_unmap(instance, pinned);
    release_object(instance, pinned->buffer);
    *pinned = (clcc_pinned){0};
}
