#include "tests/runtime/shim.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

Shim shim;
static OpenCL real;

[[gnu::constructor]] static void start() {
    void *library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_LOCAL);
#define AS_REAL(name) real.name = (typeof(real.name))dlsym(library, "cl" #name);
    OPENCL_FUNCTIONS(AS_REAL)
    const char *group_limit = getenv("SHIM_GROUP_LIMIT");
    shim.group_limit = group_limit ? strtoul(group_limit, nullptr, 10) : 0;
    shim.log = getenv("SHIM_LOG");
    shim.poison = getenv("SHIM_POISON");
}

// Returns whether the call may go ahead.
static bool enter(Call call, const char *name, size_t bytes) {
    if (shim.log)
        fprintf(stderr, "shim: %s %zu\n", name, bytes);
    shim.allocated_bytes += bytes;
    shim.calls[call]++;
    shim.last_call[call] = ++shim.total_calls;
    return shim.total_calls != shim.failing_call;
}

static cl_int referenced(cl_int code, bool makes_reference) {
    shim.references += code == CL_SUCCESS && makes_reference;
    return code;
}

static void *created(void *object) {
    shim.references += object != nullptr;
    return object;
}

static void *refused(cl_int *code, cl_int why) {
    if (code)
        *code = why;
    return nullptr;
}

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
#define ENTER(name) enter(CALL_##name, #name, 0)
#define PASS(name, parameters, arguments, makes_reference)                                                             \
    cl_int cl##name parameters {                                                                                       \
        return ENTER(name) ? referenced(real.name arguments, makes_reference) : CL_OUT_OF_RESOURCES;                   \
    }
#define CREATE(Type, name, parameters, arguments)                                                                      \
    Type cl##name parameters {                                                                                         \
        return ENTER(name) ? created(real.name arguments) : refused(code, CL_OUT_OF_RESOURCES);                        \
    }
#define RETAIN(Type, name) PASS(Retain##name, (Type object), (object), true)
#define RELEASE(Type, name)                                                                                            \
    cl_int clRelease##name(Type object) {                                                                              \
        shim.references--;                                                                                             \
        return real.Release##name(object);                                                                             \
    }
#define QUESTION cl_uint what, size_t size, void *value, size_t *used
#define ASK(Type, name) PASS(name, (Type object, QUESTION), (object, what, size, value, used), false)
#define EVENTS cl_uint wait_count, const cl_event *waits, cl_event *event
#define ENQUEUE(name, parameters, ...) PASS(Enqueue##name, parameters, (queue, __VA_ARGS__, event), event != nullptr)

// clang-format off
PASS(GetPlatformIDs, (cl_uint room, cl_platform_id *ids, cl_uint *count), (room, ids, count), false)
PASS(GetDeviceIDs, (cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *count),
     (platform, type, room, ids, count), false)
ASK(cl_platform_id, GetPlatformInfo)
ASK(cl_context, GetContextInfo)
ASK(cl_command_queue, GetCommandQueueInfo)
ASK(cl_mem, GetMemObjectInfo)
ASK(cl_program, GetProgramInfo)
ASK(cl_event, GetEventProfilingInfo)
PASS(GetProgramBuildInfo, (cl_program program, cl_device_id device, QUESTION),
     (program, device, what, size, value, used), false)
CREATE(cl_context, CreateContext,
       (const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
        void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *code),
       (properties, count, devices, notify, data, code))
CREATE(cl_command_queue, CreateCommandQueue,
       (cl_context context, cl_device_id device, cl_command_queue_properties properties, cl_int *code),
       (context, device, properties, code))
CREATE(cl_program, CreateProgramWithSource,
       (cl_context context, cl_uint count, const char **texts, const size_t *lengths, cl_int *code),
       (context, count, texts, lengths, code))
CREATE(cl_kernel, CreateKernel, (cl_program program, const char *name, cl_int *code), (program, name, code))
RETAIN(cl_context, Context)
RETAIN(cl_command_queue, CommandQueue)
RETAIN(cl_mem, MemObject)
RELEASE(cl_context, Context)
RELEASE(cl_command_queue, CommandQueue)
RELEASE(cl_mem, MemObject)
RELEASE(cl_program, Program)
RELEASE(cl_kernel, Kernel)
RELEASE(cl_event, Event)
PASS(BuildProgram,
     (cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
      void (*notify)(cl_program, void *), void *data),
     (program, count, devices, options, notify, data), false)
PASS(SetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value), (kernel, index, size, value),
     false)
ENQUEUE(ReadBuffer, (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size, void *to, EVENTS),
        buffer, blocks, at, size, to, wait_count, waits)
