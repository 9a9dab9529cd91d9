/* none.c: stands in for OpenSSL in a build without it. No identity can be had, so the driver
 * refuses the settings for sealing, and nothing calls the rest. */
#include "os/crypto.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,readability-non-const-parameter) */

int os_identity_create(const char *path, struct error *err)
{
    return error_refuse(err, ERROR_NOT_SUPPORTED,
                        "this program cannot seal, since it lacks OpenSSL; link it with "
                        "libskua-full, from a build with -DSKUA_SEALING=ON");
}

struct os_identity *os_identity_load(const char *path, struct error *err)
{
    os_identity_create(path, err);
    return NULL;
}

void os_identity_free(struct os_identity *identity)
{
}
void os_forbid_core_dumps(void)
{
}
void os_identity_fingerprint(const struct os_identity *identity,
                             uint8_t fingerprint[OS_FINGERPRINT_LENGTH])
{
    abort();
}
void os_secret_random(void *bytes, size_t length)
{
    abort();
}
void os_hmac(const uint8_t key[OS_SECRET_LENGTH], const void *bytes, size_t length,
             uint8_t digest[OS_SECRET_LENGTH])
{
    abort();
}
struct os_aead *os_aead_new(const uint8_t key[OS_SECRET_LENGTH], bool seals)
{
    abort();
}
void os_aead_free(struct os_aead *aead)
{
    abort();
}
void os_aead_seal(struct os_aead *aead, const struct os_aead_header *header,
                  const struct os_span *spans, int32_t span_count, uint8_t *sealed)
{
    abort();
}
bool os_aead_open(struct os_aead *aead, const struct os_aead_header *header, const uint8_t *sealed,
                  size_t length, uint8_t *plain)
{
    abort();
}
struct os_tls *os_tls_new(const struct os_identity *identity, bool is_initiator)
{
    abort();
}
void os_tls_free(struct os_tls *tls)
{
    abort();
}
enum os_tls_state os_tls_step(struct os_tls *tls, struct os_span flight, struct os_span *answer)
{
    abort();
}
bool os_tls_conclude(struct os_tls *tls, uint8_t fingerprint[OS_FINGERPRINT_LENGTH], void *secrets,
                     size_t length)
{
    abort();
}
void os_aead_keep_to_openssl(void)
{
}
const char *os_aead_library_name(void)
{
    abort();
}
/* NOLINTEND(misc-unused-parameters,readability-non-const-parameter) */
