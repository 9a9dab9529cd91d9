/* aead.h: the libraries that can do AES-256-GCM. They give the same bytes, so drivers need not
 * agree on one. Private to this folder and its test.
 *
 * Threads: as for struct os_aead in os/crypto.h. */
#pragma once

#include "os/crypto.h"

struct aead_library {
    const char *name;

    /* Returns the cipher's state, or NULL if the library cannot run on this CPU. */
    void *(*create)(const uint8_t key[OS_SECRET_LENGTH], bool seals);
    void (*destroy)(void *cipher);
    void (*seal)(void *cipher, const struct os_aead_header *header, const struct os_span *spans,
                 int32_t span_count, uint8_t *sealed);
    bool (*open)(void *cipher, const struct os_aead_header *header, const uint8_t *sealed,
                 size_t length, uint8_t *plain);
};

extern const struct aead_library aead_openssl;

#ifdef SKUA_IPSEC_MB
extern const struct aead_library aead_ipsec_mb;
#endif
