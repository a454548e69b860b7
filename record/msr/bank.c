/* Saves, programs, verifies and restores the counter registers of one CPU. */
#include "record/msr/bank.h"

#include "record/msr/device.h"

#include <errno.h>

#define TEST_PATTERN 0x5a5a5a
#define FIRST_FIXED_ENABLE 32
#define PEBS_ENABLE 0x3f1

/* Moves on to the first of `slots` from *slot. */
static bool next_slot(unsigned slots, unsigned *slot)
{
    while (*slot < SLOT_COUNT && !(slots >> *slot & 1))
        ++*slot;
    return *slot < SLOT_COUNT;
}

static bool is_fixed(unsigned slot)
{
    return slot >= MOST_GENERAL;
}

static unsigned fixed_shift(unsigned slot)
{
    return (slot - MOST_GENERAL) * FIXED_BITS;
}

static uint32_t count_address(const struct layout *layout, unsigned slot)
{
    return is_fixed(slot) ? layout->fixed_count + slot - MOST_GENERAL
                          : layout->count + slot * layout->stride;
}

static uint64_t enable_bits(unsigned slots)
{
    return (slots & low_bits(MOST_GENERAL)) | (uint64_t)(slots >> MOST_GENERAL)
                                                  << FIRST_FIXED_ENABLE;
}

static enum users user_of(unsigned slot, uint64_t setting)
{
    if (!(setting & (is_fixed(slot) ? FIXED_USER | FIXED_KERNEL : SELECT_ENABLE)))
        return USERS_NONE;
    return setting & (is_fixed(slot) ? FIXED_INTERRUPT : SELECT_INTERRUPT) ? USERS_KERNEL
                                                                           : USERS_DIRECT;
}

static bool write_setting(const struct bank *bank, unsigned slot, uint64_t setting)
{
    const struct layout *layout = bank->layout;
    if (!is_fixed(slot))
        return msr_write(bank->fd, layout->select + slot * layout->stride, setting);
    uint64_t all, field = low_bits(FIXED_BITS) << fixed_shift(slot);
    return msr_read(bank->fd, layout->control, &all) &&
           msr_write(bank->fd, layout->control, (all & ~field) | setting << fixed_shift(slot));
}

/* Intel's plain address takes 32 bits and extends their sign, and a guest may lack the other. */
static bool write_count(const struct bank *bank, unsigned slot, uint64_t count)
{
    const struct layout *layout = bank->layout;
    return (layout->write && !is_fixed(slot) && msr_write(bank->fd, layout->write + slot, count)) ||
           msr_write(bank->fd, count_address(layout, slot), count);
}

bool bank_read_controls(const struct bank *bank, struct controls *now)
{
    const struct layout *layout = bank->layout;
    uint64_t fixed = 0;
    *now = (struct controls){ 0 };
    for (unsigned slot = 0; slot < layout->general; slot++)
        if (!msr_read(bank->fd, layout->select + slot * layout->stride, &now->settings[slot]))
            return false;
    if (layout->fixed && !msr_read(bank->fd, layout->control, &fixed))
        return false;
    for (unsigned slot = MOST_GENERAL; slot < SLOT_COUNT; slot++)
        now->settings[slot] = fixed >> fixed_shift(slot) & low_bits(FIXED_BITS);
    return !layout->enable || msr_read(bank->fd, layout->enable, &now->enable);
}

bool bank_read_counts(const struct bank *bank, unsigned slots, uint64_t counts[SLOT_COUNT])
{
    for (unsigned slot = 0; next_slot(slots, &slot); slot++)
        if (!msr_read(bank->fd, count_address(bank->layout, slot), &counts[slot]))
            return false;
    return true;
}

static unsigned still_ours(const struct bank *bank, const struct controls *now)
{
    unsigned slots = 0;
    for (unsigned slot = 0; next_slot(bank->slots, &slot); slot++)
        slots |= (now->settings[slot] == bank->ours.settings[slot] ? 1U : 0) << slot;
    return slots;
}

/* Intel's precise events run without interrupts, but only a kernel can give them their buffer. */
static bool samples_precisely(const struct bank *bank)
{
    uint64_t counters;
    return bank->layout->fixed && msr_read(bank->fd, PEBS_ENABLE, &counters) && counters;
}

enum users bank_other_users(const struct bank *bank, const struct controls *now)
{
    unsigned others = ~still_ours(bank, now), users = USERS_NONE;
    for (unsigned slot = 0; next_slot(others, &slot); slot++)
        users |= user_of(slot, now->settings[slot]);
    return (users & USERS_DIRECT) && samples_precisely(bank) ? USERS_KERNEL : (enum users)users;
}

bool bank_is_ours(const struct bank *bank, const struct controls *now)
{
    uint64_t needed = bank->layout->enable ? enable_bits(bank->slots) : 0;
    return still_ours(bank, now) == bank->slots && (now->enable & needed) == needed;
}

bool bank_reset(struct bank *bank, struct controls *now)
{
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if (user_of(slot, now->settings[slot]) && !write_setting(bank, slot, 0))
            return false;
    return bank_read_controls(bank, now);
}

/* A hypervisor may read every register as zero and drop every write, with no error. */
static bool holds_a_count(const struct bank *bank, unsigned slot)
{
    uint64_t back[SLOT_COUNT];
    if (!write_count(bank, slot, TEST_PATTERN) || !bank_read_counts(bank, 1U << slot, back) ||
        !write_count(bank, slot, bank->saved_counts[slot]))
        return false;
    errno = ENODATA;
    return back[slot] == TEST_PATTERN;
}

bool bank_borrow(struct bank *bank, const struct controls *now, unsigned slots)
{
    const struct layout *layout = bank->layout;
    if (!bank_read_counts(bank, slots, bank->saved_counts))
        return false;
    bank->saved = bank->ours = *now;
    bank->slots = slots;
    for (unsigned slot = 0; next_slot(slots, &slot); slot++)
        if (!holds_a_count(bank, slot))
            return false;
    if (!layout->enable)
        return true;
    bank->ours.enable |= enable_bits(slots);
    return msr_write(bank->fd, layout->enable, bank->ours.enable);
}

static bool change_setting(struct bank *bank, unsigned slot, uint64_t setting)
{
    if (bank->ours.settings[slot] != setting && !write_setting(bank, slot, setting))
        return false;
    bank->ours.settings[slot] = setting;
    return true;
}

bool bank_program(struct bank *bank, const struct turn *turn, unsigned slots)
{
    /* The vendors want a counter stopped before its event changes. */
    for (unsigned slot = 0; next_slot(slots & bank->slots, &slot); slot++)
        if (!change_setting(bank, slot, 0) ||
            !change_setting(bank, slot, slot_setting(slot, turn->in[slot])))
            return false;
    return true;
}

void bank_return(struct bank *bank)
{
    struct controls now;
    if (!bank->slots || !bank_read_controls(bank, &now))
        return;
    enum users others = bank_other_users(bank, &now);
    /* Another direct user may have chosen the very settings that we did. */
    unsigned slots = others & USERS_DIRECT ? 0 : still_ours(bank, &now);
    for (unsigned slot = 0; next_slot(slots, &slot); slot++)
        if (write_setting(bank, slot, bank->saved.settings[slot]))
            write_count(bank, slot, bank->saved_counts[slot]);
    if (!others && bank->layout->enable && now.enable == bank->ours.enable)
        msr_write(bank->fd, bank->layout->enable, bank->saved.enable);
    bank->slots = 0;
}
