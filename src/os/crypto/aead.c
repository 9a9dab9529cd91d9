/* aead.c: gives each cipher to the fastest library that this build has and this CPU can run. */
#include "os/crypto/aead.h"

#include "base/bits.h"
#include "base/memory.h"

#include <stdatomic.h>

struct os_aead {
    const struct aead_library *library;
    void *cipher;
};

/* The fastest comes first. OpenSSL comes last, and runs on any CPU. */
static const struct aead_library *const libraries[] = {
#ifdef SKUA_IPSEC_MB
    &aead_ipsec_mb,
#endif
    &aead_openssl,
};

static atomic_size_t first_choice;

void os_aead_keep_to_openssl(void)
{
    atomic_store(&first_choice, COUNT_OF(libraries) - 1);
}

struct os_aead *os_aead_new(const uint8_t key[OS_SECRET_LENGTH], bool seals)
{
    struct os_aead *aead = NEW(struct os_aead);
    for (size_t i = atomic_load(&first_choice); !aead->cipher && i < COUNT_OF(libraries); i++) {
        aead->library = libraries[i];
        aead->cipher = aead->library->create(key, seals);
    }
    return aead;
}

void os_aead_free(struct os_aead *aead)
{
    if (aead)
        aead->library->destroy(aead->cipher);
    free(aead);
}

const char *os_aead_library_name(void)
{
    struct os_aead *aead = os_aead_new((const uint8_t[OS_SECRET_LENGTH]){0}, true);
    const char *name = aead->library->name;
    os_aead_free(aead);
    return name;
}

void os_aead_seal(struct os_aead *aead, const struct os_aead_header *header,
                  const struct os_span *spans, int32_t span_count, uint8_t *sealed)
{
    aead->library->seal(aead->cipher, header, spans, span_count, sealed);
}

bool os_aead_open(struct os_aead *aead, const struct os_aead_header *header, const uint8_t *sealed,
                  size_t length, uint8_t *plain)
{
    return aead->library->open(aead->cipher, header, sealed, length, plain);
}
