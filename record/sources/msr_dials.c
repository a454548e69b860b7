/* Energy, sleep states and temperatures from registers, where the kernel has no driver for them.
 * It only reads, and only if the msr device is already there. */
#include "record/msr/device.h"
#include "record/msr/dial.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

struct dials {
    ARRAY(struct dial *) list;
    ARRAY(struct needle) needles;
    struct map known; /* Needles, by dial and unit. */
    ARRAY(int) fds;   /* By CPU. */
};

static int check_descriptions(void *self, struct session *s, struct error *err)
{
    (void)self;
    struct descriptions all = descriptions_find(s->profile, NULL);
    int result = 0;
    array_each (each, all.list)
        if (result == 0)
            result = description_check(each->spec, err);
    array_free(all.list);
    return result;
}

/* A driver that leaves an event out knows better than a profile does. */
static bool kernel_has_driver(const struct session *s, const struct signal *signal)
{
    for (size_t c = 0; signal && c < signal->choice_count; c++)
        array_each (device, s->host->pmus.list)
            if (spec_fits_pmu(signal->choices[c].summands[0].spec.pmu, &device->pmu))
                return true;
    return false;
}

static void blame_name(const struct session *s, const struct spec *spec, struct cause *cause)
{
    struct descriptions all = descriptions_find(s->profile, NULL);
    struct nearest nearest = { .wanted = spec->name };
    array_each (each, all.list)
        if (term_value(each->spec, "address", 0))
            nearest_offer(&nearest, each->spec->name);
    array_free(all.list);
    cause_set(cause, "no-event", "the %s profile describes no such register", s->profile->name);
    snprintf(cause->mistake, sizeof cause->mistake, "unknown event '%.200s'%s", spec->text,
             nearest_hint(&nearest));
}

static struct dial *open_dial(struct dials *dials, struct session *s, struct description found,
                              struct cause *cause)
{
    const struct topology *topology = &s->host->topology;
    array_each (dial, dials->list)
        if ((*dial)->spec == found.spec)
            return *dial;
    if (*s->host->identity.hypervisor) {
        cause_set(cause, "guest", "a virtual machine's registers do not describe its hardware");
        return NULL;
    }
    int fd = msr_open(s, s->target.cpus.cpus.at[0], O_RDONLY);
    if (fd < 0) {
        msr_blame_open(s, errno, cause);
        return NULL;
    }
    if (found.scope == SCOPE_DIE && topology_count(topology, SCOPE_DIE, &topology->online) <=
                                        topology_count(topology, SCOPE_SOCKET, &topology->online))
        found.scope = SCOPE_SOCKET;
    struct dial *dial = arena_alloc(&s->arena, sizeof *dial);
    bool real = dial_open(dial, found, fd, cause);
    close(fd);
    if (real)
        array_push(dials->list, dial);
    return real ? dial : NULL;
}

static enum offer offer(void *self, struct session *s, const struct request *request,
                        struct cause *cause)
{
    const struct spec *spec = request->spec;
    if (spec->term_count && request->signal)
        return OFFER_TAKEN; /* A user's description, with nothing to count. */
    struct description found = description_find(s->profile, spec->name);
    struct dial *dial = NULL;
    if (!found.spec || !term_value(found.spec, "address", 0) || spec->term_count ||
        *spec->modifiers)
        blame_name(s, spec, cause);
    else if (kernel_has_driver(s, request->signal))
        cause_set(cause, "no-event", "the kernel has a driver for it");
    else
        dial = open_dial(self, s, found, cause);
    cause->natural = true; /* The missing driver is the cause worth telling. */
    return dial ? file_pmu_take(&dial->pmu, s, request, 0) : OFFER_REFUSED;
}

static int device_of(struct dials *dials, struct session *s, int32_t cpu)
{
    while (dials->fds.count <= (size_t)cpu)
        array_push(dials->fds, -1);
    if (dials->fds.at[cpu] < 0) {
        dials->fds.at[cpu] = msr_open(s, cpu, O_RDONLY);
        s->descriptors++;
    }
    return dials->fds.at[cpu];
}

/* Returns an errno, or 0. */
static int place_needle(struct dials *dials, struct session *s, size_t index, int32_t cpu)
{
    const struct dial *dial = dials->list.at[index];
    int32_t key[] = { (int32_t)index, topology_id(&s->host->topology, dial->events[0].scope, cpu) };
    if (!target_wants(s, dial->events[0].scope, cpu))
        return 0;
    size_t position = map_intern(&dials->known, key, sizeof key, dials->needles.count);
    if (position == dials->needles.count)
        array_push(dials->needles,
                   (struct needle){ .dial = dial, .gauge = gauge_open(s, &dial->pmu, 1, cpu) });
    dials->needles.at[position].cpu = cpu;
    return device_of(dials, s, cpu) < 0 ? errno : 0;
}

/* Each unit is read through its first online CPU. */
static int place_needles(struct dials *dials, struct session *s)
{
    const struct topology *topology = &s->host->topology;
    struct cpuset firsts = { 0 };
    int failure = 0;
    for (size_t i = 0; i < dials->list.count; i++) {
        topology_firsts(topology, dials->list.at[i]->events[0].scope, &topology->online, &firsts);
        array_each (cpu, firsts.cpus) {
            int code = place_needle(dials, s, i, *cpu);
            failure = failure ? failure : code;
        }
    }
    cpuset_free(&firsts);
    return failure;
}

static void follow_between_samples(void *self, struct session *s)
{
    struct dials *dials = self;
    array_each (needle, dials->needles)
        needle_follow(needle, s, dials->fds.at[needle->cpu], session_now(s));
}

static void read_dials(void *self, struct session *s, int64_t time_ns)
{
    struct dials *dials = self;
    array_each (needle, dials->needles)
        if (needle_follow(needle, s, dials->fds.at[needle->cpu], time_ns))
            gauge_update(&needle->gauge, s, time_ns, &needle->total);
}

static int open_dials(void *self, struct session *s, struct error *err)
{
    (void)err;
    struct dials *dials = self;
    int code = place_needles(dials, s);
    if (code) {
        struct cause cause;
        msr_blame_open(s, code, &cause);
        notices_add(&s->notices, &cause, "registers of some CPUs", NULL);
    }
    double period_ns = (double)s->settings.interval_ns;
    array_each (dial, dials->list)
        period_ns = MIN(period_ns, dial_soonest_wrap_ns(*dial) / 4);
    if (period_ns < (double)s->settings.interval_ns)
        session_every(s, MAX((int64_t)period_ns, NS_PER_MS), follow_between_samples, self);
    return 0;
}

static void refresh(void *self, struct session *s)
{
    place_needles(self, s);
}

static void close_dials(void *self)
{
    struct dials *dials = self;
    array_each (fd, dials->fds)
        if (*fd >= 0)
            close(*fd);
    array_free(dials->fds);
    array_free(dials->needles);
    array_free(dials->list);
    map_free(&dials->known);
}

const struct source msr_dials_source = {
    .name = "msr_dials",
    .order = ORDER_FIRST,
    .pmus = REGISTER_PMU,
    .state_size = sizeof(struct dials),
    .configure = check_descriptions,
    .offer = offer,
    .open = open_dials,
    .read = read_dials,
    .refresh = refresh,
    .close = close_dials,
};
