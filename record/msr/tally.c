/* Follows one CPU's counters across wraps and turns, and notices when they are no longer ours. */
#include "record/msr/tally.h"

#include "record/msr/device.h"
#include "record/run/clocks.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

#define READING_SLACK_NS NS_PER_MS /* The clock and the registers are not read at one instant. */

struct tally *tally_open(struct session *s, const struct layout *layout,
                         const struct schedule *schedule, int32_t cpu)
{
    struct tally *tally = arena_alloc(&s->arena, sizeof *tally);
    *tally = (struct tally){ .cpu = cpu, .bank = { layout, -1 }, .schedule = schedule };
    tally->turns = arena_alloc(&s->arena, schedule->turns.count * sizeof *tally->turns);
    struct group like = { session_place(s, SCOPE_CPU, cpu), cpu, UNKNOWN, "" };
    for (size_t t = 0; t < schedule->turns.count; t++) {
        struct counter *counters[SLOT_COUNT];
        size_t count = 0;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            if (schedule->turns.at[t].in[slot])
                counters[count++] = schedule->turns.at[t].in[slot]->counter;
        for (size_t i = 0; i < count; i++)
            counters[i]->units++;
        if (count)
            tally->turns[t].group = session_add_group(s, counters, count, like);
    }
    s->descriptors++;
    return tally;
}

static void blame_users(struct session *s, int32_t cpu, enum users users, struct cause *cause)
{
    if (!(users & USERS_KERNEL)) {
        cause_set(cause, "msr-left-running",
                  "the counters of CPU %d run without the kernel, and no recorder holds them: a "
                  "killed run left them, or another tool programs them directly",
                  cpu);
        cause_remedy(cause, "if no such tool is running, add --msr-reset");
        return;
    }
    cause_set(cause, "msr-in-use", "the kernel is using the counters of CPU %d", cpu);
    if (sysfs_number(&s->host->fs, 0, "proc/sys/kernel/nmi_watchdog") > 0)
        cause_remedy(cause, "use --backend perf, or set kernel.nmi_watchdog=0");
    else
        cause_remedy(cause, "use --backend perf, which shares them, or stop their other users");
}

static bool fail(int code, struct cause *cause)
{
    if (code != ENODATA) {
        msr_blame_access(code, cause);
        return false;
    }
    cause_set(cause, "msr-not-real",
              "the counter registers do not keep what is written to them, as under a hypervisor "
              "that reads them all as zero");
    cause_remedy(cause, "turn on the virtual PMU, or record on bare metal");
    return false;
}

bool tally_inspect(struct tally *tally, struct session *s, bool reset, struct cause *cause)
{
    struct bank *bank = &tally->bank;
    struct controls now;
    if (bank->fd >= 0)
        close(bank->fd); /* A CPU that returns has a new device. */
    if ((bank->fd = msr_open(s, tally->cpu, s->dry ? O_RDONLY : O_RDWR)) < 0) {
        msr_blame_open(s, errno, cause);
        return false;
    }
    /* The lock ends with its process, which tells a live recorder from a killed one. */
    if (flock(bank->fd, LOCK_EX | LOCK_NB) < 0) {
        cause_set(cause, "msr-in-use", "another recorder is using the counters of CPU %d",
                  tally->cpu);
        return false;
    }
    bank_return(bank); /* What it had when it went offline. */
    if (!bank_read_controls(bank, &now))
        return fail(errno, cause);
    enum users users = bank_other_users(bank, &now);
    if (users == USERS_NONE || (users == USERS_DIRECT && reset))
        return true;
    blame_users(s, tally->cpu, users, cause);
    return false;
}

static bool start_turn(struct tally *tally, size_t turn)
{
    struct bank *bank = &tally->bank;
    tally->turn = turn;
    if (turn && !bank_program(bank, &tally->schedule->turns.at[turn], GENERAL_SLOTS))
        return false;
    tally->turn_ns = clock_ns(CLOCK_BOOTTIME);
    return bank_read_counts(bank, bank->slots & GENERAL_SLOTS, tally->counts);
}

bool tally_start(struct tally *tally, struct session *s, struct cause *cause)
{
    const struct schedule *schedule = tally->schedule;
    struct bank *bank = &tally->bank;
    struct controls now;
    bool started = bank_read_controls(bank, &now);
    if (started && (bank_other_users(bank, &now) & USERS_KERNEL)) {
        blame_users(s, tally->cpu, USERS_KERNEL, cause);
        return false;
    }
    started = started && bank_reset(bank, &now) && bank_borrow(bank, &now, schedule->slots) &&
              bank_program(bank, schedule->turns.at, ~GENERAL_SLOTS) &&
              start_turn(tally, schedule->turns.count > 1) &&
              bank_read_counts(bank, bank->slots, tally->counts) && bank_read_controls(bank, &now);
    if (!started || !bank_is_ours(bank, &now)) {
        fail(started ? ENODATA : errno, cause);
        bank_return(bank);
        return false;
    }
    tally->state = TALLY_COUNTING;
    tally->read_ns = tally->turn_ns;
    tally->sampled_ns = s->sampled_ns;
    tally->spoiled = true;
    return true;
}

