/* See layout.h. */
#include "report/import/parse/layout.h"

#include "format/base/memory.h"

enum {
    ENOUGH_ROWS = 500,
    MAX_ROW_BYTES = 4 * MAX_NAME,
    MAX_CANDIDATES = 32,
    MAX_TRIES = 8, /* Of separators, in one line. */
};

struct candidate {
    struct layout layout;
    size_t rows, weight, with_cgroup;
};

enum parsed layout_parse(const struct layout *layout, struct span line, struct row *row)
{
    if (span_length(line) > MAX_ROW_BYTES)
        return PARSED_NOTHING;
    switch (layout->format) {
    case FORMAT_TEXT:
        return parse_text(line, row);
    case FORMAT_CSV:
        return parse_csv(line, layout->separator, row);
    case FORMAT_JSON:
        return parse_json(line, row);
    default:
        return PARSED_NOTHING;
    }
}

bool layout_fits(const struct layout *layout, const struct row *row)
{
    return layout->units == (row->id.scope != SCOPE_SYSTEM) &&
           layout->threads == (row->id.scope == SCOPE_THREAD) &&
           layout->running == row->has_running && (layout->cgroups || span_empty(row->cgroup));
}

/* Whether the line is a row that hardly any other program would print. */
static bool convinces(const struct layout *layout, struct span line, bool headed, struct row *row)
{
    if (layout_parse(layout, line, row) != PARSED_ROW)
        return false;
    if (row->sealed || row->outcome != COUNTED || is_surely_event(row->event))
        return true;
    if (row->time_decimals == MAX_DECIMALS)
        return !span_is(row->unit, "seconds") && !span_is(row->event, "seconds");
    if (layout->format == FORMAT_TEXT)
        return headed || row->mark;
    return row->unit.at && span_empty(row->unit) && is_letter(*row->event.at);
}

/* A separator follows the time or the value, so it is tried wherever a number ends. */
static bool find_separator(struct span line, struct layout *layout, struct row *row)
{
    int tries = 0;
    for (const char *at = line.at + 1; at < line.end && tries < MAX_TRIES; at++) {
        if ((!is_digit(at[-1]) && at[-1] != '>') || is_digit(*at) || *at == '.')
            continue;
        const char *start = *at == '"' ? at + 1 : at;
        tries++;
        memset(layout->separator, 0, sizeof layout->separator);
        for (size_t i = 0; i < MAX_SEPARATOR && start + i < line.end && !is_digit(start[i]); i++) {
            layout->separator[i] = start[i];
            if (convinces(layout, line, false, row))
                return true;
        }
    }
    return false;
}

static bool layout_of_line(struct span line, bool headed, struct layout *layout, struct row *row)
{
    *layout = (struct layout){ .format = FORMAT_JSON };
    if (!convinces(layout, line, headed, row)) {
        layout->format = FORMAT_TEXT;
        if (!convinces(layout, line, headed, row)) {
            layout->format = FORMAT_CSV;
            if (span_empty(line) || !find_separator(line, layout, row))
                return false;
        }
    }
    layout->timed = row->time_ns != UNKNOWN;
    layout->units = row->id.scope != SCOPE_SYSTEM;
    layout->threads = row->id.scope == SCOPE_THREAD;
    layout->running = row->has_running;
    return true;
}

static bool alike(const struct layout *a, const struct layout *b)
{
    return a->format == b->format && strcmp(a->separator, b->separator) == 0 &&
           a->timed == b->timed && a->units == b->units && a->threads == b->threads &&
           a->running == b->running;
}

static void vote(struct candidate *candidate, const struct row *row)
{
    /* A --summary has as many rows as an interval, and a torn line has fewer fields than a row. */
    candidate->weight += (size_t)(candidate->layout.timed ? 2 : 1) * (row->has_running ? 2 : 1);
    candidate->rows++;
    candidate->with_cgroup += !span_empty(row->cgroup);
    if (row->mark)
        candidate->layout.mark = row->mark;
    else if (row->value.mark && !number_unsure(&row->value))
        candidate->layout.mark = row->value.mark;
}

struct layout layout_detect(struct window window)
{
    struct candidate candidates[MAX_CANDIDATES] = { 0 }, *best = candidates;
    size_t count = 0;
    bool headed = false;
    struct line line;
    while (best->rows < ENOUGH_ROWS && window_next(&window, &line)) {
        struct layout layout;
        struct row row;
        headed |= span_starts(span_trim(line.text), "Performance counter stats");
        if (!layout_of_line(line.text, headed, &layout, &row))
            continue;
        size_t i = 0;
        while (i < count && !alike(&candidates[i].layout, &layout))
            i++;
        if (i == MAX_CANDIDATES)
            continue;
        if (i == count)
            candidates[count++].layout = layout;
        vote(&candidates[i], &row);
        if (candidates[i].weight > best->weight)
            best = &candidates[i];
    }
    best->layout.cgroups = best->with_cgroup * 4 > best->rows;
    best->layout.headed = headed;
    return best->layout;
}
