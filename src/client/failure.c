#include "client/failure.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local struct {
    int32_t driver_code;
    char text[ERROR_TEXT_CAPACITY];
} last;

void failure_record(int32_t driver_code, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(last.text, sizeof last.text, format, args);
    va_end(args);
    last.driver_code = driver_code;
}

const char *skua_last_error(void)
{
    return last.text;
}

int32_t skua_last_driver_code(void)
{
    return last.driver_code;
}
