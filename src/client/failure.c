#include "client/failure.h"

#include "base/bits.h"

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

const char *skua_result_text(int64_t result)
{
    /* With no default case, the compiler warns of a result that lacks a text. */
    switch ((enum skua_result)clamp_i64(result, INT8_MIN, SKUA_OK)) {
    case SKUA_OK:
        return "success";
    case SKUA_NOT_CONNECTED:
        return "there is no subscriber";
    case SKUA_BACK_PRESSURED:
        return "a subscriber or the network is behind";
    case SKUA_ERROR_BUSY:
        return "the driver cannot take the request just now";
    case SKUA_ERROR_CLOSED:
        return "the client has lost its driver";
    case SKUA_ERROR_STREAM_FULL:
        return "the publication has reached its highest position";
    case SKUA_ERROR_USAGE:
        return "a bad argument, or a call that is not allowed here";
    case SKUA_ERROR_NO_DRIVER:
        return "no live driver was found";
    case SKUA_ERROR_TIMEOUT:
        return "the driver did not answer";
    case SKUA_ERROR_REFUSED:
        return "the driver refused the request";
    case SKUA_ERROR_SYSTEM:
        return "memory or a file is lacking or damaged";
    case SKUA_ERROR_MISSED:
        return "an image was gone before it could be joined";
    }
    return "an unknown result";
}
