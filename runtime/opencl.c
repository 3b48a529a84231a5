#include "opencl.h"

#include <dlfcn.h>
#include <stdbool.h>

#define INSTALL_HINT "install the GPU's OpenCL driver, or pocl-opencl-icd to run on the CPU"

static clcc_status require_platform(const OpenCL *cl, clcc_error *error) {
    cl_uint count = 0;
    if (cl->GetPlatformIDs(0, NULL, &count) == CL_SUCCESS && count)
        return CLCC_OK;
    return FAIL(error, CLCC_ERROR_NO_DEVICE, "no OpenCL device: the OpenCL library has no driver; " INSTALL_HINT);
}

#ifdef CLCC_LINK_OPENCL

#pragma weak clCreateProgramWithIL

clcc_status clcc_opencl_open(OpenCL *cl, const char *path, clcc_error *error) {
    if (path)
        return FAIL(error, CLCC_ERROR_ARGUMENT, "this runtime is linked to OpenCL, so it cannot open %s", path);
#define AS_LINKED(name) .name = cl##name,
    *cl = (OpenCL){OPENCL_FUNCTIONS(AS_LINKED) AS_LINKED(CreateProgramWithIL)};
    return require_platform(cl, error);
}

void clcc_opencl_close(OpenCL *cl) {
    *cl = (OpenCL){0};
}

#else

#if UINTPTR_MAX > UINT32_MAX
#define VENDOR_FOLDER "/system/vendor/lib64/"
#else
#define VENDOR_FOLDER "/system/vendor/lib/"
#endif

// Bare names come first, since Android lets an app open a vendor's library only by its name.
static const char *const usual_libraries[] = {
    "libOpenCL.so.1",
    "libOpenCL.so",
    "libOpenCL-pixel.so",
    "libOpenCL-car.so",
    "libGLES_mali.so",
    "libmali.so",
    "libPVROCL.so",
    (VENDOR_FOLDER "libOpenCL.so"),
    (VENDOR_FOLDER "egl/libGLES_mali.so"),
};

static void *find_function(void *library, const char *name) {
    // The wrappers on Pixel phones and in cars hand out the entry points themselves.
    void *(*load_pointer)(const char *) = AS_FUNCTION(load_pointer, dlsym(library, "loadOpenCLPointer"));
    return load_pointer ? load_pointer(name) : dlsym(library, name);
}

static clcc_status find_functions(OpenCL *cl, const char *path, clcc_error *error) {
    void (*enable)(void) = AS_FUNCTION(enable, dlsym(cl->library, "enableOpenCL"));
    if (enable)
        enable();
#define FIND(name) cl->name = AS_FUNCTION(cl->name, find_function(cl->library, "cl" #name))
#define AS_REQUIRED(name)                                                                                              \
    FIND(name);                                                                                                        \
    if (!cl->name)                                                                                                     \
        missing = "cl" #name;
    const char *missing = NULL;
    OPENCL_FUNCTIONS(AS_REQUIRED)
    FIND(CreateProgramWithIL);
    if (missing)
        return FAIL(error, CLCC_ERROR_NO_DEVICE, "no OpenCL device: %s lacks %s, so it is not an OpenCL 1.2 library",
                    path, missing);
    return require_platform(cl, error);
}

// Leaves `error` alone if the library cannot be opened at all.
static bool try_library(OpenCL *cl, const char *path, clcc_error *error) {
    // Drivers leave threads and exit handlers behind, so none is ever unloaded.
    cl->library = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (cl->library && find_functions(cl, path, error) != CLCC_OK)
        clcc_opencl_close(cl);
    return cl->library != NULL;
}

clcc_status clcc_opencl_open(OpenCL *cl, const char *path, clcc_error *error) {
    if (path) {
        clcc_error_set(error, "no OpenCL device: the library %s cannot be opened; check its path and architecture",
                       path);
        return try_library(cl, path, error) ? CLCC_OK : CLCC_ERROR_NO_DEVICE;
    }
    clcc_error_set(error, "no OpenCL device: libOpenCL.so was not found; " INSTALL_HINT
                          ", or name the library in CLCC_OPENCL_LIBRARY. An Android app also needs "
                          "<uses-native-library android:name=\"libOpenCL.so\"/> in its manifest");
    for (size_t i = 0; i < sizeof usual_libraries / sizeof *usual_libraries; i++)
        if (try_library(cl, usual_libraries[i], error))
            return CLCC_OK;
    return CLCC_ERROR_NO_DEVICE;
}

void clcc_opencl_close(OpenCL *cl) {
    if (cl->library)
        dlclose(cl->library);
    *cl = (OpenCL){0};
}

#endif

static const char *code_name(cl_int code) {
#define NAME(constant)                                                                                                 \
    case constant: return #constant
    switch (code) {
        NAME(CL_DEVICE_NOT_AVAILABLE);
        NAME(CL_COMPILER_NOT_AVAILABLE);
        NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        NAME(CL_OUT_OF_RESOURCES);
        NAME(CL_OUT_OF_HOST_MEMORY);
        NAME(CL_IMAGE_FORMAT_NOT_SUPPORTED);
        NAME(CL_BUILD_PROGRAM_FAILURE);
        NAME(CL_INVALID_VALUE);
        NAME(CL_INVALID_CONTEXT);
        NAME(CL_INVALID_COMMAND_QUEUE);
        NAME(CL_INVALID_MEM_OBJECT);
        NAME(CL_INVALID_KERNEL_NAME);
        NAME(CL_INVALID_ARG_INDEX);
        NAME(CL_INVALID_ARG_SIZE);
        NAME(CL_INVALID_KERNEL_ARGS);
        NAME(CL_INVALID_WORK_GROUP_SIZE);
        NAME(CL_INVALID_WORK_ITEM_SIZE);
        NAME(CL_INVALID_GLOBAL_WORK_SIZE);
        NAME(CL_INVALID_EVENT_WAIT_LIST);
        NAME(CL_INVALID_BUFFER_SIZE);
    default: return "see CL/cl.h";
    }
}

void clcc_opencl_explain(cl_int code, const char *doing, clcc_error *error) {
    clcc_error_set(error, "OpenCL error %d (%s) while %s", code, code_name(code), doing);
}
