/* Each value is a signed varint: its distance from the series' previous one. */
#include "format/tape/codec.h"

#include "format/base/memory.h"

struct codec {
    ARRAY(uint64_t) previous;
};

struct codec *codec_create(void)
{
    return xcalloc(1, sizeof(struct codec));
}

void codec_destroy(struct codec *c)
{
    if (c)
        array_free(c->previous);
    free(c);
}

void codec_append(struct codec *c, const struct series_hint *hint)
{
    (void)hint;
    array_push(c->previous, 0);
}

void codec_remove(struct codec *c, const bool *gone)
{
    size_t kept = 0;
    for (size_t i = 0; i < c->previous.count; i++)
        if (!gone[i])
            c->previous.at[kept++] = c->previous.at[i];
    c->previous.count = kept;
}

void codec_restart(struct codec *c)
{
    array_each(previous, c->previous)
        *previous = 0;
}

void codec_encode(struct codec *c, const uint64_t *differences, struct buffer *out)
{
    for (size_t i = 0; i < c->previous.count; i++) {
        buffer_put_signed(out, (int64_t)(differences[i] - c->previous.at[i]));
        c->previous.at[i] = differences[i];
    }
}

bool codec_decode(struct codec *c, struct cursor in, uint64_t *differences)
{
    for (size_t i = 0; i < c->previous.count; i++)
        differences[i] = c->previous.at[i] += (uint64_t)cursor_signed(&in);
    return !in.failed && in.at == in.end;
}
