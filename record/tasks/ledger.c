/* Keeps the threads by number, and moves their readings into groups. */
#include "record/tasks/ledger.h"

#include "format/tape/limits.h"

#include <errno.h>
#include <string.h>

/* A thread can be preempted between its end and its totals. */
#define TOTALS_PATIENCE_NS (2 * NS_PER_S)
/* The name of thread 0, a number that no real one has. */
#define NO_THREAD "(unattributed)"

enum {
    BUCKETS = 4096
};

static size_t batch_count(const struct ledger *l)
{
    return l->families->batches.count;
}

static struct batch *batch_at(const struct ledger *l, size_t position)
{
    return l->families->batches.at[position].batch;
}

void ledger_open(struct ledger *l, struct session *s, struct families *families)
{
    *l = (struct ledger){ s, families, .buckets = xcalloc(BUCKETS, sizeof(struct thread *)) };
    l->sums = arena_alloc(&s->arena, (batch_count(l) + 1) * sizeof *l->sums);
    size_t values = 0;
    for (size_t b = 0; b < batch_count(l); b++) {
        values += batch_values(batch_at(l, b));
        l->sums[b].values = arena_alloc(&s->arena, batch_values(batch_at(l, b)) * sizeof(uint64_t));
    }
    /* Room is left for the machine's groups, and for a gap beside each thread that needs one. */
    l->most = LIMIT_VALUES / 4 * 3 / MAX(values, 1) / (families->report_exits ? 1 : 2);
}

static struct thread **link_to(const struct ledger *l, pid_t key)
{
    struct thread **link = &l->buckets[(unsigned)key % BUCKETS];
    while (*link && (*link)->key != key)
        link = &(*link)->next;
    return link;
}

struct thread *ledger_find(const struct ledger *l, pid_t key)
{
    return *link_to(l, key);
}

static void forget_key(struct ledger *l, pid_t key)
{
    struct thread **link = link_to(l, key);
    if (*link) {
        (*link)->key = UNKNOWN;
        *link = (*link)->next;
    }
}

void ledger_rekey(struct ledger *l, struct thread *thread, pid_t key)
{
    forget_key(l, thread->key);
    forget_key(l, key);
    *link_to(l, key) = thread;
    thread->next = NULL;
    thread->key = key;
}

static struct thread *new_thread(struct ledger *l, pid_t pid, pid_t tid)
{
    struct thread *thread = xcalloc(1, sizeof *thread + batch_count(l) * sizeof(struct account));
    thread->pid = pid;
    thread->tid = tid;
    thread->key = UNKNOWN;
    for (size_t b = 0; b < batch_count(l); b++) {
        size_t count = batch_values(batch_at(l, b));
        thread->accounts[b].counted = xcalloc(2 * count, sizeof(uint64_t));
        thread->accounts[b].totals = thread->accounts[b].counted + count;
    }
    array_push(l->threads, thread);
    return thread;
}

struct thread *ledger_add(struct ledger *l, pid_t pid, pid_t tid, const char *name)
{
    /* If a process uses a number again within one interval, both threads share its groups. */
    struct thread *thread = ledger_find(l, tid);
    if (!thread || thread->pid != pid || thread->tid != tid) {
        if (l->threads.count >= l->most)
            return NULL;
        thread = new_thread(l, pid, tid);
        ledger_rekey(l, thread, tid);
    }
    thread->ended = false;
    thread_rename(l, thread, name);
    for (size_t b = 0; b < batch_count(l); b++) {
        struct account *account = &thread->accounts[b];
        memset(account->counted, 0, 2 * batch_values(batch_at(l, b)) * sizeof(uint64_t));
        account->parts = 0;
        /* Totals from before the baseline are not wanted. */
        account->awaited = l->session->sampled_ns >= 0 && l->families->report_exits;
        account->refused = false;
    }
    return thread;
}

static void free_thread(const struct ledger *l, struct thread *thread)
{
    for (size_t b = 0; b < batch_count(l); b++) {
        tap_close(&thread->accounts[b].own);
        free(thread->accounts[b].counted);
    }
    free(thread);
}

