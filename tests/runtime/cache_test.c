// Drivers' binaries: in a plan, in memory and in a folder.
#include "runtime/binary.h"
#include "tests/runtime/fixture.h"

#include <glob.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

static char folder[32];

static void use_new_folder() {
    strcpy(folder, "cache-XXXXXX"); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
    options.cache_folder = mkdtemp(folder);
}

static glob_t list_entries() {
    char pattern[64];
    snprintf(pattern, sizeof pattern, "%s/*", folder);
    glob_t entries = {};
    glob(pattern, 0, nullptr, &entries);
    return entries;
}

static void remove_folder(size_t expected_entries) {
    glob_t entries = list_entries();
    assert_int_equal(entries.gl_pathc, expected_entries);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        unlink(entries.gl_pathv[i]);
    globfree(&entries);
    assert_int_equal(rmdir(folder), 0);
}

static clcc_plan other_program() {
    static char source[sizeof sample_source + 1];
    snprintf(source, sizeof source, "%s\n", sample_source);
    clcc_plan plan = sample_plan;
    plan.source = source;
    return plan;
}

TEST(a_second_start_builds_no_source) {
    use_new_folder();
    assert_starts_from(&sample_plan, "source");
    assert_starts_from(&sample_plan, "cache");
    assert_int_equal(shim->calls[CALL_CreateProgramWithSource], 1);
    remove_folder(1);
}

TEST(the_binary_is_read_after_every_kernel_has_run) {
    use_new_folder();
    clcc_destroy(create(&sample_plan));
    assert_int_equal(shim->calls[CALL_EnqueueNDRangeKernel], 3);
    assert_int_equal(shim->last_call[CALL_GetProgramInfo] - shim->calls[CALL_GetProgramInfo],
                     shim->last_call[CALL_EnqueueNDRangeKernel] + 1);
    remove_folder(1);
}

TEST(another_driver_or_program_gets_its_own_entry) {
    use_new_folder();
    clcc_plan other = other_program();
    assert_starts_from(&sample_plan, "source");
    assert_starts_from(&other, "source");
    shim->driver_version = "after an update";
    assert_starts_from(&sample_plan, "source");
    assert_int_equal(shim->calls[CALL_CreateProgramWithBinary], 0);
    shim->rejects_binaries = true;
    assert_starts_from(&sample_plan, "source");
    assert_int_equal(shim->calls[CALL_CreateProgramWithBinary], 1);
    remove_folder(3);
}

TEST(a_damaged_entry_never_reaches_the_driver_and_is_mended) {
    use_new_folder();
    assert_starts_from(&sample_plan, "source");
    glob_t entries = list_entries();
    const off_t sizes[] = {0, sizeof(BinaryHeader), 1000};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        assert_int_equal(truncate(entries.gl_pathv[0], sizes[i]), 0);
        assert_starts_from(&sample_plan, "source");
    }
    globfree(&entries);
    assert_int_equal(shim->calls[CALL_CreateProgramWithBinary], 0);
    assert_starts_from(&sample_plan, "cache");
    remove_folder(1);
}

TEST(a_full_disk_leaves_the_old_entry) {
    use_new_folder();
    clcc_cache_write(folder, 1, "old", 4);
    struct rlimit room;
    getrlimit(RLIMIT_FSIZE, &room);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){5, room.rlim_max});
    clcc_cache_write(folder, 1, "the new one", 12);
    setrlimit(RLIMIT_FSIZE, &room);
    size_t size;
    char *entry = clcc_cache_read(folder, 1, &size);
    assert_string_equal(entry, "old");
    free(entry);
    remove_folder(1);
}

TEST(an_unwritable_folder_costs_nothing_more) {
    options.cache_folder = SHIM_PATH "/below-a-file";
    assert_starts_from(&sample_plan, "source");
    assert_int_equal(shim->calls[CALL_GetProgramInfo], 0);
}

TEST(a_binary_in_memory_serves_its_own_program_only) {
    unsigned char *binary = sample_binary(&options.cache_size);
    options.cache = binary;
    assert_starts_from(&sample_plan, "cache");
    clcc_plan other = other_program();
    assert_starts_from(&other, "source");
    binary[options.cache_size / 2] ^= 1;
    assert_starts_from(&sample_plan, "source");
    assert_int_equal(shim->calls[CALL_CreateProgramWithBinary], 1);
    free(binary);
}

TEST(a_plan_takes_the_binary_that_fits_among_several) {
    size_t sizes[2];
    shim->driver_version = "of another board";
    void *foreign = sample_binary(&sizes[0]);
    shim->driver_version = nullptr;
    void *own = sample_binary(&sizes[1]);
    const clcc_module modules[] = {{CLCC_MODULE_BINARY, "", foreign, sizes[0]},
                                   {CLCC_MODULE_BINARY, "", own, sizes[1]}};
    clcc_plan plan = sample_plan;
    plan.modules = modules;
    plan.module_count = 2;
    assert_starts_from(&plan, "binary");
    assert_int_equal(shim->calls[CALL_CreateProgramWithBinary], 1);
    assert_int_equal(shim->calls[CALL_CreateProgramWithSource], 2);
    plan.module_count = 1;
    assert_starts_from(&plan, "source");
    free(foreign);
    free(own);
}

int main() {
    const struct CMUnitTest tests[] = {
        SHIM_TEST(a_second_start_builds_no_source),
        SHIM_TEST(the_binary_is_read_after_every_kernel_has_run),
        SHIM_TEST(another_driver_or_program_gets_its_own_entry),
        SHIM_TEST(a_damaged_entry_never_reaches_the_driver_and_is_mended),
        SHIM_TEST(a_full_disk_leaves_the_old_entry),
        SHIM_TEST(an_unwritable_folder_costs_nothing_more),
        SHIM_TEST(a_binary_in_memory_serves_its_own_program_only),
        SHIM_TEST(a_plan_takes_the_binary_that_fits_among_several),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
