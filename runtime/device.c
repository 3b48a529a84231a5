#include "device.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

typedef struct {
    cl_device_id ids[MAX_DEVICES];
    cl_uint count;
} DeviceList;

static const char *setting(const char *option, const char *variable) {
    const char *value = option ? option : getenv(variable);
    return value && *value ? value : NULL;
}

// Once `*code` holds an error, these do nothing.
static void ask_device(const Device *device, cl_device_info what, void *value, size_t size, cl_int *code) {
    if (*code == CL_SUCCESS)
        *code = device->cl.GetDeviceInfo(device->id, what, size, value, NULL);
}

static void ask_platform(const Device *device, cl_platform_info what, char *text, cl_int *code) {
    if (*code == CL_SUCCESS)
        *code = device->cl.GetPlatformInfo(device->platform, what, DEVICE_TEXT_SIZE, text, NULL);
}

#define ASK(what, field) ask_device(device, what, &device->field, sizeof(__typeof__(device->field)), &code)

static cl_int read_names(Device *device) {
    cl_int code = CL_SUCCESS;
    ASK(CL_DEVICE_NAME, name);
    ASK(CL_DEVICE_PLATFORM, platform);
    ask_platform(device, CL_PLATFORM_NAME, device->platform_name, &code);
    return code;
}

static clcc_status read_properties(Device *device, clcc_error *error) {
    size_t extensions_size = 0;
    cl_int code = read_names(device);
    if (code == CL_SUCCESS)
        code = device->cl.GetDeviceInfo(device->id, CL_DEVICE_EXTENSIONS, 0, NULL, &extensions_size);
    device->extensions = calloc(extensions_size + 1, 1);
    if (!device->extensions)
        return FAIL_MEMORY(error);
    ask_device(device, CL_DEVICE_EXTENSIONS, device->extensions, extensions_size, &code);
    ask_platform(device, CL_PLATFORM_VERSION, device->platform_version, &code);
    ASK(CL_DEVICE_TYPE, type);
    ASK(CL_DEVICE_VERSION, version);
    ASK(CL_DRIVER_VERSION, driver_version);
    ASK(CL_DEVICE_SINGLE_FP_CONFIG, float_config);
    ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, largest_allocation);
    ASK(CL_DEVICE_LOCAL_MEM_SIZE, local_memory_size);
    ASK(CL_DEVICE_ADDRESS_BITS, address_bits);
    ASK(CL_DEVICE_IMAGE_SUPPORT, has_images);
    ASK(CL_DEVICE_IMAGE2D_MAX_WIDTH, largest_image_width);
    ASK(CL_DEVICE_IMAGE2D_MAX_HEIGHT, largest_image_height);
    ASK(CL_DEVICE_MAX_WORK_ITEM_SIZES, largest_group_side);
    return opencl_status(code, "asking about the device", error);
}

static clcc_status list_all_devices(const OpenCL *cl, DeviceList *list, clcc_error *error) {
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count;
    TRY(opencl_status(cl->GetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count), "listing the platforms", error));
    // A driver whose hardware is absent fails here, and must not hide the others.
    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_uint room = MAX_DEVICES - list->count, count;
        if (cl->GetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, list->ids + list->count, &count) == CL_SUCCESS)
            list->count += count < room ? count : room;
    }
    if (list->count == 0)
        return FAIL(
            error, CLCC_ERROR_NO_DEVICE,
            "no OpenCL device: the drivers report none; check with `clinfo -l` that this user can reach the GPU");
    return CLCC_OK;
}

static clcc_status list_context_devices(const OpenCL *cl, cl_context context, DeviceList *list, clcc_error *error) {
    size_t size = 0;
    cl_int code = cl->GetContextInfo(context, CL_CONTEXT_DEVICES, sizeof list->ids, list->ids, &size);
    list->count = (cl_uint)(size / sizeof(cl_device_id));
    return opencl_status(code, "listing the context's devices", error);
}

static clcc_status choose_by_name(Device *device, const DeviceList *list, const char *text, clcc_error *error) {
    clcc_error_set(error, "no OpenCL device matches '%s'; use part of one of these names:", text);
    for (cl_uint i = 0; i < list->count; i++) {
        device->id = list->ids[i];
        TRY(opencl_status(read_names(device), "asking for a device's name", error));
        if (strcasestr(device->name, text) || strcasestr(device->platform_name, text))
            return CLCC_OK;
        clcc_error_append(error, "\n  %s (%s)", device->name, device->platform_name);
    }
    return CLCC_ERROR_NO_DEVICE;
}