size_t ledger_sweep(struct ledger *l)
{
    size_t kept = 0, lacking = 0;
    array_each (each, l->threads) {
        struct thread *thread = *each;
        bool awaited = thread_is_awaited(l, thread);
        if (!thread->ended ||
            l->session->sampled_ns - thread->changed_ns <= (awaited ? TOTALS_PATIENCE_NS : 0)) {
            l->threads.at[kept++] = thread;
            continue;
        }
        lacking += awaited;
        for (size_t b = 0; b < batch_count(l); b++)
            if (thread->accounts[b].group)
                writer_drop_group(l->session->writer, thread->accounts[b].group);
        forget_key(l, thread->key);
        free_thread(l, thread);
    }
    l->threads.count = kept;
    return lacking;
}

void ledger_close(struct ledger *l)
{
    array_each (thread, l->threads)
        free_thread(l, *thread);
    array_free(l->threads);
    free((void *)l->buckets);
}

static struct group describe(pid_t pid, pid_t tid, const char *name)
{
    struct group like = { place_alone(SCOPE_THREAD, tid), UNKNOWN, tid, name };
    like.place.in[SCOPE_PROCESS] = pid;
    return like;
}

static struct group *add_group(struct ledger *l, size_t b, struct group like)
{
    const struct batch *batch = batch_at(l, b);
    return session_add_group(l->session, batch->counters.at, batch->counters.count, like);
}

static struct group *group_of(struct ledger *l, struct thread *thread, size_t b)
{
    struct account *account = &thread->accounts[b];
    if (!account->group)
        account->group = add_group(l, b, describe(thread->pid, thread->tid, thread->name));
    return account->group;
}

/* On one kind of core, time that is not running is mostly time on the other kind. */
static bool was_multiplexed(const struct batch *batch, const uint64_t *values)
{
    return batch->counters.at[0]->event.kind != KIND_UNSCALED &&
           values[VALUE_RUNNING] < values[VALUE_ENABLED];
}

/* Brings the thread's group up to these totals of its life. */
static void book(struct ledger *l, struct thread *thread, size_t b, const uint64_t *totals)
{
    struct group *group = group_of(l, thread, b);
    uint64_t *counted = thread->accounts[b].counted;
    for (size_t i = 0; i < batch_values(batch_at(l, b)); i++) {
        group->values[i] += totals[i] - counted[i];
        l->sums[b].values[i] += totals[i] - counted[i];
        counted[i] = totals[i];
    }
    l->sums[b].multiplexed |= was_multiplexed(batch_at(l, b), totals);
}

int thread_count(struct ledger *l, struct thread *thread)
{
    int failure = 0;
    for (size_t b = 0; b < batch_count(l); b++) {
        struct account *account = &thread->accounts[b];
        if (account->own.values || account->refused)
            continue;
        int code =
            tap_open(&account->own, batch_at(l, b), task_site(l->session, thread->key, false));
        account->refused = code && code != ESRCH;
        failure = code ? code : failure;
    }
    return failure;
}

bool thread_read(struct ledger *l, struct thread *thread)
{
    bool counted = true;
    for (size_t b = 0; b < batch_count(l); b++) {
        struct account *account = &thread->accounts[b];
        if (tap_read(&account->own)) {
            book(l, thread, b, account->own.values);
            batch_watch(batch_at(l, b), l->session, account->group->values, account->ran);
        } else if (account->refused && !(thread->ended && account->awaited)) {
            /* Its totals would all fall into its last interval, and give that a wrong rate. */
            account->awaited = false;
            group_of(l, thread, b)->values[VALUE_ENABLED]++; /* Wanted, and not running. */
            counted = false;
        }
    }
    return counted;
}

void thread_rename(struct ledger *l, struct thread *thread, const char *name)
{
    if (name != thread->name)
        snprintf(thread->name, sizeof thread->name, "%s", name);
    for (size_t b = 0; b < batch_count(l); b++)
        if (thread->accounts[b].group)
            writer_rename_group(l->session->writer, thread->accounts[b].group, thread->name);
}

void thread_end(struct ledger *l, struct thread *thread)
{
    for (size_t b = 0; b < batch_count(l); b++) {
        struct account *account = &thread->accounts[b];
        if (tap_read(&account->own))
            book(l, thread, b, account->own.values);
        tap_close(&account->own);
        /* With totals, one that has no group either awaits them or ended before the baseline. */
        account->refused |=
            !account->group && !l->families->report_exits && l->session->sampled_ns >= 0;
    }
    thread->ended = true;
    thread->changed_ns = l->session->sampled_ns;
}

/* Whether `part` is of the same counting as `whole`. Groups that took turns on the counters saw
 * different work, and their difference means nothing. */
