// Classifies frames that are already in OpenCL buffers, as a camera's are, on the application's own queue.
#include "../pictures.h"
#include "shapes.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

static void require(int succeeded, const char *message) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", message);
        exit(1);
    }
}

// Stands in for a camera, whose frames would be imported with an extension such as cl_arm_import_memory.
static cl_mem capture(cl_context context, int shape) {
    uint8_t pixels[SHAPES_IN_IMAGE_COUNT];
    for (int pixel = 0; pixel < SHAPES_IN_IMAGE_COUNT; pixel++)
        pixels[pixel] = is_inked(shape, pixel) ? 255 : 0;
    cl_mem frame = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof pixels, pixels, NULL);
    require(frame != NULL, "cannot make a frame");
    return frame;
}

int main(void) {
    cl_platform_id platform;
    cl_device_id device;
    require(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS &&
                clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL) == CL_SUCCESS,
            "no OpenCL device");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    require(queue != NULL, "cannot make a queue");

    clcc_error error;
    clcc_instance *net;
    require(shapes_create(&(clcc_options){.queue = queue, .error = &error}, &net) == CLCC_OK, error.message);
    clcc_pinned result;
    require(clcc_pinned_create(net, SHAPES_OUT_PROBABILITIES_COUNT * sizeof(float), &result) == CLCC_OK,
            clcc_last_error(net));

    for (int shape = 0; shape < SHAPE_COUNT; shape++) {
        cl_mem frame = capture(context, shape);
        require(clcc_pinned_unmap(net, &result) == CLCC_OK && clcc_bind(net, &frame, &result.buffer) == CLCC_OK &&
                    clcc_enqueue(net, 0, NULL, NULL) == CLCC_OK,
                clcc_last_error(net));
        // The host is free here, until mapping the result waits for the run.
        require(clcc_pinned_map(net, &result) == CLCC_OK, clcc_last_error(net));
        print_answer(shape, result.data);
        clReleaseMemObject(frame);
    }

    clcc_pinned_destroy(net, &result);
    clcc_destroy(net);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
