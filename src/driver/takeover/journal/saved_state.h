/* saved_state.h: reads a journal back into the records that it holds.
 *
 * Threads:   none; pure functions.
 * Ownership: a state owns copies of its records and texts.
 * Trust:     the bytes may be anything. A state that passes saved_state_check can be restored
 *            without a further look at any record. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "base/map.h"
#include "driver/takeover/journal/format.h"
#include "protocol/registry.h"

/* Longer than any journal that the limits allow. */
#define SAVED_STATE_MAX_LENGTH ((size_t)GIB)

struct saved_record {
    enum record_kind kind;
    int64_t serial;
    union { /* Fields that an older release did not have are zero. */
        int64_t id;
        struct effects_record effects;
        struct client_record client;
        struct user_counter_record counter;
        struct endpoint_record endpoint;
        struct transport_record transport;
        struct destination_record destination;
        struct subscription_record subscription;
        struct source_record source;
        struct image_record image;
        struct path_record path;
        struct no_rejoin_record no_rejoin;
        struct publication_record publication;
        struct peer_record peer;
        struct handle_record handle;
        struct reader_record reader;
        struct request_record request;
    };
    size_t text_length;
    char text[]; /* Terminated. */
};

struct saved_state {
    int64_t cnc_start_time_ms;
    uint32_t required_features;           /* Bits of enum journal_feature. */
    ARRAY(struct saved_record *) records; /* By kind, and within a kind in order of creation. */
    struct saved_record *effects;         /* Of the last transaction. */
    struct map by_id;
    /* It is NULL, which stands for the built-in strategies, until saved_state_find_strategies
     * sets it. */
    const struct registry *strategies;
};

enum { SAVED_STATE_NEWER = -2 };

/* `state` is zeroed. Fails with SAVED_STATE_NEWER if the bytes need a later release, and with -1
 * if they are damaged. A transaction that is cut short at the end is left out. */
int saved_state_parse(struct saved_state *state, const void *bytes, size_t length,
                      struct error *err);

/* The same, from the journal in a driver's directory. */
int saved_state_read(struct saved_state *state, const char *directory, struct error *err);
void saved_state_free(struct saved_state *state);

/* Finds a record by its id. Returns NULL if there is none, as always for a kind that has no id of
 * its own. */
const struct saved_record *saved_state_find(const struct saved_state *state, enum record_kind kind,
                                            int64_t id);

/* An image or a publication. */
const struct saved_record *saved_state_find_source(const struct saved_state *state, int64_t id);

/* Gives the records the numbers that their strategies have in `registry`, which must outlive the
 * state. Fails with SAVED_STATE_NEWER if one is missing there. */
int saved_state_find_strategies(struct saved_state *state, const struct registry *registry,
                                struct error *err);

/* Checks every field that restoring relies on, and that each record finds those it names. */
int saved_state_check(const struct saved_state *state, struct error *err);

/* The ids of the counters that a record holds, of which some may be COUNTER_NONE. */
struct saved_counters {
    const int32_t *ids;
    size_t count;
};

struct saved_counters saved_record_counters(const struct saved_record *record);
