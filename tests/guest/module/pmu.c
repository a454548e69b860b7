/* PMUs whose counters advance at set rates. Scheduling, rotation, inheritance and the times are the
 * kernel's own; admission, counter constraints and hotplug follow the x86 drivers. */
#include <linux/cpuhotplug.h>
#include <linux/hash.h>
#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/version.h>

#include "fake_server.h"

enum {
    MAX_RULES = 64,
    MAX_ACTIVE = 64
};

/* Without this flag, Linux 6.1 lets only the first core PMU since the boot be one. */
#ifndef PERF_PMU_CAP_HETEROGENEOUS_CPUS
#define PERF_PMU_CAP_HETEROGENEOUS_CPUS 0
#endif
#define CORE_CAPABILITIES (PERF_PMU_CAP_EXTENDED_HW_TYPE | PERF_PMU_CAP_HETEROGENEOUS_CPUS)

/* Which counters may take the encodings that match, and the encoding that must lead them, or 0. */
struct rule {
    u64 mask, value, counters, leader;
};

struct rate {
    struct list_head link;
    u64 config;
    s64 per_second[]; /* For each unit. */
};

/* The counters that each event of a set could take. */
struct demand {
    int count;
    u64 counters[MAX_ACTIVE];
};

struct fake {
    struct pmu pmu;
    struct list_head link, rates;
    u64 config_mask, other_rate, salt;
    int *unit_of_cpu; /* -1 where the CPU has no such PMU. */
    struct rule rules[MAX_RULES];
    int rule_count;
    u64 generic[PERF_COUNT_HW_MAX];
    struct demand *active; /* For each CPU. */
    struct cpumask owners;
};

static LIST_HEAD(fakes);
static int hotplug_state;

static struct fake *fake_of(const struct pmu *pmu)
{
    return container_of(pmu, struct fake, pmu);
}

static bool is_uncore(const struct fake *fake)
{
    return fake->pmu.task_ctx_nr == perf_invalid_context;
}

static struct rate *find_rate(struct fake *fake, u64 config)
{
    struct rate *rate;
    list_for_each_entry(rate, &fake->rates, link)
    {
        if (rate->config == config)
            return rate;
    }
    return NULL;
}

/* Pmu.rate in bed/devices.py must give the same. */
static s64 current_rate(struct perf_event *event)
{
    struct fake *fake = fake_of(event->pmu);
    struct rate *listed = event->pmu_private;
    int unit = event->hw.idx;
    u64 key = event->hw.config + 3 * event->attr.config1 + 0x10001 * (fake->salt + unit);
    s64 rate = listed ? listed->per_second[unit] : fake->other_rate * (256 + hash_64(key, 8)) / 256;
    return rate * (3 * !event->attr.exclude_user + !event->attr.exclude_kernel) / 4;
}

/* The clock behind time_running. Counting by it makes a count exactly rate x running time. */
static u64 context_time(struct perf_event *event)
{
    return event->cgrp ? per_cpu_ptr(event->cgrp->info, event->cpu)->time : event->ctx->time;
}

static void fake_read(struct perf_event *event)
{
    if (event->hw.state & PERF_HES_STOPPED)
        return;
    u64 now = context_time(event), then = local64_xchg(&event->hw.prev_count, now);
    s64 rate = current_rate(event);
    s64 step = mul_u64_u64_div_u64(abs(rate), now, NSEC_PER_SEC) -
               mul_u64_u64_div_u64(abs(rate), then, NSEC_PER_SEC);
    local64_add(rate < 0 ? -step : step, &event->count);
}

static void fake_start(struct perf_event *event, int flags)
{
    event->hw.state = 0;
    local64_set(&event->hw.prev_count, context_time(event));
}

static void fake_stop(struct perf_event *event, int flags)
{
    fake_read(event);
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
}

/* Adds an event's counters to a demand if all can still be met. The pickiest events choose first,
 * and take a fixed counter (a high bit) if they can. */
static bool admit(struct demand *demand, u64 counters)
{
    if (demand->count == MAX_ACTIVE || !counters)
        return false;
    demand->counters[demand->count] = counters;
    u64 taken = 0, placed = 0;
    for (int round = 0; round <= demand->count; round++) {
        int next = -1;
        for (int i = 0; i <= demand->count; i++)
            if (!(placed & BIT_ULL(i)) &&
                (next < 0 || hweight64(demand->counters[i]) < hweight64(demand->counters[next])))
                next = i;
        u64 free = demand->counters[next] & ~taken;
        if (!free)
            return false;
        taken |= BIT_ULL(__fls(free));
        placed |= BIT_ULL(next);
    }
    demand->count++;
    return true;
}

