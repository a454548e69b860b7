/* fault-pages N [SLEEP_MS]: takes one page fault on each of N pages, then sleeps. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t bytes = (argc > 1 ? strtoul(argv[1], NULL, 10) : 0) * page;
    volatile char *memory =
        mmap(NULL, bytes + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return 1;
    madvise((void *)memory, bytes, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < bytes; at += page)
        memory[at] = 1;
    if (argc > 2)
        usleep((useconds_t)strtoul(argv[2], NULL, 10) * 1000);
    return 0;
}
