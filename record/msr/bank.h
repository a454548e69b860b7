/* The counter registers of one CPU: borrowing them, and giving them back. Functions that return
 * false leave the device's errno. All are safe in a signal handler. */
#pragma once

#include "record/msr/layout.h"

struct controls {
    uint64_t settings[SLOT_COUNT];
    uint64_t enable;
};

struct bank {
    const struct layout *layout;
    int fd;
    unsigned slots; /* Those that are borrowed now. */
    struct controls saved, ours;
    uint64_t saved_counts[SLOT_COUNT];
};

/* Who has counters running. The kernel asks for interrupts or precise samples; no other tool can.
 */
enum users {
    USERS_NONE = 0,
    USERS_KERNEL = 1,
    USERS_DIRECT = 2,
};

bool bank_read_controls(const struct bank *, struct controls *);
bool bank_read_counts(const struct bank *, unsigned slots, uint64_t counts[SLOT_COUNT]);
/* Leaves out the borrowed slots that are still as we set them. */
enum users bank_other_users(const struct bank *, const struct controls *now);
bool bank_is_ours(const struct bank *, const struct controls *now);

/* Stops every counter that runs. */
bool bank_reset(struct bank *, struct controls *now);
/* Saves these slots, and tests that each holds a count. ENODATA is a write that did not stick. */
bool bank_borrow(struct bank *, const struct controls *now, unsigned slots);
/* Sets those of `slots` that are borrowed for a turn's events, or stops them if it has none. */
bool bank_program(struct bank *, const struct turn *, unsigned slots);
/* Restores what is still ours, and nothing that another user may rely on. If the CPU cannot be
 * reached, the slots stay borrowed. */
void bank_return(struct bank *);