/* Copies the totals to `sampled`, or back from it. */
static void copy_totals(struct tally *tally, bool back)
{
    for (size_t t = 0; t < tally->schedule->turns.count; t++) {
        struct tally_turn *turn = &tally->turns[t];
        if (turn->group)
            memcpy(back ? turn->group->values : turn->sampled,
                   back ? turn->sampled : turn->group->values,
                   (VALUE_FIRST + turn->group->event_count) * sizeof(uint64_t));
    }
}

static void spoil(struct tally *tally, struct session *s, const char *code, const char *why)
{
    char subject[32];
    snprintf(subject, sizeof subject, "CPU %d", tally->cpu);
    if (code && (!tally->spoiled || tally->state != TALLY_COUNTING))
        notice_at(s, session_now(s), code, subject, "%s", why);
    if (!tally->spoiled)
        copy_totals(tally, true);
    tally->spoiled = true;
}

/* The sampler tells of a CPU that is offline. */
static void lose_device(struct tally *tally, struct session *s)
{
    tally->state = TALLY_AWAY;
    s->refresh = true;
    spoil(tally, s, errno == ENXIO ? NULL : "unit-failed",
          "its registers can no longer be read or written");
}

static void lose_counters(struct tally *tally, struct session *s, const struct controls *now)
{
    static const uint64_t zeros[SLOT_COUNT];
    bank_return(&tally->bank);
    if (!memcmp(now->settings, zeros, sizeof zeros)) {
        tally->state = TALLY_AWAY;
        s->refresh = true;
        spoil(tally, s, "counter-reset", "its counters were cleared, and are programmed again");
    } else {
        tally->state = TALLY_GIVEN_UP;
        spoil(tally, s, "msr-reprogrammed",
              "someone else reprogrammed its counters, so they are missing from here on");
    }
}

static uint64_t gain(const struct tally *tally, const uint64_t *counts, unsigned slot)
{
    return (counts[slot] - tally->counts[slot]) & low_bits(tally->bank.layout->bits);
}

static void check_gains(struct tally *tally, struct session *s, const uint64_t *counts)
{
    int64_t elapsed_ns = clock_ns(CLOCK_BOOTTIME) - tally->read_ns;
    uint64_t most = MOST_PER_NS * (uint64_t)(elapsed_ns + READING_SLACK_NS);
    if (most > low_bits(tally->bank.layout->bits))
        spoil(tally, s, "wrap-missed", "its counters went unread for long enough to wrap unseen");
    for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
        if ((tally->bank.slots >> slot & 1) && gain(tally, counts, slot) > most)
            spoil(tally, s, "counter-reset", "a count jumped by more than a wrap explains");
}

static void add_gains(struct tally *tally, const uint64_t *counts, int64_t now_ns)
{
    for (size_t t = 0; t < tally->schedule->turns.count; t++) {
        if (!tally->turns[t].group)
            continue;
        uint64_t *values = tally->turns[t].group->values;
        values[VALUE_ENABLED] += (uint64_t)(now_ns - tally->read_ns);
        if (t && t != tally->turn)
            continue;
        values[VALUE_RUNNING] += (uint64_t)(now_ns - (t ? tally->turn_ns : tally->read_ns));
        values += VALUE_FIRST;
        for (unsigned slot = 0; slot < SLOT_COUNT; slot++)
            if (tally->schedule->turns.at[t].in[slot])
                *values++ += gain(tally, counts, slot);
    }
}

void tally_read(struct tally *tally, struct session *s)
{
    if (tally->state != TALLY_COUNTING)
        return;
    if (tally->sampled_ns != s->sampled_ns) {
        copy_totals(tally, false);
        tally->sampled_ns = s->sampled_ns;
        tally->spoiled = false;
    }
    uint64_t counts[SLOT_COUNT] = { 0 };
    struct controls now;
    int64_t now_ns = clock_ns(CLOCK_BOOTTIME);
    /* The controls come second, so that they vouch for the counts. */
    if (!bank_read_counts(&tally->bank, tally->bank.slots, counts) ||
        !bank_read_controls(&tally->bank, &now))
        lose_device(tally, s);
    else if (!bank_is_ours(&tally->bank, &now))
        lose_counters(tally, s, &now);
    else
        check_gains(tally, s, counts);
    if (!tally->spoiled)
        add_gains(tally, counts, now_ns);
    memcpy(tally->counts, counts, sizeof counts);
    tally->read_ns = tally->turn_ns = now_ns;
}

void tally_rotate(struct tally *tally, struct session *s)
{
    size_t turns = tally->schedule->turns.count - 1;
    tally_read(tally, s);
    if (tally->state == TALLY_COUNTING && turns > 1 && !start_turn(tally, tally->turn % turns + 1))
        lose_device(tally, s);
}

void tally_close(struct tally *tally)
{
    bank_return(&tally->bank);
    if (tally->bank.fd >= 0)
        close(tally->bank.fd);
    tally->bank.fd = -1;
}
