/* Each thread's groups in the recording.
 *
 * A thread gets counters of its own as soon as we hear of it, which give its intervals. They miss
 * its first moments, and all of a very short life. The totals that its family reports at its end
 * make up for that, if the kernel gives them. No count is in two groups, so threads add up to their
 * process. */
#pragma once

#include "record/tasks/tracker.h"

/* One batch of one thread. */
struct account {
    struct tap own;
    struct group *group; /* NULL until it has something to hold. */
    uint64_t *counted;   /* How much of this thread the group holds; laid out as its values. */
    uint64_t *totals;    /* Likewise: those that have come, and from how many CPUs. */
    size_t parts;
    uint64_t ran[VALUE_FIRST]; /* For batch_watch. */
    bool awaited;              /* Its totals are yet to come. */
    bool refused;              /* It got no counters of its own. */
};

struct thread {
    pid_t pid, tid;
    pid_t key; /* What the kernel calls it now: exec makes any thread the first. */
    char name[THREAD_NAME_SIZE];
    bool ended;
    int64_t changed_ns; /* The last sample before its end, or before its last totals. */
    struct thread *next;
    struct account accounts[]; /* For each batch. */
};

/* One batch over all threads. */
struct sum {
    uint64_t *values;
    struct group *rest;
    bool multiplexed;
};

struct ledger {
    struct session *session;
    struct families *families;
    ARRAY(struct thread *) threads;
    struct thread **buckets;
    size_t most;
    struct sum *sums; /* For each batch. */
};

void ledger_open(struct ledger *, struct session *, struct families *);
void ledger_close(struct ledger *); /* Accepts all zeros. */
struct thread *ledger_find(const struct ledger *, pid_t key);
/* Returns NULL if a recording cannot hold another. The thread must not be a live one. */
struct thread *ledger_add(struct ledger *, pid_t pid, pid_t tid, const char *name);
void ledger_rekey(struct ledger *, struct thread *, pid_t key);
/* Removes the threads that ended before the last sample. Returns how many lacked their totals. */
size_t ledger_sweep(struct ledger *);
/* After the baseline's reads: where the families stand, for ledger_add_rest. */
void ledger_start(struct ledger *);
/* After the threads' reads: what the families counted beyond all threads, as thread 0. */
void ledger_add_rest(struct ledger *);
/* Lowers a thread's coverage in the present interval, with groups that did not run. NULL stands
 * for thread 0. */
void ledger_add_gap(struct ledger *, const struct thread *);

/* Opens the thread's own counters. Returns 0 or an errno. */
int thread_count(struct ledger *, struct thread *);
/* Returns whether the thread has counters, or needs none. */
bool thread_read(struct ledger *, struct thread *);
void thread_rename(struct ledger *, struct thread *, const char *name);
void thread_end(struct ledger *, struct thread *);
void thread_settle(struct ledger *, struct thread *, size_t batch, const uint64_t *part);
bool thread_is_awaited(const struct ledger *, const struct thread *);
