/* perf stat -j: an object on each line. It is often not JSON, so no JSON parser will do: numbers
 * have the locale's decimal comma, names are not escaped, and some commas and braces are missing.
 */
#include "report/import/parse/row.h"

/* A string ends at a quote that the next member or the object's end follows. */
static bool take_string(struct span *line, struct span *text)
{
    for (const char *at = line->at; (at = memchr(at, '"', (size_t)(line->end - at))); at++) {
        struct span after = span_trim((struct span){ at + 1, line->end });
        bool comma = span_take(&after, ",");
        after = span_trim(after);
        if (span_empty(after) || *after.at == '}' ||
            (comma ? *after.at == '"' : span_starts(after, "\"counter-value\""))) {
            *text = (struct span){ line->at, at };
            line->at = at + 1;
            return true;
        }
    }
    return false;
}

static bool take_member(struct span *line, struct span *key, struct span *value)
{
    while (span_take(line, " ") || span_take(line, ","))
        continue;
    if (!span_take(line, "\"") || !span_has(*line, '"'))
        return false;
    *key = (struct span){ line->at, memchr(line->at, '"', span_length(*line)) };
    *line = span_trim((struct span){ key->end + 1, line->end });
    if (!span_take(line, ":"))
        return false;
    *line = span_trim(*line);
    if (span_take(line, "\""))
        return take_string(line, value);
    value->at = line->at;
    while (!span_empty(*line) && *line->at != '"' && *line->at != '}')
        line->at++;
    value->end = line->at;
    while (!span_empty(*value) && (value->end[-1] == ',' || value->end[-1] == ' '))
        value->end--;
    return true;
}

static bool read_cpu(struct row *row, struct span value)
{
    char id[16] = "CPU";
    size_t length = span_length(value);
    if (length > sizeof id - 3)
        return false;
    memcpy(id + 3, value.at, length);
    bool known = row_hardware(row, (struct span){ id, id + 3 + length });
    row->id.text = value;
    return known;
}

static bool read_member(struct row *row, struct span key, struct span value)
{
    uint64_t cpus;
    if (span_is(key, "interval"))
        return row_time(row, value);
    if (span_is(key, "cpu"))
        return read_cpu(row, value);
    if (span_is(key, "counter-value"))
        return row_value(row, value);
    if (span_is(key, "event-runtime"))
        return row->has_running = integer_parse(value, UINT64_MAX, &row->running_ns);
    if (span_is(key, "pcnt-running"))
        return row_share(row, value);
    if (span_is(key, "thread"))
        return row_thread(row, value);
    if (span_is(key, "core") || span_is(key, "cache") || span_is(key, "cluster") ||
        span_is(key, "die") || span_is(key, "socket") || span_is(key, "node"))
        return row_hardware(row, value);
    if (span_is(key, "unit"))
        row->unit = value;
    else if (span_is(key, "event"))
        row->event = value;
    else if (span_is(key, "cgroup"))
        row->cgroup = value;
    else if (span_is(key, "variance"))
        row->mean = true;
    else if (span_is(key, "aggregate-number") && integer_parse(value, INT32_MAX, &cpus))
        row->cpus = (int64_t)cpus;
    return true;
}

enum parsed parse_json(struct span line, struct row *row)
{
    struct span key, value;
    bool metric = false;
    line = span_trim(line);
    const bool ends_in_comma = !span_empty(line) && line.end[-1] == ',';
    row_clear(row);
    (void)span_take(&line, "[");
    if (!span_take(&line, "{") || span_after(line, "{\"").at)
        return PARSED_NOTHING;
    while (take_member(&line, &key, &value)) {
        if (!read_member(row, key, value))
            return PARSED_NOTHING;
        metric |= span_starts(key, "metric");
    }
    if (!row->value_text.at)
        return metric ? PARSED_METRIC : PARSED_NOTHING;
    row->sealed = metric || span_starts(line, "}") || (ends_in_comma && row->mark);
    return row->sealed && row_names_fit(row) ? PARSED_ROW : PARSED_NOTHING;
}