static clcc_status choose_gpu(Device *device, const DeviceList *list, clcc_error *error) {
    for (cl_uint i = 0; i < list->count; i++) {
        cl_device_type type = 0;
        cl_int code = CL_SUCCESS;
        device->id = list->ids[i];
        ask_device(device, CL_DEVICE_TYPE, &type, sizeof type, &code);
        if (code != CL_SUCCESS || type & CL_DEVICE_TYPE_GPU)
            return opencl_status(code, "asking for a device's type", error);
    }
    device->id = list->ids[0];
    return CLCC_OK;
}

static clcc_status adopt_context(Device *device, cl_context context, clcc_error *error) {
    TRY(opencl_status(device->cl.RetainContext(context), "retaining the context", error));
    device->context = context;
    return CLCC_OK;
}

static clcc_status adopt_queue(Device *device, const clcc_options *options, clcc_error *error) {
    const OpenCL *cl = &device->cl;
    const char *doing = "asking about the queue";
    cl_command_queue queue = options->queue;
    cl_context context;
    cl_command_queue_properties properties;
    TRY(opencl_status(cl->GetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL), doing,
                      error));
    TRY(opencl_status(cl->GetCommandQueueInfo(queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device->id, NULL), doing,
                      error));
    TRY(opencl_status(cl->GetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL), doing,
                      error));
    if (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)
        return FAIL(error, CLCC_ERROR_ARGUMENT, "the queue is out of order; pass an in-order one, or only the context");
    if (options->context && options->context != context)
        return FAIL(error, CLCC_ERROR_ARGUMENT, "the queue belongs to another context than the one given");
    TRY(opencl_status(cl->RetainCommandQueue(queue), "retaining the queue", error));
    device->queue = queue;
    return adopt_context(device, context, error);
}

static clcc_status find_device(Device *device, const clcc_options *options, clcc_error *error) {
    TRY(clcc_opencl_open(&device->cl, setting(options->library, "CLCC_OPENCL_LIBRARY"), error));
    if (options->queue)
        return adopt_queue(device, options, error);
    DeviceList list = {0};
    if (options->context) {
        TRY(list_context_devices(&device->cl, options->context, &list, error));
        TRY(adopt_context(device, options->context, error));
    } else {
        TRY(list_all_devices(&device->cl, &list, error));
    }
    // The environment has no say in a context that the caller made.
    const char *text = options->context ? options->device : setting(options->device, "CLCC_DEVICE");
    return text ? choose_by_name(device, &list, text, error) : choose_gpu(device, &list, error);
}

clcc_status clcc_device_open(Device *device, const clcc_options *options, clcc_error *error) {
    // Drivers start up in their first calls, and some report no device to a second thread meanwhile.
    static pthread_mutex_t discovery = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&discovery);
    clcc_status found = find_device(device, options, error);
    pthread_mutex_unlock(&discovery);
    TRY(found);
    TRY(read_properties(device, error));

    cl_int code = CL_SUCCESS;
    cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)device->platform, 0};
    if (!device->context)
        device->context = device->cl.CreateContext(properties, 1, &device->id, NULL, NULL, &code);
    TRY(opencl_status(code, "making a context", error));
    if (!device->queue)
        device->queue = device->cl.CreateCommandQueue(device->context, device->id, 0, &code);
    return opencl_status(code, "making a queue", error);
}

void clcc_device_close(Device *device) {
    if (device->queue)
        device->cl.ReleaseCommandQueue(device->queue);
    if (device->context)
        device->cl.ReleaseContext(device->context);
    free(device->extensions);
    clcc_opencl_close(&device->cl);
}

static bool has_word(const char *words, const char *word, size_t length) {
    while (*words) {
        size_t found_length = strcspn(words, " ");
        if (found_length == length && memcmp(words, word, length) == 0)
            return true;
        words += found_length + (words[found_length] == ' ');
    }
    return false;
}

bool clcc_device_has(const Device *device, const char *extensions) {
    while (*extensions) {
        size_t length = strcspn(extensions, " ");
        if (length && !has_word(device->extensions, extensions, length))
            return false;
        extensions += length + (extensions[length] == ' ');
    }
    return true;
}
