// Builds the program from the first form that the driver takes: a binary, an offline module, or the source.
#include "binary.h"
#include "hash.h"
#include "instance.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUILD_OPTIONS_SIZE = 128, MAX_CONTEXT_DEVICES = 64 };

static void write_build_options(const Device *device, bool for_spir, char *text) {
    // The integer dot product's feature macros exist only in OpenCL C 3.0.
    bool use_version_3 =
        strncmp(device->version, "OpenCL 3.", 9) == 0 && clcc_device_has(device, "cl_khr_integer_dot_product");
    snprintf(text, BUILD_OPTIONS_SIZE, "%s%s",
             for_spir        ? "-x spir -spir-std=1.2"
             : use_version_3 ? "-cl-std=CL3.0"
                             : "-cl-std=CL1.2",
             device->float_config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? " -cl-fp32-correctly-rounded-divide-sqrt"
                                                                        : "");
}

static uint64_t binary_key(const Device *device, uint64_t source_hash) {
    char options[BUILD_OPTIONS_SIZE];
    write_build_options(device, false, options);
    const char *parts[] = {options,
                           device->name,
                           device->version,
                           device->driver_version,
                           device->platform_name,
                           device->platform_version,
                           device->extensions,
                           sizeof(void *) == 8 ? "64-bit" : "32-bit"};
    uint64_t key = source_hash;
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        key = clcc_hash_text(parts[i], key);
    return key;
}

// An offline module may round otherwise than the source does, so a plan with one has its own entry.
static uint64_t cache_name(const clcc_instance *instance) {
    uint64_t name = instance->binary_key;
    for (uint32_t i = 0; i < instance->plan.module_count; i++) {
        const clcc_module *module = &instance->plan.modules[i];
        if (module->kind != CLCC_MODULE_BINARY)
            name = clcc_hash(module->data, (size_t)module->size, name);
    }
    return name;
}

static void append_build_log(clcc_instance *instance) {
    const Device *device = &instance->device;
    size_t size;
    if (device->cl.GetProgramBuildInfo(instance->program, device->id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size) !=
        CL_SUCCESS)
        return;
    char *log = calloc(size + 1, 1);
    if (log && device->cl.GetProgramBuildInfo(instance->program, device->id, CL_PROGRAM_BUILD_LOG, size, log, NULL) ==
                   CL_SUCCESS)
        clcc_error_append(&instance->error, " for %s:\n%s", device->name, log);
    free(log);
}

static clcc_status build(clcc_instance *instance, const char *origin) {
    const Device *device = &instance->device;
    char options[BUILD_OPTIONS_SIZE];
    write_build_options(device, strcmp(origin, "spir") == 0, options);
    cl_int code = device->cl.BuildProgram(instance->program, 1, &device->id, options, NULL, NULL);
    if (CHECK(instance, code, "building the kernels") != CLCC_OK) {
        append_build_log(instance);
        return CLCC_ERROR_BUILD;
    }
    instance->info.program = origin;
    return clcc_launches_create(instance);
}

// `program` may be NULL. A binary was saved after a full run, so it already holds what such a run compiles.
static bool try_program(clcc_instance *instance, cl_program program, const char *origin, bool is_binary) {
    instance->program = program;
    if (program && build(instance, origin) == CLCC_OK && clcc_launches_warm_up(instance, !is_binary) == CLCC_OK)
        return true;
    clcc_program_release(instance);
    return false;
}

static cl_program program_from_bytes(const Device *device, const unsigned char *bytes, size_t size) {
    return device->cl.CreateProgramWithBinary(device->context, 1, &device->id, &size, &bytes, NULL, NULL);
}

static cl_program program_from_spirv(const Device *device, const clcc_module *module) {
    char versions[DEVICE_TEXT_SIZE] = "";
    __typeof__(clCreateProgramWithIL) *create = NULL;
    if (clcc_device_has(device, "cl_khr_il_program"))
        create = AS_FUNCTION(
            create, device->cl.GetExtensionFunctionAddressForPlatform(device->platform, "clCreateProgramWithILKHR"));
    // A loader has the core function even where the driver behind it has not.
    if (!create &&
        device->cl.GetDeviceInfo(device->id, CL_DEVICE_IL_VERSION, sizeof versions, versions, NULL) == CL_SUCCESS &&
        strstr(versions, "SPIR-V"))
        create = device->cl.CreateProgramWithIL;
    // Drivers read a module as words, and the plan's bytes may lie anywhere.
    void *words = create ? malloc((size_t)module->size) : NULL;
    cl_program program =
        words ? create(device->context, memcpy(words, module->data, (size_t)module->size), (size_t)module->size, NULL)
              : NULL;
    free(words);
    return program;
}

static bool try_binary(clcc_instance *instance, const unsigned char *envelope, size_t size, const char *origin) {
    BinaryHeader header;
    if (!clcc_binary_open(envelope, size, &header) || header.key != instance->binary_key)
        return false;
    return try_program(instance, program_from_bytes(&instance->device, envelope + sizeof header, size - sizeof header),
                       origin, true);
}

