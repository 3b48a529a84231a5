// Growing strings, names inside comments, and suggestions for mistyped names.
#include "tests/unit/unit.h"

#include "support/nearest.h"
#include "support/text.h"

#include <string.h>

TEST(a_text_keeps_all_that_is_appended) {
    Context context = {};
    Text text = {.context = &context};
    assert_string_equal(text_string(&text), "");
    for (int i = 0; i < 1000; i++)
        text_print(&text, "%03d", i);
    assert_int_equal(strlen(text_string(&text)), 3000);
    assert_memory_equal(text_string(&text), "000001", 6);
    assert_string_equal(text_string(&text) + 2994, "998999");
    context_destroy(&context);
}

TEST(a_name_cannot_leave_its_comment) {
    Context context = {};
    Text text = {.context = &context};
    text_append_comment(&text, "a*/b\nc?\?/\\");
    assert_string_equal(text_string(&text), "a_/b_c__/_");
    context_destroy(&context);
}

TEST(only_a_near_name_is_suggested) {
    Context context = {};
    const char *const names[] = {"bifrost", "valhall"};
    assert_string_equal(nearest_name(&context, "Valhal", names, COUNT_OF(names)), "valhall");
    assert_null(nearest_name(&context, "nvidia", names, COUNT_OF(names)));
    context_destroy(&context);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_text_keeps_all_that_is_appended),
        cmocka_unit_test(a_name_cannot_leave_its_comment),
        cmocka_unit_test(only_a_near_name_is_suggested),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
