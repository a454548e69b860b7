#include "report/hotspots/names.h"

#include "format/hotspots/decode.h"

static int on_segment(void *context, const struct reading *reading, struct error *err)
{
    (void)reading, (void)err;
    hotspot_names_free(context);
    return 0;
}

static int on_attachment(void *context, const struct reading *reading, struct error *err)
{
    struct hotspot_names *n = context;
    struct stacks *s = &n->stacks;
    if (reading->type != RECORD_HOTSPOTS)
        return 0;
    if (stacks_start_anew(reading->body))
        stacks_forget(s);
    size_t module = s->modules.count, function = s->functions.count, thread = s->threads.count;
    if (stacks_decode(s, reading->body, err) < 0)
        return -1;
    for (; module < s->modules.count; module++) {
        n->list(n->context, "module", s->modules.at[module].name);
        n->list(n->context, "build id", s->modules.at[module].build_id);
    }
    array_each (row, s->identified)
        n->list(n->context, "build id", s->modules.at[*row].build_id);
    for (; thread < s->threads.count; thread++)
        n->list(n->context, "thread", s->threads.at[thread].name);
    for (; function < s->functions.count; function++)
        n->list(n->context, "function", s->functions.at[function]);
    stacks_next_interval(s);
    return 0;
}

struct observer hotspot_names_observer(struct hotspot_names *n)
{
    return (struct observer){ n, on_segment, on_attachment };
}

void hotspot_names_free(struct hotspot_names *n)
{
    stacks_forget(&n->stacks);
}
