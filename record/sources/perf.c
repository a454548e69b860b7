/* Counters of the kernel's perf_event interface, on the machine's units and on a command. */
#include "record/perf/descriptors.h"
#include "record/perf/resolve.h"
#include "record/perf/units.h"
#include "record/plan/diagnose.h"

#include <string.h>

/* A batch that follows the command and its children. */
struct follower {
    struct batch *batch;
    struct group *group;
    int *fds;
    uint64_t ran[VALUE_FIRST]; /* For batch_watch. */
};

struct perf {
    struct session *session;
    struct units units;
    ARRAY(struct follower) followers;
};

static enum offer offer(void *self, struct session *s, const struct request *request,
                        struct cause *cause)
{
    (void)self;
    struct candidates candidates = { 0 };
    enum offer answer = OFFER_REFUSED;
    if (perf_resolve(s, request->spec, &candidates, cause))
        answer = perf_take(s, request, &candidates, cause);
    else if (!request_allows(request, SCOPE_PROCESS) && request_allows(request, SCOPE_CPU))
        cause->natural |= target_is_task(&s->target);
    array_free(candidates.list);
    return answer;
}

static int prepare(void *self, struct session *s, struct error *err)
{
    (void)err;
    ((struct perf *)self)->session = s;
    batches_plan(s);
    return 0;
}

static void follow_command(struct perf *perf, struct session *s, struct batch *batch)
{
    size_t count = batch->counters.count;
    pid_t pid = s->target.pid;
    struct follower follower = { batch, NULL, arena_alloc(&s->arena, count * sizeof(int)) };
    struct site site = { .pid = pid, .cpu = -1, .inherit = true, .on_exec = true };
    int code = s->dry ? 0 : batch_open(batch, site, follower.fds);
    array_each (counter, batch->counters) {
        struct cause cause;
        if (code) {
            diagnose_refusal(s, *counter, false, code, &cause);
            plan_blame(s, *counter, &cause);
        }
        (*counter)->units += !code;
    }
    if (code)
        return;
    struct group like = { .place = place_alone(SCOPE_PROCESS, pid), .cpu = UNKNOWN, .tid = pid };
    like.name = basename(s->target.command[0]);
    follower.group = session_add_group(s, batch->counters.at, count, like);
    if (!s->dry)
        array_push(perf->followers, follower);
}

static int open_batches(void *self, struct session *s, struct error *err)
{
    (void)err;
    struct perf *perf = self;
    descriptors_claim(s);
    units_open(&perf->units, s);
    array_each (batch, s->batches)
        if (s->target.kind == TARGET_COMMAND && batch_scope(*batch) == SCOPE_PROCESS &&
            !(*batch)->dropped)
            follow_command(perf, s, *batch);
    return 0;
}

static void read_batches(void *self, struct session *s, int64_t time_ns)
{
    struct perf *perf = self;
    array_each (follower, perf->followers)
        if (batch_read(follower->batch, follower->fds[0], follower->group->values))
            batch_watch(follower->batch, s, follower->group->values, follower->ran);
    units_read(&perf->units, s, time_ns);
}

static void refresh(void *self, struct session *s)
{
    units_refresh(&((struct perf *)self)->units, s);
}

static void close_batches(void *self)
{
    struct perf *perf = self;
    array_each (follower, perf->followers)
        batch_close(follower->batch, follower->fds);
    array_free(perf->followers);
    units_close(&perf->units);
    if (perf->session)
        batches_free(perf->session);
}

const struct source perf_source = {
    .name = "perf",
    .order = ORDER_PERF,
    .state_size = sizeof(struct perf),
    .offer = offer,
    .prepare = prepare,
    .open = open_batches,
    .read = read_batches,
    .refresh = refresh,
    .close = close_batches,
};
