#include "net/sealed/keys.h"

#include "base/bits.h"

#include <assert.h>

/* RFC 9001 allows AES-GCM 2^52 forgeries, and fewer if datagrams are as long as 64 KiB. */
#define MOST_FAILURES (UINT64_C(1) << 36)

/* RFC 9001 keeps the previous key for three probe time-outs, each of which is about a second on a
 * path of which nothing is known. */
#define PREVIOUS_EPOCH_NS (3 * SECOND_NS)

enum { WINDOW_WORDS = REPLAY_WINDOW_BITS / 64 };

/* HKDF-Expand for one block is an HMAC of the label and the byte 1. `out` may be the secret. */
static void expand(const uint8_t secret[OS_SECRET_LENGTH], const char *label, uint8_t *out,
                   size_t length)
{
    uint8_t input[16], block[OS_SECRET_LENGTH];
    size_t label_length = strlen(label);
    memcpy(input, label, label_length + 1);
    input[label_length] = 1;
    os_hmac(secret, input, label_length + 1, block);
    memcpy(out, block, length);
    explicit_bzero(block, sizeof block);
}

static void derive(struct epoch_key *key, const struct sealed_secret *secret, bool seals)
{
    struct key_material *material = &key->material;
    expand(secret->bytes, "skua key", material->key, sizeof material->key);
    expand(secret->bytes, "skua iv", material->iv, sizeof material->iv);
    key->aead = os_aead_new(material->key, seals);
}

static void advance(struct sealed_secret *secret)
{
    expand(secret->bytes, "skua next", secret->bytes, sizeof secret->bytes);
}

static void make_nonce(const struct epoch_key *key, uint32_t counter,
                       uint8_t nonce[OS_NONCE_LENGTH])
{
    uint32_t last;
    memcpy(nonce, key->material.iv, OS_NONCE_LENGTH);
    memcpy(&last, nonce + OS_NONCE_LENGTH - sizeof last, sizeof last);
    last ^= counter;
    memcpy(nonce + OS_NONCE_LENGTH - sizeof last, &last, sizeof last);
}

/* ---- Sealing. ---- */

void sealing_key_init(struct sealing_key *key, const struct sealed_secret *secret,
                      uint32_t epoch_datagrams)
{
    *key = (struct sealing_key){.secret = *secret, .epoch_datagrams = epoch_datagrams};
    derive(&key->key, secret, true);
}

void sealing_key_free(struct sealing_key *key)
{
    os_aead_free(key->key.aead);
    explicit_bzero(key, sizeof *key);
}

void sealing_key_seal(struct sealing_key *key, enum sealed_kind kind, const struct os_span *spans,
                      int32_t span_count, uint8_t *datagram)
{
    assert(!sealing_key_is_spent(key));
    struct sealed_header header = {key->counter, SEALED_VERSION, (uint8_t)kind, key->epoch,
                                   key->secret.key_id};
    uint8_t nonce[OS_NONCE_LENGTH];
    make_nonce(&key->key, header.counter, nonce);
    memcpy(datagram, &header, sizeof header);
    os_aead_seal(key->key.aead, &(struct os_aead_header){nonce, &header, sizeof header}, spans,
                 span_count, datagram + sizeof header);
    if (LIKELY(++key->counter < key->epoch_datagrams))
        return;
    os_aead_free(key->key.aead);
    advance(&key->secret);
    derive(&key->key, &key->secret, true);
    key->epoch++;
    key->counter = 0;
}

/* ---- Replay. The window is a ring of words, whose oldest word counts as already gone. ---- */

static bool is_replay(const struct replay_window *window, uint32_t counter)
{
    if (counter >= window->end)
        return false;
    return counter < window->floor || window->end - counter > REPLAY_WINDOW_BITS - 64 ||
           (window->seen[counter / 64 % WINDOW_WORDS] >> counter % 64 & 1);
}

static void mark_seen(struct replay_window *window, uint32_t counter)
{
    if (counter >= window->end) {
        uint32_t first_new = (window->end + 63) / 64;
        for (uint32_t word = first_new; word <= counter / 64 && word - first_new < WINDOW_WORDS;
             word++)
            window->seen[word % WINDOW_WORDS] = 0;
        window->end = counter + 1;
    }
    window->seen[counter / 64 % WINDOW_WORDS] |= UINT64_C(1) << counter % 64;
}

/* ---- Opening. ---- */

/* The next key is made ahead, so that the time which a forgery takes says nothing about its epoch.
 */
