// Failures unwind to the nearest attempt, and lists keep their items as they grow.
#include "tests/unit/unit.h"

#include "support/context.h"

static void fail_inside(void *context) {
    fail(context, "inner %d", 1);
}

static void recover_then_fail(void *argument) {
    Context *context = argument;
    assert_false(attempt(context, fail_inside, context));
    fail(context, "outer after %s", context->message);
}

static void allocate_too_much(void *context) {
    allocate(context, SIZE_MAX / 2, 4);
}

TEST(attempts_nest) {
    Context context = {};
    assert_false(attempt(&context, recover_then_fail, &context));
    assert_string_equal(context.message, "outer after inner 1");
    assert_null(context.recovery);
    context_destroy(&context);
}

TEST(a_size_that_overflows_fails) {
    Context context = {};
    assert_false(attempt(&context, allocate_too_much, &context));
    assert_string_equal(context.message, "out of memory");
}

TEST(a_list_can_push_its_own_item) {
    Context context = {};
    LIST(int) list = {};
    PUSH(&context, list, 0);
    for (int i = 1; i < 100; i++)
        PUSH(&context, list, list.items[list.count - 1] + 1);
    for (int i = 0; i < 100; i++)
        assert_int_equal(list.items[i], i);
    context_destroy(&context);
}

int main() {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(attempts_nest),
        cmocka_unit_test(a_size_that_overflows_fails),
        cmocka_unit_test(a_list_can_push_its_own_item),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
