// Reading .plan files.
#include "runtime/hash.h"
#include "tests/runtime/fixture.h"

static clcc_status read_and_free(const void *bytes, size_t size) {
    clcc_plan *plan;
    clcc_status status = clcc_plan_read(bytes, size, &plan, &error);
    assert_true((status == CLCC_OK) == (plan != nullptr));
    clcc_plan_free(plan);
    return status;
}

static void reseal(unsigned char *bytes, size_t size) {
    uint64_t checksum = clcc_hash(bytes, size - sizeof checksum, 0);
    memcpy(bytes + size - sizeof checksum, &checksum, sizeof checksum);
}

TEST(a_plan_is_read_as_it_was_written) {
    clcc_plan original = sample_plan, *plan;
    original.modules = &(clcc_module){CLCC_MODULE_SPIRV, "cl_khr_fp16", "words", 5};
    original.module_count = 1;
    size_t size, size_again;
    uint64_t checksum;
    unsigned char *bytes = plan_file(&original, &size, &checksum);
    assert_ok(clcc_plan_read(bytes, size, &plan, &error));
    assert_int_equal(((const unsigned char *)plan->weights - bytes) % PLAN_WEIGHTS_ALIGNMENT, 0);
    unsigned char *again = plan_file(plan, &size_again, &checksum);
    assert_int_equal(size_again, size);
    assert_memory_equal(again, bytes, size);
    clcc_plan_free(plan);
    free(again);
    free(bytes);
}

TEST(any_cut_or_changed_byte_is_refused) {
    size_t size;
    uint64_t checksum;
    unsigned char *bytes = plan_file(&sample_plan, &size, &checksum);
    for (size_t i = 0; i < size; i++) {
        assert_int_equal(read_and_free(bytes, i), CLCC_ERROR_PLAN);
        bytes[i] ^= 0x10;
        assert_int_equal(read_and_free(bytes, size), CLCC_ERROR_PLAN);
        bytes[i] ^= 0x10;
    }
    bytes[PLAN_MAGIC_SIZE] = PLAN_VERSION + 1;
    reseal(bytes, size);
    assert_int_equal(read_and_free(bytes, size), CLCC_ERROR_PLAN);
    assert_contains(error.message, "format version 2");
    free(bytes);
}

// With a right checksum the tables are decoded, and whatever is taken must be just what the bytes say.
TEST(a_resealed_change_is_refused_or_read_faithfully) {
    size_t size, size_again;
    uint64_t checksum;
    unsigned char *bytes = plan_file(&sample_plan, &size, &checksum);
    int refusals = 0;
    for (size_t i = 0; i < size - sizeof checksum; i++) {
        bytes[i] ^= 0x80;
        reseal(bytes, size);
        clcc_plan *plan;
        if (clcc_plan_read(bytes, size, &plan, &error) == CLCC_OK) {
            free(plan_file(plan, &size_again, &checksum));
            assert_int_equal(size_again, size);
        }
        refusals += !plan;
        clcc_plan_free(plan);
        bytes[i] ^= 0x80;
    }
    assert_true(refusals > 100);
    free(bytes);
}

#define ASSERT_INVALID(field, count, Type, ...)                                                                        \
    do {                                                                                                               \
        clcc_plan plan = {.weights_size = 32, .input_count = 1, .inputs = sample_inputs};                              \
        plan.field = &(Type){__VA_ARGS__};                                                                             \
        plan.count = 1;                                                                                                \
        assert_int_equal(clcc_plan_check(&plan, &error), CLCC_ERROR_PLAN);                                             \
    } while (0)

TEST(each_index_and_size_is_checked) {
    ASSERT_INVALID(inputs, input_count, clcc_tensor, "", CLCC_FLOAT64 + 1, 0, {0});
    ASSERT_INVALID(outputs, output_count, clcc_tensor, "", CLCC_BOOL, CLCC_MAX_RANK + 1, {0});
    ASSERT_INVALID(outputs, output_count, clcc_tensor, "", CLCC_BOOL, 2, {UINT64_C(1) << 32, UINT64_C(1) << 32});
    ASSERT_INVALID(memories, memory_count, clcc_memory, CLCC_MEMORY_WEIGHTS, 0, 0, 17, 16);
    ASSERT_INVALID(memories, memory_count, clcc_memory, CLCC_MEMORY_WEIGHTS, 0, 0, 2, UINT64_MAX);
    ASSERT_INVALID(memories, memory_count, clcc_memory, CLCC_MEMORY_FLOAT_IMAGE, 3, 1, 32, 0);
    ASSERT_INVALID(memories, memory_count, clcc_memory, CLCC_MEMORY_HALF_IMAGE, 1U << 31, 1U << 30, 32, 0);
    ASSERT_INVALID(arguments, argument_count, clcc_argument, CLCC_ARGUMENT_MEMORY, 0);
    ASSERT_INVALID(arguments, argument_count, clcc_argument, CLCC_ARGUMENT_INPUT, 1);
    ASSERT_INVALID(arguments, argument_count, clcc_argument, CLCC_ARGUMENT_OUTPUT, 0);
    ASSERT_INVALID(launches, launch_count, clcc_launch, "", "", UINT32_MAX, 1, {1, 1, 1}, {0}, 0);
    ASSERT_INVALID(launches, launch_count, clcc_launch, "", "", 0, 0, {1, 1, 1}, {1, 0, 1}, 0);
    ASSERT_INVALID(launches, launch_count, clcc_launch, "", "", 0, 0, {3, 1, 1}, {2, 1, 1}, 1);
    ASSERT_INVALID(launches, launch_count, clcc_launch, "", "", 0, 0, {UINT32_MAX, 1, 1}, {2, 1, 1}, 0);
}

TEST(tables_take_only_their_own_file) {
    size_t size;
    uint64_t checksum;
    unsigned char *bytes = plan_file(&sample_plan, &size, &checksum);
    clcc_instance *instance;
    assert_int_equal(clcc_create_paired(&sample_plan, checksum + 1, bytes, size, &options, &instance), CLCC_ERROR_PLAN);
    assert_contains(error.message, "different compilations");
    free(bytes);
}

int main() {
    const struct CMUnitTest tests[] = {
        SHIM_TEST(a_plan_is_read_as_it_was_written),
        SHIM_TEST(any_cut_or_changed_byte_is_refused),
        SHIM_TEST(a_resealed_change_is_refused_or_read_faithfully),
        SHIM_TEST(each_index_and_size_is_checked),
        SHIM_TEST(tables_take_only_their_own_file),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
