#include "base/text.h"

#include "base/bits.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

size_t text_copy(char *out, size_t capacity, const char *text, size_t length)
{
    length = min_size(length, capacity - 1);
    if (length > 0)
        memmove(out, text, length);
    out[length] = '\0';
    return length;
}

/* The length of the character at `bytes`, or 0 if it is malformed or a control character. */
static size_t printable_length(const unsigned char *bytes, size_t available)
{
    static const uint32_t smallest[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return bytes[0] >= 0x20 && bytes[0] != 0x7F;

    size_t length = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4 || length > available)
        return 0;
    uint32_t code = bytes[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    bool surrogate = code >= 0xD800 && code <= 0xDFFF;
    /* Line separators, and the marks that make a terminal reverse what follows. */
    bool steers = (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    return code < smallest[length] || code > 0x10FFFF || surrogate || steers ? 0 : length;
}

size_t text_sanitize(char *out, size_t capacity, const char *text, size_t length)
{
    length = text_copy(out, capacity, text, length);
    for (size_t i = 0; i < length;) {
        size_t step = printable_length((const unsigned char *)out + i, length - i);
        if (step == 0)
            out[i++] = '?';
        i += step;
    }
    return length;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static struct short_text in_whole_units(int64_t value, int64_t step, const char *const units[4])
{
    size_t unit = 0;
    for (; unit < 3 && value != 0 && value % step == 0; unit++)
        value /= step;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%" PRId64 "%s", value, units[unit]);
    return out;
}

struct short_text text_size(int64_t length)
{
    return in_whole_units(length, KIB, (const char *const[]){"", "k", "m", "g"});
}

struct short_text text_duration(int64_t duration_ns)
{
    return in_whole_units(duration_ns, 1000, (const char *const[]){"ns", "us", "ms", "s"});
}

struct short_text text_rounded_size(int64_t length)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)length;
    size_t unit = 0;
    for (; unit + 1 < COUNT_OF(units) && value >= 1024; unit++)
        value /= 1024;
    struct short_text out;
    int decimals = value == (double)(int64_t)value ? 0 : 1;
    snprintf(out.text, sizeof out.text, "%.*f %s", decimals, value, units[unit]);
    return out;
}

struct short_text text_time(int64_t epoch_ms)
{
    const int64_t year_10000_ms = INT64_C(253402300800000);
    struct short_text stamp = {"?"};
    time_t seconds = epoch_ms / 1000;
    struct tm fields;
    if (epoch_ms < 0 || epoch_ms >= year_10000_ms || !gmtime_r(&seconds, &fields))
        return stamp;
    size_t length = strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%S", &fields);
    snprintf(stamp.text + length, sizeof stamp.text - length, ".%03dZ", (int)(epoch_ms % 1000));
    return stamp;
}
