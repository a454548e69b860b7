/* libpfm4 behind plain types, since its header clashes with the kernel's. It is loaded by the first
 * call, so a recording that needs no vendor name pays nothing for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct library_pmu {
    const char *name, *about;
    bool core, present;
    int first_event;
};

struct library_encoding {
    uint32_t type;
    uint64_t config[3];
    bool user, kernel;
};

enum library_answer {
    LIBRARY_UNKNOWN,
    LIBRARY_NO_PMU, /* It knows the name, but finds no PMU for it in sysfs. */
    LIBRARY_ENCODED,
};

/* With `all_models`, the first call also makes other machines' events readable. */
bool library_load(bool all_models);
/* Each core and uncore PMU in turn. Start with *position at 0. */
bool library_next_pmu(int *position, struct library_pmu *);
void library_each_event(const struct library_pmu *,
                        void (*visit)(void *context, const char *name, const char *about),
                        void *context);
/* `text` is PMU::EVENT:UMASK, with any of libpfm4's attributes. */
enum library_answer library_encode(const char *text, struct library_encoding *);
