#include "driver/host/hooks.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { TEXT_CAPACITY = ERROR_TEXT_CAPACITY + 64, INDENT = 2 };

void hooks_log(const struct hooks *hooks, const char *format, ...)
{
    char text[TEXT_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    char line[INDENT + TEXT_CAPACITY] = "  ";
    for (const char *rest = text; *rest; rest += strspn(rest, "\n")) {
        size_t length = strcspn(rest, "\n");
        text_sanitize(line + INDENT, TEXT_CAPACITY, rest, length);
        hook_call(&hooks->log, rest == text ? line + INDENT : line);
        rest += length;
    }
}

void hooks_print(void *hooks, const char *text)
{
    hooks_log(hooks, "%s", text);
}

void hooks_warn(void *hooks, const char *text)
{
    hooks_log(hooks, "warning: %s", text);
}
