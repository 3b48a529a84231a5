// The row that -t native picks, for the names that drivers report.
#include "tests/unit/unit.h"

#include "passes/target.h"

TEST(devices_get_their_rows) {
    static const char *const rows[][2] = {
        {"Mali-T860", "t860"},
        {"Mali-T678", "midgard"},
        {"Mali-G71", "g71"},
        {"Mali-G710 r0p0", "g710"},
        {"Mali-G715-Immortalis MC11 r1p2", "g715"},
        {"Mali-G52", "g52"},
        {"Mali-G31", "g31"},
        {"Mali-G310", "g310"},
        {"Mali-G610 r0p0", "g610"},
        {"Mali-G610 MC6 r0p0", "g610"},
        {"Mali-G610 MC4 (Panfrost)", "g610"},
        {"Mali-LODX r0p0", "g610"},
        {"Mali-G925-Immortalis MC12 r0p1", "g925"},
        {"Immortalis-G720", "g720"},
        {"Mali-G1-Ultra", "g1"},
        {"Mali-G123456789012", "valhall"},
        {"Mali-", "valhall"},
        {"QUALCOMM Adreno(TM)", "adreno"},
        {"NVIDIA H100 80GB HBM3", "nvidia"},
        {"PowerVR B-Series BXM-8-256", "generic"},
        {"", "generic"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_string_equal(target_for_device(rows[i][0], false)->name, rows[i][1]);
    assert_string_equal(target_for_device("pthread-NVIDIA Grace", true)->name, "cpu");
}

int main() {
    const struct CMUnitTest tests[] = {cmocka_unit_test(devices_get_their_rows)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
