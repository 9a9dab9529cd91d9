/* tap_file.h: the file that `skua tap --save` writes and `skua pub --replay` reads.
 *
 * A header is followed by records, each with `length` bytes of message and no padding. Numbers are
 * little-endian. A record of an unknown kind is passed over, so that later releases can add some.
 *
 * Threads: one per file.
 * Trust:   a file that is read may hold anything. */
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdint.h>
#include <stdio.h>

#define TAP_FILE_MAGIC "SKUATAP\n"
#define TAP_FILE_VERSION 1

struct tap_file_header {
    char magic[8];
    uint32_t version;
    uint32_t spare;
};

enum tap_record_kind { TAP_MESSAGE = 1, TAP_MISSED = 2 };

struct tap_record {
    uint32_t kind;   /* enum tap_record_kind */
    uint32_t length; /* Of the message that follows. */
    int64_t time_ns; /* When the tap saw it, since the epoch. */
    int32_t session_id, stream_id;
    int64_t position;      /* After the message, or after what was missed. */
    int64_t missed_length; /* Frame headers included. */
};

_Static_assert(sizeof(struct tap_file_header) == 16, "stored layout");
_Static_assert(offsetof(struct tap_record, time_ns) == 8, "stored layout");
_Static_assert(offsetof(struct tap_record, position) == 24, "stored layout");
_Static_assert(sizeof(struct tap_record) == 40, "stored layout");

/* Makes a new file that only its owner can read, or takes stdout for "-". NULL on failure. */
FILE *tap_file_create(const char *path, struct error *err);

/* A failure shows in ferror. */
void tap_file_write(FILE *file, const struct tap_record *record, const void *message);

/* Opens a file, or stdin for "-", and checks its header. NULL on failure. */
FILE *tap_file_open(const char *path, struct error *err);

/* Returns 1 with the next record and its message, 0 at the end of the file, or fails. */
int tap_file_read(FILE *file, struct tap_record *record, struct bytes *message, struct error *err);
