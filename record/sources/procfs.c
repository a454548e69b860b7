/* What every Linux machine counts: CPU times and context switches in /proc/stat, and page faults
 * in /proc/vmstat. */
#include "record/files/gauge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#define TICK 0.01 /* USER_HZ is 100 on every architecture but Alpha. */
#define FILE_LIMIT (64 << 20)

enum row {
    USER,
    SYSTEM,
    IDLE,
    IOWAIT,
    STEAL,
    SWITCHES,
    FAULTS,
    MAJOR_FAULTS,
    CPU_ROWS = (1 << SWITCHES) - 1,
    FAULT_ROWS = 1 << FAULTS | 1 << MAJOR_FAULTS,
};

static const struct file_event events[] = {
    [USER] = { "user", SCOPE_CPU, TICK, "seconds" },
    [SYSTEM] = { "system", SCOPE_CPU, TICK, "seconds" },
    [IDLE] = { "idle", SCOPE_CPU, TICK, "seconds" },
    [IOWAIT] = { "iowait", SCOPE_CPU, TICK, "seconds" },
    [STEAL] = { "steal", SCOPE_CPU, TICK, "seconds" },
    [SWITCHES] = { "context-switches", SCOPE_SYSTEM, 1, "" },
    [FAULTS] = { "page-faults", SCOPE_SYSTEM, 1, "" },
    [MAJOR_FAULTS] = { "major-faults", SCOPE_SYSTEM, 1, "" },
    { 0 },
};

struct procfs {
    struct file_pmu pmu;
    int stat, vmstat; /* 0 until opened. */
    struct buffer text;
    ARRAY(struct gauge) cpus; /* By number. */
    struct gauge switches, faults;
};

static enum offer offer(void *self, struct session *s, const struct request *request,
                        struct cause *cause)
{
    struct procfs *proc = self;
    proc->pmu.pmu = (struct pmu){ .name = "proc", .formats = "" };
    proc->pmu.events = events;
    int row = file_pmu_find(&proc->pmu, request, cause);
    if (row < 0)
        return OFFER_REFUSED;
    int *fd = row < FAULTS ? &proc->stat : &proc->vmstat;
    if (*fd <= 0) {
        *fd = sysfs_open(&s->host->fs, "proc/%s", row < FAULTS ? "stat" : "vmstat");
        s->descriptors += *fd > 0;
    }
    if (*fd > 0)
        return file_pmu_take(&proc->pmu, s, request, row);
    blame_file(s, "the kernel's statistics in procfs", errno, cause);
    return OFFER_REFUSED;
}

static void add_cpus(void *self, struct session *s)
{
    struct procfs *proc = self;
    array_each (cpu, s->target.cpus.cpus) {
        while (proc->cpus.count <= (size_t)*cpu)
            array_push(proc->cpus, (struct gauge){ 0 });
        if (!proc->cpus.at[*cpu].group)
            proc->cpus.at[*cpu] = gauge_open(s, &proc->pmu, CPU_ROWS, *cpu);
    }
}

static int open_gauges(void *self, struct session *s, struct error *err)
{
    (void)err;
    struct procfs *proc = self;
    add_cpus(proc, s);
    proc->switches = gauge_open(s, &proc->pmu, 1 << SWITCHES, UNKNOWN);
    proc->faults = gauge_open(s, &proc->pmu, FAULT_ROWS, UNKNOWN);
    return 0;
}

static uint64_t next_number(const char **at)
{
    uint64_t value = 0;
    while (**at == ' ')
        ++*at;
    for (; **at >= '0' && **at <= '9'; ++*at)
        value = value * 10 + (uint64_t)(**at - '0');
    return value;
}

/* A line reads: cpuN user nice system idle iowait irq softirq steal. Offline CPUs have none. */
static void read_cpus(struct procfs *proc, struct session *s, int64_t time_ns, const char *text)
{
    size_t next = 0;
    for (const char *at = text; (at = strchr(at, '\n')) && starts_with(at, "\ncpu");) {
        at += strlen("\ncpu");
        uint64_t cpu = next_number(&at), ticks[8];
        if (cpu >= proc->cpus.count)
            break;
        for (size_t i = 0; i < ARRAY_SIZE(ticks); i++)
            ticks[i] = next_number(&at);
        uint64_t rows[GAUGE_EVENTS] = {
            [USER] = ticks[0] + ticks[1], [SYSTEM] = ticks[2] + ticks[5] + ticks[6],
            [IDLE] = ticks[3] + ticks[4], [IOWAIT] = ticks[4],
            [STEAL] = ticks[7],
        };
        for (; next <= cpu; next++)
            gauge_update(&proc->cpus.at[next], s, time_ns, next == cpu ? rows : NULL);
    }
    for (; next < proc->cpus.count; next++)
        gauge_update(&proc->cpus.at[next], s, time_ns, NULL);
}

static bool read_field(const char *text, const char *key, uint64_t *value)
{
    const char *at = text ? find_field(text, key) : NULL;
    *value = at ? next_number(&at) : 0;
    return at != NULL;
}

static void read_files(void *self, struct session *s, int64_t time_ns)
{
    struct procfs *proc = self;
    uint64_t rows[GAUGE_EVENTS] = { 0 };
    if (proc->stat > 0) {
        const char *text = reread_text(proc->stat, FILE_LIMIT, &proc->text);
        read_cpus(proc, s, time_ns, text ? text : "");
        bool found = proc->switches.group && read_field(text, "ctxt", &rows[SWITCHES]);
        gauge_update(&proc->switches, s, time_ns, found ? rows : NULL);
    }
    if (proc->vmstat > 0) {
        const char *text = reread_text(proc->vmstat, FILE_LIMIT, &proc->text);
        bool found = read_field(text, "pgfault", &rows[FAULTS]) &&
                     read_field(text, "pgmajfault", &rows[MAJOR_FAULTS]);
        gauge_update(&proc->faults, s, time_ns, found ? rows : NULL);
    }
}

static void close_files(void *self)
{
    struct procfs *proc = self;
    if (proc->stat > 0)
        close(proc->stat);
    if (proc->vmstat > 0)
        close(proc->vmstat);
    array_free(proc->cpus);
    buffer_free(&proc->text);
}

const struct source procfs_source = {
    .name = "procfs",
    .order = ORDER_FIRST,
    .pmus = "proc",
    .state_size = sizeof(struct procfs),
    .offer = offer,
    .open = open_gauges,
    .read = read_files,
    .refresh = add_cpus,
    .close = close_files,
};
