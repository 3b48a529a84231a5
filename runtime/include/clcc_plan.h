// A plan as the executor sees it. The compiler fills this struct, and so do the generated C tables and the loader.
#ifndef CLCC_PLAN_H
#define CLCC_PLAN_H

#include "clcc.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    CLCC_MEMORY_SCRATCH,     // a buffer of activations
    CLCC_MEMORY_WEIGHTS,     // a read-only buffer
    CLCC_MEMORY_FLOAT_IMAGE, // a read-only RGBA 2D image, its rows packed tightly
    CLCC_MEMORY_HALF_IMAGE
} clcc_memory_kind;

typedef struct {
    clcc_memory_kind kind;
    uint32_t width, height; // of an image, in pixels
    uint64_t size;          // in bytes
    uint64_t offset;        // of its contents in the plan's weights, unless it is scratch
} clcc_memory;

typedef enum {
    CLCC_ARGUMENT_MEMORY, // `value` is an index into the memories
    CLCC_ARGUMENT_INPUT,  // ... into the inputs
    CLCC_ARGUMENT_OUTPUT, // ... into the outputs
    CLCC_ARGUMENT_NUMBER  // `value` is passed as a uint
} clcc_argument_kind;

typedef struct {
    clcc_argument_kind kind;
    uint32_t value;
} clcc_argument;

typedef struct {
    const char *kernel;
    const char *label; // the model's nodes that it computes
    uint32_t first_argument, argument_count;
    // Unless the group is fixed, the kernel checks its own bounds: the runtime may shrink the group to what the device
    // allows, and rounds the global size up to whole groups. A local size of zeros leaves the choice to the driver.
    uint32_t global[3], local[3];
    uint32_t fixed_group;
} clcc_launch;

typedef enum {
    CLCC_MODULE_BINARY, // as clcc_get_binary returns it
    CLCC_MODULE_SPIRV,
    CLCC_MODULE_SPIR
} clcc_module_kind;

// The source, already compiled.
typedef struct {
    clcc_module_kind kind;
    const char *extensions; // that a device needs for it, separated by spaces
    const void *data;
    uint64_t size;
} clcc_module;

enum { CLCC_NEEDS_DOUBLE = 1 };

// Generated code gives these fields in order.
typedef struct {
    const char *target;
    uint32_t needs; // CLCC_NEEDS_ bits
    const clcc_tensor *inputs, *outputs;
    const clcc_memory *memories;
    const clcc_argument *arguments;
    const clcc_launch *launches;
    uint32_t input_count, output_count, memory_count, argument_count, launch_count;
    const char *source;
    const void *weights;
    uint64_t weights_size;
    const clcc_module *modules;
    uint32_t module_count;
} clcc_plan;

// The plan's tables and their strings must outlive the instance. Its source, modules and weights need not.
clcc_status clcc_create(const clcc_plan *plan, const clcc_options *options, clcc_instance **instance);

// For generated code: takes the source, modules and weights from the .plan file that has `checksum`.
clcc_status clcc_create_paired(const clcc_plan *tables, uint64_t checksum, const void *bytes, size_t size,
                               const clcc_options *options, clcc_instance **instance);

// Checks and decodes a .plan file without a device. The source, modules and weights point into `bytes`.
clcc_status clcc_plan_read(const void *bytes, size_t size, clcc_plan **plan, clcc_error *error);
void clcc_plan_free(clcc_plan *plan);

#ifdef __cplusplus
}
#endif

#endif
