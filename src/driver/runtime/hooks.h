/* hooks.h: how the driver speaks to the program that it runs in.
 *
 * Threads:   any of the driver's may call a hook.
 * Ownership: plain values, constant once the driver is open. */
#pragma once

#include "base/error.h"
#include "trace/spool.h"

struct hook {
    void (*call)(void *context, const char *text); /* May be NULL. */
    void *context;
};

struct hooks {
    struct hook thread_start; /* With the thread's role. */
    struct hook error;        /* Each distinct error. */
    struct hook log;          /* One line at a time, free of control characters. */
    struct spool *spool;      /* Set by hooks_spool. */
};

/* Moves the calls of `error` and `log` to a thread of their own, so that they hold up nobody. */
int hooks_spool(struct hooks *hooks, struct error *err);

/* Makes `log` write to OS_STDOUT or OS_STDERR, from such a thread. */
int hooks_spool_to(struct hooks *hooks, int handle, struct error *err);

/* Ends that thread, if there is one, as spool_close does, and leaves no hook set. */
void hooks_close(struct hooks *hooks, int64_t patience_ns);

static inline void hook_call(const struct hook *hook, const char *text)
{
    if (hook->call)
        hook->call(hook->context, text);
}

/* Logs a text. Lines after its first are indented, so that foreign text cannot pose as a message.
 */
PRINTF_LIKE(2) void hooks_log(const struct hooks *hooks, const char *format, ...);

/* These two log one line, the second as a warning. Each is a config_line_fn whose context is a
 * `struct hooks`. */
void hooks_print(void *hooks, const char *text);
void hooks_warn(void *hooks, const char *text);
