/* Does all slow work on files, in two threads: one opens each binary before it can be deleted, and
 * the other loads symbols and answers questions. No call here waits for a file. */
#pragma once

#include "record/hotspots/binary.h"

struct question {
    struct mapping mapping;
    uint32_t pid;
    uint64_t place;   /* As in struct symbol. */
    uint64_t edition; /* These two are only handed back. */
    uint32_t frame;
};

struct answer {
    uint64_t edition;
    uint32_t frame;
    const char *function; /* NULL if there is a lack. */
    enum lack lack;
    const char *build_id;
};

struct namer;

struct namer *namer_start(struct error *err);
/* Accepts NULL. Threads that are still at work are left to end with the program. */
void namer_stop(struct namer *);

void namer_open(struct namer *, const struct mapping *, uint32_t pid);
void namer_ask(struct namer *, const struct question *);
/* Destroys the binary after all earlier work on it. */
void namer_release(struct namer *, struct binary *);
/* Whether so much work waits that no more should be given. */
bool namer_is_swamped(const struct namer *);

/* Waits up to that long for all work to be done, and says whether it is. Then calls `take` for each
 * new answer. */
bool namer_collect(struct namer *, int64_t wait_ns, void (*take)(void *, const struct answer *),
                   void *context);
