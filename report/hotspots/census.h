/* The samples of a whole window, added up by thread and path. */
#pragma once

#include "report/hotspots/gather.h"

struct weight {
    double samples, amount;
};

struct stack_total {
    uint32_t thread, path;
    struct weight weight;
};

/* All zeros, and then census_observer. Complete it with gather_finish. */
struct census {
    struct gather gather;
    ARRAY(struct stack_total) totals;
    struct map total_of;
    struct weight all;
    enum tick_unit unit;
    double losses[LOSS_COUNT];
};

struct observer census_observer(struct census *);
void census_free(struct census *);

/* Keeps only the threads with this name or id, if there are any. */
int census_keep_thread(struct census *, const char *thread, struct error *err);
/* Calls `say` with a sentence for each kind of loss, and for the samples that have no name. */
void census_caveats(const struct census *, void (*say)(void *context, const char *), void *context);

static inline void weight_add(struct weight *sum, struct weight more)
{
    sum->samples += more.samples;
    sum->amount += more.amount;
}
