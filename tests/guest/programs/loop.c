/* loop N: runs 2N instructions in user mode, and a few thousand more to start and end. arm64. */
#include <stdlib.h>

int main(int argc, char **argv)
{
    unsigned long turns = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
    if (!turns)
        return 2;
    __asm__ volatile("1: subs %0, %0, #1\n\tb.ne 1b" : "+r"(turns) : : "cc");
    return 0;
}
