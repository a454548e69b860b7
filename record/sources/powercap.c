/* Energy from the powercap class, for hosts without a `power` PMU. Its counters wrap within
 * minutes, so they are followed between samples too. */
#include "record/files/sensors.h"

#include <string.h>

#define POWERCAP "sys/class/powercap"
/* More than any package draws. It bounds how soon a counter can wrap. */
#define MOST_WATTS 2000
/* The hardware's counter moves in steps, about once a millisecond. */
#define STEP_NS (100 * NS_PER_MS)

enum row {
    PACKAGE,
    DRAM
};

static const struct file_event events[] = {
    [PACKAGE] = { "package", SCOPE_SOCKET, 1e-6, "Joules" },
    [DRAM] = { "dram", SCOPE_SOCKET, 1e-6, "Joules" },
    { 0 },
};

/* A zone is called package-N or package-N-die-M. */
static struct sensor_site site_of_package(const struct session *s, const char *name)
{
    struct sensor_site site = { .rows = 1 << PACKAGE, .unit = SCOPE_SOCKET, .cpu = UNKNOWN };
    if (!name || !starts_with(name, "package-"))
        return site;
    char *rest;
    int32_t socket = (int32_t)strtol(name + strlen("package-"), &rest, 10), die = UNKNOWN;
    if (starts_with(rest, "-die-")) {
        die = (int32_t)strtol(rest + strlen("-die-"), NULL, 10);
        site.unit = SCOPE_DIE;
    }
    site.cpu = find_cpu(s, socket, die, UNKNOWN, &(size_t){ 0 });
    return site;
}

/* intel-rapl:0:1 is inside intel-rapl:0. intel-rapl-mmio repeats the packages, and is left out. */
static void scan(struct sensors *sensors, struct session *s)
{
    struct sysfs *fs = &s->host->fs;
    struct names zones = sysfs_list(fs, POWERCAP);
    array_each (entry, zones.list) {
        const char *zone = *entry;
        if (!starts_with(zone, "intel-rapl:"))
            continue;
        const char *name = sysfs_text(fs, POWERCAP "/%s/name", zone);
        bool dram = name && !strcmp(name, "dram");
        if (dram)
            name = sysfs_text(fs, POWERCAP "/%.*s/name", (int)(strrchr(zone, ':') - zone), zone);
        struct sensor_site site = site_of_package(s, name);
        site.rows = 1U << (dram ? DRAM : PACKAGE);
        site.limit = sysfs_number(fs, 0, POWERCAP "/%s/max_energy_range_uj", zone);
        if (site.limit > 0)
            sensors_found(sensors, s, site, POWERCAP "/%s/energy_uj", zone);
    }
    names_free(&zones);
}

static double soonest_wrap_ns(const struct sensor *sensor)
{
    return (double)sensor->site.limit * 1e3 / MOST_WATTS;
}

/* Adds the energy since the last look. Returns false if that cannot be known. */
static bool follow(struct sensor *sensor, struct session *s, int64_t time_ns)
{
    int64_t before = sensor->last, elapsed_ns = time_ns - sensor->last_ns;
    if (!reread_number(sensor->fd, &sensor->last) || sensor->last < 0)
        sensor->last = UNKNOWN;
    sensor->last_ns = time_ns;
    if (sensor->last == UNKNOWN || before == UNKNOWN)
        return sensor->last != UNKNOWN;

    const char *event = sensor->gauge.group->events[0]->name;
    int64_t gained = sensor->last - before + (sensor->last < before ? sensor->site.limit : 0);
    if ((double)elapsed_ns > soonest_wrap_ns(sensor)) {
        notice_at(s, time_ns, "wrap-missed", event,
                  "it was not read for %.1f s, in which it could have wrapped unseen",
                  (double)elapsed_ns / 1e9);
        return false;
    }
    if (gained < 0 || (double)gained * 1e3 > MOST_WATTS * (double)(elapsed_ns + STEP_NS)) {
        notice_at(s, time_ns, "counter-reset", event, "it jumped by more than a wrap explains");
        return false;
    }
    sensor->total += (uint64_t)gained;
    return true;
}

static void follow_all(struct sensors *sensors, struct session *s, int64_t time_ns)
{
    array_each (sensor, sensors->list)
        if (sensor->gauge.group && !follow(sensor, s, time_ns))
            gauge_update(&sensor->gauge, s, time_ns, NULL);
}

static void follow_between_samples(void *self, struct session *s)
{
    follow_all(self, s, session_now(s));
}

static void read_zones(void *self, struct session *s, int64_t time_ns)
{
    struct sensors *sensors = self;
    follow_all(sensors, s, time_ns);
    array_each (sensor, sensors->list)
        if (sensor->last != UNKNOWN)
            gauge_update(&sensor->gauge, s, time_ns, (uint64_t[]){ sensor->total, sensor->total });
}

static int configure(void *self, struct session *s, struct error *err)
{
    (void)s, (void)err;
    *(struct sensors *)self = (struct sensors){ { { .name = "powercap", .formats = "" }, events },
                                                "the powercap energy counters",
                                                scan };
    return 0;
}

static int open_zones(void *self, struct session *s, struct error *err)
{
    struct sensors *sensors = self;
    double period_ns = (double)s->settings.interval_ns;
    sensors_open(sensors, s, err);
    array_each (sensor, sensors->list)
        if (sensor->gauge.group)
            period_ns = MIN(period_ns, soonest_wrap_ns(sensor) / 4);
    if (period_ns < (double)s->settings.interval_ns)
        session_every(s, MAX((int64_t)period_ns, NS_PER_MS), follow_between_samples, self);
    return 0;
}

const struct source powercap_source = {
    .name = "powercap",
    .order = ORDER_FIRST,
    .pmus = "powercap",
    .state_size = sizeof(struct sensors),
    .configure = configure,
    .offer = sensors_offer,
    .open = open_zones,
    .read = read_zones,
    .refresh = sensors_refresh,
    .close = sensors_close,
};
