#include "report/store/query_plan.h"

#include "format/base/text.h"

#include <string.h>
#include <strings.h>

struct listener {
    struct store_plan *plan;
    struct buffer *names;
};

static bool wide_view_scope(const char *name, enum scope *scope)
{
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(name, "_"), name);
    return scope_parse(word, scope) && !strcasecmp(name + strlen(word), "_metrics");
}

static void need(struct store_plan *plan, const char *name, bool directly)
{
    enum scope scope;
    if (wide_view_scope(name, &scope))
        plan->scopes |= 1U << scope;
    plan->counts |= !strcasecmp(name, "counts") || starts_with(name, "stored_co");
    plan->hotspots |= !strcasecmp(name, "stored_samples") || !strcasecmp(name, "hotspot_losses");
    plan->long_view |= !strcasecmp(name, "metrics");
    plan->definitions |= !strcasecmp(name, "definitions");
    if (!strcasecmp(name, "findings"))
        plan->totals = MAX(plan->totals, TOTALS_FOR_FINDINGS);
    if (!strcasecmp(name, "totals") && directly)
        plan->totals = TOTALS_ALL;
}

/* SQLite reports each column that is read, and the view or WITH clause that reads it. */
static int listen(void *context, int action, const char *table, const char *column,
                  const char *database, const char *within)
{
    (void)database;
    const struct listener *l = context;
    if (within)
        need(l->plan, within, false);
    if (action != SQLITE_READ)
        return SQLITE_OK;
    need(l->plan, table, !within || !has_word("metrics measured", within));
    enum scope scope;
    if (wide_view_scope(table, &scope) && !has_word(buffer_string(l->names), column))
        buffer_printf(l->names, " %s", column);
    return SQLITE_OK;
}

/* Offers the names of the tables and views, or of their columns. */
static void offer_names(sqlite3 *db, bool columns, struct nearest *nearest)
{
    struct error ignored;
    sqlite3_stmt *names = database_prepare(
        db,
        columns ? "SELECT c.name FROM sqlite_schema t, pragma_table_info(t.name) c "
                  "WHERE t.name NOT LIKE 'stored%'"
                : "SELECT name FROM sqlite_schema WHERE name NOT LIKE 's_l%' AND name NOT LIKE "
                  "'stored%'",
        &ignored);
    while (sqlite3_step(names) == SQLITE_ROW)
        nearest_offer(nearest, column_text(names, 0));
    sqlite3_finalize(names);
}

static int refuse_query(struct store *store, struct error *err)
{
    struct error cause;
    database_error(store_database(store), &cause);
    const bool column = starts_with(cause.text, "no such column: ");
    struct nearest nearest = { .wanted = strrchr(cause.text, ' ') };
    const struct store_plan all = { .scopes = ALL_SCOPES, .long_view = true };
    if ((column || starts_with(cause.text, "no such table: ")) &&
        store_publish(store, &all, err) == 0) {
        const char *dot = strrchr(nearest.wanted, '.');
        nearest.wanted = (dot ? dot : nearest.wanted) + 1;
        offer_names(store_database(store), column, &nearest);
    }
    const char *hint = *nearest.best && !strcasecmp(nearest.best, nearest.wanted)
                           ? "; another table has it: see sql --schema"
                           : nearest_hint(&nearest);
    return error_usage(err, "in the query: %s%s", cause.text, hint);
}

static int prepare_alone(struct store *store, const char *query, struct listener *listener,
                         struct error *err)
{
    sqlite3 *db = store_database(store);
    sqlite3_stmt *first, *second = NULL;
    const char *rest;
    sqlite3_set_authorizer(db, listen, listener);
    const int code = sqlite3_prepare_v2(db, query, -1, &first, &rest);
    sqlite3_set_authorizer(db, NULL, NULL);
    int result = 0;
    if (code != SQLITE_OK)
        result = refuse_query(store, err);
    else if (!first)
        result = error_usage(err, "the query is empty");
    else if (sqlite3_prepare_v2(db, rest, -1, &second, NULL) != SQLITE_OK || second)
        result = error_usage(err, "give one statement; for several, use db and sqlite3");
    else if (!sqlite3_stmt_readonly(first) || !sqlite3_column_count(first))
        result = error_usage(err, "the query must only read; to keep changes, use db and sqlite3");
    sqlite3_finalize(first);
    sqlite3_finalize(second);
    return result;
}

int query_plan(struct store *store, const char *query, struct store_plan *plan,
               struct buffer *names, struct error *err)
{
    /* A wide view takes a while to create, so only those that the text could mean are. */
    char *text = lower_case(xstrdup(query));
    const bool lists = strstr(text, "sqlite_") || strstr(text, "pragma");
    struct store_plan named = { .long_view = true };
    for (enum scope scope = 0; scope < SCOPE_COUNT; scope++) {
        char view[32];
        snprintf(view, sizeof view, "%s_metrics", scope_name(scope));
        named.scopes |= (uint32_t)(lists || strstr(text, view)) << scope;
    }
    /* The columns that such a join compares are not reported as read. */
    const bool joins_by_name = strstr(text, "natural");
    for (char *at = strstr(text, "using"); at && *at; at++)
        buffer_put(names, name_length(at) || (*at >= '0' && *at <= '9') ? at : " ", 1);
    free(text);

    struct listener listener = { plan, names };
    if (store_publish(store, &named, err) < 0 || prepare_alone(store, query, &listener, err) < 0)
        return -1;
    if (plan->long_view)
        plan->scopes = ALL_SCOPES;
    plan->metrics = plan->long_view || joins_by_name ? NULL : buffer_string(names);
    return 0;
}
