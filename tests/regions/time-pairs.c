/* time-pairs PAIRS: prints the nanoseconds of one empty region, in the best of 50 rounds. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef WITH_PAPI
#include <papi.h>
#define PAIR(name) (PAPI_hl_region_begin(name) == PAPI_OK && PAPI_hl_region_end(name) == PAPI_OK)
#else
#include "record/regions/pmutape.h"
#define PAIR(name) (pmutape_region_begin(name), pmutape_region_end(name), 1)
#endif

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    long pairs = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    if (pairs <= 0)
        return 2;
    double best = 1e18;
    for (int round = 0; round < 50; round++) {
        double start = now_ns();
        for (long i = 0; i < pairs; i++)
            if (!PAIR("empty region"))
                return 1;
        double each = (now_ns() - start) / (double)pairs;
        best = each < best ? each : best;
    }
    printf("%.2f\n", best);
    return 0;
}
