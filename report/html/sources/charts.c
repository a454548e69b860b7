/* The time charts and the heat map: which lines they have, and how many points each can afford. */
#include "report/html/thinner.h"

/* A cell is one point of one line, and takes 16 bytes. Recordings share the cells. */
enum {
    CHART_CELLS = 64000,
    CHART_MOST_POINTS = 1500,
    CHART_FEWEST_POINTS = 60,
    CHART_MOST_SOCKETS = 8,
    HEAT_CELLS = 190000,
    HEAT_MOST_POINTS = 720,
    HEAT_GOOD_POINTS = 120, /* Metrics are given up to keep this many. */
    HEAT_FEWEST_POINTS = 12,
};

struct charts {
    ARRAY(struct thinner *) thinners;
};

static size_t points_within(const struct sheet *sheet, size_t cells, size_t lines)
{
    return cells / sheet->request->inputs->list.count / MAX(lines, 1);
}

static void add_thinner(struct charts *charts, const struct sheet *sheet, enum scope scope,
                        const struct metric_list *list, int64_t step_ns)
{
    if (list->metrics.count)
        array_push(charts->thinners, thinner_open(sheet, scope, list, step_ns));
}

/* A lone socket would only repeat the system. */
static size_t choose_by_socket(const struct sheet *sheet, const struct metric_list *all,
                               struct metric_list *chosen)
{
    const struct binder *binder = &sheet->recording->binder;
    const size_t sockets = MAX(catalog_count(&sheet->recording->catalog, SCOPE_SOCKET), 1);
    array_each (metric, all->metrics)
        if (sockets <= CHART_MOST_SOCKETS && binding_exists(binder, *metric, SCOPE_SOCKET) &&
            (sockets > 1 || !binding_exists(binder, *metric, SCOPE_SYSTEM)))
            array_push(chosen->metrics, *metric);
    return sockets * chosen->metrics.count;
}

static int add_time_charts(struct charts *charts, const struct sheet *sheet, int64_t span_ns,
                           struct error *err)
{
    struct metric_list all = { 0 }, by_socket = { 0 };
    const int result = sheet_metrics(sheet, "SELECT DISTINCT metric FROM page_charts", &all, err);
    size_t lines = choose_by_socket(sheet, &all, &by_socket);
    array_each (metric, all.metrics)
        lines += binding_exists(&sheet->recording->binder, *metric, SCOPE_SYSTEM);
    const size_t points = MAX(points_within(sheet, CHART_CELLS, lines), CHART_FEWEST_POINTS);
    const int64_t step_ns =
        thinner_step(span_ns, sheet->recording->interval_ns, MIN(points, CHART_MOST_POINTS));
    add_thinner(charts, sheet, SCOPE_SYSTEM, &all, step_ns);
    add_thinner(charts, sheet, SCOPE_SOCKET, &by_socket, step_ns);
    array_free(all.metrics);
    array_free(by_socket.metrics);
    return result;
}

static int add_heat_map(struct charts *charts, const struct sheet *sheet, int64_t span_ns,
                        struct error *err)
{
    const enum scope scope = sheet_cpu_scope(sheet);
    struct metric_list list = { 0 };
    const int result = sheet_metrics(sheet, "SELECT metric FROM page_cpu_metrics", &list, err);
    sheet_keep_bound(sheet, scope, &list);
    const size_t cells =
        points_within(sheet, HEAT_CELLS, catalog_count(&sheet->recording->catalog, scope));
    const int64_t wanted = MIN(span_ns / sheet->recording->interval_ns + 1, HEAT_GOOD_POINTS);
    list.metrics.count = MIN(list.metrics.count, MAX(cells / (size_t)wanted, 1));
    const size_t points = MAX(cells / MAX(list.metrics.count, 1), HEAT_FEWEST_POINTS);
    add_thinner(
        charts, sheet, scope, &list,
        thinner_step(span_ns, sheet->recording->interval_ns, MIN(points, HEAT_MOST_POINTS)));
    array_free(list.metrics);
    return result;
}

static int attach(void *state, const struct sheet *sheet, struct error *err)
{
    const struct recording *recording = sheet->recording;
    int64_t end_ns;
    if (recording->untimed)
        return 0;
    if (window_end_of(sheet->input, &end_ns, err) < 0)
        return -1;
    const int64_t span_ns = MAX(MIN(end_ns, recording->window.to_ns) - recording->begin_ns, 0);
    return add_time_charts(state, sheet, span_ns, err) < 0
               ? -1
               : add_heat_map(state, sheet, span_ns, err);
}

static int complete(void *state, const struct sheet *sheet, struct error *err)
{
    (void)sheet;
    struct charts *charts = state;
    array_each (thinner, charts->thinners)
        if (thinner_store(*thinner, err) < 0)
            return -1;
    return 0;
}

static void release(void *state)
{
    struct charts *charts = state;
    array_each (thinner, charts->thinners)
        thinner_close(*thinner);
    array_free(charts->thinners);
}

const struct page_source charts_source = { sizeof(struct charts), .attach = attach,
                                           .complete = complete, .close = release };
