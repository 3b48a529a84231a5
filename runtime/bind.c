// Checks the caller's buffers, and binds them to the inputs and outputs.
#include "instance.h"

// In bytes. Kernels load aligned vectors, and a driver may use host memory where it lies.
enum { WIDEST_VECTOR = 128 };

static const char *role_of(const clcc_instance *instance, uint32_t index) {
    return index < instance->plan.input_count ? "input" : "output";
}

static cl_mem chosen_buffer(const clcc_instance *instance, const clcc_buffer *inputs, const clcc_buffer *outputs,
                            uint32_t index) {
    uint32_t input_count = instance->plan.input_count;
    const clcc_buffer *buffers = index < input_count ? inputs : outputs;
    cl_mem buffer = buffers ? buffers[index < input_count ? index : index - input_count] : NULL;
    return buffer ? buffer : instance->bindings[index].own;
}

static clcc_status ask_buffer(clcc_instance *instance, cl_mem buffer, cl_mem_info what, void *value, size_t size) {
    return CHECK(instance, instance->device.cl.GetMemObjectInfo(buffer, what, size, value, NULL),
                 "asking about a buffer");
}

static clcc_status check_buffer(clcc_instance *instance, uint32_t index, cl_mem buffer, uintptr_t host_address) {
    const Binding *binding = &instance->bindings[index];
    const char *role = role_of(instance, index), *name = binding->tensor->name;
    size_t size;
    cl_context context;
    cl_mem_object_type type;
    cl_mem_flags flags;
    TRY(ask_buffer(instance, buffer, CL_MEM_SIZE, &size, sizeof size));
    TRY(ask_buffer(instance, buffer, CL_MEM_CONTEXT, &context, sizeof(cl_context)));
    TRY(ask_buffer(instance, buffer, CL_MEM_TYPE, &type, sizeof type));
    TRY(ask_buffer(instance, buffer, CL_MEM_FLAGS, &flags, sizeof flags));
    bool is_output = index >= instance->plan.input_count;
    const char *fault = context != instance->device.context     ? "belongs to another context"
                        : type != CL_MEM_OBJECT_BUFFER          ? "is an image"
                        : flags & CL_MEM_WRITE_ONLY             ? "is write-only, and kernels may read it"
                        : flags & CL_MEM_READ_ONLY && is_output ? "is read-only"
                        : host_address % WIDEST_VECTOR          ? "wraps host memory that is not aligned to 128 bytes"
                                                                : NULL;
    if (fault)
        return FAIL(&instance->error, CLCC_ERROR_ARGUMENT, "the buffer of %s '%s' %s", role, name, fault);
    if (size < binding->size)
        return FAIL(&instance->error, CLCC_ERROR_ARGUMENT, "%s '%s' takes %zu bytes, and its buffer has %zu", role,
                    name, binding->size, size);
    return CLCC_OK;
}

// Sets the binding's `wanted`.
static clcc_status consider_buffer(clcc_instance *instance, uint32_t index, cl_mem buffer) {
    Binding *binding = &instance->bindings[index];
    binding->wanted = buffer == binding->bound.buffer ? binding->bound : (Place){buffer, buffer, 0};
    if (buffer == binding->own || buffer == binding->bound.buffer)
        return CLCC_OK;
    void *host_memory;
    TRY(ask_buffer(instance, buffer, CL_MEM_HOST_PTR, &host_memory, sizeof host_memory));
    TRY(check_buffer(instance, index, buffer, (uintptr_t)host_memory));
    if (host_memory) {
        binding->wanted = (Place){buffer, NULL, (uintptr_t)host_memory};
        return CLCC_OK;
    }
    cl_mem parent;
    TRY(ask_buffer(instance, buffer, CL_MEM_ASSOCIATED_MEMOBJECT, &parent, sizeof(cl_mem)));
    binding->wanted.whole = parent ? parent : buffer;
    return ask_buffer(instance, buffer, CL_MEM_OFFSET, &binding->wanted.offset, sizeof(size_t));
}

static bool overlap(const Binding *a, const Binding *b) {
    return a->wanted.whole == b->wanted.whole && a->wanted.offset < b->wanted.offset + b->size &&
           b->wanted.offset < a->wanted.offset + a->size;
}

// The kernels' parameters are `restrict`.
static clcc_status check_apart(clcc_instance *instance, uint32_t index) {
    const Binding *output = &instance->bindings[index];
    for (uint32_t other = 0; other < index && output->wanted.buffer != output->own; other++)
        if (overlap(output, &instance->bindings[other]))
            return FAIL(&instance->error, CLCC_ERROR_ARGUMENT,
                        "output '%s' shares its buffer with %s '%s'; give each output its own", output->tensor->name,
                        role_of(instance, other), instance->bindings[other].tensor->name);
    return CLCC_OK;
}

static clcc_status bind_wanted(clcc_instance *instance, Binding *binding) {
    if (binding->wanted.buffer == binding->bound.buffer)
        return CLCC_OK;
    if (binding->wanted.buffer != binding->own)
        TRY(CHECK(instance, instance->device.cl.RetainMemObject(binding->wanted.buffer), "retaining a buffer"));
    if (binding->bound.buffer != binding->own)
        instance->device.cl.ReleaseMemObject(binding->bound.buffer);
    binding->bound = binding->wanted;
    binding->changed = instance->bindings_changed = true;
    return CLCC_OK;
}

clcc_status clcc_bind(clcc_instance *instance, const clcc_buffer *inputs, const clcc_buffer *outputs) {
    for (uint32_t i = 0; i < instance->binding_count; i++)
        TRY(consider_buffer(instance, i, chosen_buffer(instance, inputs, outputs, i)));
    for (uint32_t i = instance->plan.input_count; i < instance->binding_count; i++)
        TRY(check_apart(instance, i));
    for (uint32_t i = 0; i < instance->binding_count; i++)
        TRY(bind_wanted(instance, &instance->bindings[i]));
    return CLCC_OK;
}
