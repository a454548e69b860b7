/* A kernel module for test guests only: a device that answers as /dev/cpu/N/msr does, from
 * registers that count at known rates. It knows no CPU. Lines written to /proc/fake_registers
 * describe it, with numbers in hexadecimal:
 *
 *     plain ADDRESS VALUE
 *     ticking ADDRESS VALUE BITS RATE
 *     general ADDRESS VALUE BITS SELECTOR GATE GATE_BIT WIDE_ADDRESS
 *     fixed ADDRESS VALUE BITS CONTROL GATE GATE_BIT CODE
 *     event CODE RATE GATE_BITS       on other counters than these, the event counts nothing
 *     poke CPU ADDRESS VALUE          as another user of the registers would
 *
 * Rates are a second's on CPU 0, and a sixteenth more on each next CPU. Three quarters of an event
 * happen in user mode. Reading the file lists the registers that do not tick by themselves. */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

enum {
    DEVICE_MAJOR = 60, /* For local use. */
    MOST_CPUS = 8,
    MOST_ROWS = 64,
};
enum kind {
    PLAIN,
    TICKING,
    GENERAL,
    FIXED
};

static struct reg {
    enum kind kind;
    u64 address, bits, control, gate, gate_bit, wide, code, rate;
    u64 value[MOST_CPUS];
} regs[MOST_ROWS];
static struct event {
    u64 code, rate, gate_bits;
} events[MOST_ROWS];
static size_t reg_count, event_count;
static u64 settled_ns[MOST_CPUS], writes;
static DEFINE_MUTEX(lock);

static struct reg *find(u64 address)
{
    for (struct reg *reg = regs; reg < regs + reg_count; reg++)
        if (reg->address == address || (reg->wide && reg->wide == address))
            return reg;
    return NULL;
}

static u64 counting_rate(const struct reg *reg, int cpu)
{
    u64 control = find(reg->control)->value[cpu], code = reg->code;
    bool user, kernel;
    if (reg->gate && !(find(reg->gate)->value[cpu] >> reg->gate_bit & 1))
        return 0;
    if (reg->kind == FIXED) {
        control >>= 4 * (reg->gate_bit - 32);
        kernel = control & 1;
        user = control & 2;
    } else {
        user = (control & BIT(22)) && (control & BIT(16));
        kernel = (control & BIT(22)) && (control & BIT(17));
        code = control & ~(BIT(16) | BIT(17) | BIT(20) | BIT(22));
    }
    for (struct event *event = events; event < events + event_count; event++)
        if (event->code == code && (event->gate_bits >> reg->gate_bit & 1))
            return event->rate / 4 * (3 * user + kernel);
    return 0;
}

static void settle(int cpu)
{
    u64 now = ktime_get_boottime_ns();
    for (struct reg *reg = regs; reg < regs + reg_count; reg++) {
        if (reg->kind == PLAIN)
            continue;
        u64 rate = (reg->kind == TICKING ? reg->rate : counting_rate(reg, cpu)) * (16 + cpu) / 16;
        reg->value[cpu] += mul_u64_u64_div_u64(now, rate, NSEC_PER_SEC) -
                           mul_u64_u64_div_u64(settled_ns[cpu], rate, NSEC_PER_SEC);
        reg->value[cpu] &= GENMASK_ULL(reg->bits - 1, 0);
    }
    settled_ns[cpu] = now;
}

static int store(int cpu, u64 address, u64 value)
{
    struct reg *reg = find(address);
    if (!reg || cpu >= MOST_CPUS)
        return -EIO;
    settle(cpu);
    if (reg->wide && address != reg->wide)
        value = (u64)(s32)value & GENMASK_ULL(reg->bits - 1, 0);
    if (reg->kind != PLAIN && value > GENMASK_ULL(reg->bits - 1, 0))
        return -EIO;
    reg->value[cpu] = value;
    return 0;
}

