/* keys.h: the protection of single datagrams, after RFC 9001: nonces, rotation and replay.
 *
 * A secret gives the key and the IV of one epoch, and the secret of the next. Every datagram takes
 * a new counter, and its nonce is the IV with that counter mixed in. No key is used by two
 * threads, and one that passes to another process takes its counter along, so no nonce can recur.
 *
 * Threads:   one.
 * Ownership: each key owns its ciphers. Its `free` wipes it. */
#pragma once

#include "net/sealed/format.h"

/* RFC 9001's limit for AES-GCM on datagrams of any length. */
#define EPOCH_DATAGRAMS (UINT32_C(1) << 23)

enum { REPLAY_WINDOW_BITS = 8192 };

/* What an epoch's secret gives. It is kept because a cipher does not give its key back. */
struct key_material {
    uint8_t key[OS_SECRET_LENGTH], iv[OS_NONCE_LENGTH];
};

struct epoch_key {
    struct os_aead *aead; /* NULL if there is no such epoch. */
    struct key_material material;
};

struct sealing_key {
    struct sealed_secret secret; /* Of the present epoch. */
    struct epoch_key key;
    uint16_t epoch;
    uint32_t counter; /* The next one to use. */
    uint32_t epoch_datagrams;
};

void sealing_key_init(struct sealing_key *key, const struct sealed_secret *secret,
                      uint32_t epoch_datagrams);
void sealing_key_free(struct sealing_key *key);

/* A key is spent when its epoch cannot rise again, and then seals nothing. It is worn half way
 * there, which leaves ample time to replace it. */
static inline bool sealing_key_is_spent(const struct sealing_key *key)
{
    return key->epoch == UINT16_MAX;
}

static inline bool sealing_key_is_worn(const struct sealing_key *key)
{
    return key->epoch > UINT16_MAX / 2;
}

/* Writes a datagram that is SEALED_OVERHEAD longer than the spans. The key must not be spent. */
void sealing_key_seal(struct sealing_key *key, enum sealed_kind kind, const struct os_span *spans,
                      int32_t span_count, uint8_t *datagram);

struct replay_window {
    uint32_t floor; /* No lower counter is accepted. */
    uint32_t end;   /* One more than the highest counter that has been accepted. */
    uint64_t seen[REPLAY_WINDOW_BITS / 64];
};

/* The receiving side of a secret. It holds the keys of three epochs, and moves on when a datagram
 * of the next epoch passes its tag.
 */
struct opening_key {
    struct sealed_secret next_secret;
    uint16_t epoch;
    struct epoch_key previous, present, next;
    struct replay_window windows[2]; /* Indexed by the lowest bit of the epoch. */
    uint64_t failure_count;
    int64_t previous_until_ns; /* It is 0 until opening_key_tend has seen the present epoch. */
};

/* `secret` is that of `epoch`, and no datagram before `counter` is accepted. */
void opening_key_init(struct opening_key *key, const struct sealed_secret *secret, uint16_t epoch,
                      uint32_t counter);
void opening_key_free(struct opening_key *key);

/* Call it several times a second. It discards the previous epoch's key once no datagram under that
 * key can still be on its way. */
void opening_key_tend(struct opening_key *key, int64_t now_ns);

enum open_result {
    OPENED,
    OPEN_FORGED,
    OPEN_REPLAYED,
    OPEN_NO_KEY, /* Its epoch is beyond the next, or the key has seen too many forgeries. */
};

/* `datagram` is at least SEALED_OVERHEAD long, and `header` is a copy of its start. `plain` must
 * not be used unless the result is OPENED. */
enum open_result opening_key_open(struct opening_key *key, const struct sealed_header *header,
                                  const uint8_t *datagram, size_t length, uint8_t *plain);

/* ---- Keys as they pass to a successor, which may be of another release. ---- */

struct saved_sealing_key {
    struct sealed_secret secret;
    uint32_t counter;
    uint16_t epoch, spare;
};

struct saved_opening_key {
    struct sealed_secret next_secret;
    struct key_material previous, present;
    uint64_t failure_count;
    uint16_t epoch, has_previous;
    uint32_t spare;
    struct replay_window windows[2];
};

_Static_assert(sizeof(struct saved_sealing_key) == 48, "read by other releases");
_Static_assert(sizeof(struct saved_opening_key) == 2208, "read by other releases");

/* Of a key and the copies that are restored from it, only one may ever seal again. */
void sealing_key_save(const struct sealing_key *key, struct saved_sealing_key *saved);
void sealing_key_restore(struct sealing_key *key, const struct saved_sealing_key *saved,
                         uint32_t epoch_datagrams);

void opening_key_save(const struct opening_key *key, struct saved_opening_key *saved);
void opening_key_restore(struct opening_key *key, const struct saved_opening_key *saved);
