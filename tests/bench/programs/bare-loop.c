/* bench-bare-loop MS: the least that any recorder must do. It sleeps to a deadline and reads one
 * group of 14 software events on each CPU, until it is killed. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
    NS_PER_S = 1000000000
};

/* The events of sections/recorder.py. */
static const struct {
    uint64_t config;
    char mode;
} events[] = {
    { PERF_COUNT_SW_CPU_CLOCK },
    { PERF_COUNT_SW_TASK_CLOCK },
    { PERF_COUNT_SW_PAGE_FAULTS },
    { PERF_COUNT_SW_CONTEXT_SWITCHES },
    { PERF_COUNT_SW_CPU_MIGRATIONS },
    { PERF_COUNT_SW_PAGE_FAULTS_MIN },
    { PERF_COUNT_SW_PAGE_FAULTS_MAJ },
    { PERF_COUNT_SW_ALIGNMENT_FAULTS },
    { PERF_COUNT_SW_EMULATION_FAULTS },
    { PERF_COUNT_SW_PAGE_FAULTS, 'u' },
    { PERF_COUNT_SW_PAGE_FAULTS, 'k' },
    { PERF_COUNT_SW_PAGE_FAULTS_MIN, 'u' },
    { PERF_COUNT_SW_PAGE_FAULTS_MIN, 'k' },
    { PERF_COUNT_SW_PAGE_FAULTS_MAJ, 'u' },
};
#define EVENT_COUNT (sizeof events / sizeof events[0])

/* Returns the leader, or -1 for a CPU that is offline. */
static int open_group(int cpu)
{
    int leader = -1;
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        struct perf_event_attr attr = {
            .type = PERF_TYPE_SOFTWARE,
            .size = sizeof attr,
            .config = events[i].config,
            .exclude_kernel = events[i].mode == 'u',
            .exclude_user = events[i].mode == 'k',
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, leader, 0);
        if (fd < 0 && errno == ENODEV)
            return -1;
        if (fd < 0) {
            perror("perf_event_open");
            exit(1);
        }
        leader = i ? leader : fd;
    }
    return leader;
}

static void sleep_to_next(int64_t interval_ns)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    int64_t next =
        (((int64_t)time.tv_sec * NS_PER_S + time.tv_nsec) / interval_ns + 1) * interval_ns;
    time = (struct timespec){ next / NS_PER_S, next % NS_PER_S };
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

int main(int argc, char **argv)
{
    static int leaders[16384];
    int64_t interval_ns = argc == 2 ? strtoll(argv[1], NULL, 10) * 1000000 : 0;
    long cpus = sysconf(_SC_NPROCESSORS_CONF);
    if (interval_ns <= 0 || cpus > (long)(sizeof leaders / sizeof *leaders))
        return 2;
    for (int cpu = 0; cpu < cpus; cpu++)
        leaders[cpu] = open_group(cpu);
    for (;;) {
        sleep_to_next(interval_ns);
        uint64_t values[3 + EVENT_COUNT];
        for (int cpu = 0; cpu < cpus; cpu++)
            if (leaders[cpu] >= 0 && read(leaders[cpu], values, sizeof values) < 0)
                return 1;
    }
}