ENQUEUE(WriteBuffer,
        (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size, const void *from, EVENTS),
        buffer, blocks, at, size, from, wait_count, waits)
ENQUEUE(WriteImage,
        (cl_command_queue queue, cl_mem image, cl_bool blocks, const size_t *origin, const size_t *region, size_t row,
         size_t slice, const void *from, EVENTS),
        image, blocks, origin, region, row, slice, from, wait_count, waits)
ENQUEUE(BarrierWithWaitList, (cl_command_queue queue, EVENTS), wait_count, waits)
ENQUEUE(UnmapMemObject, (cl_command_queue queue, cl_mem buffer, void *data, EVENTS), buffer, data, wait_count, waits)
PASS(Flush, (cl_command_queue queue), (queue), false)
// clang-format on

// A queue that fails has still come to its end.
cl_int clFinish(cl_command_queue queue) {
    cl_int code = real.Finish(queue);
    return ENTER(Finish) ? code : CL_OUT_OF_RESOURCES;
}

void *clGetExtensionFunctionAddressForPlatform(cl_platform_id platform, const char *name) {
    return ENTER(GetExtensionFunctionAddressForPlatform) ? real.GetExtensionFunctionAddressForPlatform(platform, name)
                                                         : nullptr;
}

cl_int clGetDeviceInfo(cl_device_id device, QUESTION) {
    cl_int code = ENTER(GetDeviceInfo) ? real.GetDeviceInfo(device, what, size, value, used) : CL_OUT_OF_RESOURCES;
    if (code != CL_SUCCESS || !value)
        return code;
    if (what == CL_DRIVER_VERSION && shim.driver_version)
        snprintf(value, size, "%s", shim.driver_version);
    if (what == CL_DEVICE_VERSION && shim.device_version)
        snprintf(value, size, "%s", shim.device_version);
    if (what == CL_DEVICE_EXTENSIONS && shim.hides_extensions)
        *(char *)value = '\0';
    if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && shim.allocation_limit)
        *(cl_ulong *)value = shim.allocation_limit;
    if ((what == CL_DEVICE_IMAGE2D_MAX_WIDTH || what == CL_DEVICE_IMAGE2D_MAX_HEIGHT) && shim.image_limit)
        *(size_t *)value = shim.image_limit;
    return code;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device, QUESTION) {
    if (!ENTER(GetKernelWorkGroupInfo))
        return CL_OUT_OF_RESOURCES;
    cl_int code = real.GetKernelWorkGroupInfo(kernel, device, what, size, value, used);
    if (what == CL_KERNEL_WORK_GROUP_SIZE && shim.group_limit)
        *(size_t *)value = shim.group_limit;
    return code;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t *offset,
                              const size_t *global, const size_t *local, EVENTS) {
    if (!ENTER(EnqueueNDRangeKernel))
        return CL_OUT_OF_RESOURCES;
    if (local && shim.group_limit && local[0] * local[1] * local[2] > shim.group_limit)
        return CL_INVALID_WORK_GROUP_SIZE;
    return referenced(real.EnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, wait_count, waits, event),
                      event != nullptr);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *contents, cl_int *code) {
    if (!enter(CALL_CreateBuffer, "CreateBuffer", size))
        return refused(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    void *poison = shim.poison && !contents ? malloc(size) : nullptr;
    if (poison) {
        contents = memset(poison, 0xFF, size);
        flags |= CL_MEM_COPY_HOST_PTR;
    }
    cl_mem buffer = real.CreateBuffer(context, flags, size, contents, code);
    free(poison);
    return created(buffer);
}

cl_mem clCreateImage(cl_context context, cl_mem_flags flags, const cl_image_format *format, const cl_image_desc *shape,
                     void *contents, cl_int *code) {
    size_t size = shape->image_width * shape->image_height * (format->image_channel_data_type == CL_FLOAT ? 16 : 8);
    if (!enter(CALL_CreateImage, "CreateImage", size))
        return refused(code, CL_MEM_OBJECT_ALLOCATION_FAILURE);
    return created(real.CreateImage(context, flags, format, shape, contents, code));
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *codes, cl_int *code) {
    if (!ENTER(CreateProgramWithBinary) || shim.rejects_binaries)
        return refused(code, CL_INVALID_BINARY);
    return created(real.CreateProgramWithBinary(context, count, devices, sizes, binaries, codes, code));
}

void *clEnqueueMapBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t at,
                         size_t size, EVENTS, cl_int *code) {
    if (!ENTER(EnqueueMapBuffer))
        return refused(code, CL_MAP_FAILURE);
    return real.EnqueueMapBuffer(queue, buffer, blocks, flags, at, size, wait_count, waits, event, code);
}
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)
