/* Works in the calling function until its thread has had so much more CPU time. */
#pragma once

#include <time.h>

static inline double thread_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

#define SPIN(seconds)                                                                              \
    for (double end = thread_seconds() + (seconds); thread_seconds() < end;)                       \
        for (volatile int turn = 0; turn < 300000; turn++)

void thirty(double seconds);
