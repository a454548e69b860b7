/* Decodes a sample in four passes: statements, prefixes, residuals, predictions. The last three
 * run for most series of every sample, so they use tables in place of branches. */
#include "format/codec/state.h"

#include <string.h>

enum {
    ONE_LOAD_BITS = 56,
    LONGEST_SERIES = 96,       /* Bytes: more than the longest statement, prefix and residual. */
    WIDENED = WIDEST + 1,      /* Where the fields of residuals with an excess start. */
    MOST_EXCESS = WIDEST + 16, /* What can pass the prefixes' own check. */
};

/* The prefixes that end in one byte. */
struct prefix_byte {
    uint8_t zeros[8]; /* Before each one bit. */
    uint8_t count, zeros_after;
};

/* How stored bits become a residual: ((bits & mask ^ sign) - sign) ^ flip. */
struct field {
    uint64_t mask, sign, flip;
    size_t width;
};

struct decoder {
    struct prefix_byte prefix_bytes[256];
    struct field fields[WIDENED + WIDEST + MOST_EXCESS];
    struct {
        int16_t field, step;
    } by_excess[MOST_EXCESS];
    struct buffer input, excesses;
};

static struct prefix_byte split_byte(unsigned byte)
{
    struct prefix_byte split = { 0 };
    for (unsigned bit = 0; bit < 8; bit++) {
        if (byte >> bit & 1) {
            split.zeros[split.count++] = split.zeros_after;
            split.zeros_after = 0;
        } else {
            split.zeros_after++;
        }
    }
    return split;
}

static struct field make_field(size_t width, bool widened)
{
    if (width + widened > WIDEST)
        return (struct field){ .width = WIDEST + 1 }; /* bits_get refuses it. */
    if (width == 0)
        return (struct field){ .flip = widened ? UINT64_MAX : 0 };
    uint64_t sign = UINT64_C(1) << (width - 1);
    return (struct field){ 2 * sign - 1, sign, widened ? sign : 0, width };
}

static struct decoder *decoder_create(void)
{
    struct decoder *d = xcalloc(1, sizeof *d);
    for (unsigned byte = 0; byte < ARRAY_SIZE(d->prefix_bytes); byte++)
        d->prefix_bytes[byte] = split_byte(byte);
    for (size_t i = 0; i < ARRAY_SIZE(d->fields); i++)
        d->fields[i] = i < WIDENED ? make_field(i, false) : make_field(i - WIDENED, true);
    for (unsigned excess = 0; excess < MOST_EXCESS; excess++) {
        d->by_excess[excess].field = (int16_t)(excess ? WIDENED + excess - 1 : 0);
        d->by_excess[excess].step = (int16_t)scale_step(excess);
    }
    return d;
}

void decoder_destroy(struct decoder *d)
{
    if (!d)
        return;
    buffer_free(&d->input);
    buffer_free(&d->excesses);
    free(d);
}

static struct rule read_rule(struct bit_reader *in)
{
    struct rule rule = { .coded = bits_get(in, 1) };
    rule.ratio = bits_get(in, 1);
    for (size_t i = 0; i < OPERANDS; i++)
        rule.operands[i] = bits_get_small(in);
    rule.weight = bits_get_round(in);
    rule.base = bits_get_round(in);
    rule.factor = bits_get_small(in);
    return rule;
}

/* `like` is the series whose scale the new one is stated against. */
static bool adopt(struct codec *c, size_t series, struct rule rule, size_t like,
                  struct bit_reader *in)
{
    uint64_t width = 0;
    if (rule.coded)
        width = (c->scales[like] >> SCALE_SHIFT) + unzigzag(bits_get_small(in));
    if (width > WIDEST || !rule_fits(&rule, series))
        return false;
    series_set_rule(c, series, &rule);
    c->scales[series] = (uint16_t)(width << SCALE_SHIFT);
    present_values(c)[series] = rule.base;
    return true;
}

static bool read_statement(struct codec *c, size_t series, size_t *distance, struct bit_reader *in)
{
    enum statement kind = STATEMENT_LIKE;
    while (kind < STATEMENT_LIKE_AT && !bits_get(in, 1))
        kind++;
    if (kind == STATEMENT_EXCEPTION) {
        present_values(c)[series] = c->bases[series] + unzigzag(bits_get_large(in));
        return !c->rules[series].coded;
    }
    if (kind == STATEMENT_RULE)
        return adopt(c, series, read_rule(in), series, in);
    if (kind == STATEMENT_LIKE_AT)
        *distance = bits_get_small(in);
    return *distance <= series &&
           adopt(c, series, c->rules[series - *distance], series - *distance, in);
}

static bool read_statements(struct codec *c, struct bit_reader *in)
{
    size_t series = 0, distance = 0;
    for (size_t count = bits_get_small(in); count > 0 && !in->failed; count--, series++) {
        series += bits_get_small(in);
        if (series >= c->count || !read_statement(c, series, &distance, in))
            return false;
    }
    return !in->failed;
}

