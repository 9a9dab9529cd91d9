#include "support/expect.h"

#include <stdio.h>
#include <time.h>

#include <skua/client.h>

int64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECOND_NS + now.tv_nsec;
}

const char *format(const char *form, ...)
{
    static char texts[16][1024];
    static size_t count;
    char *text = texts[count++ % COUNT_OF(texts)];

    va_list arguments;
    va_start(arguments, form);
    vsnprintf(text, sizeof texts[0], form, arguments);
    va_end(arguments);
    return text;
}

void await_pause(int64_t deadline_ns, const char *condition, const char *file, int line)
{
    if (monotonic_ns() > deadline_ns) {
        print_error("ERROR: gave up waiting for: %s\n", condition);
        _fail(file, line);
    }
    nanosleep(&(struct timespec){.tv_nsec = 250 * MICROSECOND_NS}, NULL);
}

void expect_contains(const char *text, const char *part, const char *file, int line)
{
    if (strstr(text, part))
        return;
    print_error("ERROR: \"%s\" is not in \"%s\"\n", part, text);
    _fail(file, line);
}

void expect_ok(int64_t result, const char *call, const char *file, int line)
{
    if (result >= 0)
        return;
    print_error("ERROR: %s gave %d: %s\n", call, (int)result, skua_last_error());
    _fail(file, line);
}

void expect_refused(int result, int32_t code, const char *part, const char *file, int line)
{
    if (result != SKUA_ERROR_REFUSED || skua_last_driver_code() != code) {
        print_error("ERROR: expected code %d, got result %d with code %d: %s\n", code, result,
                    skua_last_driver_code(), result < 0 ? skua_last_error() : "");
        _fail(file, line);
    }
    expect_contains(skua_last_error(), part, file, line);
}
