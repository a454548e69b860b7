/* Reads the commands written to /proc/fake_server. */
#include <linux/device.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/slab.h>

#include "fake_server.h"

enum {
    MAX_FOLDERS = 4,
    MAX_FILES = 1024
};

struct text_file {
    struct device_attribute attribute;
    const char *text;
};

static struct device *memory_owner;
static struct proc_dir_entry *control;
static struct attribute_group **pending;

char *next_word(char **line)
{
    return strsep(line, " ") ?: "";
}

u64 next_number(char **line)
{
    return simple_strtoull(next_word(line), NULL, 0);
}

void *keep(size_t size)
{
    void *memory = devm_kzalloc(memory_owner, size, GFP_KERNEL);
    if (!memory)
        panic("fake_server: out of memory");
    return memory;
}

char *keep_text(const char *text)
{
    return strcpy(keep(strlen(text) + 1), text);
}

const struct attribute_group **take_files(void)
{
    struct attribute_group **files = pending;
    pending = keep((MAX_FOLDERS + 1) * sizeof *pending);
    return (const struct attribute_group **)files;
}

static struct attribute_group *pending_folder(const char *name)
{
    for (int i = 0; i < MAX_FOLDERS; i++) {
        if (!pending[i]) {
            pending[i] = keep(sizeof **pending);
            pending[i]->name = strcmp(name, ".") ? keep_text(name) : NULL;
            pending[i]->attrs = keep((MAX_FILES + 1) * sizeof(struct attribute *));
        }
        if (!strcmp(pending[i]->name ?: ".", name))
            return pending[i];
    }
    return NULL;
}

static ssize_t show_text(struct device *device, struct device_attribute *attribute, char *page)
{
    return sysfs_emit(page, "%s\n", container_of(attribute, struct text_file, attribute)->text);
}

/* file FOLDER NAME TEXT: a sysfs file of the next device. */
static int add_file(char *line)
{
    struct attribute_group *folder = pending_folder(next_word(&line));
    struct text_file *file = keep(sizeof *file);
    file->attribute.attr.name = keep_text(next_word(&line));
    file->attribute.attr.mode = 0444;
    file->attribute.show = show_text;
    file->text = keep_text(line ?: "");
    for (int i = 0; folder && i < MAX_FILES; i++) {
        if (!folder->attrs[i]) {
            folder->attrs[i] = &file->attribute.attr;
            return 0;
        }
    }
    return -ENOSPC;
}

static int obey(char *line)
{
    static const struct {
        const char *name;
        int (*run)(char *line);
    } commands[] = {
        { "file", add_file },       { "pmu", add_pmu },   { "rule", add_rule },
        { "rate", set_rate },       { "zone", add_zone }, { "hwmon", add_hwmon },
        { "generic", add_generic },
    };
    const char *name = next_word(&line);
    for (int i = 0; i < ARRAY_SIZE(commands); i++)
        if (!strcmp(name, commands[i].name))
            return commands[i].run(line);
    return -EINVAL;
}

/* Takes the whole lines, and leaves the caller to write the rest again. */
static ssize_t write_commands(struct file *file, const char __user *from, size_t size, loff_t *at)
{
    char *text = memdup_user_nul(from, size), *line = text, *end;
    if (IS_ERR(text))
        return PTR_ERR(text);
    int error = 0;
    for (; !error && (end = strchr(line, '\n')); line = end + 1) {
        *end = '\0';
        error = obey(line);
    }
    ssize_t taken = line - text;
    kfree(text);
    return error ?: taken ?: -EINVAL;
}

static int __init load(void)
{
    static const struct proc_ops operations = { .proc_write = write_commands };
    memory_owner = root_device_register(KBUILD_MODNAME);
    if (IS_ERR(memory_owner))
        return PTR_ERR(memory_owner);
    take_files();
    control = proc_create(KBUILD_MODNAME, 0200, NULL, &operations);
    return pmus_init();
}

static void __exit unload(void)
{
    proc_remove(control);
    pmus_exit();
    sensors_exit();
    root_device_unregister(memory_owner);
}

module_init(load);
module_exit(unload);
MODULE_DESCRIPTION("PMUs and sensors with known rates, for test guests");
MODULE_LICENSE("Dual MIT/GPL");
