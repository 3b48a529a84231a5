// Runs the sample plan behind the shim, and checks after each test that nothing of OpenCL's is left.
#pragma once

#include "emit/plan_file.h"
#include "tests/runtime/sample_plan.h"
#include "tests/runtime/shim.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#define SHIM_TEST(name) cmocka_unit_test_setup_teardown(name, reset_shim, require_no_references)
#define assert_ok(call) assert_int_equal(call, CLCC_OK)
#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

static OpenCL cl;
static Shim *shim;
static clcc_error error;
static clcc_options options;

static inline int reset_shim([[maybe_unused]] void **state) {
    if (!shim && clcc_opencl_open(&cl, SHIM_PATH, &error) != CLCC_OK)
        return 1;
    shim = dlsym(cl.library, "shim");
    *shim = (Shim){.poison = true};
    error = (clcc_error){};
    options = (clcc_options){.library = SHIM_PATH, .error = &error};
    return 0;
}

static inline int require_no_references([[maybe_unused]] void **state) {
    assert_int_equal(shim->references, 0);
    return 0;
}

typedef struct {
    float x[SAMPLE_COUNT], y[SAMPLE_COUNT], sum;
    int8_t unused[3];
} Tensors;

static inline Tensors sample_tensors(int seed) {
    Tensors tensors = {};
    for (int i = 0; i < SAMPLE_COUNT; i++)
        tensors.x[i] = (float)((i + seed) % 100);
    return tensors;
}

static inline void assert_right(const Tensors *tensors) {
    float sum = 0;
    for (int i = 0; i < SAMPLE_COUNT; i++) {
        assert_true(tensors->y[i] == tensors->x[i] * 3 + 10);
        sum += tensors->y[i];
    }
    assert_true(tensors->sum == sum);
}

#define INPUTS(tensors) ((const void *[]){(tensors).x, (tensors).unused})
#define OUTPUTS(tensors) ((void *[]){(tensors).y, &(tensors).sum, nullptr})

static inline void assert_runs(clcc_instance *instance, int seed) {
    Tensors tensors = sample_tensors(seed);
    assert_ok(clcc_run(instance, INPUTS(tensors), OUTPUTS(tensors)));
    assert_right(&tensors);
}

static inline clcc_instance *create(const clcc_plan *plan) {
    clcc_instance *instance;
    if (clcc_create(plan, &options, &instance) != CLCC_OK)
        assert_string_equal(error.message, "(no error)");
    return instance;
}

static inline void assert_starts_from(const clcc_plan *plan, const char *origin) {
    clcc_instance *instance = create(plan);
    assert_string_equal(clcc_describe(instance)->program, origin);
    assert_runs(instance, 0);
    clcc_destroy(instance);
}

static inline void assert_refused(const clcc_plan *plan, clcc_status status, const char *reason) {
    clcc_instance *instance;
    assert_int_equal(clcc_create(plan, &options, &instance), status);
    assert_null(instance);
    assert_contains(error.message, reason);
}

// The caller frees it.
static inline void *sample_binary(size_t *size) {
    clcc_instance *instance = create(&sample_plan);
    void *binary;
    assert_ok(clcc_get_binary(instance, &binary, size));
    clcc_destroy(instance);
    return binary;
}

// The bytes of a .plan file, in a block of exactly their size, which the caller frees.
static inline unsigned char *plan_file(const clcc_plan *plan, size_t *size, uint64_t *checksum) {
    Context context = {};
    FileContents file = encode_plan(&context, plan, "", checksum);
    unsigned char *bytes = malloc(file.pieces[0].size + file.pieces[1].size + file.pieces[2].size);
    assert_non_null(bytes);
    *size = 0;
    for (int i = 0; i < MAX_FILE_PIECES; *size += file.pieces[i++].size)
        memcpy(bytes + *size, file.pieces[i].data, file.pieces[i].size);
    context_destroy(&context);
    return bytes;
}
