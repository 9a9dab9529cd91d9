#include "driver/conductor/core/report.h"

#include "base/text.h"
#include "os/clock.h"
#include "shm/client_label.h"

#include <stdarg.h>
#include <stdio.h>

/* Once this many printed texts are remembered, all are forgotten and may be printed again. */
#define REMEMBERED_TEXTS 4096

/* Peers and clients can vary a text at will. This quota keeps them from filling the disk with the
 * driver's output. */
#define TEXTS_PER_PERIOD 100
#define QUOTA_PERIOD_NS (60 * SECOND_NS)

/* The wording that operators' scripts know from other drivers' error logs. */
static const char *describe_code(enum error_code code)
{
    switch (code) {
    case ERROR_INVALID_CHANNEL:
        return "invalid channel";
    case ERROR_UNKNOWN_SUBSCRIPTION:
        return "unknown subscription";
    case ERROR_UNKNOWN_PUBLICATION:
        return "unknown publication";
    case ERROR_UNKNOWN_COUNTER:
        return "unknown counter";
    case ERROR_UNKNOWN_COMMAND:
        return "unknown command type";
    case ERROR_MALFORMED_COMMAND:
        return "malformed command";
    case ERROR_UNKNOWN_HOST:
        return "unknown host";
    case ERROR_STORAGE_SPACE:
        return "insufficient storage space";
    case ERROR_IMAGE_REJECTED:
        return "image rejected";
    default:
        return "generic error, see message";
    }
}

/* Makes one line of the text, since a line break in a peer's text could otherwise forge an
 * entry. */
static size_t flatten(char *out, size_t capacity, const char *text)
{
    size_t length = text_copy(out, capacity, text, strlen(text));
    for (char *at = out; (at = strchr(at, '\n'));)
        *at = ' ';
    return text_sanitize(out, capacity, out, length);
}

static bool is_within_quota(struct conductor *c)
{
    struct printed_texts *printed = &c->printed;
    if (printed->period_count == 0 || has_elapsed(c, printed->period_ns, QUOTA_PERIOD_NS)) {
        printed->period_ns = c->now_ns;
        printed->period_count = 0;
    }
    if (printed->period_count > TEXTS_PER_PERIOD)
        return false;
    if (++printed->period_count <= TEXTS_PER_PERIOD)
        return true;
    c->params.on_warning(c->params.user, "there are too many different warnings or errors; further "
                                         "ones are left out for up to a minute");
    return false;
}

static bool should_print(struct conductor *c, const char *text)
{
    struct map *digests = &c->printed.digests;
    struct map_key digest = map_key_of_bytes(text, strlen(text));
    if (map_get(digests, digest) || !is_within_quota(c))
        return false;
    if (digests->count >= REMEMBERED_TEXTS)
        map_free(digests);
    map_put(digests, digest, c);
    return true;
}

void report_error(struct conductor *c, const struct error *err)
{
    char text[ERROR_TEXT_CAPACITY + 64];
    size_t length = flatten(text, ERROR_TEXT_CAPACITY, err->text);
    snprintf(text + length, sizeof text - length, " (%d) %s", -(int)err->code,
             describe_code(err->code));

    /* The error is counted first, so that whoever finds the entry also finds it counted. */
    count_event(c, SYSTEM_ERRORS);
    enum error_log_result result = error_log_record(&c->error_log, text, os_epoch_ms());
    text[length] = '\0';
    if (result == ERROR_LOG_NEW || (result == ERROR_LOG_FULL && should_print(c, text)))
        c->params.on_error(c->params.user, (int)err->code, text);
}

void report_failure(struct conductor *c, enum error_code code, const char *format, ...)
{
    struct error err = {.code = code};
    va_list args;
    va_start(args, format);
    vsnprintf(err.text, sizeof err.text, format, args);
    va_end(args);
    report_error(c, &err);
}

void report_warning(struct conductor *c, const char *format, ...)
{
    char text[ERROR_TEXT_CAPACITY];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    flatten(text, sizeof text, text);
    if (should_print(c, text))
        c->params.on_warning(c->params.user, text);
}

void report_ignored_options(struct conductor *c, const struct decided_option *options, size_t count,
                            const char *earlier_uri)
{
    for (size_t i = 0; i < count; i++) {
        if (options[i].is_given && options[i].differs)
            report_warning(c,
                           "%s has no effect on a URI that joins an open channel; give it to the "
                           "one that comes first: %s",
                           options[i].key, earlier_uri);
    }
}

void report_history(const struct conductor *c, struct history_entry entry, const char *channel)
{
    entry.time_ms = os_epoch_ms();
    text_copy(entry.channel, sizeof entry.channel, channel, strlen(channel));
    history_add(&c->params.context->history, &entry);
}

void report_name_client(const struct conductor *c, struct history_entry *entry, int32_t counter_id)
{
    struct counter_info heartbeat;
    if (counters_read(&c->cnc->counters, counter_id, &heartbeat))
        snprintf(entry->text, sizeof entry->text, "%s", client_label_parse(heartbeat.label).name);
}

void report_finding(struct conductor *c, struct finding finding, const char *text,
                    int64_t interval_ns)
{
    findings_note(&c->params.context->findings->conductor, finding, text, c->now_ns,
                  max_i64(interval_ns, c->config->timer_interval_ns));
}
