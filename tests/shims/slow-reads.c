/* Once the file $SLOW_WHEN exists, each read of a perf group of one event takes 30 ms more. */
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

ssize_t read(int fd, void *into, size_t size)
{
    const char *trigger = getenv("SLOW_WHEN");
    if (size == 4 * sizeof(uint64_t) && trigger && access(trigger, F_OK) == 0)
        usleep(30000);
    return syscall(SYS_read, fd, into, size);
}
