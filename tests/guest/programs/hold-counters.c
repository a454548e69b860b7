/* hold-counters CONFIG...: pins a raw core event (in hex) on every CPU, as the NMI watchdog or
 * another monitor does. It returns once they are counting, and leaves a child that keeps them. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        struct perf_event_attr attr = {
            .size = sizeof attr,
            .type = PERF_TYPE_RAW,
            .config = strtoull(argv[i], NULL, 16),
            .pinned = 1,
        };
        for (long cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
            if (syscall(SYS_perf_event_open, &attr, -1, cpu, -1, 0) < 0)
                err(1, "cannot pin %s on CPU %ld", argv[i], cpu);
    }
    if (daemon(0, 0) < 0)
        err(1, "daemon");
    pause();
}
