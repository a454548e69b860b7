/* Picks the rule for a series. Any rule decodes exactly, so this decides only the size. */
#pragma once

#include "format/codec/history.h"

struct choice {
    struct rule rule;
    unsigned width; /* Of its recent residuals. */
};

/* Returns the rule that would have done best of late, once the bits to state it are counted. That
 * may be the present one. Unless `thorough`, it tries only a few. */
struct choice choose_rule(const struct codec *, const struct history *, size_t series,
                          bool thorough);