static bool try_module(clcc_instance *instance, const clcc_module *module) {
    const Device *device = &instance->device;
    if (module->kind == CLCC_MODULE_BINARY)
        return try_binary(instance, module->data, (size_t)module->size, "binary");
    if (device->address_bits != 64 || !clcc_device_has(device, module->extensions))
        return false;
    if (module->kind == CLCC_MODULE_SPIRV)
        return try_program(instance, program_from_spirv(device, module), "spirv", false);
    return clcc_device_has(device, "cl_khr_spir") &&
           try_program(instance, program_from_bytes(device, module->data, (size_t)module->size), "spir", false);
}

static bool try_modules(clcc_instance *instance, clcc_module_kind kind) {
    for (uint32_t i = 0; i < instance->plan.module_count; i++)
        if (instance->plan.modules[i].kind == kind && try_module(instance, &instance->plan.modules[i]))
            return true;
    return false;
}

static bool try_cache_folder(clcc_instance *instance, const char *folder) {
    size_t size = 0;
    void *entry = folder ? clcc_cache_read(folder, cache_name(instance), &size) : NULL;
    bool used = try_binary(instance, entry, size, "cache");
    free(entry);
    return used;
}

static clcc_status use_source(clcc_instance *instance) {
    const Device *device = &instance->device;
    cl_int code;
    instance->program = device->cl.CreateProgramWithSource(device->context, 1, &instance->plan.source, NULL, &code);
    TRY(CHECK(instance, code, "reading the kernels' source"));
    TRY(build(instance, "source"));
    return clcc_launches_warm_up(instance, true);
}

static void fill_cache_folder(clcc_instance *instance, const char *folder) {
    void *envelope;
    size_t size;
    if (!folder || !clcc_cache_prepare(folder) || clcc_get_binary(instance, &envelope, &size) != CLCC_OK)
        return;
    clcc_cache_write(folder, cache_name(instance), envelope, size);
    free(envelope);
}

clcc_status clcc_program_create(clcc_instance *instance, const clcc_options *options) {
    const char *folder = options->cache_folder && *options->cache_folder ? options->cache_folder : NULL;
    instance->source_hash = clcc_hash_text(instance->plan.source, 0);
    instance->binary_key = binary_key(&instance->device, instance->source_hash);
    if (try_modules(instance, CLCC_MODULE_BINARY) ||
        try_binary(instance, options->cache, options->cache_size, "cache") || try_cache_folder(instance, folder))
        return CLCC_OK;
    if (!try_modules(instance, CLCC_MODULE_SPIRV) && !try_modules(instance, CLCC_MODULE_SPIR))
        TRY(use_source(instance));
    fill_cache_folder(instance, folder);
    return CLCC_OK;
}

void clcc_program_release(clcc_instance *instance) {
    const OpenCL *cl = &instance->device.cl;
    for (uint32_t i = 0; instance->launches && i < instance->plan.launch_count; i++)
        if (instance->launches[i].kernel)
            cl->ReleaseKernel(instance->launches[i].kernel);
    if (instance->program)
        cl->ReleaseProgram(instance->program);
    free(instance->launches);
    instance->launches = NULL;
    instance->program = NULL;
}

static clcc_status ask_program(clcc_instance *instance, cl_program_info what, void *value, size_t size, size_t *used) {
    return CHECK(instance, instance->device.cl.GetProgramInfo(instance->program, what, size, value, used),
                 "reading the program's binary");
}

clcc_status clcc_get_binary(clcc_instance *instance, void **data, size_t *size) {
    *data = NULL;
    *size = 0;
    if (!instance->program)
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED, "the plan has no kernels, so there is no binary");
    // In a caller's context, the program has an entry for each of the context's devices.
    cl_device_id devices[MAX_CONTEXT_DEVICES];
    size_t sizes[MAX_CONTEXT_DEVICES], devices_size, place = 0;
    unsigned char *binaries[MAX_CONTEXT_DEVICES] = {0};
    TRY(ask_program(instance, CL_PROGRAM_DEVICES, devices, sizeof devices, &devices_size));
    size_t count = devices_size / sizeof(cl_device_id);
    TRY(ask_program(instance, CL_PROGRAM_BINARY_SIZES, sizes, count * sizeof *sizes, NULL));
    while (place < count && devices[place] != instance->device.id)
        place++;
    if (place == count || sizes[place] == 0)
        return FAIL(&instance->error, CLCC_ERROR_UNSUPPORTED, "the driver of %s gives no binary",
                    instance->device.name);
    size_t envelope_size = sizeof(BinaryHeader) + sizes[place];
    unsigned char *envelope = calloc(envelope_size, 1);
    if (!envelope)
        return FAIL_MEMORY(&instance->error);
    binaries[place] = envelope + sizeof(BinaryHeader);
    clcc_status status = ask_program(instance, CL_PROGRAM_BINARIES, binaries, count * sizeof *binaries, NULL);
    if (status != CLCC_OK) {
        free(envelope);
        return status;
    }
    clcc_binary_seal(envelope, envelope_size, instance->source_hash, instance->binary_key);
    *data = envelope;
    *size = envelope_size;
    return CLCC_OK;
}
