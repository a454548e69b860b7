/* `show` for programs: one row for each window and unit, one column for each metric. */
#pragma once

#include "report/output/table.h"
#include "report/show/selection.h"

int print_wide_rows(const struct request *, enum table_format, struct error *err);
