/* format.h: the bytes of the journal, skua-state.dat.
 *
 * A header is followed by transactions. A transaction is a frame and then entries, of which the
 * last is a RECORD_EFFECTS. An entry is an entry header, the record and its text, padded to 8
 * bytes. The first transaction holds the whole state, and each later one what changed. A reader
 * ignores a transaction that a crash has cut short. The file may be longer than its contents, which
 * then end with a frame of JOURNAL_END_LENGTH: that reads as a transaction that is cut short. */
#pragma once

#include "driver/takeover/journal/records.h"

#define JOURNAL_FILE_NAME "skua-state.dat"
#define JOURNAL_SPARE_FILE_NAME "skua-state.new"   /* The next rewrite fills it. */
#define JOURNAL_SCRATCH_FILE_NAME "skua-state.tmp" /* A spare that is being made. */
#define JOURNAL_MAGIC "SKUASTAT"
#define JOURNAL_END_LENGTH UINT32_MAX

/* A reader ignores the fields of a record that it does not know. Where that would do harm, as it
 * would if an encrypted stream carried on unencrypted, the record requires a feature, and a reader
 * that lacks the feature refuses the whole state. The first release knows only the version, so
 * state that requires any feature has version 2, and all other state still has version 1. */
enum { JOURNAL_PLAIN_VERSION = 1, JOURNAL_VERSION = 2 };

/* A feature's number is never used for a second one. The two for sealing record the driver's
 * skua.security.mode, so that no successor lowers it unasked. */
enum journal_feature {
    JOURNAL_FEATURE_SENDS_SEALED = 0,
    JOURNAL_FEATURE_ADDED_STRATEGY = 1, /* An endpoint names a strategy that is not built in. */
    JOURNAL_FEATURE_REQUIRES_SEALED = 2,
    JOURNAL_FEATURE_COUNT,
    JOURNAL_FEATURE_LIMIT = 32
};
#define JOURNAL_KNOWN_FEATURES ((UINT32_C(1) << JOURNAL_FEATURE_COUNT) - 1)

struct journal_header {
    char magic[8];
    uint32_t version;
    uint32_t required_features; /* Bit n stands for feature n. */
    int64_t cnc_start_time_ms;  /* Ties the journal to one cnc.dat. */
};

struct journal_frame {
    uint32_t length; /* Of the entries. */
    uint32_t checksum;
};

struct journal_entry_header {
    uint16_t kind; /* enum record_kind */
    uint16_t record_length;
    uint32_t text_length;
    int64_t serial; /* Counts up in order of creation. A later entry replaces an earlier one. */
};

/* FNV-1a over 64-bit words, folded. `length` is a multiple of 8. */
static inline uint32_t journal_checksum(const unsigned char *bytes, size_t length)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t at = 0; at < length; at += 8) {
        uint64_t word;
        memcpy(&word, bytes + at, sizeof word);
        hash = (hash ^ word) * UINT64_C(0x100000001B3);
        hash ^= hash >> 32;
    }
    return (uint32_t)hash;
}
