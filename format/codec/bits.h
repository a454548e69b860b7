/* Bit strings, packed from the lowest bit of each byte, and the three forms of integer that
 * statements use. docs/codec.md defines them. */
#pragma once

#include "format/base/bytes.h"

/* Compilers turn this into one load. */
static inline uint64_t load_little_endian(const uint8_t *p)
{
    return (uint64_t)p[0] | (uint64_t)p[1] << 8 | (uint64_t)p[2] << 16 | (uint64_t)p[3] << 24 |
           (uint64_t)p[4] << 32 | (uint64_t)p[5] << 40 | (uint64_t)p[6] << 48 |
           (uint64_t)p[7] << 56;
}

static inline unsigned bit_length(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline uint64_t zigzag(uint64_t value)
{
    return value << 1 ^ (0 - (value >> 63));
}

static inline uint64_t unzigzag(uint64_t value)
{
    return value >> 1 ^ (0 - (value & 1));
}

/* All zeros is an empty one. */
struct bit_writer {
    struct buffer bytes;
    uint64_t pending;
    unsigned pending_count; /* Under 64. */
};

static inline uint64_t low_bits(uint64_t value, unsigned count)
{
    return count < 64 ? value & ((UINT64_C(1) << count) - 1) : value;
}

/* Puts the low `count` bits, at most 64. */
static inline void bits_put(struct bit_writer *w, uint64_t value, unsigned count)
{
    unsigned room = 64 - w->pending_count;
    value = low_bits(value, count);
    w->pending |= value << w->pending_count;
    if (count < room) {
        w->pending_count += count;
        return;
    }
    buffer_put_fixed(&w->bytes, w->pending);
    w->pending = room < 64 ? value >> room : 0;
    w->pending_count = count - room;
}

/* At most 64 zeros, then a one. */
static inline void bits_put_unary(struct bit_writer *w, unsigned zeros)
{
    if (zeros >= 64) {
        bits_put(w, 0, 64);
        zeros = 0;
    }
    bits_put(w, UINT64_C(1) << zeros, zeros + 1);
}

void bits_put_small(struct bit_writer *, uint32_t value);
void bits_put_large(struct bit_writer *, uint64_t nonzero);
void bits_put_round(struct bit_writer *, uint64_t value);
unsigned bits_in_small(uint32_t value);
unsigned bits_in_round(uint64_t value);
/* Each of these empties `from`. The second pads to a whole byte. */
void bits_move(struct bit_writer *to, struct bit_writer *from);
void bits_finish(struct buffer *to, struct bit_writer *from);

/* Reading past the end gives zeros and sets `failed`. Eight bytes after the end must be readable.
 */
struct bit_reader {
    const uint8_t *data;
    size_t at, end; /* In bits. */
    bool failed;
};

uint64_t bits_get(struct bit_reader *, unsigned count);
uint32_t bits_get_small(struct bit_reader *);
uint64_t bits_get_large(struct bit_reader *);
uint64_t bits_get_round(struct bit_reader *);
