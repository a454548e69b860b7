/* Rewrites a vendor's formula, which is Python's arithmetic, as a profile's. */
#pragma once

#include "report/plan/draft.h"

/* Appends the formula to `out`, and defines in the draft whatever it names. A failure says why the
 * metric cannot be had, and may leave definitions behind. */
int translate_metric(struct draft *, const char *metric, struct buffer *out, bool *whole_machine,
                     struct error *err);
