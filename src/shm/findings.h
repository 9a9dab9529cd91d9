/* findings.h: skua-findings.dat, where each agent notes what it sees holding a stream up: the facts
 * that no counter holds, for `skua why`.
 *
 * A finding is noted again for as long as it holds, at least every FINDING_REFRESH_NS or tick, and
 * simply goes stale afterwards. The tables are small, and when one is crowded the stalest makes
 * way. Times are on the host's monotonic clock.
 *
 * Threads:   each table has one writer; any number of readers, in any process.
 * Ownership: a view of memory that the caller has mapped.
 * Restart:   soft state. */
#pragma once

#include "base/address.h"
#include "base/bits.h"

#include <stdatomic.h>

#define FINDINGS_FILE_NAME "skua-findings.dat"
#define FINDING_REFRESH_NS SECOND_NS

enum {
    FINDINGS_MAGIC = 0x646E6946,
    FINDINGS_VERSION = 1,
    FINDINGS_PER_TABLE = 128,
    FINDING_TEXT_CAPACITY = 304
};

/* The comment on each kind says first what `subject_id` names, then which other fields are set, and
 * then what has been found. An endpoint is named by the registration id of its channel status
 * counter. */
enum finding_kind {
    /* A receive endpoint; stream_id, session_id, address: set-up or data that nobody wants. */
    FINDING_UNWANTED_STREAM = 1,
    /* A receive endpoint; stream_id, session_id, address, text: a set-up that got no image. */
    FINDING_IMAGE_REFUSED = 2,
    /* A publication; address, text: a Skua receiver says why it makes no image. */
    FINDING_REFUSED_BY_PEER = 3,
    /* A send endpoint; address: its datagrams draw "port unreachable". */
    FINDING_NOBODY_LISTENS = 4,
    /* A publication; address: the receiver whose window has stopped the sender. */
    FINDING_SLOW_RECEIVER = 5,
    /* An endpoint of either side; text: a name of its own or of a destination does not resolve. */
    FINDING_UNRESOLVED = 6,
    /* A publication or image; text: its log cannot get storage. */
    FINDING_NO_STORAGE = 7,
    /* A publication or image; other_id is a sub-pos counter's id: it has data to read, and stands
       still. */
    FINDING_STALLED_READER = 8,
    /* A publication; other_id is how many receivers flow control needs, and has not got. */
    FINDING_GROUP_TOO_SMALL = 9,
    /* A receive endpoint: the kernel has just dropped datagrams at one of its sockets. */
    FINDING_SOCKET_OVERFLOW = 20,
    /* The four below name an endpoint of either side, or 0 for gossip, and the peer's address. */
    /* text is the start of a fingerprint: the driver there has a key that is not listed. */
    FINDING_SEALING_UNKNOWN_KEY = 30,
    /* stream_id; text is the peer's name: it lacks the right for that stream. */
    FINDING_SEALING_NO_RIGHT = 31,
    /* Datagrams come in plain text, and are refused. */
    FINDING_SEALING_PLAIN_PEER = 32,
    /* No handshake comes about: the driver there is absent, is plain, or does not list our key. */
    FINDING_SEALING_NO_ANSWER = 33,
};

struct finding {
    int32_t kind; /* enum finding_kind */
    int32_t stream_id, session_id;
    int32_t spare;
    int64_t subject_id, other_id;
    int64_t first_ns, last_ns; /* Since when it has held without a break, and when it last did. */
    int64_t stale_ns;          /* Past this it no longer holds. */
    struct address address;
    char text[FINDING_TEXT_CAPACITY]; /* Terminated, but not sanitised. */
};

/* The room for one slot of shm/slot.h, which reads and writes it. */
struct finding_slot {
    _Atomic uint64_t sequence; /* Odd while it is being written. */
    _Atomic uint64_t words[sizeof(struct finding) / 8];
};
_Static_assert(sizeof(struct finding) == 384, "read by other releases");

struct finding_table {
    struct finding_slot slots[FINDINGS_PER_TABLE];
};

struct findings_file {
    uint32_t magic, version;
    uint8_t unused_8[120];
    struct finding_table conductor, sender, receiver;
};

static inline bool findings_are_readable(const struct findings_file *file, size_t length)
{
    return length >= sizeof *file && file->magic == FINDINGS_MAGIC &&
           file->version == FINDINGS_VERSION;
}

/* Notes that a finding holds now, and will be noted again within `interval_ns` if it goes on. Its
 * times are filled in. Findings are the same if kind, subject, stream and other_id are. `table` and
 * `text` may be NULL. */
void findings_note(struct finding_table *table, struct finding finding, const char *text,
                   int64_t now_ns, int64_t interval_ns);

/* False if the slot holds nothing that is current. */
bool findings_read(const struct finding_table *table, size_t slot, int64_t now_ns,
                   struct finding *finding);
