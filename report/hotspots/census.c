#include "report/hotspots/census.h"

#include "format/base/text.h"

#include <string.h>

enum {
    MOST_TOTALS = 1 << 21,
    MODULES_NAMED = 3, /* In the sentence for one lack. */
};

static int on_samples(void *context, const struct gathered *samples, struct error *err)
{
    struct census *c = context;
    if (c->totals.count && samples->unit != c->unit)
        return error_set(err, "part of it sampled cycles and part the clock; report on each with "
                              "--from and --to");
    const uint32_t key[] = { samples->thread, samples->path };
    const size_t at = map_intern(&c->total_of, key, sizeof key, c->totals.count);
    if (at == c->totals.count)
        array_push(c->totals, (struct stack_total){ samples->thread, samples->path });
    const struct weight weight = { (double)samples->samples, samples->amount };
    weight_add(&c->totals.at[at].weight, weight);
    weight_add(&c->all, weight);
    c->unit = samples->unit;
    return c->totals.count > MOST_TOTALS ? refuse_too_many_calls(err) : 0;
}

static int on_loss(void *context, int64_t time_ns, enum loss loss, uint64_t count,
                   struct error *err)
{
    (void)time_ns, (void)err;
    ((struct census *)context)->losses[loss] += (double)count;
    return 0;
}

struct observer census_observer(struct census *c)
{
    c->gather.sink = (struct gather_sink){ c, on_samples, on_loss };
    return gather_observer(&c->gather);
}

void census_free(struct census *c)
{
    gather_free(&c->gather);
    array_free(c->totals);
    map_free(&c->total_of);
}

int census_keep_thread(struct census *c, const char *wanted, struct error *err)
{
    uint64_t tid;
    const bool numeric = parse_u64(wanted, &tid);
    size_t kept = 0;
    c->all = (struct weight){ 0 };
    array_each (total, c->totals) {
        const struct thread *thread = &c->gather.calls.threads.at[total->thread];
        if (strcmp(thread->name, wanted) != 0 && !(numeric && thread->tid == tid))
            continue;
        weight_add(&c->all, total->weight);
        c->totals.at[kept++] = *total;
    }
    c->totals.count = kept;
    if (kept)
        return 0;
    struct nearest nearest = { .wanted = wanted };
    array_each (thread, c->gather.calls.threads)
        nearest_offer(&nearest, thread->name);
    return error_usage(err, "no sample is of a thread '%s'%s", wanted, nearest_hint(&nearest));
}

/* Lists the modules with the most samples, and clears those. */
static void put_modules(struct buffer *out, const struct calls *calls, double *samples)
{
    for (size_t named = 0; named <= MODULES_NAMED; named++) {
        size_t most = 0;
        for (size_t i = 0; i < calls->modules.count; i++)
            most = samples[i] > samples[most] ? i : most;
        if (samples[most] <= 0)
            return;
        if (named == MODULES_NAMED)
            buffer_puts(out, " and others");
        else
            buffer_printf(out, "%s%s", named ? ", " : "", calls->modules.at[most].name);
        samples[most] = 0;
    }
}

static void put_lack(struct buffer *out, const struct census *c, enum lack lack)
{
    const struct calls *calls = &c->gather.calls;
    double *of_module = xcalloc(calls->modules.count + 1, sizeof *of_module), samples = 0;
    array_each (total, c->totals) {
        const struct routine *routine = &calls->routines.at[calls->paths.at[total->path].routine];
        if (routine->lack != lack)
            continue;
        of_module[routine->module] += total->weight.samples;
        samples += total->weight.samples;
    }
    if (samples > 0) {
        buffer_printf(out, "Unresolved: %.0f of %.0f samples, in ", samples, c->all.samples);
        put_modules(out, calls, of_module);
        buffer_printf(out, ": %s.", lack_words(lack));
    }
    free(of_module);
}

void census_caveats(const struct census *c, void (*say)(void *, const char *), void *context)
{
    struct buffer line = { 0 };
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++) {
        line.size = 0;
        buffer_printf(&line, "Lost: %s: %.0f.", loss_words(loss), c->losses[loss]);
        if (c->losses[loss] > 0)
            say(context, buffer_string(&line));
    }
    for (enum lack lack = 0; lack < LACK_COUNT; lack++) {
        line.size = 0;
        put_lack(&line, c, lack);
        if (line.size)
            say(context, buffer_string(&line));
    }
    buffer_free(&line);
}
