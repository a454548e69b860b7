/* Spells a vendor's event as perf does. */
#pragma once

#include "report/plan/vendor.h"

#include <stdbool.h>

struct encoded {
    const char *text; /* In the vendor's arena. */
    bool any_thread;
};

/* `name` may carry Intel's suffixes, as in L1D_PEND_MISS.FB_FULL:c1:e1. */
int encode_event(struct vendor *, const char *name, struct encoded *, struct error *err);
