#include "metrics/sealing.h"

#include "base/bits.h"
#include "common/driver_files.h"
#include "security/security.h"

static const struct {
    const char *name, *help;
} metrics[SECURITY_COUNT_LIMIT] = {
    [SECURITY_HANDSHAKES] = {"handshakes", "Handshakes that were completed."},
    [SECURITY_FAILED_HANDSHAKES] = {"failed_handshakes",
                                    "Handshakes that failed or were given up."},
    [SECURITY_UNKNOWN_KEYS] = {"unknown_keys", "Datagrams from a key that is not listed."},
    [SECURITY_BAD_DATAGRAMS] = {"bad_datagrams", "Sealed datagrams that were malformed or forged."},
    [SECURITY_REPLAYS] = {"replays", "Sealed datagrams that had come before, or were too old."},
    [SECURITY_DENIALS] = {"denials", "Datagrams for which a peer lacks the right."},
    [SECURITY_PLAIN_DATAGRAMS] = {"plain_datagrams", "Datagrams that came in plain text."},
};

void write_sealing_metrics(FILE *out, const char *directory)
{
    struct driver_files files;
    struct error ignored;
    if (driver_files_open(&files, directory, &ignored) < 0)
        return;
    /* Any client can make a counter of this type, and a metric must not appear twice. */
    bool is_written[SECURITY_COUNT_LIMIT] = {false};
    struct counter_info info;
    for (int32_t id = 0; counters_next(&files.cnc.counters, id, &info); id = info.id + 1) {
        uint64_t count = (uint64_t)info.registration_id;
        if (info.type_id != COUNTER_TYPE_SEALING || count >= SECURITY_COUNT_LIMIT ||
            is_written[count])
            continue;
        is_written[count] = true;
        const char *name = metrics[count].name;
        fprintf(out, "# HELP skua_sealing_%s_total %s\n", name, metrics[count].help);
        fprintf(out, "# TYPE skua_sealing_%s_total counter\n", name);
        fprintf(out, "skua_sealing_%s_total %jd\n", name, (intmax_t)max_i64(info.value, 0));
    }
    driver_files_close(&files);
}
