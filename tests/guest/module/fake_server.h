/* A kernel module for test guests only. It gives a machine that has none the PMUs and sensors of a
 * server, all counting at known rates. It knows no CPU: bed/devices.py describes each device in
 * lines of text written to /proc/fake_server, and unloading the module removes them all.
 *
 * A command takes the rest of its line, and returns 0 or -errno. */
#pragma once

#include <linux/sysfs.h>

/* The next word of a line, or "". Numbers are in C's notation. */
char *next_word(char **line);
u64 next_number(char **line);
/* Zeroed memory that lasts until the module is unloaded. */
void *keep(size_t size);
char *keep_text(const char *text);
/* The folders that `file` commands have filled since the last call; NULL-terminated. */
const struct attribute_group **take_files(void);

int add_pmu(char *line);
int add_rule(char *line);
int add_generic(char *line);
int set_rate(char *line);
int pmus_init(void);
void pmus_exit(void);

int add_hwmon(char *line);
int add_zone(char *line);
void sensors_exit(void);
