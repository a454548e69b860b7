/* Pressure stall information: the time for which tasks waited for a CPU, memory or I/O. */
#include "record/files/gauge.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static const struct file_event events[] = {
    { "memory-some", SCOPE_SYSTEM, 1e-6, "seconds" },
    { "memory-full", SCOPE_SYSTEM, 1e-6, "seconds" },
    { "io-some", SCOPE_SYSTEM, 1e-6, "seconds" },
    { "io-full", SCOPE_SYSTEM, 1e-6, "seconds" },
    { "cpu-some", SCOPE_SYSTEM, 1e-6, "seconds" },
    { 0 },
};

/* File n has a line for row 2n, and one for row 2n + 1 if there is such a row. */
static const char *const files[] = { "memory", "io", "cpu" };

struct pressure {
    struct file_pmu pmu;
    int fds[ARRAY_SIZE(files)]; /* 0 until opened. */
    struct gauge gauges[ARRAY_SIZE(files)];
};

static bool read_totals(int fd, size_t file, uint64_t *rows)
{
    char text[256];
    ssize_t got = pread(fd, text, sizeof text - 1, 0);
    if (got < 0)
        return false;
    text[got] = '\0';
    char *at = text;
    for (size_t row = 2 * file; row < 2 * file + 2 && events[row].alias; row++) {
        if (!(at = strstr(at, "total=")))
            return false;
        rows[row] = strtoull(at + strlen("total="), &at, 10);
    }
    return true;
}

static enum offer offer(void *self, struct session *s, const struct request *request,
                        struct cause *cause)
{
    struct pressure *psi = self;
    psi->pmu.pmu = (struct pmu){ .name = "psi", .formats = "" };
    psi->pmu.events = events;
    int row = file_pmu_find(&psi->pmu, request, cause);
    if (row < 0)
        return OFFER_REFUSED;
    size_t file = (size_t)row / 2;
    int *fd = &psi->fds[file];
    if (*fd <= 0) {
        *fd = sysfs_open(&s->host->fs, "proc/pressure/%s", files[file]);
        s->descriptors += *fd > 0;
    }
    uint64_t rows[GAUGE_EVENTS];
    if (*fd > 0 && read_totals(*fd, file, rows))
        return file_pmu_take(&psi->pmu, s, request, row);
    if (*fd < 0 && (errno != ENOENT || s->host->fs.captured)) {
        blame_file(s, "the pressure files", errno, cause);

    } else {
        cause_set(cause, "no-pressure", "the kernel keeps no pressure stall information");
        cause_remedy(cause, "boot with psi=1, on Linux 4.20 or later");
    }
    return OFFER_REFUSED;
}

static int open_gauges(void *self, struct session *s, struct error *err)
{
    (void)err;
    struct pressure *psi = self;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        psi->gauges[i] = gauge_open(s, &psi->pmu, 3U << 2 * i, UNKNOWN);
    return 0;
}

static void read_files(void *self, struct session *s, int64_t time_ns)
{
    struct pressure *psi = self;
    uint64_t rows[GAUGE_EVENTS];
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        if (psi->gauges[i].group)
            gauge_update(&psi->gauges[i], s, time_ns,
                         read_totals(psi->fds[i], i, rows) ? rows : NULL);
}

static void close_files(void *self)
{
    struct pressure *psi = self;
    for (size_t i = 0; i < ARRAY_SIZE(files); i++)
        if (psi->fds[i] > 0)
            close(psi->fds[i]);
}

const struct source pressure_source = {
    .name = "pressure",
    .order = ORDER_FIRST,
    .pmus = "psi",
    .state_size = sizeof(struct pressure),
    .offer = offer,
    .open = open_gauges,
    .read = read_files,
    .close = close_files,
};
