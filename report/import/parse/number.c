/* See number.h. */
#include "report/import/parse/number.h"

uint64_t power_of_ten(int exponent)
{
    static const uint32_t powers[MAX_DECIMALS + 1] = {
        1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000,
    };
    return powers[exponent];
}

static uint64_t append_digits(uint64_t value, struct span digits)
{
    for (const char *at = digits.at; at < digits.end; at++)
        value = value >= UINT64_MAX / 10 ? UINT64_MAX : value * 10 + (uint64_t)(*at - '0');
    return value;
}

bool integer_parse(struct span text, uint64_t most, uint64_t *value)
{
    struct span digits = span_digits(&text);
    *value = append_digits(0, digits);
    return !span_empty(digits) && span_empty(text) && *value <= most;
}

/* Returns '.' or ',', a space for any mark that only ever separates thousands, or 0. */
static char take_mark(struct span *text)
{
    if (*text->at == '.' || *text->at == ',')
        return *text->at++;
    bool groups = span_take(text, " ") || span_take(text, "'") || span_take(text, "\xc2\xa0") ||
                  span_take(text, "\xe2\x80\xaf") || span_take(text, "\xe2\x80\x99");
    return groups ? ' ' : 0;
}

bool number_parse(struct span text, struct number *number)
{
    struct span digits = span_digits(&text);
    *number = (struct number){ .whole = append_digits(0, digits) };
    char grouping = 0;
    while (!span_empty(digits) && !span_empty(text)) {
        char mark = take_mark(&text);
        size_t before = span_length(digits);
        digits = span_digits(&text);
        size_t length = span_length(digits);
        if (!mark || !length)
            return false;
        if (span_empty(text) && mark != ' ' && mark != grouping) {
            number->fraction = (uint32_t)append_digits(0, digits);
            number->decimals = (int)length;
            number->mark = mark;
            return length <= MAX_DECIMALS && (!grouping || before == 3);
        }
        /* India groups by two above the thousands. */
        bool fits = length == 3 || (length == 2 && !span_empty(text));
        if (!fits || before > 3 || (grouping && mark != grouping))
            return false;
        grouping = mark;
        number->whole = append_digits(number->whole, digits);
    }
    if (grouping && grouping != ' ')
        number->mark = grouping == '.' ? ',' : '.';
    return !span_empty(digits);
}

bool number_unsure(const struct number *number)
{
    return number->decimals == 3 && number->whole >= 1 && number->whole <= 999;
}

int number_needs(const struct number *number)
{
    int decimals = number->fraction ? number->decimals : 0;
    for (uint32_t rest = number->fraction; decimals && rest % 10 == 0; rest /= 10)
        decimals--;
    return decimals;
}

bool number_scaled(const struct number *number, int decimals, uint64_t *value)
{
    uint64_t fraction = decimals >= number->decimals
                            ? number->fraction * power_of_ten(decimals - number->decimals)
                            : number->fraction / power_of_ten(number->decimals - decimals);
    return !__builtin_mul_overflow(number->whole, power_of_ten(decimals), value) &&
           !__builtin_add_overflow(*value, fraction, value) && *value <= INT64_MAX;
}
