/* Makes the clocks of one process jump once the file $JUMP_WHEN exists: the wall clock back by an
 * hour or, with $JUMP_SUSPEND set, the wall and boot clocks ahead by an hour, as a suspend does. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    const char *when = getenv("JUMP_WHEN");
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (result < 0 || !when || access(when, F_OK) < 0)
        return result;
    if (getenv("JUMP_SUSPEND"))
        now->tv_sec += clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME ? 3600 : 0;
    else
        now->tv_sec -= clock == CLOCK_REALTIME ? 3600 : 0;
    return 0;
}
