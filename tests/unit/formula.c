/* Formulas mean what SQLite says they mean, and can do nothing else. */
#include "format/profile/formula.h"
#include "format/base/bytes.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <sqlite3.h>
#include <string.h>

#define PICK(list) (list)[next_random(seed) % ARRAY_SIZE(list)]

static void put_expression(struct buffer *out, uint64_t *seed, int depth);

static void put_call(struct buffer *out, uint64_t *seed, int depth)
{
    static const struct {
        const char *name;
        int arguments;
    } calls[] = { { "abs", 1 },    { "MIN", 2 },      { "max", 3 }, { "iif", 3 },
                  { "nullif", 2 }, { "coalesce", 3 }, { "", 1 } };
    const size_t which = next_random(seed) % ARRAY_SIZE(calls);
    buffer_printf(out, "%s(", calls[which].name);
    for (int i = 0; i < calls[which].arguments; i++) {
        buffer_puts(out, i ? ", " : "");
        put_expression(out, seed, depth - 1);
    }
    /* SQLite's truth values are integers, which it would divide as such. */
    buffer_puts(out, ") * 1.0");
}

static void put_expression(struct buffer *out, uint64_t *seed, int depth)
{
    static const char *const atoms[] = { "a",   "b",   "zero", "missing", "2.5",
                                         "1e3", "0.0", "NULL", "- a" };
    static const char *const operators[] = { "+", "-",  "*",  "/",   "+",  "-",
                                             "*", "/",  "<",  "<=",  ">",  ">=",
                                             "=", "<>", "!=", "AND", "or", "and NOT" };
    for (uint64_t terms = 1 + next_random(seed) % 4; terms--;) {
        if (depth && next_random(seed) % 2)
            put_call(out, seed, depth);
        else
            buffer_puts(out, PICK(atoms));
        if (terms)
            buffer_printf(out, " %s ", PICK(operators));
    }
}

static double evaluate(const char *text)
{
    static const char *const names[] = { "a", "b", "zero", "missing" };
    const double inputs[] = { 3.25, -7.5, 0, NAN };
    struct arena arena = { 0 };
    struct formula formula;
    struct error err;
    if (formula_parse(&arena, text, &formula, &err) < 0)
        fail_msg("%s: %s", text, err.text);
    struct step *steps = arena_copy(&arena, formula.steps, formula.step_count * sizeof *steps);
    for (size_t i = 0; i < formula.step_count; i++)
        for (uint32_t k = 0; k < ARRAY_SIZE(names); k++)
            if (steps[i].op == OP_NAME && !strcmp(steps[i].name, names[k]))
                steps[i] = (struct step){ .op = OP_INPUT, .input = k };
    const double value = formula_evaluate(steps, formula.step_count, inputs);
    arena_free(&arena);
    return value;
}

static double ask_sqlite(sqlite3 *db, const char *text)
{
    char *sql = xformat("SELECT %s FROM (SELECT 3.25 a, -7.5 b, 0.0 zero, NULL missing)", text);
    sqlite3_stmt *query;
    assert_int_equal(sqlite3_prepare_v2(db, sql, -1, &query, NULL), SQLITE_OK);
    assert_int_equal(sqlite3_step(query), SQLITE_ROW);
    const double value =
        sqlite3_column_type(query, 0) == SQLITE_NULL ? NAN : sqlite3_column_double(query, 0);
    sqlite3_finalize(query);
    free(sql);
    return value;
}

TEST(random_formulas_agree_with_sqlite)
{
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    struct buffer text = { 0 };
    uint64_t seed = 1;
    int numbers = 0;
    for (int i = 0; i < 5000; i++) {
        text.size = 0;
        put_expression(&text, &seed, 2);
        const double ours = evaluate(buffer_string(&text)),
                     theirs = ask_sqlite(db, buffer_string(&text));
        if (ours != theirs && !(isnan(ours) && isnan(theirs)))
            fail_msg("%s gives %g, and in SQLite %g", buffer_string(&text), ours, theirs);
        numbers += !isnan(ours);
    }
    assert_in_range(numbers, 1000, 4500);
    buffer_free(&text);
    sqlite3_close(db);
}

TEST(whole_numbers_are_real_and_overflow_is_null)
{
    assert_true(evaluate("1 / 2") == 0.5);
    assert_true(isnan(evaluate("1e300 * 1e300")));
    assert_false(signbit(evaluate("-zero")));
}

static void assert_refused(const char *text, const char *cause)
{
    struct arena arena = { 0 };
    struct formula formula;
    struct error err;
    assert_int_equal(formula_parse(&arena, text, &formula, &err), -1);
    if (!strstr(err.text, cause))
        fail_msg("%.40s: %s", text, err.text);
    arena_free(&arena);
}

TEST(anything_but_arithmetic_is_refused)
{
    assert_refused("load_extension(a)", "only do arithmetic");
    assert_refused("zeroblob(1e9)", "no function 'zeroblob'");
    assert_refused("(SELECT 1 FROM t)", "where ')' should be");
    assert_refused("'text'", "a name or a number");
    assert_refused("a; DROP TABLE t", "an operator");
    assert_refused("a +", "ends where");
    assert_refused("rate(a + b)", "name of an event");
    assert_refused("iif(a, b)", "takes 3");
    assert_refused("max(a)", "two or more");
    assert_refused("2x", "a name or a number");
}

TEST(size_and_depth_are_bounded)
{
    struct buffer deep = { 0 }, wide = { 0 };
    for (int i = 0; i < 100000; i++) {
        buffer_puts(&deep, "(");
        buffer_puts(&wide, "a+");
    }
    assert_refused(buffer_string(&deep), "nested");
    assert_refused(buffer_string(&wide), "4096 steps");
    buffer_free(&deep);
    buffer_free(&wide);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_formulas_agree_with_sqlite),
        cmocka_unit_test(whole_numbers_are_real_and_overflow_is_null),
        cmocka_unit_test(anything_but_arithmetic_is_refused),
        cmocka_unit_test(size_and_depth_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
