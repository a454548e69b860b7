/* See entry.h. */
#include "report/import/parse/entry.h"

#include "format/base/memory.h"
#include "format/base/text.h"

static int64_t days_since_1970(int year, int month, int day)
{
    /* Years that start in March end with their leap day. */
    year -= month < 2;
    int day_of_year = (153 * ((month + 10) % 12) + 2) / 5 + day - 1;
    return (int64_t)year * 365 + year / 4 - year / 100 + year / 400 + day_of_year - 719468;
}

/* "Thu Jan  7 17:15:54 2016": ctime(3), which is the same in every locale. */
static int64_t read_date(struct span text)
{
    static const char *const months[] = { "Jan", "Feb", "Mar", "Apr", "May", "Jun",
                                          "Jul", "Aug", "Sep", "Oct", "Nov", "Dec" };
    static const uint64_t most[] = { 31, 23, 59, 60, 2200 };
    uint64_t part[ARRAY_SIZE(most)];
    int month = 0;
    span_word(&text);
    struct span name = span_word(&text);
    while (month < 12 && !span_is(name, months[month]))
        month++;
    for (size_t i = 0; i < ARRAY_SIZE(most); i++) {
        text = span_trim(text);
        (void)span_take(&text, ":");
        if (!integer_parse(span_digits(&text), most[i], &part[i]))
            return 0;
    }
    if (month == 12 || part[4] < 1971)
        return 0;
    int64_t days = days_since_1970((int)part[4], month, (int)part[0]);
    return (days * 86400 + (int64_t)(part[1] * 3600 + part[2] * 60 + part[3])) * NS_PER_S;
}

static void read_heading(struct span text, struct entry *entry)
{
    uint64_t pid;
    entry->target = span_take(&text, "'system wide")   ? TARGET_MACHINE
                    : span_take(&text, "'CPU(s)")      ? TARGET_CPUS
                    : span_take(&text, "process id '") ? TARGET_PROCESS
                    : span_take(&text, "thread id '")  ? TARGET_THREAD
                                                       : TARGET_COMMAND;
    if (entry->target >= TARGET_PROCESS && integer_parse(span_digits(&text), INT32_MAX, &pid) &&
        span_starts(text, "'"))
        entry->pid = (int32_t)pid;
}

/* Reads one option of perf stat; returns whether the next word is its value. */
static bool read_option(struct span word, enum target *target)
{
    static const struct {
        const char *name;
        enum target target;
    } options[] = {
        { "--all-cpus", TARGET_MACHINE },
        { "--cpu", TARGET_CPUS },
        { "--pid", TARGET_PROCESS },
        { "--tid", TARGET_THREAD },
    };
    static const char with_value[] =
        "--cpu --pid --tid --event --interval-print --interval-count --field-separator --output "
        "--log-fd --cgroup --for-each-cgroup --repeat --delay --metrics --timeout --pre --post "
        "--control --cputype --td-level --filter";
    if (span_starts(word, "--")) {
        char name[32];
        snprintf(name, sizeof name, "%.*s", SPAN_ARGUMENTS(word));
        name[strcspn(name, "=")] = '\0';
        for (size_t i = 0; i < ARRAY_SIZE(options); i++)
            if (strcmp(name, options[i].name) == 0)
                *target = options[i].target;
        return !span_has(word, '=') && has_word(with_value, name);
    }
    for (const char *at = word.at + 1; at < word.end; at++) {
        const char *letters = "aCpt", *letter = strchr(letters, *at);
        if (letter)
            *target = options[letter - letters].target;
        if (strchr("CpteIxoGrDM", *at))
            return at + 1 == word.end;
    }
    return false;
}

/* What follows "perf stat". Only a plain command line is believed. */
static enum target read_command(struct span text)
{
    enum target target = TARGET_UNKNOWN;
    struct span word = span_word(&text);
    bool options = false;
    for (; span_starts(word, "-") && !span_is(word, "--"); word = span_word(&text)) {
        options = true;
        if (!read_option(word, &target))
            continue;
        struct span value = span_word(&text);
        if ((*value.at == '\'' || *value.at == '"') &&
            (span_length(value) == 1 || value.end[-1] != *value.at))
            return target;
    }
    if (target != TARGET_UNKNOWN || !options || span_is(word, "report") || span_is(word, "record"))
        return target;
    /* Without "--", the word could also be the value of an option that is not listed above. */
    bool named = span_starts(word, "./") || (!span_empty(word) && is_letter(*word.at));
    return span_is(word, "--") || (named && !span_after(text, " -a").at) ? TARGET_COMMAND : target;
}

