/* A seeded stand-in for OpenSSL, with the same flights and about the same lengths. It keeps no
 * secret from an attacker, but any altered bit fails a tag, and it fails the run if a key and a
 * nonce recur. */
#include "kernel.h"

#include "base/memory.h"
#include "base/random.h"
#include "os/clock.h"
#include "os/crypto.h"
#include "os/file.h"

#include <stdlib.h>

static uint64_t absorb(uint64_t state, const void *bytes, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const uint8_t *)bytes + at, min_size(sizeof word, length - at));
        state = random_mix(state ^ word) + 1;
    }
    return random_mix(state + length);
}

/* Combines the bytes with a stream that follows from `state`. */
static void scramble(uint64_t state, uint8_t *bytes, size_t length)
{
    for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        size_t count = min_size(sizeof word, length - at);
        memcpy(&word, bytes + at, count);
        word ^= random_mix(state + at);
        memcpy(bytes + at, &word, count);
    }
}

static void squeeze(uint64_t state, void *bytes, size_t length)
{
    scramble(state, memset(bytes, 0, length), length);
}

void os_secret_random(void *bytes, size_t length)
{
    squeeze(os_random_seed(), bytes, length);
}

void os_hmac(const uint8_t key[OS_SECRET_LENGTH], const void *bytes, size_t length,
             uint8_t digest[OS_SECRET_LENGTH])
{
    squeeze(absorb(absorb(1, key, OS_SECRET_LENGTH), bytes, length), digest, OS_SECRET_LENGTH);
}

void os_forbid_core_dumps(void)
{
}

/* ---- Sealing and opening. ---- */

struct os_aead {
    uint64_t key;
};

/* Every key and nonce that has sealed in this run, in any process: a table with open addressing. */
static struct {
    uint64_t *slots;
    size_t count, capacity;
} used;

void crypto_reset(void)
{
    free(used.slots);
    memset(&used, 0, sizeof used);
}

static void insert(uint64_t pair)
{
    size_t at = pair % used.capacity;
    for (; used.slots[at]; at = (at + 1) % used.capacity) {
        if (used.slots[at] == pair)
            machine_fail("seals with a key and a nonce that have been used before");
    }
    used.slots[at] = pair;
}

static void note_use(uint64_t pair)
{
    if (2 * ++used.count > used.capacity) {
        uint64_t *old = used.slots;
        size_t old_capacity = used.capacity;
        used.capacity = 4 * used.count + 1024;
        used.slots = kernel_alloc(used.capacity * sizeof *used.slots);
        for (size_t i = 0; i < old_capacity; i++) {
            if (old[i])
                insert(old[i]);
        }
        free(old);
    }
    insert(pair | 1);
}

struct os_aead *os_aead_new(const uint8_t key[OS_SECRET_LENGTH], bool seals)
{
    (void)seals;
    return memory_copy(&(struct os_aead){absorb(2, key, OS_SECRET_LENGTH)}, sizeof(struct os_aead));
}

void os_aead_free(struct os_aead *aead)
{
    free(aead);
}

static void make_tag(uint64_t pair, const struct os_aead_header *header, const uint8_t *sealed,
                     size_t length, uint8_t *tag)
{
    squeeze(absorb(absorb(pair, header->bytes, header->length), sealed, length), tag,
            OS_TAG_LENGTH);
}

void os_aead_seal(struct os_aead *aead, const struct os_aead_header *header,
                  const struct os_span *spans, int32_t span_count, uint8_t *sealed)
{
    uint64_t pair = absorb(aead->key, header->nonce, OS_NONCE_LENGTH);
    size_t length = 0;
    note_use(pair);
    for (int32_t i = 0; i < span_count; length += spans[i++].length)
        memcpy(sealed + length, spans[i].base, spans[i].length);
    scramble(pair, sealed, length);
    make_tag(pair, header, sealed, length, sealed + length);
}

