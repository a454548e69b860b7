/* Prints the ns that one evaluation of a typical formula takes: as steps, then as a prepared
 * statement of SQLite. */
#include "format/profile/formula.h"

#include <sqlite3.h>
#include <stdio.h>
#include <time.h>

enum {
    ROUNDS = 2000000
};

static double cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double by_steps(void)
{
    static const struct step steps[] = {
        { OP_INPUT, .input = 0 },
        { OP_INPUT, .input = 0 },
        { OP_INPUT, .input = 1 },
        { OP_ADD },
        { OP_DIVIDE },
    };
    double sum = 0;
    for (int i = 1; i <= ROUNDS; i++)
        sum += formula_evaluate(steps, ARRAY_SIZE(steps), (const double[]){ i, 3 });
    return sum;
}

static double by_sqlite(sqlite3_stmt *query)
{
    double sum = 0;
    for (int i = 1; i <= ROUNDS; i++) {
        sqlite3_bind_double(query, 1, i);
        sqlite3_bind_double(query, 2, 3);
        sqlite3_step(query);
        sum += sqlite3_column_double(query, 0);
        sqlite3_reset(query);
    }
    return sum;
}

int main(void)
{
    sqlite3 *db;
    sqlite3_stmt *query;
    sqlite3_open_v2(":memory:", &db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL);
    sqlite3_prepare_v2(db, "SELECT ?1 / (?1 + ?2)", -1, &query, NULL);
    const double start = cpu_ns(), ours = by_steps(), middle = cpu_ns(), theirs = by_sqlite(query);
    printf("%f %f\n", (middle - start) / ROUNDS, (cpu_ns() - middle) / ROUNDS);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return ours != theirs;
}
