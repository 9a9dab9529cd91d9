/* aead_openssl.c: AES-256-GCM by OpenSSL. A cipher is an EVP_CIPHER_CTX. */
#include "os/crypto/aead.h"

#include <openssl/evp.h>
#include <stdlib.h>

/* With a context that has its key, these calls fail only if the library is broken. Going on could
 * then send plain text. */
static void require(int result)
{
    if (result != 1)
        abort();
}

static void *create(const uint8_t key[OS_SECRET_LENGTH], bool seals)
{
    EVP_CIPHER_CTX *context = EVP_CIPHER_CTX_new();
    require(context && EVP_CipherInit_ex(context, EVP_aes_256_gcm(), NULL, key, NULL, seals));
    return context;
}

static void destroy(void *context)
{
    EVP_CIPHER_CTX_free(context);
}

static void seal(void *context, const struct os_aead_header *header, const struct os_span *spans,
                 int32_t span_count, uint8_t *sealed)
{
    int written = 0;
    require(EVP_EncryptInit_ex(context, NULL, NULL, NULL, header->nonce));
    require(EVP_EncryptUpdate(context, NULL, &written, header->bytes, (int)header->length));
    for (int32_t i = 0; i < span_count; i++) {
        require(EVP_EncryptUpdate(context, sealed, &written, spans[i].base, (int)spans[i].length));
        sealed += written;
    }
    require(EVP_EncryptFinal_ex(context, sealed, &written));
    require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, OS_TAG_LENGTH, sealed));
}

static bool open_sealed(void *context, const struct os_aead_header *header, const uint8_t *sealed,
                        size_t length, uint8_t *plain)
{
    int written = 0;
    require(EVP_DecryptInit_ex(context, NULL, NULL, NULL, header->nonce));
    require(EVP_DecryptUpdate(context, NULL, &written, header->bytes, (int)header->length));
    require(EVP_DecryptUpdate(context, plain, &written, sealed, (int)length));
    require(EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, OS_TAG_LENGTH,
                                (void *)(sealed + length)));
    return EVP_DecryptFinal_ex(context, plain + length, &written) == 1;
}

const struct aead_library aead_openssl = {"OpenSSL", create, destroy, seal, open_sealed};