/* Like OpenSSL, it writes the text before it has checked the tag. */
bool os_aead_open(struct os_aead *aead, const struct os_aead_header *header, const uint8_t *sealed,
                  size_t length, uint8_t *plain)
{
    uint64_t pair = absorb(aead->key, header->nonce, OS_NONCE_LENGTH);
    uint8_t tag[OS_TAG_LENGTH];
    scramble(pair, memcpy(plain, sealed, length), length);
    make_tag(pair, header, sealed, length, tag);
    return memcmp(tag, sealed + length, sizeof tag) == 0;
}

/* ---- Identities. A key file holds its own fingerprint. ---- */

struct os_identity {
    uint8_t fingerprint[OS_FINGERPRINT_LENGTH];
};

struct os_identity *os_identity_load(const char *path, struct error *err)
{
    char *bytes;
    size_t length;
    if (os_file_read(path, OS_FINGERPRINT_LENGTH, &bytes, &length, err) < 0)
        return NULL;
    return (struct os_identity *)bytes;
}

void os_identity_free(struct os_identity *identity)
{
    free(identity);
}

void os_identity_fingerprint(const struct os_identity *identity,
                             uint8_t fingerprint[OS_FINGERPRINT_LENGTH])
{
    memcpy(fingerprint, identity->fingerprint, OS_FINGERPRINT_LENGTH);
}

/* ---- Handshakes. ---- */

/* The second flight is as long as a hybrid key exchange would make it, so that it takes two pieces.
 */
static const size_t flight_lengths[] = {170, 1700, 420};

struct flight_start {
    uint8_t fingerprint[OS_FINGERPRINT_LENGTH];
    uint64_t random;
    uint64_t transcript; /* Of all that came before, so that no flight fits another handshake. */
};

struct os_tls {
    struct os_identity own, peer;
    size_t next_flight;
    bool is_initiator;
    uint64_t transcript;
};

struct os_tls *os_tls_new(const struct os_identity *identity, bool is_initiator)
{
    return memory_copy(&(struct os_tls){.own = *identity, .is_initiator = is_initiator},
                       sizeof(struct os_tls));
}

void os_tls_free(struct os_tls *tls)
{
    free(tls);
}

static bool take_flight(struct os_tls *tls, struct os_span flight)
{
    struct flight_start start;
    if (tls->next_flight >= COUNT_OF(flight_lengths) ||
        flight.length != flight_lengths[tls->next_flight++])
        return false;
    memcpy(&start, flight.base, sizeof start);
    memcpy(tls->peer.fingerprint, start.fingerprint, sizeof start.fingerprint);
    bool fits = start.transcript == tls->transcript;
    tls->transcript = absorb(tls->transcript, flight.base, flight.length);
    return fits;
}

enum os_tls_state os_tls_step(struct os_tls *tls, struct os_span flight, struct os_span *answer)
{
    answer->length = 0;
    if ((tls->next_flight > 0 || !tls->is_initiator) && !take_flight(tls, flight))
        return OS_TLS_FAILED;
    if (tls->next_flight < COUNT_OF(flight_lengths)) {
        struct flight_start start = {.random = os_random_seed(), .transcript = tls->transcript};
        memcpy(start.fingerprint, tls->own.fingerprint, sizeof start.fingerprint);
        answer->length = flight_lengths[tls->next_flight++];
        memcpy(memset(answer->base, 0, answer->length), &start, sizeof start);
        tls->transcript = absorb(tls->transcript, answer->base, answer->length);
    }
    return tls->next_flight == COUNT_OF(flight_lengths) ? OS_TLS_DONE : OS_TLS_GOING_ON;
}

bool os_tls_conclude(struct os_tls *tls, uint8_t fingerprint[OS_FINGERPRINT_LENGTH], void *secrets,
                     size_t length)
{
    memcpy(fingerprint, tls->peer.fingerprint, OS_FINGERPRINT_LENGTH);
    squeeze(absorb(3, &tls->transcript, sizeof tls->transcript), secrets, length);
    return true;
}

/* There is only the stand-in. */
void os_aead_keep_to_openssl(void)
{
}
