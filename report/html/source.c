#include "report/html/source.h"

int sheet_metrics(const struct sheet *sheet, const char *query, struct metric_list *list,
                  struct error *err)
{
    sqlite3_stmt *names = database_prepare(sheet->db, query, err);
    if (!names)
        return -1;
    while (sqlite3_step(names) == SQLITE_ROW) {
        const char *name = column_text(names, 0);
        const struct metric *metric = profile_metric(sheet->recording->profile, name);
        if (metric || (metric = recording_event_metric(sheet->recording, name)))
            array_push(list->metrics, metric);
    }
    return sqlite3_finalize(names) == SQLITE_OK ? 0 : database_error(sheet->db, err);
}

void sheet_keep_bound(const struct sheet *sheet, enum scope scope, struct metric_list *list)
{
    size_t kept = 0;
    array_each (metric, list->metrics)
        if (binding_exists(&sheet->recording->binder, *metric, scope))
            list->metrics.at[kept++] = *metric;
    list->metrics.count = kept;
}

const struct folder *sheet_total(const struct sheet *sheet, uint32_t scopes,
                                 const struct metric_list *list,
                                 int (*on_row)(void *, const struct row *, struct error *),
                                 void *context)
{
    const struct fold_request request = { .scopes = scopes,
                                          .metrics = list->metrics.at,
                                          .metric_count = list->metrics.count,
                                          .every_ns = EVERY_WHOLE,
                                          .context = context,
                                          .on_row = on_row };
    return replay_fold(sheet->replay, &request);
}

enum scope sheet_cpu_scope(const struct sheet *sheet)
{
    return sheet->recording->feeds.scopes >> SCOPE_CPU & 1 ? SCOPE_CPU : SCOPE_CORE;
}