static int fake_add(struct perf_event *event, int flags)
{
    struct fake *fake = fake_of(event->pmu);
    int cpu = smp_processor_id();
    if (fake->unit_of_cpu[cpu] < 0 || !admit(&fake->active[cpu], event->hw.config_base))
        return -EAGAIN;
    event->hw.idx = fake->unit_of_cpu[cpu];
    event->hw.state = PERF_HES_STOPPED | PERF_HES_UPTODATE;
    if (flags & PERF_EF_START)
        fake_start(event, 0);
    return 0;
}

static void fake_del(struct perf_event *event, int flags)
{
    struct demand *active = &fake_of(event->pmu)->active[smp_processor_id()];
    fake_stop(event, PERF_EF_UPDATE);
    int i = 0;
    while (active->counters[i] != event->hw.config_base)
        i++;
    active->counters[i] = active->counters[--active->count];
}

/* As in the real drivers, this asks about an empty PMU and overlooks disabled siblings. */
static bool group_fits(struct perf_event *event)
{
    struct perf_event *leader = event->group_leader, *sibling;
    struct demand demand = { 0 };
    if (leader != event) {
        if (leader->pmu == event->pmu)
            admit(&demand, leader->hw.config_base);
        for_each_sibling_event(sibling, leader)
        {
            if (sibling->pmu == event->pmu && sibling->state > PERF_EVENT_STATE_OFF)
                admit(&demand, sibling->hw.config_base);
        }
    }
    return admit(&demand, event->hw.config_base);
}

/* The first CPU of the mask in the same unit as `cpu`, other than `except`; or nr_cpu_ids. */
static int first_in_unit(struct fake *fake, const struct cpumask *mask, int cpu, int except)
{
    int other;
    for_each_cpu(other, mask)
    {
        if (other != except && fake->unit_of_cpu[other] == fake->unit_of_cpu[cpu])
            return other;
    }
    return nr_cpu_ids;
}

static int choose_config(struct fake *fake, struct perf_event *event)
{
    u64 config = event->attr.config;
    if (event->attr.type == PERF_TYPE_HARDWARE) {
        config &= PERF_HW_EVENT_MASK;
        event->hw.config = config < PERF_COUNT_HW_MAX ? fake->generic[config] : 0;
        return event->hw.config ? 0 : -ENOENT;
    }
    event->hw.config = config & fake->config_mask;
    return event->attr.type == fake->pmu.type ? 0 : -ENOENT;
}

static int choose_counters(struct fake *fake, struct perf_event *event)
{
    for (struct rule *rule = fake->rules; rule < fake->rules + fake->rule_count; rule++) {
        if ((event->hw.config & rule->mask) != rule->value)
            continue;
        if (rule->leader && event->group_leader->hw.config != rule->leader)
            break;
        event->hw.config_base = rule->counters;
        return group_fits(event) ? 0 : -EINVAL;
    }
    return -EINVAL;
}

static int fake_init(struct perf_event *event)
{
    struct fake *fake = fake_of(event->pmu);
    int error = choose_config(fake, event);
    if (error)
        return error;
    if (is_uncore(fake)) {
        if (event->cpu < 0)
            return -EINVAL;
        int owner = first_in_unit(fake, &fake->owners, event->cpu, -1);
        if (owner >= nr_cpu_ids)
            return -EINVAL;
        event->cpu = owner;
    } else if (event->cpu >= 0 && fake->unit_of_cpu[event->cpu] < 0) {
        return -ENOENT;
    }
    event->pmu_private = event->attr.config1 ? NULL : find_rate(fake, event->hw.config);
    return choose_counters(fake, event);
}

static void offer_owner(struct fake *fake, int cpu)
{
    if (is_uncore(fake) && fake->unit_of_cpu[cpu] >= 0 &&
        first_in_unit(fake, &fake->owners, cpu, -1) >= nr_cpu_ids)
        cpumask_set_cpu(cpu, &fake->owners);
}

static int cpu_came(unsigned cpu)
{
    struct fake *fake;
    list_for_each_entry(fake, &fakes, link)
    {
        offer_owner(fake, cpu);
    }
    return 0;
}

static int cpu_leaves(unsigned cpu)
{
    struct fake *fake;
    list_for_each_entry(fake, &fakes, link)
    {
        int heir = first_in_unit(fake, cpu_online_mask, cpu, cpu);
        if (cpumask_test_and_clear_cpu(cpu, &fake->owners) && heir < nr_cpu_ids) {
            cpumask_set_cpu(heir, &fake->owners);
            perf_pmu_migrate_context(&fake->pmu, cpu, heir);
        }
    }
    return 0;
}

