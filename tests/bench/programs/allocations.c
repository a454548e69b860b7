/* For LD_PRELOAD: counts calls to the allocator, and prints their number at exit. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned long calls;

void *malloc(size_t size)
{
    calls++;
    return ((void *(*)(size_t))dlsym(RTLD_NEXT, "malloc"))(size);
}

void *calloc(size_t nmemb, size_t size)
{
    calls++;
    return ((void *(*)(size_t, size_t))dlsym(RTLD_NEXT, "calloc"))(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    calls++;
    return ((void *(*)(void *, size_t))dlsym(RTLD_NEXT, "realloc"))(ptr, size);
}

__attribute__((destructor)) static void print_calls(void)
{
    fprintf(stderr, "allocations %lu\n", calls);
}
