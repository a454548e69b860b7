/* CPU lists as the kernel and users write them. */
#include "record/host/cpuset.h"
#include "tests/unit/unit.h"

TEST(lists_are_sorted_and_merged)
{
    static const char *const cases[][2] = {
        { "", "" },
        { "0-1,4-5,8-9,12-13\n", "0-1,4-5,8-9,12-13" },
        { "7, 2,3 ,0-2", "0-3,7" },
        { "16383", "16383" },
    };
    struct cpuset set = { 0 };
    struct buffer text = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_true(cpuset_parse(&set, cases[i][0]));
        assert_string_equal(cpuset_format(&set, &text), cases[i][1]);
    }
    cpuset_free(&set);
    buffer_free(&text);
}

TEST(bad_lists_leave_nothing)
{
    static const char *const cases[] = { "3-1",        "1-",  "-1",    "0,,1",
                                         "0,x",        "1 2", "16384", "0-99999999999999999999",
                                         "4294967296", NULL };
    struct cpuset set = { 0 };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_false(cpuset_parse(&set, cases[i]));
        assert_int_equal(set.cpus.count, 0);
    }
    cpuset_free(&set);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_are_sorted_and_merged),
        cmocka_unit_test(bad_lists_leave_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
