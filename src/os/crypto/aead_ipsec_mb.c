/* aead_ipsec_mb.c: AES-256-GCM by Intel's ipsec-mb, which uses wider instructions than OpenSSL 3.0
 * does, and costs less for each datagram. */
#include "os/crypto/aead.h"

#include "base/memory.h"

#include <intel-ipsec-mb.h>
#include <openssl/crypto.h>
#include <pthread.h>

/* Only its table of functions for this CPU is used, so all threads can share it. */
static IMB_MGR *manager;
static pthread_once_t manager_once = PTHREAD_ONCE_INIT;

static void open_manager(void)
{
    IMB_MGR *made = alloc_mb_mgr(0);
    IMB_ARCH chosen = IMB_ARCH_NONE;
    if (!made)
        return;
    init_mb_mgr_auto(made, &chosen);
    if (chosen >= IMB_ARCH_SSE && imb_get_errno(made) == 0)
        manager = made;
    else
        free_mb_mgr(made);
}

static void *create(const uint8_t key[OS_SECRET_LENGTH], bool seals)
{
    (void)seals;
    pthread_once(&manager_once, open_manager);
    if (!manager)
        return NULL;
    struct gcm_key_data *schedule = NEW_ALIGNED(struct gcm_key_data);
    IMB_AES256_GCM_PRE(manager, key, schedule);
    return schedule;
}

static void destroy(void *schedule)
{
    OPENSSL_cleanse(schedule, sizeof(struct gcm_key_data));
    free(schedule);
}

static void seal(void *schedule, const struct os_aead_header *header, const struct os_span *spans,
                 int32_t span_count, uint8_t *sealed)
{
    struct gcm_context_data context;
    if (span_count == 1) {
        IMB_AES256_GCM_ENC(manager, schedule, &context, sealed, spans->base, spans->length,
                           header->nonce, header->bytes, header->length, sealed + spans->length,
                           OS_TAG_LENGTH);
        return;
    }
    IMB_AES256_GCM_INIT(manager, schedule, &context, header->nonce, header->bytes, header->length);
    for (const struct os_span *span = spans; span < spans + span_count; span++) {
        IMB_AES256_GCM_ENC_UPDATE(manager, schedule, &context, sealed, span->base, span->length);
        sealed += span->length;
    }
    IMB_AES256_GCM_ENC_FINALIZE(manager, schedule, &context, sealed, OS_TAG_LENGTH);
}

/* The library only computes the tag. Comparing it, in constant time, is the caller's part. */
static bool open_sealed(void *schedule, const struct os_aead_header *header, const uint8_t *sealed,
                        size_t length, uint8_t *plain)
{
    struct gcm_context_data context;
    /* The library writes nothing if it refuses its arguments, and such a call must not pass. */
    uint8_t tag[OS_TAG_LENGTH] = {(uint8_t)~sealed[length]};
    IMB_AES256_GCM_DEC(manager, schedule, &context, plain, sealed, length, header->nonce,
                       header->bytes, header->length, tag, sizeof tag);
    return CRYPTO_memcmp(tag, sealed + length, sizeof tag) == 0;
}

const struct aead_library aead_ipsec_mb = {"ipsec-mb", create, destroy, seal, open_sealed};
