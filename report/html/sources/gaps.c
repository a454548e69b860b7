/* The times between intervals in which nothing was recorded. */
#include "report/html/source.h"

struct gaps {
    struct observer observer;
    sqlite3_stmt *insert;
    int64_t end_ns; /* Of the last interval. */
};

static int attach(void *state, const struct sheet *sheet, struct error *err)
{
    struct gaps *gaps = state;
    gaps->end_ns = sheet->recording->begin_ns;
    gaps->insert = database_prepare(sheet->db, "INSERT INTO gaps VALUES (?, ?)", err);
    return gaps->insert ? 0 : -1;
}

static int on_interval(void *state, const struct interval *interval, struct error *err)
{
    struct gaps *gaps = state;
    if (!interval->meter)
        return 0;
    const int64_t from_ns = gaps->end_ns, to_ns = interval->time_ns - interval->reading->elapsed_ns;
    gaps->end_ns = interval->time_ns;
    return from_ns < to_ns ? database_insert(gaps->insert, err, "ii", from_ns, to_ns) : 0;
}

static struct observer *observe(void *state)
{
    struct gaps *gaps = state;
    gaps->observer = (struct observer){ .context = gaps, .on_interval = on_interval };
    return &gaps->observer;
}

static void release(void *state)
{
    sqlite3_finalize(((struct gaps *)state)->insert);
}

const struct page_source gaps_source = { sizeof(struct gaps), observe, attach, .close = release };
