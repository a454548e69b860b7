/* The regions that a command marks with libpmutape. Until it has one, nothing is recorded. */
#include "record/regions/ledger.h"
#include "record/run/clocks.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/shm.h>

enum {
    NAMED_REGIONS = 20 /* The most that get notices of their own, for each kind of mistake. */
};

struct regions {
    struct ledger ledger;
    unsigned told; /* A bit for each kind of trouble that has had its first notice. */
};

/* The segment is removed at once, so it cannot outlive its users. Linux still lets others join. */
static struct board *create_board(size_t size, int *id)
{
    if ((*id = shmget(IPC_PRIVATE, size, SHM_NORESERVE | 0600)) < 0)
        return NULL;
    void *board = shmat(*id, NULL, 0);
    shmctl(*id, IPC_RMID, NULL);
    return board == (void *)-1 ? NULL : board;
}

static int prepare(void *self, struct session *s, struct error *err)
{
    struct ledger *ledger = &((struct regions *)self)->ledger;
    if (!s->target.command || s->dry)
        return 0;
    parts_choose(&ledger->parts, s);
    int id;
    struct board *board = ledger->board = create_board(board_size(ledger->parts.totals), &id);
    if (!board) {
        struct cause cause;
        cause_set(&cause, "no-regions", "cannot share memory with the command: %s",
                  strerror(errno));
        cause.remark = true;
        notices_add(&s->notices, &cause, "regions", NULL);
        return 0;
    }
    board->key = random_run_id() | 1;
    board->version = BOARD_VERSION;
    board->event_count = (uint32_t)ledger->parts.event_count;
    memcpy(board->events, ledger->parts.events, sizeof board->events);
    if (setenv(BOARD_VARIABLE, arena_format(&s->arena, "%d:%" PRIx64, id, board->key), 1) < 0)
        return error_set(err, "cannot set %s: %s", BOARD_VARIABLE, strerror(errno));
    return 0;
}

static const char *why_uncounted(int code)
{
    return code == EMFILE  ? "a thread had no file descriptor left; raise ulimit -n"
           : code == EBADF ? "the program closed a counter's file descriptor"
           : code == EPERM ? "a thread was not allowed counters, or was over ulimit -l"
           : code          ? strerror(code)
                           : "a counter stepped backwards";
}

static bool is_news(struct regions *regions, unsigned kind, bool happened)
{
    bool news = happened && !(regions->told >> kind & 1);
    regions->told |= (unsigned)news << kind;
    return news;
}

/* These are told when first seen, since the recorder may never reach its end. */
static void notice_news(struct regions *regions, struct session *s, int64_t time_ns)
{
    const struct ledger *ledger = &regions->ledger;
    bool uncounted = false;
    array_each (region, ledger->regions)
        uncounted |= region->uncounted > 0;
    if (is_news(regions, 0, uncounted))
        notice_at(
            s, time_ns, "region-uncounted", "regions",
            "a region's counters are missing wherever one of its calls could not read them: %s",
            why_uncounted(ledger->board->failure));
    if (is_news(regions, 1, ledger->multiplexed))
        notice_at(s, time_ns, "region-multiplexed", "regions",
                  "%s; choose fewer events with -e for exact counts",
                  s->target.kind == TARGET_COMMAND
                      ? "their events take turns on the counters with the recorder's own, so "
                        "counts are scaled estimates"
                      : "the recorder's events on whole CPUs come first, so theirs are scaled or "
                        "missing");
    if (is_news(regions, 2, ledger->regions.count && ledger->parts.left_out))
        notice_at(s, time_ns, "region-events", "regions",
                  "%zu events are not counted in them: the limit is %d events in %d groups",
                  ledger->parts.left_out, BOARD_EVENTS, BOARD_BATCHES);
    if (is_news(regions, 3, ledger->board->strangers))
        notice_at(s, time_ns, "region-version", "regions",
                  "a program's libpmutape does not fit this recorder, so its regions are missing; "
                  "link it with version " PMUTAPE_VERSION);
}

static void read_regions(void *self, struct session *s, int64_t time_ns)
{
    struct regions *regions = self;
    if (!regions->ledger.board)
        return;
    ledger_read(&regions->ledger, s);
    notice_news(regions, s, time_ns);
}

/* Names are quoted, so that `cut --redact` finds those that have no group. */
static void notice_unpaired(const struct ledger *ledger, struct session *s, bool open)
{
    const char *code = open ? "region-unclosed" : "region-unmatched";
    const char *cause = open ? "begins with no end in their thread, whose calls are missing"
                             : "ends with no begin in their thread, which were ignored";
    uint64_t named = 0, rest = 0;
    array_each (region, ledger->regions) {
        uint64_t count = open ? region->open : region->strays;
        if (count && named++ < NAMED_REGIONS)
            notice_at(s, session_now(s), code, arena_format(&s->arena, "region '%s'", region->name),
                      "%s: %" PRIu64, cause, count);
        else
            rest += count;
    }
    if (rest)
        notice_at(s, session_now(s), code, "other regions", "%s: %" PRIu64, cause, rest);
}

static void finish(void *self, struct session *s)
{
    struct ledger *ledger = &((struct regions *)self)->ledger;
    if (!ledger->board)
        return;
    ledger_read(ledger, s);
    notice_unpaired(ledger, s, true);
    notice_unpaired(ledger, s, false);
    uint64_t bad_names = ledger->board->bad_names;
    uint64_t over_limit = ledger->board->over_limit + 2 * ledger->over_limit;
    if (bad_names)
        notice_at(s, session_now(s), "region-name", "regions",
                  "begins and ends whose name was not 1 to %d bytes long, which were ignored: "
                  "%" PRIu64,
                  BOARD_NAME_BYTES - 1, bad_names);
    if (over_limit)
        notice_at(s, session_now(s), "region-limit", "regions",
                  "begins and ends beyond %d names, %d threads or %d pairs of the two, or in a "
                  "signal handler that interrupted another, which were ignored: %" PRIu64,
                  BOARD_REGIONS, BOARD_SEATS, BOARD_TALLIES, over_limit);
}

static void close_board(void *self)
{
    struct ledger *ledger = &((struct regions *)self)->ledger;
    if (ledger->board) {
        ledger->board->ended = true;
        shmdt(ledger->board);
    }
    ledger_free(ledger);
}

const struct source regions_source = {
    .name = "regions",
    .order = ORDER_LAST,
    .state_size = sizeof(struct regions),
    .prepare = prepare,
    .read = read_regions,
    .finish = finish,
    .close = close_board,
};
