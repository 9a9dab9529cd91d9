/* crypto.h: the ciphers and the TLS 1.3 exchange that sealing is built from. Skua implements none
 * of them: they are OpenSSL's. A build without OpenSSL has no identity, and so never reaches the
 * rest.
 *
 * Threads:   an identity may be shared. Each other object belongs to one thread at a time.
 * Ownership: each `new` has its `free`, which wipes the secrets and ignores NULL. As with memory, a
 *            library that cannot make a cipher or random bytes aborts the process. */
#pragma once

#include "base/error.h"
#include "os/socket.h"

enum {
    OS_SECRET_LENGTH = 32,
    OS_FINGERPRINT_LENGTH = 32,
    OS_NONCE_LENGTH = 12,
    OS_TAG_LENGTH = 16
};

/* Bytes that are fit for keys, which those of os_random_seed are not. */
void os_secret_random(void *bytes, size_t length);

/* HMAC-SHA-256. */
void os_hmac(const uint8_t key[OS_SECRET_LENGTH], const void *bytes, size_t length,
             uint8_t digest[OS_SECRET_LENGTH]);

/* ---- AES-256-GCM. One object either seals or opens. ---- */

struct os_aead;

/* What is authenticated together with a text, and is not encrypted. */
struct os_aead_header {
    const uint8_t *nonce; /* OS_NONCE_LENGTH bytes. */
    const void *bytes;
    size_t length;
};

struct os_aead *os_aead_new(const uint8_t key[OS_SECRET_LENGTH], bool seals);
void os_aead_free(struct os_aead *aead);

/* From now on this process makes its ciphers with OpenSSL, even where it has a faster library. */
void os_aead_keep_to_openssl(void);

/* The library that a new cipher would come from. */
const char *os_aead_library_name(void);

/* Writes the encrypted bytes of the spans, and then the tag. */
void os_aead_seal(struct os_aead *aead, const struct os_aead_header *header,
                  const struct os_span *spans, int32_t span_count, uint8_t *sealed);

/* `sealed` holds `length` bytes and then the tag. If this returns false, `plain` holds bytes that
 * must not be used. The two must not overlap. */
bool os_aead_open(struct os_aead *aead, const struct os_aead_header *header, const uint8_t *sealed,
                  size_t length, uint8_t *plain);

/* ---- A driver's own P-256 key. ---- */

struct os_identity;

/* Makes a new key in a PEM file that only its owner can read. Fails with EEXIST if there is one. */
int os_identity_create(const char *path, struct error *err);

/* Returns NULL on failure. */
struct os_identity *os_identity_load(const char *path, struct error *err);
void os_identity_free(struct os_identity *identity);

/* The SHA-256 of the public key, as DER encodes it in a certificate. */
void os_identity_fingerprint(const struct os_identity *identity,
                             uint8_t fingerprint[OS_FINGERPRINT_LENGTH]);

/* Keeps this process's memory out of core dumps, and from debuggers that lack a privilege. */
void os_forbid_core_dumps(void);

/* ---- One TLS 1.3 handshake. Each end has a certificate, and the caller moves the bytes. ---- */

struct os_tls;

enum os_tls_state { OS_TLS_FAILED, OS_TLS_GOING_ON, OS_TLS_DONE };

struct os_tls *os_tls_new(const struct os_identity *identity, bool is_initiator);
void os_tls_free(struct os_tls *tls);

/* Takes the other end's flight, which is empty for an initiator's first step, and writes ours.
 * `answer->length` is the room before the call, and the length of our flight after it. */
enum os_tls_state os_tls_step(struct os_tls *tls, struct os_span flight, struct os_span *answer);

/* After OS_TLS_DONE: gives the fingerprint of the key that the other end has proved to have, which
 * the caller must judge, and secret bytes that are the same at both ends. */
bool os_tls_conclude(struct os_tls *tls, uint8_t fingerprint[OS_FINGERPRINT_LENGTH], void *secrets,
                     size_t length);
