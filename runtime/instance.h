// An instance's state, and the steps that make it ready. Whatever a step has made, clcc_destroy releases.
#pragma once

#include "device.h"
#include "plan.h"

typedef struct {
    cl_mem buffer;
    cl_mem whole;  // the parent of a sub-buffer, or else `buffer`; NULL stands for the host's memory
    size_t offset; // within the whole
} Place;

// An input or an output.
typedef struct {
    const clcc_tensor *tensor;
    size_t size;
    cl_mem own;
    Place bound;  // retained, unless it is `own`: a released handle could come back as another buffer
    Place wanted; // while clcc_bind checks it
    bool changed; // since the kernels' arguments were set
} Binding;

typedef struct {
    cl_kernel kernel;
    size_t global[3], local[3];
} ReadyLaunch;

struct clcc_instance {
    clcc_plan plan;        // its source, modules and weights are valid only while the instance is being made
    clcc_plan *owned_plan; // or NULL
    Device device;
    cl_command_queue profiling_queue; // made on first use
    cl_mem *memories;
    Binding *bindings; // the inputs, then the outputs
    uint32_t binding_count;
    bool bindings_changed;
    cl_program program;
    uint64_t source_hash, binary_key;
    ReadyLaunch *launches;
    clcc_info info;
    clcc_error error;
};

#define CHECK(instance, code, doing) opencl_status(code, doing, &(instance)->error)

// memory.c
clcc_status clcc_memory_create(clcc_instance *instance);
void clcc_memory_release(clcc_instance *instance);

// program.c
clcc_status clcc_program_create(clcc_instance *instance, const clcc_options *options);
void clcc_program_release(clcc_instance *instance);

// launch.c
clcc_status clcc_launches_create(clcc_instance *instance);
// Runs each kernel, on one work-group or in full, so that the driver does now what it puts off until a first launch.
clcc_status clcc_launches_warm_up(clcc_instance *instance, bool in_full);
// Passes the bindings that have changed to the kernels.
clcc_status clcc_launches_rebind(clcc_instance *instance);
// Leaves `*event` alone if the launch has nothing to do.
clcc_status clcc_launch_enqueue(clcc_instance *instance, cl_command_queue queue, uint32_t index, cl_event *event);
