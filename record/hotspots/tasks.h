/* Threads' names and processes' executable mappings. The kernel's records keep them up to date, and
 * /proc fills in a task that was there before. All zeros but `namer` is empty. */
#pragma once

#include "record/hotspots/namer.h"

enum {
    TASK_NAME_BYTES = 16
};

struct task {
    uint32_t tid;
    char name[TASK_NAME_BYTES];
    bool named, mapped;             /* Whether the name, and the mappings, are known. */
    bool gone;                      /* It was at the last sweep. */
    ARRAY(struct mapping) mappings; /* Rising. Only a process's first thread has any. */
};

/* A mapping as the kernel describes it. */
struct region {
    uint64_t start, end, offset;
    uint64_t device, inode, generation;
    const char *path;
    int64_t age_ns; /* It has been there for at least so long. */
};

struct tasks {
    struct namer *namer;
    ARRAY(struct task *) list; /* By rising tid. */
    ARRAY(struct binary *) binaries;
    struct map binary_of; /* A file's identity, to a position in `latest`. */
    ARRAY(struct binary *) latest;
    struct binary *special[BINARY_UNMAPPED + 1]; /* One of each kind but BINARY_FILE. */
    struct buffer key;
};

void tasks_fork(struct tasks *, uint32_t pid, uint32_t tid, uint32_t parent_pid,
                uint32_t parent_tid);
void tasks_rename(struct tasks *, uint32_t tid, const char *name, bool exec);
void tasks_map(struct tasks *, uint32_t pid, const struct region *);
/* Records were lost, so /proc is asked again. */
void tasks_doubt(struct tasks *);

const char *tasks_name(struct tasks *, uint32_t tid);
/* `tid` is any thread of it. */
const struct task *tasks_process(struct tasks *, uint32_t pid, uint32_t tid);
const struct mapping *task_mapping(const struct task *, uint64_t address); /* Or NULL. */
struct binary *tasks_special(struct tasks *, enum binary_kind);

/* Forgets tasks that were already gone at the last sweep, and binaries that no task maps. */
void tasks_sweep(struct tasks *);
void tasks_free(struct tasks *);
