/* Every metric over the whole recording for the large units, and a few for each CPU and task. */
#include "report/html/source.h"

#define LARGE_SCOPES                                                                               \
    (1U << SCOPE_SYSTEM | 1U << SCOPE_SOCKET | 1U << SCOPE_CHANNEL | 1U << SCOPE_LINK)
#define TASK_SCOPES                                                                                \
    (1U << SCOPE_PROCESS | 1U << SCOPE_THREAD | 1U << SCOPE_CGROUP | 1U << SCOPE_REGION)

enum {
    FOLD_COUNT = 3
};

struct total_fold {
    struct metric_list list;
    const struct folder *folder;
    sqlite3_stmt *insert;
};

struct totals {
    struct total_fold folds[FOLD_COUNT];
};

static int on_row(void *context, const struct row *row, struct error *err)
{
    const struct total_fold *fold = context;
    for (size_t i = 0; i < fold->list.metrics.count; i++)
        if (folder_binding(fold->folder, i, row->scope) &&
            database_insert(fold->insert, err, "tnetdd", scope_name(row->scope), row->id, row->name,
                            fold->list.metrics.at[i]->name, row->values[i], row->coverages[i]) < 0)
            return -1;
    return 0;
}

static int add_fold(struct total_fold *fold, const struct sheet *sheet, uint32_t scopes,
                    const char *query, struct error *err)
{
    if (sheet_metrics(sheet, query, &fold->list, err) < 0 ||
        !(fold->insert = database_prepare(
              sheet->db, "INSERT INTO unit_totals VALUES (?, ?, ?, ?, ?, ?)", err)))
        return -1;
    fold->folder = sheet_total(sheet, scopes, &fold->list, on_row, fold);
    return 0;
}

static int describe(sqlite3_stmt *insert, const struct sheet *sheet, const struct metric *metric,
                    struct error *err)
{
    const bool event = metric != profile_metric(sheet->recording->profile, metric->name);
    const char *origin = metric->origin.user ? "user" : "built-in";
    return database_insert(insert, err, "ttteet", metric->name, metric->unit, metric->about,
                           metric->caveat, metric->parent, event ? "event" : origin);
}

/* The profile's metrics, then the events that `show` would give a column. */
static int describe_all(const struct sheet *sheet, struct error *err)
{
    struct selection selection = { 0 };
    sqlite3_stmt *insert = database_prepare(
        sheet->db, "INSERT OR IGNORE INTO known_metrics VALUES (?, ?, ?, ?, ?, ?)", err);
    int result =
        insert ? selection_make(&selection, sheet->request, sheet->recording, USUAL_SCOPES, err)
               : -1;
    array_each (metric, sheet->recording->profile->metrics)
        result = result < 0 ? -1 : describe(insert, sheet, metric, err);
    array_each (metric, selection.metrics)
        result = result < 0 ? -1 : describe(insert, sheet, *metric, err);
    selection_free(&selection);
    sqlite3_finalize(insert);
    return result;
}

static int attach(void *state, const struct sheet *sheet, struct error *err)
{
    struct total_fold *folds = ((struct totals *)state)->folds;
    const bool failed =
        describe_all(sheet, err) < 0 ||
        add_fold(&folds[0], sheet, LARGE_SCOPES, "SELECT metric FROM known_metrics", err) < 0 ||
        add_fold(&folds[1], sheet, 1U << sheet_cpu_scope(sheet),
                 "SELECT metric FROM page_cpu_metrics", err) < 0 ||
        add_fold(&folds[2], sheet, TASK_SCOPES, "SELECT metric FROM page_task_metrics", err) < 0;
    return failed ? -1 : 0;
}

static void release(void *state)
{
    struct total_fold *folds = ((struct totals *)state)->folds;
    for (size_t i = 0; i < FOLD_COUNT; i++) {
        array_free(folds[i].list.metrics);
        sqlite3_finalize(folds[i].insert);
    }
}

const struct page_source totals_source = { sizeof(struct totals), .attach = attach,
                                           .close = release };