/* Fills `excesses`, which has eight bytes to spare, a byte of input at a time. */
static bool read_prefixes(const struct decoder *d, struct bit_reader *in, uint8_t *excesses,
                          size_t count)
{
    const uint8_t *at = in->data + in->at / 8, *end = in->data + in->end / 8;
    int carried = -(int)(in->at % 8);
    unsigned byte = *at & 0xffU << in->at % 8;
    for (size_t done = 0; at < end && carried <= WIDEST; byte = *++at) {
        const struct prefix_byte *split = &d->prefix_bytes[byte];
        memcpy(excesses + done, split->zeros, sizeof split->zeros);
        excesses[done] = (uint8_t)(split->zeros[0] + carried);
        if (done + split->count >= count) {
            in->at = 8 * (size_t)(at - in->data);
            for (size_t i = 0; i < count - done; i++)
                in->at += split->zeros[i] + 1U;
            return true;
        }
        done += split->count;
        carried = split->zeros_after + (byte ? 0 : carried);
    }
    return false;
}

/* Adds each residual to its value. It may run past the end of `in`, where the caller has left
 * room, and checks only afterwards. */
static bool read_residuals(struct codec *c, struct bit_reader *in, const uint8_t *excesses)
{
    const struct decoder *d = c->decoder;
    const uint8_t *data = in->data;
    size_t at = in->at;
    for (size_t first = 0; first < c->count; first += 64) {
        uint64_t *values = present_values(c) + first;
        uint16_t *scales = c->scales + first;
        for (uint64_t set = c->coded[first / 64]; set; set &= set - 1) {
            size_t i = (unsigned)__builtin_ctzll(set), excess = *excesses++, scale = scales[i];
            const struct field *field =
                &d->fields[(scale >> SCALE_SHIFT) + (size_t)d->by_excess[excess].field];
            uint64_t bits = load_little_endian(data + at / 8) >> at % 8;
            if (__builtin_expect(field->width > ONE_LOAD_BITS, 0)) {
                if (field->width > WIDEST)
                    return false;
                bits |= (uint64_t)data[at / 8 + 8] << 1 << (63 - at % 8);
            }
            at += field->width;
            values[i] += (((bits & field->mask) ^ field->sign) - field->sign) ^ field->flip;
            scales[i] = scale_after((unsigned)scale, d->by_excess[excess].step);
        }
    }
    in->at = at;
    return at <= in->end;
}

static uint64_t general_value(const struct codec *c, size_t series, uint64_t base_and_residual)
{
    const struct rule *rule = &c->rules[series];
    uint64_t units =
        rule_divide(rule, series_prediction(c, series)) + (base_and_residual - rule->base);
    return rule->factor ? units * rule->factor : units;
}

static void add_predictions(struct codec *c)
{
    const uint64_t *cells = c->cells;
    for (size_t first = 0; first < c->count; first += 64) {
        uint64_t *values = present_values(c) + first;
        const struct step *steps = c->steps + first;
        for (uint64_t set = c->computed[first / 64]; set; set &= set - 1) {
            size_t i = (unsigned)__builtin_ctzll(set);
            const uint32_t *at = steps[i].cells;
            if (__builtin_expect(steps[i].weight == STEP_GENERAL, 0))
                values[i] = general_value(c, first + i, values[i]);
            else
                values[i] +=
                    cells[at[0]] + weigh(cells[at[1]] - cells[at[2]], (uint64_t)steps[i].weight);
        }
    }
}

bool codec_decode_next(struct codec *c, struct cursor *in, uint64_t *differences)
{
    if (!c->decoder)
        c->decoder = decoder_create();
    struct decoder *d = c->decoder;
    size_t size = MIN((size_t)(in->end - in->at), LONGEST_SERIES * (c->count + 1));
    size_t bytes = c->count * sizeof *differences;
    if (size == 0)
        return false;
    /* A copy has room behind it, so that the inner loop needs no bounds check. */
    uint8_t *input = memcpy(buffer_reserve(&d->input, size + bytes + 16), in->at, size);
    memset(input + size, 0, 16);
    struct bit_reader bits = { .data = input, .end = 8 * size };

    if (c->count) {
        memcpy(previous_values(c), present_values(c), bytes);
        memcpy(present_values(c), c->bases, bytes);
    }
    if (!read_statements(c, &bits))
        return false;
    uint8_t *excesses = buffer_reserve(&d->excesses, c->count + 8);
    if (c->coded_count &&
        !(read_prefixes(d, &bits, excesses, c->coded_count) && read_residuals(c, &bits, excesses)))
        return false;
    add_predictions(c);
    if (c->count)
        memcpy(differences, present_values(c), bytes);
    in->at += (bits.at + 7) / 8;
    return true;
}