static bool is_part_of(const struct batch *batch, const uint64_t *part, const uint64_t *whole)
{
    bool within =
        whole[VALUE_RUNNING] - part[VALUE_RUNNING] <= whole[VALUE_ENABLED] - part[VALUE_ENABLED];
    for (size_t i = 0; i < batch_values(batch); i++)
        within &= (int64_t)(whole[i] - part[i]) >= 0;
    return within && !was_multiplexed(batch, part) && !was_multiplexed(batch, whole);
}

/* Each CPU's part ran for the thread's time on that CPU, and was enabled for all of its time. That
 * goes on while the kernel takes the parts down one by one, so the least is right. */
static bool add_part(struct account *account, const struct task_batch *batch, const uint64_t *part)
{
    uint64_t *totals = account->totals;
    if (!account->parts || part[VALUE_ENABLED] < totals[VALUE_ENABLED])
        totals[VALUE_ENABLED] = part[VALUE_ENABLED];
    for (size_t i = VALUE_RUNNING; i < batch_values(batch->batch); i++)
        totals[i] += part[i];
    totals[VALUE_ENABLED] = MAX(totals[VALUE_ENABLED], totals[VALUE_RUNNING]);
    return ++account->parts == batch->cpus.cpus.count;
}

void thread_settle(struct ledger *l, struct thread *thread, size_t b, const uint64_t *part)
{
    struct account *account = &thread->accounts[b];
    const uint64_t *counted = account->counted, *totals = account->totals;
    thread_end(l, thread);
    if (!account->awaited || !add_part(account, &l->families->batches.at[b], part))
        return;
    account->awaited = account->refused = false;
    uint64_t missed_ns = totals[VALUE_ENABLED] - counted[VALUE_ENABLED];
    if (!counted[VALUE_ENABLED] || is_part_of(batch_at(l, b), counted, totals)) {
        book(l, thread, b, totals);
    } else if ((int64_t)missed_ns > 0) {
        /* Then its first moments are scaled for, like any other time off the counters. */
        account->group->values[VALUE_ENABLED] += missed_ns;
        l->sums[b].multiplexed = true;
    }
}

bool thread_is_awaited(const struct ledger *l, const struct thread *thread)
{
    bool awaited = false;
    for (size_t b = 0; b < batch_count(l); b++)
        awaited |= thread->accounts[b].awaited;
    return awaited;
}

static void total_families(struct ledger *l, size_t b, uint64_t *values)
{
    memset(values, 0, batch_values(batch_at(l, b)) * sizeof *values);
    array_each (family, l->families->list)
        if (family->batch == b)
            family_add_to(l->families, family, values);
}

void ledger_start(struct ledger *l)
{
    for (size_t b = 0; b < batch_count(l); b++)
        total_families(l, b, l->sums[b].values);
}

static pid_t sole_process(const struct ledger *l)
{
    return l->session->target.ids.count == 1 ? l->session->target.ids.at[0] : UNKNOWN;
}

void ledger_add_rest(struct ledger *l)
{
    uint64_t total[VALUE_FIRST + LIMIT_GROUP_EVENTS];
    for (size_t b = 0; b < batch_count(l); b++) {
        const struct batch *batch = batch_at(l, b);
        struct sum *sum = &l->sums[b];
        if (sum->multiplexed || l->families->partial || l->families->batches.at[b].failure)
            continue;
        total_families(l, b, total);
        if ((int64_t)(total[VALUE_RUNNING] - sum->values[VALUE_RUNNING]) <= 0)
            continue;
        if (!sum->rest)
            sum->rest = add_group(l, b, describe(sole_process(l), 0, NO_THREAD));
        uint64_t *values = sum->rest->values;
        for (size_t i = VALUE_RUNNING; i < batch_values(batch); i++)
            values[i] = (uint64_t)MAX((int64_t)(total[i] - sum->values[i]), (int64_t)values[i]);
        values[VALUE_ENABLED] = values[VALUE_RUNNING];
    }
}

void ledger_add_gap(struct ledger *l, const struct thread *thread)
{
    for (size_t b = 0; b < batch_count(l); b++) {
        struct group like = thread ? describe(thread->pid, thread->tid, "")
                                   : describe(sole_process(l), 0, NO_THREAD);
        like.tid = UNKNOWN; /* That keeps it apart from the thread's own group. */
        struct group *group = add_group(l, b, like);
        group->values[VALUE_ENABLED] = 1;
        writer_retire_group(l->session->writer, group);
    }
}