static void prepare_next(struct opening_key *key)
{
    advance(&key->next_secret);
    derive(&key->next, &key->next_secret, false);
}

void opening_key_init(struct opening_key *key, const struct sealed_secret *secret, uint16_t epoch,
                      uint32_t counter)
{
    *key = (struct opening_key){.next_secret = *secret, .epoch = epoch};
    key->windows[epoch & 1].floor = key->windows[epoch & 1].end = counter;
    derive(&key->present, secret, false);
    prepare_next(key);
}

void opening_key_free(struct opening_key *key)
{
    os_aead_free(key->previous.aead);
    os_aead_free(key->present.aead);
    os_aead_free(key->next.aead);
    explicit_bzero(key, sizeof *key);
}

void opening_key_tend(struct opening_key *key, int64_t now_ns)
{
    if (!key->previous.aead)
        return;
    if (key->previous_until_ns == 0)
        key->previous_until_ns = now_ns + PREVIOUS_EPOCH_NS;
    if (now_ns < key->previous_until_ns)
        return;
    os_aead_free(key->previous.aead);
    key->previous.aead = NULL;
    explicit_bzero(&key->previous.material, sizeof key->previous.material);
}

static void enter_next_epoch(struct opening_key *key)
{
    os_aead_free(key->previous.aead);
    key->previous = key->present;
    key->previous_until_ns = 0;
    key->present = key->next;
    key->windows[++key->epoch & 1] = (struct replay_window){0};
    prepare_next(key);
}

enum open_result opening_key_open(struct opening_key *key, const struct sealed_header *header,
                                  const uint8_t *datagram, size_t length, uint8_t *plain)
{
    int ahead = header->epoch - key->epoch;
    if (UNLIKELY(ahead > 1 || key->failure_count >= MOST_FAILURES))
        return OPEN_NO_KEY;
    if (UNLIKELY(header->counter >= EPOCH_DATAGRAMS))
        return OPEN_FORGED;
    const struct epoch_key *chosen = ahead == 0  ? &key->present
                                     : ahead > 0 ? &key->next
                                                 : &key->previous;
    struct replay_window *window = &key->windows[header->epoch & 1];
    if (ahead < -1 || !chosen->aead || (ahead <= 0 && is_replay(window, header->counter)))
        return OPEN_REPLAYED;

    uint8_t nonce[OS_NONCE_LENGTH];
    make_nonce(chosen, header->counter, nonce);
    if (UNLIKELY(!os_aead_open(chosen->aead,
                               &(struct os_aead_header){nonce, header, sizeof *header},
                               datagram + sizeof *header, length - SEALED_OVERHEAD, plain))) {
        key->failure_count++;
        return OPEN_FORGED;
    }
    if (UNLIKELY(ahead > 0))
        enter_next_epoch(key);
    mark_seen(window, header->counter);
    return OPENED;
}

/* ---- Passing keys on. ---- */

void sealing_key_save(const struct sealing_key *key, struct saved_sealing_key *saved)
{
    *saved = (struct saved_sealing_key){
        .secret = key->secret, .counter = key->counter, .epoch = key->epoch};
}

void sealing_key_restore(struct sealing_key *key, const struct saved_sealing_key *saved,
                         uint32_t epoch_datagrams)
{
    sealing_key_init(key, &saved->secret, epoch_datagrams);
    key->epoch = saved->epoch;
    key->counter = saved->counter;
}

void opening_key_save(const struct opening_key *key, struct saved_opening_key *saved)
{
    *saved = (struct saved_opening_key){.next_secret = key->next_secret,
                                        .previous = key->previous.material,
                                        .present = key->present.material,
                                        .failure_count = key->failure_count,
                                        .epoch = key->epoch,
                                        .has_previous = key->previous.aead != NULL,
                                        .windows = {key->windows[0], key->windows[1]}};
}

void opening_key_restore(struct opening_key *key, const struct saved_opening_key *saved)
{
    *key = (struct opening_key){.next_secret = saved->next_secret,
                                .epoch = saved->epoch,
                                .present = {os_aead_new(saved->present.key, false), saved->present},
                                .windows = {saved->windows[0], saved->windows[1]},
                                .failure_count = saved->failure_count};
    if (saved->has_previous)
        key->previous =
            (struct epoch_key){os_aead_new(saved->previous.key, false), saved->previous};
    derive(&key->next, &key->next_secret, false);
}
