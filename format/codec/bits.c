/* Writes and reads bit strings. */
#include "format/codec/bits.h"

enum {
    POSITION_BITS = 6, /* Holds a bit's position in a word. */
    LONGEST_SMALL = 30,
};

void bits_put_small(struct bit_writer *w, uint32_t value)
{
    unsigned top = bit_length((uint64_t)value + 1) - 1;
    bits_put_unary(w, top);
    bits_put(w, (uint64_t)value + 1, top);
}

unsigned bits_in_small(uint32_t value)
{
    return 2 * bit_length((uint64_t)value + 1) - 1;
}

void bits_put_large(struct bit_writer *w, uint64_t nonzero)
{
    unsigned top = bit_length(nonzero >> 1);
    bits_put(w, top, POSITION_BITS);
    bits_put(w, nonzero, top);
}

/* What is left of a signed number without its lowest one bit and the zeros below that. */
static uint64_t above_lowest_one(uint64_t nonzero)
{
    return zigzag((uint64_t)((int64_t)nonzero >> __builtin_ctzll(nonzero) >> 1));
}

void bits_put_round(struct bit_writer *w, uint64_t value)
{
    bits_put(w, value != 0, 1);
    if (!value)
        return;
    uint64_t rest = above_lowest_one(value);
    bits_put(w, (uint64_t)__builtin_ctzll(value), POSITION_BITS);
    bits_put_small(w, bit_length(rest));
    bits_put(w, rest, bit_length(rest));
}

unsigned bits_in_round(uint64_t value)
{
    if (!value)
        return 1;
    unsigned length = bit_length(above_lowest_one(value));
    return 1 + POSITION_BITS + bits_in_small(length) + length;
}

static void clear(struct bit_writer *w)
{
    w->bytes.size = 0;
    w->pending = 0;
    w->pending_count = 0;
}

void bits_move(struct bit_writer *to, struct bit_writer *from)
{
    for (size_t at = 0; at < from->bytes.size; at += 8)
        bits_put(to, load_little_endian(from->bytes.data + at), 64);
    bits_put(to, from->pending, from->pending_count);
    clear(from);
}

void bits_finish(struct buffer *to, struct bit_writer *from)
{
    size_t size = from->bytes.size + (from->pending_count + 7) / 8;
    buffer_put_fixed(&from->bytes, from->pending);
    buffer_put(to, from->bytes.data, size);
    clear(from);
}

/* The next 57 bits at least. */
static uint64_t peek(const struct bit_reader *r)
{
    return load_little_endian(r->data + r->at / 8) >> r->at % 8;
}

uint64_t bits_get(struct bit_reader *r, unsigned count)
{
    if (count > 64 || count > r->end - r->at) {
        r->failed = true;
        return 0;
    }
    uint64_t value = peek(r);
    if (r->at % 8)
        value |= (uint64_t)r->data[r->at / 8 + 8] << (64 - r->at % 8);
    r->at += count;
    return low_bits(value, count);
}

uint32_t bits_get_small(struct bit_reader *r)
{
    unsigned top = (unsigned)__builtin_ctzll(peek(r) | UINT64_C(1) << LONGEST_SMALL);
    if (!bits_get(r, top + 1))
        r->failed = true;
    return (uint32_t)((UINT64_C(1) << top | bits_get(r, top)) - 1);
}

uint64_t bits_get_large(struct bit_reader *r)
{
    unsigned top = (unsigned)bits_get(r, POSITION_BITS);
    return UINT64_C(1) << top | bits_get(r, top);
}

uint64_t bits_get_round(struct bit_reader *r)
{
    if (!bits_get(r, 1))
        return 0;
    uint64_t zeros = bits_get(r, POSITION_BITS);
    return (unzigzag(bits_get(r, bits_get_small(r))) << 1 | 1) << zeros;
}
