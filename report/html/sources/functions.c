/* The functions with the most samples. */
#include "report/hotspots/ranking.h"
#include "report/html/source.h"

enum {
    TOP_FUNCTIONS = 30
};

struct hotspots {
    struct census census;
    struct observer observer;
    struct buffer caveats;
};

static struct observer *observe(void *state)
{
    struct hotspots *h = state;
    h->observer = census_observer(&h->census);
    return &h->observer;
}

static void add_caveat(void *context, const char *sentence)
{
    buffer_printf(context, " %s", sentence);
}

static int add_functions(const struct census *census, const struct ranking *ranking, sqlite3 *db,
                         struct error *err)
{
    const struct calls *calls = &census->gather.calls;
    sqlite3_stmt *insert = database_prepare(db, "INSERT INTO page_hotspots VALUES (?,?,?,?)", err);
    int result = insert ? 0 : -1;
    for (size_t i = 0; result == 0 && i < MIN(ranking->rows.count, (size_t)TOP_FUNCTIONS); i++) {
        const struct rank *rank = &ranking->rows.at[i];
        const struct routine *routine = &calls->routines.at[rank->unit];
        result = database_insert(insert, err, "etdd", routine->name ? routine->name : "",
                                 calls->modules.at[routine->module].name, rank->self.amount,
                                 rank->total.amount);
    }
    sqlite3_finalize(insert);
    return result;
}

static int add_summary(struct hotspots *h, size_t functions, sqlite3 *db, struct error *err)
{
    const struct census *census = &h->census;
    census_caveats(census, add_caveat, &h->caveats);
    sqlite3_stmt *insert =
        database_prepare(db, "INSERT INTO page_sampling VALUES (?,?,?,?,?)", err);
    const int result = insert ? database_insert(insert, err, "ddtit", census->all.samples,
                                                census->all.amount, tick_unit_name(census->unit),
                                                (int64_t)functions, buffer_string(&h->caveats))
                              : -1;
    sqlite3_finalize(insert);
    return result;
}

static int complete(void *state, const struct sheet *sheet, struct error *err)
{
    struct hotspots *h = state;
    struct ranking ranking = { 0 };
    const struct ranking_request request = { .grain = GRAIN_ROUTINE };
    const bool done = gather_finish(&h->census.gather, err) == 0 &&
                      ranking_make(&ranking, &h->census, &request, err) == 0 &&
                      add_functions(&h->census, &ranking, sheet->db, err) == 0 &&
                      add_summary(h, ranking.rows.count, sheet->db, err) == 0;
    array_free(ranking.rows);
    return done ? 0 : -1;
}

static void release(void *state)
{
    struct hotspots *h = state;
    census_free(&h->census);
    buffer_free(&h->caveats);
}

const struct page_source functions_source = { sizeof(struct hotspots), .complete = complete,
                                              .close = release, .observe = observe };
