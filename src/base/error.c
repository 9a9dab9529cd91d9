#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_record(struct error *err, enum error_code code, int os_errno, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(err->text, sizeof err->text, format, args);
    va_end(args);

    err->code = os_errno == ENOSPC || os_errno == EDQUOT ? ERROR_STORAGE_SPACE : code;
    err->os_errno = os_errno;
    if (os_errno != 0) {
        char scratch[128];
        error_append(err, " (%s)", strerror_r(os_errno, scratch, sizeof scratch));
    }
}

void error_append(struct error *err, const char *format, ...)
{
    size_t used = strlen(err->text);
    va_list args;
    va_start(args, format);
    vsnprintf(err->text + used, sizeof err->text - used, format, args);
    va_end(args);
}
