/* perf stat's default output:
 *
 *   [time] [id [cpus]] value [unit] event [cgroup] [# metric] [( +- variance% )] [(percent%)]
 */
#include "report/import/parse/row.h"

/* Reads and removes the brackets at the end. Old versions print [50.00%] or (scaled from 50.00%).
 */
static void take_brackets(struct span *line, struct row *row)
{
    while (!span_empty(*line) && (line->end[-1] == ')' || line->end[-1] == ']')) {
        const char *open = line->end - 1;
        while (open > line->at && *open != '(' && *open != '[')
            open--;
        if (open == line->end - 1)
            return;
        struct span inside = span_trim((struct span){ open + 1, line->end - 1 });
        if (span_empty(inside) || *--inside.end != '%')
            return;
        (void)span_take(&inside, "scaled from");
        if (span_starts(inside, "+-"))
            row->mean = true;
        else if (row_share(row, span_trim(inside)))
            row->sealed = true;
        else
            return;
        *line = span_trim((struct span){ line->at, open });
    }
}

/* Removes perf's own metric, and returns whether there was one. */
static bool take_metric(struct span *line, struct row *row)
{
    struct span metric = *line;
    struct number number;
    if (!span_take(&metric, "#"))
        metric = span_after(*line, " # ");
    if (!metric.at)
        return false;
    line->end = *line->at == '#' ? line->at : metric.at - 3;
    if (number_parse(span_word(&metric), &number) && number.mark)
        row->mark = number.mark;
    return true;
}

/* A value may hold spaces: "<not counted>", or 1 234 567 in some locales. */
static struct span take_value(struct span *line)
{
    struct span value = span_word(line), rest = *line;
    if (span_is(value, "<not"))
        value.end = span_word(line).end;
    while (span_take(&rest, " ") && span_length(span_digits(&rest)) == 3 && !span_empty(rest) &&
           !is_letter(*rest.at)) {
        value.end = span_word(line).end;
        rest = *line;
    }
    return value;
}

static bool is_unit(struct span word, const struct row *row, struct span rest)
{
    if (span_empty(span_trim(rest)))
        return false;
    /* An empty unit leaves at least two spaces before the event. */
    return is_known_unit(word) ||
           (word.at == row->value_text.end + 1 && is_letter(*word.at) && !is_surely_event(word) &&
            !span_has(word, '.') && !span_has(word, '_') && !span_has(word, ':'));
}

/* Reads from the value on. */
static bool take_body(struct span line, struct row *row)
{
    if (!row_value(row, take_value(&line)))
        return false;
    row->event = span_word(&line);
    row->unit = row->cgroup = (struct span){ 0 };
    if (is_unit(row->event, row, line)) {
        row->unit = row->event;
        row->event = span_word(&line);
    }
    if (span_starts(line, " (msec)") || span_starts(line, " ["))
        row->event.end = span_word(&line).end;
    row->cgroup = span_word(&line);
    return span_empty(span_trim(line)) && row_names_fit(row);
}

/* Reads from the id on, and leaves in `line` what follows a CPU's or other hardware's id. */
static bool take_counts(struct span *line, struct row *row)
{
    struct span rest = *line, first = span_word(&rest);
    uint64_t cpus;
    if (row_hardware(row, first)) {
        *line = rest;
        if (row_counts_cpus(row) && integer_parse(span_word(&rest), INT32_MAX, &cpus) &&
            (span_empty(span_trim(rest)) || take_body(rest, row))) {
            row->cpus = (int64_t)cpus;
            *line = rest;
        }
        return take_body(*line, row);
    }
    if (take_body(*line, row))
        return true;
    /* A thread's name may hold spaces. */
    for (struct span word = first; !span_empty(word); word = span_word(&rest)) {
        if (row_thread(row, (struct span){ first.at, word.end })) {
            *line = rest;
            if (take_body(rest, row))
                return true;
        }
    }
    return false;
}

enum parsed parse_text(struct span line, struct row *row)
{
    row_clear(row);
    row->share = SHARE_WHOLE;
    line = span_trim(line);
    take_brackets(&line, row);
    bool metric = take_metric(&line, row);
    struct span rest = line;
    if (row_time(row, span_word(&rest)) && row->time_decimals == MAX_DECIMALS) {
        line = rest;
    } else {
        row->time_ns = UNKNOWN;
        row->time_decimals = 0;
    }
    if (take_counts(&line, row))
        return PARSED_ROW;
    /* A percentage may also stand on a line of its own. */
    if (!metric && !row->sealed)
        return PARSED_NOTHING;
    if (span_empty(span_trim(line)))
        return PARSED_SEQUEL;
    const bool group = span_after(line, "Topdown").at || span_after(line, "Pipeline").at;
    return metric && group ? PARSED_METRIC : PARSED_NOTHING;
}
