#include "config/value.h"

#include "base/bits.h"

static int digit_value(char c)
{
    if (c >= '0' && c <= '9')
        return c - '0';
    if (c >= 'a' && c <= 'f')
        return c - 'a' + 10;
    if (c >= 'A' && c <= 'F')
        return c - 'A' + 10;
    return 16;
}

/* Steps over one digit or more. It builds the number as a negative one, because INT64_MIN has no
 * positive counterpart. */
static bool take_digits(struct chars *text, int base, bool negative, int64_t *value)
{
    size_t count = 0;
    int64_t sum = 0;
    for (; count < text->length && digit_value(text->at[count]) < base; count++) {
        if (__builtin_mul_overflow(sum, base, &sum) ||
            __builtin_sub_overflow(sum, digit_value(text->at[count]), &sum))
            return false;
    }
    if (count == 0 || (!negative && sum == INT64_MIN))
        return false;
    *text = (struct chars){text->at + count, text->length - count};
    *value = negative ? sum : -sum;
    return true;
}

static bool take_minus(struct chars *text)
{
    return !chars_skip(text, "+") && chars_skip(text, "-");
}

static bool all_digits(struct chars text, int base, bool negative, int64_t *value)
{
    return take_digits(&text, base, negative, value) && text.length == 0;
}

bool value_decimal(struct chars text, int64_t *value)
{
    bool negative = take_minus(&text);
    return all_digits(text, 10, negative, value);
}

bool value_integer(struct chars text, int64_t *value)
{
    bool negative = take_minus(&text);
    if (chars_skip(&text, "0x") || chars_skip(&text, "0X"))
        return all_digits(text, 16, negative, value);
    /* 08 is no octal number, but the Java driver reads it as a decimal one. */
    if (text.length > 1 && text.at[0] == '0' && all_digits(text, 8, negative, value))
        return true;
    return all_digits(text, 10, negative, value);
}

bool value_size(struct chars text, int64_t *length)
{
    if (take_minus(&text) || !take_digits(&text, 10, false, length))
        return false;
    if (text.length == 0)
        return true;
    switch (text.at[0]) {
    case 'k':
    case 'K':
        return !__builtin_mul_overflow(*length, KIB, length);
    case 'm':
    case 'M':
        return !__builtin_mul_overflow(*length, MIB, length);
    case 'g':
    case 'G':
        return !__builtin_mul_overflow(*length, GIB, length);
    default:
        return false;
    }
}

bool value_duration(struct chars text, int64_t *duration_ns)
{
    static const struct {
        const char *suffix;
        int64_t ns;
    } units[] = {
        {"", 1}, {"ns", 1}, {"us", MICROSECOND_NS}, {"ms", MILLISECOND_NS}, {"s", SECOND_NS},
    };

    if (take_minus(&text) || !take_digits(&text, 10, false, duration_ns))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!chars_is_any_case(text, units[i].suffix))
            continue;
        if (__builtin_mul_overflow(*duration_ns, units[i].ns, duration_ns))
            *duration_ns = INT64_MAX;
        return true;
    }
    return false;
}

struct value_neighbours value_nearest_powers(int64_t length, int64_t extra)
{
    int64_t below = INT64_C(1) << (63 - __builtin_clzll((uint64_t)(length - extra)));
    return (struct value_neighbours){text_size(below + extra), text_size(2 * below + extra)};
}

struct value_neighbours value_nearest_multiples(int64_t length, int64_t step)
{
    int64_t below = align_down(length, step);
    return (struct value_neighbours){text_size(below), text_size(below + step)};
}
