// Finds the OpenCL library, and holds its entry points.
#pragma once

#include "error.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>

// All of them are in OpenCL 1.2.
// clang-format off
#define OPENCL_FUNCTIONS(X) \
    X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) X(GetExtensionFunctionAddressForPlatform) \
    X(CreateContext) X(RetainContext) X(ReleaseContext) X(GetContextInfo) \
    X(CreateCommandQueue) X(RetainCommandQueue) X(ReleaseCommandQueue) X(GetCommandQueueInfo) \
    X(CreateBuffer) X(CreateImage) X(RetainMemObject) X(ReleaseMemObject) X(GetMemObjectInfo) \
    X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) X(GetProgramBuildInfo) \
    X(ReleaseProgram) \
    X(CreateKernel) X(SetKernelArg) X(GetKernelWorkGroupInfo) X(ReleaseKernel) \
    X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) X(EnqueueWriteBuffer) X(EnqueueWriteImage) \
    X(EnqueueMapBuffer) X(EnqueueUnmapMemObject) \
    X(EnqueueBarrierWithWaitList) X(GetEventProfilingInfo) X(ReleaseEvent) X(Flush) X(Finish)
// clang-format on

// POSIX allows this cast, and ISO C does not. A cross build compiles the runtime with the user's own warnings.
#define AS_FUNCTION(like, address) (__extension__(__typeof__(like))(address))

typedef struct {
    void *library;
#define AS_FIELD(name) __typeof__(cl##name) *name; // NOLINT(bugprone-macro-parentheses)
    OPENCL_FUNCTIONS(AS_FIELD)
    AS_FIELD(CreateProgramWithIL) // NULL in a library from before OpenCL 2.1
#undef AS_FIELD
} OpenCL;

// Opens `path`, or without one the first of the usual libraries that has a platform.
clcc_status clcc_opencl_open(OpenCL *cl, const char *path, clcc_error *error);
void clcc_opencl_close(OpenCL *cl);

// Says that the driver gave `code` while the runtime was `doing` something.
void clcc_opencl_explain(cl_int code, const char *doing, clcc_error *error);

static inline clcc_status opencl_status(cl_int code, const char *doing, clcc_error *error) {
    if (code == CL_SUCCESS)
        return CLCC_OK;
    clcc_opencl_explain(code, doing, error);
    return code == CL_OUT_OF_HOST_MEMORY || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ? CLCC_ERROR_MEMORY
                                                                                     : CLCC_ERROR_DRIVER;
}
