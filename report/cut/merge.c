#include "report/cut/merge.h"

#include <math.h>

#define LARGEST 0x1p62

static int refuse_size(struct error *err)
{
    return error_set(err, "cannot merge the intervals: a count would not fit 62 bits; cut without "
                          "--every, or choose another window");
}

/* A sample has room for one reading of a level, so it keeps the one that the signals ask for. */
static int choose_fold(const struct event *event, const struct feeds *feeds, enum fold *fold,
                       struct error *err)
{
    const struct event_shares *shares = &feeds->of_event.at[event->index];
    const struct feed *chosen = NULL;
    for (size_t i = shares->first; i < shares->first + shares->count; i++) {
        const struct feed *feed = &feeds->list.at[feeds->shares.at[i].feed];
        if (feed->signal && chosen && feed->fold != chosen->fold)
            return error_set(err, "cannot merge the intervals: %s and %s fold %s in different ways",
                             chosen->name, feed->name, event->name);
        chosen = feed->signal ? feed : chosen;
    }
    *fold = chosen ? chosen->fold : FOLD_MEAN;
    return 0;
}

static int start(struct merge *m, const struct interval *interval, const struct feeds *feeds,
                 struct error *err)
{
    const struct layout *layout = interval->layout;
    m->values.count = m->series.count = m->groups.count = 0;
    for (size_t i = 0; i < layout->series.count; i++) {
        array_push(m->values, 0);
        array_push(m->series, (struct merged_series){ 0, interval->meter->verdicts[i], FOLD_SUM });
    }
    array_each (group, layout->groups)
        array_push(m->groups, (struct merged_group){ *group, 0, false });
    array_each (level, layout->levels) {
        struct merged_series *series = &m->series.at[*level];
        if (choose_fold(layout->series.at[*level].event, feeds, &series->fold, err) < 0)
            return -1;
        series->real = series->fold == FOLD_MEAN ? 0 : interval->meter->counts[*level];
    }
    return 0;
}

/* Returns every bit that is set in a step or a sum. */
static uint64_t add_counts(struct merge *m, const struct interval *interval, size_t number)
{
    const struct laid_group *group = &m->groups.at[number].laid;
    const double added = interval->meter->factors[number] - 1;
    uint64_t bits = 0;
    for (size_t i = group->offset + VALUE_FIRST; i < group->offset + group->count; i++) {
        struct merged_series *series = &m->series.at[i];
        const uint64_t step = interval->reading->differences[i];
        const double reading = interval->meter->counts[i];
        if (series->fold == FOLD_MEAN) {
            series->real += reading * (double)interval->reading->elapsed_ns;
        } else if (series->fold != FOLD_SUM) {
            series->real = (series->fold == FOLD_MIN ? fmin : fmax)(series->real, reading);
        } else if (series->verdict == VERDICT_MEASURED) {
            bits |= m->values.at[i] += step;
            series->real += (double)step * added;
        }
    }
    return bits;
}

static uint64_t add_times(struct merge *m, const struct interval *interval, size_t number)
{
    struct merged_group *group = &m->groups.at[number];
    const int64_t *steps = (const int64_t *)interval->reading->differences + group->laid.offset;
    const int64_t enabled = steps[VALUE_ENABLED], running = steps[VALUE_RUNNING];
    uint64_t *times = m->values.at + group->laid.offset;
    /* Such an interval still has a weight in a task's coverage: the meter's. */
    times[VALUE_ENABLED] += (uint64_t)(enabled < 0 ? interval->reading->elapsed_ns : enabled);
    if ((group->backwards |= enabled < 0 || running < 0))
        return times[VALUE_ENABLED];
    group->uncovered +=
        (1 - interval->meter->coverages[number]) * (double)interval->reading->elapsed_ns;
    times[VALUE_RUNNING] +=
        (uint64_t)(group->laid.timing == TIMING_PRESCALED ? running : MIN(running, enabled));
    return times[VALUE_ENABLED] | times[VALUE_RUNNING];
}

int merge_add(struct merge *m, const struct interval *interval, const struct feeds *feeds,
              struct error *err)
{
    if (!m->elapsed_ns && start(m, interval, feeds, err) < 0)
        return -1;
    m->elapsed_ns += interval->reading->elapsed_ns;
    uint64_t bits = 0;
    for (size_t i = 0; i < m->groups.count; i++)
        bits |= add_times(m, interval, i) | add_counts(m, interval, i);
    return (double)bits >= LARGEST ? refuse_size(err) : 0;
}

/* The meter weighs a task's coverage by enabled time, as the sums do, and others' by wall time. */
static void finish_times(struct merge *m, const struct merged_group *group)
{
    uint64_t *times = m->values.at + group->laid.offset;
    const double coverage = 1 - group->uncovered / (double)m->elapsed_ns;
    if (group->backwards) {
        times[VALUE_RUNNING] = (uint64_t)MERGED_BACKWARDS;
    } else if (group->laid.timing == TIMING_PRESCALED) {
        if (times[VALUE_ENABLED])
            times[VALUE_ENABLED] =
                isnan(coverage) ? SHARE_UNKNOWN : (uint64_t)fmax(1, round(coverage * SHARE_WHOLE));
    } else if (group->laid.timing == TIMING_HARDWARE && times[VALUE_RUNNING] && coverage < 1) {
        times[VALUE_RUNNING] = (uint64_t)fmax(1, round(coverage * (double)times[VALUE_ENABLED]));
    }
}

const uint64_t *merge_finish(struct merge *m, struct error *err)
{
    for (size_t i = 0; i < m->series.count; i++) {
        const struct merged_series *series = &m->series.at[i];
        const double real = series->real / (series->fold == FOLD_MEAN ? (double)m->elapsed_ns : 1);
        if (series->verdict == VERDICT_MEASURED && fabs(real) >= LARGEST) {
            refuse_size(err);
            return NULL;
        }
        if (series->verdict == VERDICT_MEASURED)
            m->values.at[i] += (uint64_t)llround(real);
        else if (series->verdict == VERDICT_DEAD || series->verdict == VERDICT_BACKWARDS)
            m->values.at[i] =
                (uint64_t)(series->verdict == VERDICT_DEAD ? MERGED_DEAD : MERGED_BACKWARDS);
    }
    array_each (group, m->groups)
        finish_times(m, group);
    m->elapsed_ns = 0;
    return m->values.at;
}

void merge_free(struct merge *m)
{
    array_free(m->values);
    array_free(m->series);
    array_free(m->groups);
}
