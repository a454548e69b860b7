/* Decodes read-only registers, and follows counts across their wraps. */
#include "record/msr/dial.h"

#include "record/msr/device.h"

#include <errno.h>

#define MOST_WATTS 2000
#define MOST_TICKS_PER_NS 16
/* Energy moves in steps, about once a millisecond. */
#define ENERGY_STEP_NS (100 * NS_PER_MS)

enum {
    UNIT_SHIFT = 8, /* One count is 2^-N J, where N is this field of the units register. */
    UNIT_BITS = 5,
    LIMIT_SHIFT = 16, /* The temperature at which the CPU throttles. */
    LIMIT_BITS = 8,
};

static bool is_energy(const struct dial *dial)
{
    return dial->events[0].unit[0] == 'J';
}

/* A field that is zero says that the register is not real. */
static uint64_t read_field(int fd, uint64_t address, unsigned shift, unsigned bits)
{
    uint64_t value = 0;
    return address && msr_read(fd, (uint32_t)address, &value) ? value >> shift & low_bits(bits) : 0;
}

static bool read_dial(const struct dial *dial, int fd, uint64_t *value)
{
    uint64_t raw;
    if (!msr_read(fd, dial->address, &raw) || (!raw && !dial->zero_is_real) ||
        (raw & dial->valid) != dial->valid)
        return false;
    *value = raw >> dial->shift & dial->mask;
    if (!dial->limit)
        return true;
    uint64_t limit = read_field(fd, dial->limit, LIMIT_SHIFT, LIMIT_BITS);
    *value = limit - *value;
    return limit != 0;
}

bool dial_open(struct dial *dial, struct description found, int fd, struct cause *cause)
{
    const struct spec *spec = found.spec;
    uint64_t units = term_value(spec, "units", 0), valid = term_value(spec, "valid", 64), value;
    uint64_t exponent = term_value(spec, "exponent", read_field(fd, units, UNIT_SHIFT, UNIT_BITS));
    *dial = (struct dial){
        .pmu = { { .name = REGISTER_PMU, .formats = "" }, dial->events },
        .events = { { spec->name, found.scope, 1, "" } },
        .spec = spec,
        .address = (uint32_t)term_value(spec, "address", 0),
        .limit = (uint32_t)term_value(spec, "limit", 0),
        .shift = term_value(spec, "shift", 0),
        .mask = low_bits(term_value(spec, "bits", 64)),
        .valid = valid < 64 ? UINT64_C(1) << valid : 0,
        .zero_is_real = read_field(fd, term_value(spec, "witness", 0), 0, 64) != 0,
        .most_per_ns = MOST_TICKS_PER_NS,
    };
    if (exponent) {
        dial->events[0].scale = 1 / (double)(UINT64_C(1) << exponent);
        dial->events[0].unit = "Joules";
        dial->most_per_ns = MOST_WATTS / dial->events[0].scale / 1e9;
    } else if (term_value(spec, "degrees", 0)) {
        dial->events[0].unit = "C";
        dial->events[0].kind = KIND_LEVEL;
    }
    if ((exponent || !units) && read_dial(dial, fd, &value))
        return true;
    cause_set(cause, "msr-not-real", "the register is absent, or reads as zero");
    return false;
}

double dial_soonest_wrap_ns(const struct dial *dial)
{
    return dial->events[0].kind == KIND_LEVEL ? 1e30 : (double)dial->mask / dial->most_per_ns;
}

static bool add_gain(struct needle *needle, struct session *s, uint64_t gain, int64_t time_ns)
{
    const struct dial *dial = needle->dial;
    const char *event = needle->gauge.group->events[0]->name;
    int64_t elapsed_ns = time_ns - needle->read_ns;
    /* A count too wide to wrap is wrong only if it went backwards. */
    double most = dial->mask == UINT64_MAX
                      ? (double)INT64_MAX
                      : dial->most_per_ns * (double)(elapsed_ns + ENERGY_STEP_NS);
    if ((double)elapsed_ns > dial_soonest_wrap_ns(dial)) {
        notice_at(s, time_ns, "wrap-missed", event,
                  "its register went unread for long enough to wrap unseen");
        return false;
    }
    if ((double)gain > most) {
        notice_at(s, time_ns, "counter-reset", event, "its register jumped, and not by a wrap");
        return false;
    }
    needle->total += gain;
    if (gain)
        needle->moved_ns = time_ns;
    /* Nothing runs without power. */
    bool still = is_energy(dial) && time_ns - needle->moved_ns >= ENERGY_STEP_NS;
    if (still && !needle->still)
        notice_at(s, time_ns, "msr-not-real", event, "its register stands still");
    needle->still = still;
    return !still;
}

bool needle_follow(struct needle *needle, struct session *s, int fd, int64_t time_ns)
{
    const struct dial *dial = needle->dial;
    uint64_t before = needle->last;
    bool had = needle->known;
    errno = 0;
    needle->known = fd >= 0 && read_dial(dial, fd, &needle->last);
    if (had && errno == ENXIO)
        s->refresh = true; /* Another of the unit's CPUs may be online. */
    else if (had && !needle->known)
        notice_at(s, time_ns, "msr-not-real", needle->gauge.group->events[0]->name,
                  "its register gave no valid reading on CPU %d", needle->cpu);
    bool good = needle->known;
    if (dial->events[0].kind == KIND_LEVEL)
        needle->total = needle->last;
    else if (good && had)
        good = add_gain(needle, s, (needle->last - before) & dial->mask, time_ns);
    else
        needle->moved_ns = time_ns;
    needle->read_ns = time_ns;
    if (!good)
        gauge_update(&needle->gauge, s, time_ns, NULL);
    return needle->known;
}
