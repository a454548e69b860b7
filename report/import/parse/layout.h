/* Which of perf's formats a log is in, and which fields its rows have. Rows of any other layout
 * are torn lines or another program's output. */
#pragma once

#include "report/import/parse/row.h"
#include "report/import/parse/window.h"

struct layout {
    enum format format;
    char separator[MAX_SEPARATOR + 1];
    bool timed, units, threads, running, cgroups;
    bool headed; /* "Performance counter stats" stands above rows. */
    char mark;   /* The decimal mark, or 0 if nothing shows it. */
};

/* Lets the lines in the window vote. The format is FORMAT_NONE if none of them is perf's. */
struct layout layout_detect(struct window);
enum parsed layout_parse(const struct layout *, struct span line, struct row *);
/* Whether the row has the layout's fields, apart from the time. */
bool layout_fits(const struct layout *, const struct row *);