static ssize_t transfer(struct file *file, u64 address, u64 *value, bool writing)
{
    int cpu = iminor(file_inode(file)), code = 0;
    if (cpu >= MOST_CPUS || !cpu_online(cpu))
        return -ENXIO;
    mutex_lock(&lock);
    writes += writing;
    settle(cpu);
    if (writing)
        code = store(cpu, address, *value);
    else if (find(address))
        *value = find(address)->value[cpu];
    else
        code = -EIO;
    mutex_unlock(&lock);
    return code ?: sizeof *value;
}

static ssize_t read_register(struct file *file, char __user *to, size_t size, loff_t *address)
{
    u64 value = 0;
    ssize_t done = size == sizeof value ? transfer(file, *address, &value, false) : -EINVAL;
    return done > 0 && copy_to_user(to, &value, sizeof value) ? -EFAULT : done;
}

static ssize_t write_register(struct file *file, const char __user *from, size_t size,
                              loff_t *address)
{
    u64 value;
    if (size != sizeof value || copy_from_user(&value, from, sizeof value))
        return -EINVAL;
    return transfer(file, *address, &value, true);
}

static int obey(const char *line)
{
    char verb[16];
    u64 n[7] = { 0 };
    if (sscanf(line, "%15s %llx %llx %llx %llx %llx %llx %llx", verb, n, n + 1, n + 2, n + 3, n + 4,
               n + 5, n + 6) < 3 ||
        reg_count == MOST_ROWS || event_count == MOST_ROWS)
        return -EINVAL;
    struct reg reg = {
        .address = n[0], .bits = n[2], .control = n[3], .gate = n[4], .gate_bit = n[5]
    };
    if (!strcmp(verb, "poke"))
        return store(n[0], n[1], n[2]);
    if (!strcmp(verb, "event")) {
        events[event_count++] = (struct event){ n[0], n[1], n[2] };
        return 0;
    }
    if (!strcmp(verb, "ticking"))
        reg.kind = TICKING, reg.rate = n[3];
    else if (!strcmp(verb, "general"))
        reg.kind = GENERAL, reg.wide = n[6];
    else if (!strcmp(verb, "fixed"))
        reg.kind = FIXED, reg.code = n[6];
    else if (strcmp(verb, "plain"))
        return -EINVAL;
    for (int cpu = 0; cpu < MOST_CPUS; cpu++) {
        settle(cpu);
        reg.value[cpu] = n[1];
    }
    regs[reg_count++] = reg;
    return 0;
}

static ssize_t describe(struct file *file, const char __user *from, size_t size, loff_t *at)
{
    char *text = memdup_user_nul(from, size), *rest = text;
    int code = 0;
    if (IS_ERR(text))
        return PTR_ERR(text);
    mutex_lock(&lock);
    for (char *line; !code && (line = strsep(&rest, "\n")) && *line;)
        code = obey(line);
    mutex_unlock(&lock);
    kfree(text);
    return code ?: size;
}

static int list(struct seq_file *out, void *unused)
{
    mutex_lock(&lock);
    for (int cpu = 0; cpu < min_t(int, nr_cpu_ids, MOST_CPUS); cpu++) {
        settle(cpu);
        for (struct reg *reg = regs; reg < regs + reg_count; reg++)
            if (reg->kind != TICKING)
                seq_printf(out, "%x %llx %llx\n", cpu, reg->address, reg->value[cpu]);
    }
    seq_printf(out, "writes %llu\n", writes);
    mutex_unlock(&lock);
    return 0;
}

static int open_list(struct inode *inode, struct file *file)
{
    return single_open(file, list, NULL);
}

static const struct proc_ops description = { .proc_open = open_list,
                                             .proc_read = seq_read,
                                             .proc_write = describe,
                                             .proc_release = single_release };
static const struct file_operations device = { .owner = THIS_MODULE,
                                               .read = read_register,
                                               .write = write_register };

static int __init start(void)
{
    int code = register_chrdev(DEVICE_MAJOR, "fake_registers", &device);
    if (code == 0)
        proc_create("fake_registers", 0600, NULL, &description);
    return code;
}

static void __exit stop(void)
{
    remove_proc_entry("fake_registers", NULL);
    unregister_chrdev(DEVICE_MAJOR, "fake_registers");
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Model-specific registers that count at known rates");
MODULE_LICENSE("GPL");
