#include "model/events.h"

#include "model/describe.h"
#include "output.h"

#include <errno.h>
#include <stdarg.h>

int events_open(struct viewed_history *viewed, const char *path, struct error *err)
{
    struct viewed_file *file = &viewed->file;
    if (driver_files_view(path, HISTORY_FILE_NAME, file, err) < 0)
        return err->os_errno != ENOENT
                   ? -1
                   : error_set(err, 0,
                               "there is no history in %s; only a Skua keeps one, and an earlier "
                               "release does once it has been taken over",
                               path);
    if (history_attach(&viewed->history, file->mapping.bytes, file->mapping.length))
        return 0;
    viewed_file_close(file);
    return error_set(err, 0, "%s/" HISTORY_FILE_NAME " is damaged, or from a later release", path);
}

void events_close(struct viewed_history *viewed)
{
    viewed_file_close(&viewed->file);
}

int64_t events_read(const struct viewed_history *viewed, int64_t serial, history_entries *entries)
{
    int64_t last = history_read(&viewed->history, serial, entries);
    ARRAY_EACH (struct history_entry, entry, entries) {
        text_sanitize(entry->channel, sizeof entry->channel, entry->channel,
                      strlen(entry->channel));
        text_sanitize(entry->text, sizeof entry->text, entry->text, strlen(entry->text));
        entry->time_ms = max_i64(entry->time_ms, 0);
        entry->length = max_i64(entry->length, 0);
        entry->duration_ns = max_i64(entry->duration_ns, 0);
    }
    return last;
}

static bool has_session(const struct history_entry *entry)
{
    return entry->channel[0] != '\0';
}

bool event_has_stream(const struct history_entry *entry)
{
    return has_session(entry) || entry->kind == HISTORY_TRACE_ON ||
           entry->kind == HISTORY_TRACE_OFF;
}

bool event_has_client(const struct history_entry *entry)
{
    return entry->subscription_id != 0 ||
           (entry->kind >= HISTORY_CLIENT_CONNECTED && entry->kind <= HISTORY_CLIENT_TIMED_OUT);
}

PRINTF_LIKE(2) static void say(struct event_text *out, const char *format, ...)
{
    size_t length = strlen(out->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(out->text + length, sizeof out->text - length, format, arguments);
    va_end(arguments);
}

static void say_of_driver(struct event_text *out, const struct history_entry *entry)
{
    if (entry->kind == HISTORY_STARTED)
        say(out, "%s, started cold%s", entry->text,
            entry->reason == REASON_CRASH ? " after a driver had died" : "");
    else if (entry->kind == HISTORY_TOOK_OVER)
        say(out, "%s, took over from the running driver", entry->text);
    else if (entry->kind == HISTORY_RECOVERED)
        say(out, "%s, recovered a driver that had died; there was none for %s", entry->text,
            describe_time(entry->duration_ns).text);
    else if (entry->kind == HISTORY_STOPPED)
        say(out, "the driver was shut down");
    else if (event_has_stream(entry))
        say(out, "the trace of stream %d was turned %s", entry->stream_id,
            entry->kind == HISTORY_TRACE_ON ? "on" : "off");
    else
        say(out, "something happened that this release does not know");
}

static void say_of_client(struct event_text *out, const struct history_entry *entry)
{
    struct short_text length = output_grouped(entry->length);
    say(out, entry->text[0] ? "%s (client %jd)" : "%sclient %jd", entry->text,
        (intmax_t)entry->client_id);
    if (entry->kind == HISTORY_CLIENT_CONNECTED)
        say(out, " connected");
    else if (entry->kind == HISTORY_CLIENT_CLOSED)
        say(out, " closed");
    else if (entry->kind == HISTORY_CLIENT_TIMED_OUT)
        say(out, " timed out after %s without a heartbeat", describe_time(entry->duration_ns).text);
    else if (entry->kind == HISTORY_SKIPPED)
        say(out, " joined again after it was cut off, and missed %s bytes", length.text);
    else
        say(out, " was %s, %s bytes behind",
            entry->kind == HISTORY_EVICTED ? "evicted" : "cut off, being untethered", length.text);
}

static void say_of_peer(struct event_text *out, const struct history_entry *entry)
{
    struct address_text address = address_text(&entry->address);
    struct short_text duration = describe_time(entry->duration_ns);
    const char *reason = history_reason_text(entry->reason);
    switch (entry->kind) {
    case HISTORY_IMAGE_OPENED:
        say(out, "an image from %s was opened", address.text);
        break;
    case HISTORY_IMAGE_CLOSED:
        say(out, "the image from %s was closed, because %s", address.text, reason);
        break;
    case HISTORY_IMAGE_TIMED_OUT:
        say(out, "the image from %s timed out after %s%s%s", address.text, duration.text,
            entry->reason == REASON_SILENCE ? " of silence" : ", because ",
            entry->reason == REASON_SILENCE ? "" : reason);
        break;
    case HISTORY_RECEIVER_JOINED:
    case HISTORY_RECEIVER_LEFT:
        say(out, "the receiver at %s %s", address.text,
            entry->kind == HISTORY_RECEIVER_LEFT ? "left" : "joined");
        break;
    case HISTORY_RECEIVER_TIMED_OUT:
    case HISTORY_MEMBER_TIMED_OUT:
        say(out, "the receiver at %s was silent for %s, and %s", address.text, duration.text,
            entry->kind == HISTORY_MEMBER_TIMED_OUT ? "is no longer waited for" : "is forgotten");
        break;
    case HISTORY_SKIPPED:
        say(out, "%s bytes from %s never reached subscribers, because %s",
            output_grouped(entry->length).text, address.text, reason);
        break;
    default:
        say(out, "something happened that this release does not know");
    }
}

struct event_text describe_event(const struct history_entry *entry)
{
    struct event_text out = {""};
    if (has_session(entry))
        say(&out, "stream %d, session %d: ", entry->stream_id, entry->session_id);
    if (event_has_client(entry))
        say_of_client(&out, entry);
    else if (has_session(entry))
        say_of_peer(&out, entry);
    else
        say_of_driver(&out, entry);
    return out;
}

static json_t *number_if(bool is_set, int64_t value)
{
    return is_set ? json_integer(value) : json_null();
}

json_t *describe_event_json(const struct history_entry *entry)
{
    bool has_client = event_has_client(entry);
    bool has_length = entry->kind >= HISTORY_SKIPPED && entry->kind <= HISTORY_EVICTED;
    json_t *client = has_client ? json_pack("{sI ss?}", "id", (json_int_t)entry->client_id, "name",
                                            entry->text[0] ? entry->text : NULL)
                                : json_null();
    return json_pack("{sI ss ss ss? so so ss? ss? so so so so so}", "serial",
                     (json_int_t)entry->serial, "time", output_time(entry->time_ms).text, "kind",
                     history_kind_name(entry->kind), "reason", history_reason_name(entry->reason),
                     "stream_id", number_if(event_has_stream(entry), entry->stream_id),
                     "session_id", number_if(has_session(entry), entry->session_id), "channel",
                     has_session(entry) ? entry->channel : NULL, "address",
                     entry->address.family ? address_text(&entry->address).text : NULL, "client",
                     client, "subscription_id",
                     number_if(entry->subscription_id != 0, entry->subscription_id), "bytes",
                     number_if(has_length, entry->length), "duration_ms",
                     number_if(entry->duration_ns > 0, entry->duration_ns / MILLISECOND_NS), "text",
                     output_json_text(describe_event(entry).text));
}
