// Builds an OpenCL source file on the first device and runs nothing, so that Mesa prints the machine code.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static void require(cl_int status, const char *call) {
    if (status != CL_SUCCESS) {
        fprintf(stderr, "%s failed with status %d\n", call, status);
        exit(1);
    }
}

// Reads the source from the standard input.
int main(void) {
    char *source = NULL;
    size_t capacity = 0;
    if (getdelim(&source, &capacity, '\0', stdin) < 0)
        return 1;
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "clCreateContext");
    cl_program program = clCreateProgramWithSource(context, 1, (const char **)&source, NULL, &status);
    require(status, "clCreateProgramWithSource");
    status = clBuildProgram(program, 1, &device, "", NULL, NULL);
    static char log[1 << 20];
    if (status != CL_SUCCESS && !clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL))
        fputs(log, stderr);
    require(status, "clBuildProgram");
    return 0;
}
