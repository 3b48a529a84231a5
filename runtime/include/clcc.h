// Runs compiled models on an OpenCL device. An instance serves one thread at a time, and instances are independent.
#ifndef CLCC_H
#define CLCC_H

#include "clcc_tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

// The same types as cl_context, cl_command_queue, cl_mem and cl_event, without the need for OpenCL's headers.
// NOLINTBEGIN(bugprone-reserved-identifier)
typedef struct _cl_context *clcc_context;
typedef struct _cl_command_queue *clcc_queue;
typedef struct _cl_mem *clcc_buffer;
typedef struct _cl_event *clcc_event;
// NOLINTEND(bugprone-reserved-identifier)

typedef struct clcc_instance clcc_instance;

typedef enum {
    CLCC_OK,
    CLCC_ERROR_ARGUMENT,
    CLCC_ERROR_MEMORY,
    CLCC_ERROR_PLAN,
    CLCC_ERROR_NO_DEVICE,
    CLCC_ERROR_UNSUPPORTED,
    CLCC_ERROR_BUILD,
    CLCC_ERROR_DRIVER
} clcc_status;

typedef struct {
    char message[2048];
} clcc_error;

// A zeroed field has its default. No pointer here is used after the instance is made.
typedef struct {
    clcc_error *error;        // receives the reason if no instance can be made
    const char *device;       // part of a platform's or device's name; else $CLCC_DEVICE; else a GPU is preferred
    const char *library;      // the OpenCL library to open; else $CLCC_OPENCL_LIBRARY; else the usual names
    clcc_context context;     // the caller's context, which is retained
    clcc_queue queue;         // the caller's in-order queue, which is retained, and settles the context and device
    const char *cache_folder; // where the driver's binaries are kept between starts
    const void *cache;        // a binary from clcc_get_binary
    size_t cache_size;
} clcc_options;

typedef struct {
    const clcc_tensor *inputs, *outputs;
    uint32_t input_count, output_count, launch_count;
    const char *device, *device_version, *driver_version, *platform;
    int is_cpu;
    const char *program;   // what the kernels came from: "binary", "cache", "spirv", "spir", "source" or "none"
    uint64_t device_bytes; // the size of all its buffers and images
    double context_ms, upload_ms, program_ms; // where the time to make it went
    clcc_context context;
    clcc_queue queue;
} clcc_info;

// Makes an instance from the bytes of a .plan file, which may be freed afterwards. `options` may be NULL.
// On failure `*instance` is NULL.
clcc_status clcc_load(const void *bytes, size_t size, const clcc_options *options, clcc_instance **instance);
// Waits for the instance's queue first. NULL is allowed.
void clcc_destroy(clcc_instance *instance);
const clcc_info *clcc_describe(const clcc_instance *instance);

const char *clcc_status_text(clcc_status status);
// Why the latest failed call on the instance failed.
const char *clcc_last_error(const clcc_instance *instance);

// Uploads, runs, reads back and waits. An output that is NULL is not read back.
clcc_status clcc_run(clcc_instance *instance, const void *const *inputs, void *const *outputs);

// Chooses the buffers that later enqueued runs use. A NULL array or entry stands for the instance's own buffer.
// A buffer is retained until another takes its place. No output may overlap an input or another output.
clcc_status clcc_bind(clcc_instance *instance, const clcc_buffer *inputs, const clcc_buffer *outputs);
// Starts a run on the bound buffers once the events in `wait_list` are complete, and returns at once.
// Unless `done` is NULL, it receives an event that the caller releases.
clcc_status clcc_enqueue(clcc_instance *instance, uint32_t wait_count, const clcc_event *wait_list, clcc_event *done);
// Starts a part of a run, so that other work can use the GPU between the parts.
clcc_status clcc_enqueue_slice(clcc_instance *instance, uint32_t first_launch, uint32_t launch_count);
clcc_status clcc_wait(clcc_instance *instance);

// A buffer in host memory that the device can reach. `data` is NULL while it is not mapped, and may move when it is
// mapped again. Pass `data` to clcc_run for faster transfers, or unmap it and bind `buffer` for none.
typedef struct {
    clcc_buffer buffer;
    void *data;
    size_t size;
} clcc_pinned;

// The new buffer is mapped.
clcc_status clcc_pinned_create(clcc_instance *instance, size_t size, clcc_pinned *pinned);
// Waits for the runs that are enqueued.
clcc_status clcc_pinned_map(clcc_instance *instance, clcc_pinned *pinned);
clcc_status clcc_pinned_unmap(clcc_instance *instance, clcc_pinned *pinned);
void clcc_pinned_destroy(clcc_instance *instance, clcc_pinned *pinned);

// The driver's compiled program, for `options.cache` or `clcc --binary`. The caller frees `*data` with free().
clcc_status clcc_get_binary(clcc_instance *instance, void **data, size_t *size);

// On the device's clock. Both are zero for a command with nothing to do.
typedef struct {
    uint64_t start_ns, end_ns;
} clcc_span;

// As clcc_run, but fills one span for each input, each launch and each output, in that order. It allocates.
clcc_status clcc_profile(clcc_instance *instance, const void *const *inputs, void *const *outputs, clcc_span *spans);

#ifdef __cplusplus
}
#endif

#endif
