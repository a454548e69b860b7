/* C++ names. A short one can expand without end, and any user of the machine chooses them, so this
 * takes the demangler's output piece by piece and stops it. It allocates only on the stack. */
#include "record/hotspots/symbols.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#ifdef HAVE_DEMANGLER
int __gcclibcxx_demangle_callback(const char *, void (*)(const char *, size_t, void *), void *);

struct output {
    char *text;
    size_t length;
    jmp_buf full;
};

static void append(const char *piece, size_t length, void *context)
{
    struct output *out = context;
    length = MIN(length, LIMIT_STACK_NAME - out->length);
    memcpy(out->text + out->length, piece, length);
    out->text[out->length += length] = 0;
    if (out->length == LIMIT_STACK_NAME)
        longjmp(out->full, 1);
}
#endif

void demangle(const char *name, char plain[LIMIT_STACK_NAME + 1])
{
#ifdef HAVE_DEMANGLER
    struct output out = { plain };
    if (setjmp(out.full))
        return;
    if (!strncmp(name, "_Z", 2) && __gcclibcxx_demangle_callback(name, append, &out) == 0)
        return;
#endif
    snprintf(plain, LIMIT_STACK_NAME + 1, "%s", name);
}
