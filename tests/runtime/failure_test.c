// Every failure of the driver or the allocator comes back as a status, and leaves nothing behind.
#include "tests/runtime/fixture.h"

// The linker sends the allocations of this program and the runtime here, but not the driver's.
static long allocations, failing_allocation, live_blocks;

// NOLINTBEGIN(bugprone-reserved-identifier)
void *__real_calloc(size_t count, size_t size);
void __real_free(void *block);

void *__wrap_calloc(size_t count, size_t size) {
    void *block = ++allocations == failing_allocation ? nullptr : __real_calloc(count, size);
    live_blocks += block != nullptr;
    return block;
}

void *__wrap_malloc(size_t size) {
    return __wrap_calloc(1, size);
}

void __wrap_free(void *block) {
    live_blocks -= block != nullptr;
    __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier)

static unsigned char *file;
static size_t file_size;

static clcc_status run_on_pinned(clcc_instance *instance, const clcc_pinned *pinned) {
    clcc_event done;
    TRY(clcc_bind(instance, nullptr, (cl_mem[]){pinned->buffer, nullptr, nullptr}));
    TRY(clcc_enqueue(instance, 0, nullptr, &done));
    clcc_status status = clcc_enqueue(instance, 1, &done, nullptr);
    cl.ReleaseEvent(done);
    TRY(status);
    return clcc_wait(instance);
}

static clcc_status use_every_call(clcc_instance *instance, clcc_pinned *pinned) {
    Tensors tensors = sample_tensors(1), profiled = sample_tensors(2);
    clcc_span spans[SAMPLE_INPUTS + SAMPLE_LAUNCHES + SAMPLE_OUTPUTS];
    TRY(clcc_pinned_create(instance, sizeof tensors.y, pinned));
    TRY(clcc_pinned_unmap(instance, pinned));
    TRY(run_on_pinned(instance, pinned));
    TRY(clcc_run(instance, INPUTS(tensors), OUTPUTS(tensors)));
    assert_right(&tensors);
    TRY(clcc_profile(instance, INPUTS(profiled), OUTPUTS(profiled), spans));
    assert_right(&profiled);
    void *binary;
    size_t size;
    TRY(clcc_get_binary(instance, &binary, &size));
    free(binary);
    return CLCC_OK;
}

// Returns whether a call failed.
static bool live_one_life() {
    long blocks = live_blocks;
    clcc_instance *instance;
    error.message[0] = '\0';
    clcc_status status = clcc_load(file, file_size, &options, &instance);
    assert_true(status == CLCC_OK ? instance != nullptr : !instance && *error.message);
    if (instance) {
        clcc_pinned pinned = {};
        status = use_every_call(instance, &pinned);
        assert_true(status == CLCC_OK || *clcc_last_error(instance));
        // One failure does not spoil the instance.
        if (status != CLCC_OK)
            assert_runs(instance, 3);
        clcc_pinned_destroy(instance, &pinned);
    }
    clcc_destroy(instance);
    assert_int_equal(shim->references, 0);
    assert_int_equal(live_blocks, blocks);
    return status != CLCC_OK;
}

// Fails each of a life's `*counter` steps in turn. Returns how many of those lives got through even so.
static long fail_each_in_turn(long *counter, long *failing) {
    *counter = 0;
    assert_false(live_one_life());
    long survivals = 0;
    for (long steps = *counter; steps > 0; steps--) {
        *counter = 0;
        *failing = steps;
        survivals += !live_one_life();
    }
    *failing = 0;
    return survivals;
}

TEST(each_driver_call_fails_in_turn) {
    // Only the wait in clcc_destroy has nobody to tell.
    assert_int_equal(fail_each_in_turn(&shim->total_calls, &shim->failing_call), 1);
}

TEST(each_allocation_fails_in_turn) {
    assert_int_equal(fail_each_in_turn(&allocations, &failing_allocation), 0);
}

TEST(a_failure_with_a_binary_falls_back_to_the_source) {
    void *binary = sample_binary(&options.cache_size);
    options.cache = binary;
    shim->total_calls = 0;
    clcc_destroy(create(&sample_plan));
    const Shim whole = *shim;
    const Call calls[] = {CALL_CreateProgramWithBinary, CALL_BuildProgram, CALL_CreateKernel, CALL_SetKernelArg,
                          CALL_EnqueueNDRangeKernel};
    for (int i = 0; i < COUNT_OF(calls); i++) {
        shim->total_calls = 0;
        shim->failing_call = whole.last_call[calls[i]];
        assert_starts_from(&sample_plan, "source");
    }
    free(binary);
}

TEST(memory_stays_flat) {
    void *binary = sample_binary(&options.cache_size);
    options.cache = binary;
    for (int life = 0; life < 100; life++)
        assert_false(live_one_life());
    clcc_instance *instance = create(&sample_plan);
    long references = shim->references, allocations_before = allocations;
    for (int run = 0; run < 10000; run++)
        assert_runs(instance, run);
    assert_int_equal(shim->references, references);
    assert_int_equal(allocations, allocations_before);
    clcc_destroy(instance);
    free(binary);
}

int main() {
    uint64_t checksum;
    file = plan_file(&sample_plan, &file_size, &checksum);
    const struct CMUnitTest tests[] = {
        SHIM_TEST(each_driver_call_fails_in_turn),
        SHIM_TEST(each_allocation_fails_in_turn),
        SHIM_TEST(a_failure_with_a_binary_falls_back_to_the_source),
        SHIM_TEST(memory_stays_flat),
    };
    int failures = cmocka_run_group_tests(tests, nullptr, nullptr);
    free(file);
    return failures;
}
