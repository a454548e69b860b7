/* What the files that build a profile share. */
#pragma once

#include "format/profile/profile.h"

/* Applies a file's statements to the profile. */
int profile_parse(struct profile *, const char *name, const char *text, bool user,
                  struct error *err);
/* Applies a built-in file, unless it already was. */
int profile_include(struct profile *, const char *name, struct error *err);
/* Refuses a user's statement that names something unknown, and a signal that needs itself. */
int profile_check(const struct profile *, struct error *err);
/* Whether the profile of any CPU defines this signal. */
bool builtin_defines(const char *name);

/* Each returns the entry with this name, and adds one if there is none. */
struct signal *profile_define_signal(struct profile *, const char *name);
struct metric *profile_define_metric(struct profile *, const char *name);
struct list *profile_define_list(struct profile *, enum list_kind, const char *name);
