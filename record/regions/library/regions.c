/* The library's two functions, and its life in a process. */
#include "record/regions/library/thread.h"
#include "record/regions/pmutape.h"

#include <errno.h>
#include <pthread.h>

#undef pmutape_region_begin
#undef pmutape_region_end

int pmutape_recording;

static struct link recorder;
static pthread_key_t thread_key;

/* In place of a thread that is being set up, for a signal handler that interrupts it. */
static char starting;

static bool is_recording(void)
{
    return __atomic_load_n(&pmutape_recording, __ATOMIC_ACQUIRE);
}

static void leave(void *thread)
{
    pmutape_thread_close(thread, false);
}

static void forget_thread(bool forked)
{
    void *thread = pthread_getspecific(thread_key);
    if (!thread || thread == &starting || ((struct thread *)thread)->busy)
        return;
    pthread_setspecific(thread_key, NULL);
    pmutape_thread_close(thread, forked);
}

static void forget_parent(void)
{
    if (is_recording())
        forget_thread(true);
}

/* Before other constructors, which may have regions, and before the program can change its
 * environment or its user. */
__attribute__((constructor(101))) static void load(void)
{
    int saved = errno;
    if (pmutape_link_open(&recorder) && pthread_key_create(&thread_key, leave) == 0 &&
        pthread_atfork(NULL, NULL, forget_parent) == 0)
        __atomic_store_n(&pmutape_recording, 1, __ATOMIC_RELEASE);
    errno = saved;
}

/* If a plug-in that holds the library is unloaded, no thread may call `leave` afterwards. */
__attribute__((destructor(101))) static void unload(void)
{
    if (!__atomic_exchange_n(&pmutape_recording, 0, __ATOMIC_ACQ_REL))
        return;
    forget_thread(false);
    pthread_key_delete(thread_key);
}

/* A tally has one writer, and so needs no locked instruction. */
#define STEP(field, by)                                                                            \
    atomic_store_explicit(&(field), atomic_load_explicit(&(field), memory_order_relaxed) + (by),   \
                          memory_order_relaxed)

static void begin(struct thread *thread, struct region *region)
{
    STEP(region->tally->open, 1);
    if (region->depth++)
        return;
    /* If this store faults, it does so before the counters are read. */
    region->start[recorder.totals - 1] = 0;
    region->start[TOTAL_TIME] = now_ns();
    pmutape_counters_read(&thread->counters, false, region->start);
}

/* Turns the batches' readings into gains. Returns false, with zeros, if they cannot be trusted. */
static bool subtract(const struct counters *counters, const uint64_t *start, uint64_t *gains)
{
    uint64_t signs = 0;
    for (size_t i = TOTAL_FIRST; !counters->failure && i < recorder.totals; i++)
        signs |= gains[i] -= start[i];
    if (!counters->failure && (int64_t)signs >= 0)
        return true;
    for (size_t i = TOTAL_FIRST; i < recorder.totals; i++)
        gains[i] = 0;
    if (counters->failure && !recorder.board->failure)
        recorder.board->failure = counters->failure;
    return false;
}

static void end(struct thread *thread, struct region *region)
{
    if (!region->depth) {
        STEP(region->tally->strays, 1);
        return;
    }
    if (!--region->depth) {
        uint64_t gains[TOTALS_MOST];
        pmutape_counters_read(&thread->counters, true, gains);
        gains[TOTAL_TIME] = now_ns() - region->start[TOTAL_TIME];
        gains[TOTAL_CALLS] = 1;
        gains[TOTAL_UNCOUNTED] = !subtract(&thread->counters, region->start, gains);
        tally_add(region->tally, recorder.totals, gains);
    }
    STEP(region->tally->open, UINT32_MAX);
}

/* NULL if this call is to be ignored. */
static struct thread *enter(void)
{
    if (atomic_load_explicit(&recorder.board->ended, memory_order_relaxed)) {
        forget_thread(false);
        return NULL;
    }
    struct thread *thread = pthread_getspecific(thread_key);
    if (!thread && pthread_setspecific(thread_key, &starting) == 0) {
        thread = pmutape_thread_open(&recorder);
        pthread_setspecific(thread_key, thread);
    }
    if (thread && (void *)thread != &starting && !thread->busy)
        return thread;
    recorder.board->over_limit++;
    return NULL;
}

static void mark(const char *name, bool ending)
{
    int saved = errno;
    struct thread *thread = enter();
    if (thread) {
        thread->busy = true;
        atomic_signal_fence(memory_order_seq_cst);
        struct region *region = pmutape_thread_region(thread, &recorder, name);
        if (region)
            (ending ? end : begin)(thread, region);
        atomic_signal_fence(memory_order_seq_cst);
        thread->busy = false;
    }
    errno = saved;
}

void pmutape_region_begin(const char *name)
{
    if (is_recording())
        mark(name, false);
}

void pmutape_region_end(const char *name)
{
    if (is_recording())
        mark(name, true);
}
