/* A stream that was refused leaves no counter behind, only an entry in the error log. */
#include "why/inquiry.h"

#include "shm/error_log.h"

/* A client does not repeat an add that was refused, so its error is reported for this long
 * afterwards. */
#define RECENT_MS 30000

/* A remote sender that is refused tries again all the time, so its error is reported only while it
 * keeps recurring within this time. */
#define ONGOING_MS 3000

/* The phrases are those of Skua and of both stock drivers. */
static const struct refusal_advice {
    const char *phrases[4];
    int64_t age_ms;
    const char *cause, *remedy;
} refusals[] = {
    {{"unknown host", "UnknownHostException", "Unable to resolve host"},
     RECENT_MS,
     "unresolved",
     "Mend the name or its DNS record, and add the stream again."},
    {{"insufficient usable storage", "No space left"},
     RECENT_MS,
     "storage-full",
     "Free some space in the driver's file system, or lower term-length."},
    {{"Operation not permitted", "Network is unreachable", "No route to host"},
     ONGOING_MS,
     "cannot-send",
     "This host does not let the datagrams out: check its own firewall and its routes."},
    {{"> initialWindowLength", "> initial_window_length"},
     ONGOING_MS,
     "refused",
     "Lower the publisher's mtu, or raise the subscriber's rcv-wnd."},
};

static bool is_diagnosed(const struct snapshot *snapshot, size_t count, const char *cause)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(snapshot->diagnoses.items[i].cause, cause) == 0)
            return true;
    return false;
}

/* Returns the start of the line that holds one of the phrases, or NULL. */
static const char *find_line(const char *text, const struct refusal_advice *refusal)
{
    for (size_t i = 0; i < COUNT_OF(refusal->phrases) && refusal->phrases[i]; i++) {
        const char *at = strcasestr(text, refusal->phrases[i]);
        while (at && at > text && at[-1] != '\n')
            at--;
        if (at)
            return at;
    }
    return NULL;
}

/* The first `known` diagnoses came from better evidence than the error log, and their causes are
 * not reported again. */
static void explain_entry(struct inquiry *inquiry, const struct error_log_entry *entry,
                          size_t known)
{
    int64_t age_ms = inquiry->snapshot->taken_ms - max_i64(entry->last_ms, 0);
    if (age_ms > RECENT_MS)
        return;
    char *text = memory_text(entry->text, (size_t)entry->text_length);
    for (const struct refusal_advice *refusal = refusals; refusal < refusals + COUNT_OF(refusals);
         refusal++) {
        const char *line = age_ms <= refusal->age_ms ? find_line(text, refusal) : NULL;
        if (line && !is_diagnosed(inquiry->snapshot, known, refusal->cause))
            prescribe(diagnose(inquiry, NULL, refusal->cause, "The driver logged, %jd s ago: %.*s",
                               (intmax_t)max_i64(age_ms / 1000, 0), (int)strcspn(line, "\n"), line),
                      "%s", refusal->remedy);
    }
    free(text);
}

void explain_logged_refusals(struct inquiry *inquiry)
{
    struct driver_files files;
    struct error ignored;
    if (driver_files_open(&files, inquiry->path, &ignored) < 0)
        return;
    size_t known = inquiry->snapshot->diagnoses.count;
    const struct cnc *cnc = &files.cnc;
    struct error_log_entry entry;
    for (int32_t at = 0;
         error_log_next(cnc->error_log, cnc->lengths.error_log_length, &at, &entry);)
        explain_entry(inquiry, &entry, known);
    driver_files_close(&files);
}
