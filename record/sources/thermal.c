/* How often Intel cores and packages were slowed down by heat. Every CPU of a unit repeats its
 * count, so one is read. */
#include "record/files/sensors.h"

static const struct file_event events[] = {
    { "core-throttles", SCOPE_CORE, 1, "" },
    { "package-throttles", SCOPE_SOCKET, 1, "" },
    { 0 },
};

#define COUNT_FILE SYS_CPU "/cpu%d/thermal_throttle/%s_throttle_count"

static void scan(struct sensors *sensors, struct session *s)
{
    static const char *const files[] = { "core", "package" };
    const struct topology *topology = &s->host->topology;
    struct cpuset firsts = { 0 };
    for (unsigned row = 0; row < ARRAY_SIZE(files); row++) {
        topology_firsts(topology, events[row].scope, &topology->online, &firsts);
        array_each (cpu, firsts.cpus)
            if (sysfs_exists(&s->host->fs, COUNT_FILE, *cpu, files[row]))
                sensors_found(sensors, s,
                              (struct sensor_site){ 1U << row, events[row].scope, *cpu },
                              COUNT_FILE, *cpu, files[row]);
    }
    cpuset_free(&firsts);
}

static void read_counts(void *self, struct session *s, int64_t time_ns)
{
    struct sensors *sensors = self;
    array_each (sensor, sensors->list) {
        int64_t count = 0;
        bool known = sensor->gauge.group && reread_number(sensor->fd, &count);
        uint64_t rows[] = { (uint64_t)count, (uint64_t)count };
        gauge_update(&sensor->gauge, s, time_ns, known ? rows : NULL);
    }
}

static int configure(void *self, struct session *s, struct error *err)
{
    (void)s, (void)err;
    *(struct sensors *)self = (struct sensors){ { { .name = "thermal", .formats = "" }, events },
                                                "the thermal throttle counts",
                                                scan };
    return 0;
}

const struct source thermal_source = {
    .name = "thermal",
    .order = ORDER_FIRST,
    .pmus = "thermal",
    .state_size = sizeof(struct sensors),
    .configure = configure,
    .offer = sensors_offer,
    .open = sensors_open,
    .read = read_counts,
    .refresh = sensors_refresh,
    .close = sensors_close,
};
