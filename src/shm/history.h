/* history.h: skua-history.dat, which holds what has happened to a driver and its streams, and what
 * subscribers never got.
 *
 * After the header come two rings of entries, each a quarter of the rest, and then the table of
 * skips. Routine comings and goings have a ring to themselves, so that they cannot push out the
 * record of an incident. Serial numbers give the order across both. Times are on the wall clock.
 *
 * Threads:   the conductor writes; any number of readers, in any process.
 * Ownership: a view of memory that the caller has mapped. A zeroed view records nothing.
 * Restart:   everything is in the file, so a successor carries on with it. */
#pragma once

#include "base/address.h"
#include "base/array.h"
#include "base/bits.h"

#include <stdatomic.h>

#define HISTORY_FILE_NAME "skua-history.dat"

enum {
    HISTORY_MAGIC = 0x74736948,
    HISTORY_VERSION = 1,
    HISTORY_KIND_CAPACITY = 32,
    HISTORY_REASON_CAPACITY = 24
};

/* The comments name the fields that are set. "Stream" stands for stream_id, session_id, subject_id
 * and channel, and "reader" for client_id, subscription_id and the client's name in `text`. */
enum history_kind {
    HISTORY_STARTED = 1,             /* text: the version and the process; reason */
    HISTORY_TOOK_OVER = 2,           /* text */
    HISTORY_RECOVERED = 3,           /* text; duration_ns: how long there was no driver */
    HISTORY_STOPPED = 4,             /* nothing */
    HISTORY_CLIENT_CONNECTED = 5,    /* client_id */
    HISTORY_CLIENT_CLOSED = 6,       /* client_id, text: its name */
    HISTORY_CLIENT_TIMED_OUT = 7,    /* client_id, text; duration_ns: its silence */
    HISTORY_IMAGE_OPENED = 8,        /* stream, address */
    HISTORY_IMAGE_CLOSED = 9,        /* stream, address, reason */
    HISTORY_IMAGE_TIMED_OUT = 10,    /* stream, address, reason, duration_ns */
    HISTORY_RECEIVER_JOINED = 11,    /* stream, address */
    HISTORY_RECEIVER_LEFT = 12,      /* stream, address */
    HISTORY_RECEIVER_TIMED_OUT = 13, /* stream, address, duration_ns */
    HISTORY_MEMBER_TIMED_OUT = 14,   /* The same, for a receiver that flow control waited for. */
    HISTORY_SKIPPED = 15,            /* stream, reason, length; address or reader */
    HISTORY_CUT_OFF = 16,            /* stream, reader; length: how far behind it was */
    HISTORY_EVICTED = 17,            /* The same. */
    HISTORY_TRACE_ON = 18,           /* stream_id */
    HISTORY_TRACE_OFF = 19,          /* stream_id */
};

enum history_reason {
    REASON_NONE = 0,
    /* Why bytes were skipped. The first four are also why an image ended while its stream went
     * on. */
    REASON_SILENCE = 1,    /* Nothing came from the sender. */
    REASON_OVERRUN = 2,    /* The sender went on without this receiver. */
    REASON_REJECTED = 3,   /* A subscriber rejected the image. */
    REASON_BAD_LOG = 4,    /* The image's log was truncated. */
    REASON_UNRELIABLE = 5, /* Gaps are not repaired, because of reliable=false. */
    /* No release has written 6. */
    REASON_UNTETHERED = 7, /* A subscriber with tether=false was cut off, and joined again. */
    /* Why else an image was closed. */
    REASON_END_OF_STREAM = 8,
    REASON_REVOKED = 9,
    REASON_UNSUBSCRIBED = 10,
    /* Why a driver started cold. */
    REASON_CRASH = 11,
};
#define LAST_REASON_TO_SKIP REASON_UNTETHERED

/* In this struct and in skip_account, texts are terminated but not sanitised, and may have been
 * shortened. */
struct history_entry {
    int64_t serial; /* From 1. */
    int64_t time_ms;
    int32_t kind, reason;
    int32_t stream_id, session_id;
    int64_t subject_id; /* The registration id of the publication or image. */
    int64_t client_id, subscription_id;
    int64_t length, duration_ns;
    struct address address;
    char channel[176];
    char text[104];
};
_Static_assert(sizeof(struct history_entry) == 376, "read by other releases");

/* All that one session has skipped for one reason, over all of its images. */
struct skip_account {
    int64_t endpoint_id; /* 0 for IPC. */
    int32_t stream_id, session_id;
    int32_t reason, initial_term_id;
    int64_t last_ms, length;
    int64_t first_ms, count;

    /* These two are set after an image has ended while its stream went on. They are how far the
     * stream has been accounted for, and the newest subscription that was reading. The id is 0 once
     * the session has an image again. */
    int64_t position, subscription_id;

    struct address source; /* None for a publication of this driver. */
    char channel[152];
};
_Static_assert(sizeof(struct skip_account) == 248, "read by other releases");

struct history_header {
    uint32_t magic, version;
    _Atomic int64_t last_serial;
    _Atomic int64_t ring_counts[2]; /* How many entries each ring has ever had. */
    /* These totals run from the last cold start, and include what the rings and the table no longer
     * hold. */
    _Atomic int64_t kind_counts[HISTORY_KIND_CAPACITY];
    _Atomic int64_t skipped_lengths[HISTORY_REASON_CAPACITY];
    uint8_t unused_480[32];
};
_Static_assert(sizeof(struct history_header) == 512, "read by other releases");

struct history {
    struct history_header *header;
    void *rings[2], *accounts;
    size_t ring_capacity, account_capacity;
};

typedef ARRAY(struct history_entry) history_entries;

/* The length of a file for a driver with that many counters, which bound its streams. */
int64_t history_length(int32_t counter_capacity);

/* Writes the header of a zeroed file. */
void history_init(void *bytes);

/* False if the file is not one that this release can read. */
bool history_attach(struct history *history, void *bytes, size_t length);

/* The caller sets the time, and this gives the entry its serial number. */
void history_add(const struct history *history, struct history_entry *entry);

/* Puts the entries of an earlier driver into a new file. They count toward no total. */
void history_inherit(const struct history *history, const history_entries *entries);

/* Appends, in order, the entries after that serial number that are still held. Returns the serial
 * number to ask for next time. */
int64_t history_read(const struct history *history, int64_t serial, history_entries *entries);

/* Fills in the account that has the same first five fields. False if there is none. */
bool history_find_account(const struct history *history, struct skip_account *account);

/* Adds `length`, which may be 0, to the account and to the total, and stores the account. In a
 * crowded table it takes the place of an old one. */
void history_charge(const struct history *history, struct skip_account *account, int64_t length,
                    int64_t now_ms);

/* False unless the slot holds an account that has skipped something. */
bool history_read_account(const struct history *history, size_t index,
                          struct skip_account *account);

bool history_reason_is_known(int32_t reason);

/* These return one word, on which scripts may rely. history_reason_name is NULL for REASON_NONE. */
const char *history_kind_name(int32_t kind);
const char *history_reason_name(int32_t reason);

/* A clause that can follow "because". */
const char *history_reason_text(int32_t reason);
