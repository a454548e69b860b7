/* Data files that are compiled into the programs. CMakeLists.txt generates the tables. */
#pragma once

#include <stddef.h>

/* A table ends with a row of zeros. */
struct embedded_file {
    const char *path; /* From the top of the source tree, such as "schema/profiles/base.profile". */
    const char *text; /* Followed by a NUL. */
    size_t size;
};

extern const struct embedded_file embedded_profiles[]; /* Every .profile under schema/. */
extern const struct embedded_file embedded_assets[];   /* The reporter's SQL, HTML, CSS and JS. */
