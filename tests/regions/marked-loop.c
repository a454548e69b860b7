/* marked-loop TURNS CALLS [sealed]: CALLS regions "loop" of 2 * TURNS instructions each, and as
 * many "empty" ones. Once sealed, any system call but the last kills it. arm64. */
#include "record/regions/pmutape.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void seal(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    struct sock_fprog program = { sizeof filter / sizeof *filter, filter };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
        _exit(3);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    /* A thread's first region opens its counters. */
    pmutape_region_begin("first");
    pmutape_region_end("first");
    if (argc > 3)
        seal();
    for (long calls = strtol(argv[2], NULL, 10); calls > 0; calls--) {
        unsigned long turns = strtoul(argv[1], NULL, 10);
        pmutape_region_begin("loop");
        __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
        pmutape_region_end("loop");
        pmutape_region_begin("empty");
        pmutape_region_end("empty");
    }
    _exit(0);
}