static enum entry_kind read_footer(struct span text, struct entry *entry)
{
    struct span rest = text;
    struct number seconds;
    uint64_t ns;
    if (!number_parse(span_word(&rest), &seconds))
        return ENTRY_FOREIGN;
    if (span_is(rest, " seconds user") || span_is(rest, " seconds sys") ||
        ((span_starts(rest, " (+") || span_starts(rest, " (-")) && rest.end[-1] == '#'))
        return ENTRY_IGNORED;
    if (!span_after(rest, "seconds time elapsed").at)
        return ENTRY_FOREIGN;
    entry->ns = seconds.whole < INT32_MAX && number_scaled(&seconds, 9, &ns) ? (int64_t)ns : 0;
    return ENTRY_ELAPSED;
}

static bool is_filler(struct span text)
{
    while (!span_empty(text) && strchr(" \t,;|\"[]", *text.at))
        text.at++;
    return span_empty(text);
}

static enum entry_kind read_other(struct span line, struct entry *entry)
{
    static const char *const remarks[] = {
        "#",
        "perf version ",
        "Some events weren't counted",
        "echo 0 > /proc/sys/kernel/nmi",
        "echo 1 > /proc/sys/kernel/nmi",
        "Events enabled",
        "Events disabled",
    };
    struct span text = span_trim(line);
    (void)span_take(&text, "\"");
    entry->pid = 0;
    if (span_take(&text, "# started on ")) {
        entry->ns = read_date(text);
        return ENTRY_STARTED;
    }
    if (span_take(&text, "Performance counter stats for ")) {
        read_heading(text, entry);
        return ENTRY_HEADING;
    }
    struct span command = span_after(text, "perf stat ");
    if (command.at) {
        entry->target = read_command(command);
        return ENTRY_COMMAND;
    }
    for (size_t i = 0; i < ARRAY_SIZE(remarks); i++)
        if (span_starts(text, remarks[i]))
            return ENTRY_IGNORED;
    return is_filler(text) ? ENTRY_IGNORED : read_footer(text, entry);
}

/* "42 files" is a fine row of text, unless it stands outside perf's report. */
static bool is_perfs_text(const struct entries *entries, const struct row *row)
{
    if (entries->headed || entries->layout.timed)
        return entries->in_block;
    return row->mark || row->sealed || row->outcome != COUNTED || is_surely_event(row->event) ||
           row->event.at > row->value_text.end + 1;
}

static enum entry_kind kind_of_row(const struct entries *entries, const struct row *row)
{
    const struct layout *layout = &entries->layout;
    if (!layout_fits(layout, row))
        return ENTRY_FOREIGN;
    if (row->time_ns != UNKNOWN)
        return layout->timed && row->time_ns > 0 ? ENTRY_ROW : ENTRY_FOREIGN;
    if (layout->format == FORMAT_TEXT && !is_perfs_text(entries, row))
        return ENTRY_FOREIGN;
    return layout->timed ? ENTRY_TOTAL : ENTRY_ROW;
}

bool entries_next(struct entries *entries, struct entry *entry)
{
    if (!window_next(&entries->window, &entry->line))
        return false;
    const struct row *row = &entry->row;
    enum parsed parsed = layout_parse(&entries->layout, entry->line.text, &entry->row);
    bool timed_row = parsed == PARSED_ROW && row->time_ns != UNKNOWN;
    entry->kind = timed_row ? ENTRY_FOREIGN : read_other(entry->line.text, entry);

    if (parsed == PARSED_SEQUEL && entry->kind <= ENTRY_IGNORED)
        entry->kind = ENTRY_SEQUEL;
    else if (parsed == PARSED_METRIC && entry->kind == ENTRY_FOREIGN)
        entry->kind = ENTRY_IGNORED;
    else if (parsed == PARSED_ROW && entry->kind == ENTRY_FOREIGN)
        entry->kind = kind_of_row(entries, row);
    if (entry->kind == ENTRY_HEADING || entry->kind == ENTRY_ELAPSED)
        entries->in_block = entry->kind == ENTRY_HEADING;
    entries->headed |= entry->kind == ENTRY_HEADING;
    return true;
}

bool entries_settle_value(const struct entries *entries, struct row *row)
{
    struct number *value = &row->value;
    if (!number_unsure(value))
        return true;
    char mark = row->mark ? row->mark : entries->layout.mark;
    bool whole = span_empty(row->unit) || span_is(row->unit, "ns");
    if (mark == value->mark)
        return !whole;
    /* perf never prints three decimals, and groups thousands only in text. */
    if (!mark && !(whole && entries->layout.format == FORMAT_TEXT))
        return false;
    *value = (struct number){ .whole = value->whole * 1000 + value->fraction };
    return true;
}