static ssize_t cpumask_show(struct device *device, struct device_attribute *attribute, char *page)
{
    return cpumap_print_to_pagebuf(true, page, &fake_of(dev_get_drvdata(device))->owners);
}
static DEVICE_ATTR_RO(cpumask);
static struct attribute *uncore_attrs[] = { &dev_attr_cpumask.attr, NULL };
ATTRIBUTE_GROUPS(uncore);

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
/* All core PMUs share a task's context here, so one that cannot run would hold up the others. */
static int is_on_this_cpu(struct perf_event *event)
{
    return fake_of(event->pmu)->unit_of_cpu[smp_processor_id()] >= 0;
}
#endif

/* pmu NAME core|clock|uncore TYPE CONFIG_MASK OTHER_RATE SALT UNIT_OF_CPU...; TYPE -1 is any. */
int add_pmu(char *line)
{
    struct fake *fake = keep(sizeof *fake);
    const char *name = keep_text(next_word(&line)), *kind = next_word(&line);
    bool core = !strcmp(kind, "core"), uncore = !strcmp(kind, "uncore");
    int cpu, type = simple_strtol(next_word(&line), NULL, 0);
    fake->pmu = (struct pmu)
    {
        .module = THIS_MODULE,
        .task_ctx_nr = core     ? perf_hw_context
                       : uncore ? perf_invalid_context
                                : perf_sw_context,
        .capabilities =
            PERF_PMU_CAP_NO_INTERRUPT | (core ? CORE_CAPABILITIES : PERF_PMU_CAP_NO_EXCLUDE),
        .attr_groups = take_files(), .attr_update = uncore ? uncore_groups : NULL,
        .event_init = fake_init, .add = fake_add, .del = fake_del, .start = fake_start,
        .stop = fake_stop, .read = fake_read,
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)
        .filter_match = is_on_this_cpu,
#endif
    };
    INIT_LIST_HEAD(&fake->rates);
    fake->config_mask = next_number(&line);
    fake->other_rate = next_number(&line);
    fake->salt = next_number(&line);
    fake->active = keep(nr_cpu_ids * sizeof *fake->active);
    fake->unit_of_cpu = keep(nr_cpu_ids * sizeof *fake->unit_of_cpu);
    for (cpu = 0; cpu < nr_cpu_ids; cpu++)
        fake->unit_of_cpu[cpu] = simple_strtol(next_word(&line), NULL, 0);
    for_each_online_cpu(cpu)
    {
        offer_owner(fake, cpu);
    }
    int error = perf_pmu_register(&fake->pmu, name, type);
    if (!error)
        list_add(&fake->link, &fakes);
    return error;
}

static struct fake *next_fake(char **line)
{
    const char *name = next_word(line);
    struct fake *fake;
    list_for_each_entry(fake, &fakes, link)
    {
        if (!strcmp(fake->pmu.name, name))
            return fake;
    }
    return NULL;
}

/* rule PMU MASK VALUE COUNTERS LEADER: the first rule that matches holds; with none, EINVAL. */
int add_rule(char *line)
{
    struct fake *fake = next_fake(&line);
    if (!fake || fake->rule_count == MAX_RULES)
        return -EINVAL;
    struct rule *rule = &fake->rules[fake->rule_count++];
    rule->mask = next_number(&line);
    rule->value = next_number(&line);
    rule->counters = next_number(&line);
    rule->leader = next_number(&line);
    return 0;
}

/* generic PMU PERF_COUNT_HW_NUMBER CONFIG */
int add_generic(char *line)
{
    struct fake *fake = next_fake(&line);
    u64 number = next_number(&line);
    if (!fake || number >= PERF_COUNT_HW_MAX)
        return -EINVAL;
    fake->generic[number] = next_number(&line);
    return 0;
}

/* rate PMU CONFIG PER_SECOND_OF_UNIT...: also changes events that are open, from their last update.
 */
int set_rate(char *line)
{
    struct fake *fake = next_fake(&line);
    if (!fake)
        return -EINVAL;
    u64 config = next_number(&line);
    struct rate *rate = find_rate(fake, config);
    if (!rate) {
        rate = keep(struct_size(rate, per_second, nr_cpu_ids));
        rate->config = config;
        list_add(&rate->link, &fake->rates);
    }
    for (int unit = 0; unit < nr_cpu_ids; unit++)
        rate->per_second[unit] = simple_strtoll(next_word(&line), NULL, 0);
    return 0;
}

int pmus_init(void)
{
    hotplug_state =
        cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, KBUILD_MODNAME, cpu_came, cpu_leaves);
    return min(hotplug_state, 0);
}

void pmus_exit(void)
{
    struct fake *fake;
    cpuhp_remove_state_nocalls(hotplug_state);
    list_for_each_entry(fake, &fakes, link)
    {
        perf_pmu_unregister(&fake->pmu);
    }
}
