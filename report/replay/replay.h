/* Replays one recording, once, in memory that does not grow with its length:
 *
 *     timeline -> meter (counts, spans) -> folders (tallies, formulas) -> rows
 *
 * Open it, look at the recording, ask for folds, run it. Every command takes this path. */
#pragma once

#include "report/replay/folder.h"
#include "report/replay/input.h"
#include "report/replay/window.h"

/* --from, --to and -P. */
extern const struct option replay_options[];

/* Descriptions are there once the replay is open, and the rest once it has run. */
struct recording {
    const struct input *input;
    const char *name;
    struct catalog catalog;
    struct profile *profile;
    struct feeds feeds;
    struct binder binder;
    struct window window;
    bool untimed;             /* An import that does not say how long it took. */
    int64_t utc_at_zero_ns;   /* At the window's start; 0 if unknown. */
    int64_t begin_ns, end_ns; /* Of the intervals in the window. */
    int64_t interval_ns;      /* As asked for, or else the first one's length. */
    uint64_t intervals;
    ARRAY(struct notice) notices; /* The recorder's and replay's own, for the window. */
    bool damaged;
};

/* Valid during the callback. */
struct interval {
    const struct reading *reading;
    int64_t time_ns, utc_ns;
    const struct layout *layout; /* Both are NULL for an interval before the window. */
    const struct meter *meter;
};

/* For what rows do not carry. Any callback may be NULL. Segments, attachments and skipped
 * intervals can come while the replay is being opened. */
struct observer {
    void *context;
    int (*on_segment)(void *context, const struct reading *, struct error *err);
    int (*on_attachment)(void *context, const struct reading *, struct error *err);
    int (*on_interval)(void *context, const struct interval *, struct error *err);
    /* Each of the window that is not standing. `recorded`: the file holds it. */
    void (*on_notice)(void *context, const struct notice *, bool recorded);
};

struct replay_request {
    const struct input *input;
    const struct arguments *arguments; /* Where replay_options are looked up. */
    const char *from, *to;             /* If not NULL, in place of those options. */
    bool follow;
    struct observer observer;
};

struct replay;

/* Reads up to the window's first sample. */
struct replay *replay_open(const struct replay_request *, struct error *err);
void replay_close(struct replay *); /* Accepts NULL. */
const struct recording *replay_recording(const struct replay *);

/* The folder lasts as long as the replay. */
const struct folder *replay_fold(struct replay *, const struct fold_request *);
int replay_run(struct replay *, struct error *err);
/* After the run: says on stderr whether the file was cut off or damaged, and gives the exit status.
 */
enum exit_status replay_conclude(const struct replay *);

/* The plain count of the events with this name, as a metric; or NULL. */
const struct metric *recording_event_metric(const struct recording *, const char *name);
/* A profile's metric in any letter case, or else a recorded event by its name; or NULL. */
const struct metric *recording_metric(const struct recording *, const char *name);
/* The usage error for a name that is neither. */
int recording_refuse_metric(const struct recording *, const char *name, struct error *err);
/* Where windows start: at --from, or at a multiple of UTC, so that several recordings line up. */
int64_t recording_origin(const struct recording *, int64_t every_ns, bool align_utc);

/* Leaves *every_ns alone without --every. */
int parse_every(const struct arguments *, int64_t *every_ns, struct error *err);
/* Adds each -P file. */
int add_given_profiles(struct profile *, const struct arguments *, struct error *err);
