/* The instructions that read a counter and the kernel's scheduling clock in user space. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#define HAS_REGISTERS 1

static inline uint64_t read_counter(uint32_t number)
{
    uint32_t low, high;
    /* Without the fence, the read can pass the work before it. */
    __asm__ volatile("lfence; rdpmc" : "=a"(low), "=d"(high) : "c"(number) : "memory");
    return (uint64_t)high << 32 | low;
}

static inline uint64_t read_ticks(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

#elif defined(__aarch64__)
#define HAS_REGISTERS 1
#define READ_REGISTER(name, value) __asm__ volatile("isb; mrs %0, " name : "=r"(value) : : "memory")

/* The register's name is part of the instruction. */
static inline uint64_t read_counter(uint32_t number)
{
    uint64_t value;
    switch (number) {
        /* clang-format off */
#define ONE(n) case n: READ_REGISTER("pmevcntr" #n "_el0", value); break;
    ONE(0) ONE(1) ONE(2) ONE(3) ONE(4) ONE(5) ONE(6) ONE(7) ONE(8) ONE(9) ONE(10)
    ONE(11) ONE(12) ONE(13) ONE(14) ONE(15) ONE(16) ONE(17) ONE(18) ONE(19) ONE(20)
    ONE(21) ONE(22) ONE(23) ONE(24) ONE(25) ONE(26) ONE(27) ONE(28) ONE(29) ONE(30)
#undef ONE
    default: READ_REGISTER("pmccntr_el0", value);
        /* clang-format on */
    }
    return value;
}

static inline uint64_t read_ticks(void)
{
    uint64_t value;
    READ_REGISTER("cntvct_el0", value);
    return value;
}

#else
#define HAS_REGISTERS 0
#define read_counter(number) UINT64_C(0)
#define read_ticks() UINT64_C(0)
#endif
