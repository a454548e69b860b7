/* A piece of a line. Parsing never changes its input, so one line can be tried in several ways. */
#pragma once

#include <stdbool.h>
#include <string.h>

struct span {
    const char *at, *end;
};

/* For printf's "%.*s". */
#define SPAN_ARGUMENTS(span) (int)span_length(span), (span).at ? (span).at : ""

/* Those of <ctype.h> depend on the locale, and cost a call for each byte. */
static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_letter(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline size_t span_length(struct span s)
{
    return s.at ? (size_t)(s.end - s.at) : 0;
}

static inline bool span_empty(struct span s)
{
    return s.at == s.end;
}

static inline bool span_has(struct span s, char c)
{
    return !span_empty(s) && memchr(s.at, c, span_length(s));
}

/* Steps over `prefix` if the span starts with it. */
static inline bool span_take(struct span *s, const char *prefix)
{
    const char *at = s->at;
    for (; *prefix; at++, prefix++)
        if (at == s->end || *at != *prefix)
            return false;
    s->at = at;
    return true;
}

static inline bool span_starts(struct span s, const char *prefix)
{
    return span_take(&s, prefix);
}

static inline bool span_is(struct span s, const char *text)
{
    return span_take(&s, text) && span_empty(s);
}

/* What follows the first `text` in the span; `at` is NULL if it has none. */
static inline struct span span_after(struct span s, const char *text)
{
    for (; !span_empty(s); s.at++)
        if (span_take(&s, text))
            return s;
    return (struct span){ 0 };
}

static inline struct span span_trim(struct span s)
{
    while (!span_empty(s) && is_blank(*s.at))
        s.at++;
    while (!span_empty(s) && is_blank(s.end[-1]))
        s.end--;
    return s;
}

/* Takes the next run of characters that are not blank. */
static inline struct span span_word(struct span *s)
{
    while (!span_empty(*s) && is_blank(*s->at))
        s->at++;
    const char *start = s->at;
    while (!span_empty(*s) && !is_blank(*s->at))
        s->at++;
    return (struct span){ start, s->at };
}

static inline struct span span_digits(struct span *s)
{
    const char *start = s->at;
    while (!span_empty(*s) && is_digit(*s->at))
        s->at++;
    return (struct span){ start, s->at };
}
