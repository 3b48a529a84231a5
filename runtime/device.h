// Chooses a device, learns its limits, and makes or adopts a context and a queue on it.
#pragma once

#include "opencl.h"

#include <stdbool.h>

enum { DEVICE_TEXT_SIZE = 256 };

typedef struct {
    OpenCL cl;
    cl_platform_id platform;
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    char name[DEVICE_TEXT_SIZE], version[DEVICE_TEXT_SIZE], driver_version[DEVICE_TEXT_SIZE];
    char platform_name[DEVICE_TEXT_SIZE], platform_version[DEVICE_TEXT_SIZE];
    char *extensions;
    cl_device_type type;
    cl_device_fp_config float_config;
    cl_ulong largest_allocation, local_memory_size;
    cl_uint address_bits;
    cl_bool has_images;
    size_t largest_image_width, largest_image_height;
    size_t largest_group_side[16]; // one for each axis that the device has
} Device;

// Starts from a zeroed Device, which needs clcc_device_close even after a failure.
clcc_status clcc_device_open(Device *device, const clcc_options *options, clcc_error *error);
void clcc_device_close(Device *device);
// `extensions` are separated by spaces.
bool clcc_device_has(const Device *device, const char *extensions);
