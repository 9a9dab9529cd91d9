/* tls_openssl.c: keys, the TLS handshake, HMAC and secret random bytes, by OpenSSL. */
#include "os/crypto.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <sys/prctl.h>
#include <unistd.h>

#define EXPORT_LABEL "EXPORTER-skua-sealing-1"

/* The ALPN list, in which each name follows its length. */
static const unsigned char protocol[] = "\x06skua/1";
enum { PROTOCOL_LENGTH = sizeof protocol - 1 };

struct os_identity {
    SSL_CTX *context;
    uint8_t fingerprint[OS_FINGERPRINT_LENGTH];
};

void os_secret_random(void *bytes, size_t length)
{
    if (RAND_priv_bytes(bytes, (int)length) != 1)
        abort();
}

void os_hmac(const uint8_t key[OS_SECRET_LENGTH], const void *bytes, size_t length,
             uint8_t digest[OS_SECRET_LENGTH])
{
    if (!HMAC(EVP_sha256(), key, OS_SECRET_LENGTH, bytes, length, digest, NULL))
        abort();
}

void os_forbid_core_dumps(void)
{
    prctl(PR_SET_DUMPABLE, 0);
}

/* ---- Identities. ---- */

int os_identity_create(const char *path, struct error *err)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_set(err, errno, "cannot create %s", path);
    EVP_PKEY *key = EVP_EC_gen("P-256");
    BIO *file = BIO_new_fd(fd, BIO_CLOSE);
    bool is_written = key && file &&
                      PEM_write_bio_PrivateKey(file, key, NULL, NULL, 0, NULL, NULL) == 1 &&
                      fsync(fd) == 0;
    int cause = errno;
    BIO_free(file);
    EVP_PKEY_free(key);
    if (is_written)
        return 0;
    unlink(path);
    return error_set(err, cause, "cannot write a key to %s", path);
}

static bool fingerprint_of(const EVP_PKEY *key, uint8_t fingerprint[OS_FINGERPRINT_LENGTH])
{
    unsigned char *der = NULL;
    int length = key ? i2d_PUBKEY(key, &der) : 0;
    bool is_done =
        length > 0 && EVP_Digest(der, (size_t)length, fingerprint, NULL, EVP_sha256(), NULL) == 1;
    OPENSSL_free(der);
    return is_done;
}

/* TLS wants a certificate. Nothing in this one matters but its key. */
static X509 *self_signed(EVP_PKEY *key)
{
    X509 *certificate = X509_new();
    if (certificate && X509_set_pubkey(certificate, key) == 1 &&
        ASN1_TIME_set(X509_getm_notBefore(certificate), 0) &&
        ASN1_TIME_set(X509_getm_notAfter(certificate), 0) &&
        X509_sign(certificate, key, EVP_sha256()) > 0)
        return certificate;
    X509_free(certificate);
    return NULL;
}

/* No chain is checked, since keys are pinned. The handshake still proves that the other end has the
 * private key of its certificate, and the caller of os_tls_conclude judges that key. */
static int accept_certificate(X509_STORE_CTX *store, void *unused)
{
    (void)store, (void)unused;
    return 1;
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *chosen_length,
                           const unsigned char *offered, unsigned offered_length, void *unused)
{
    (void)ssl, (void)unused;
    return SSL_select_next_proto((unsigned char **)chosen, chosen_length, protocol, PROTOCOL_LENGTH,
                                 offered, offered_length) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

static bool configure(SSL_CTX *context, EVP_PKEY *key)
{
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_clear_options(context, SSL_OP_ENABLE_MIDDLEBOX_COMPAT);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_mode(context, SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, NULL);
    SSL_CTX_set_cert_verify_callback(context, accept_certificate, NULL);
    SSL_CTX_set_alpn_select_cb(context, choose_protocol, NULL);
    X509 *certificate = self_signed(key);
    /* With one group the server never asks for a second hello, so there are always three flights.
     */
    bool is_done = certificate && SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
                   SSL_CTX_set_ciphersuites(context, "TLS_AES_256_GCM_SHA384") == 1 &&
                   SSL_CTX_set1_groups_list(context, "X25519") == 1 &&
                   SSL_CTX_set1_sigalgs_list(context, "ECDSA+SHA256") == 1 &&
                   SSL_CTX_set_num_tickets(context, 0) == 1 &&
                   SSL_CTX_set_alpn_protos(context, protocol, PROTOCOL_LENGTH) == 0 &&
                   SSL_CTX_use_certificate(context, certificate) == 1 &&
                   SSL_CTX_use_PrivateKey(context, key) == 1;
    X509_free(certificate);
    return is_done;
}

/* Returns NULL unless the file holds a P-256 key. The empty password keeps OpenSSL from prompting.
 */
static EVP_PKEY *read_key(BIO *source)
{
    char curve[32] = "";
    EVP_PKEY *key = PEM_read_bio_PrivateKey(source, NULL, NULL, "");
    if (key && EVP_PKEY_get_group_name(key, curve, sizeof curve, NULL) == 1 &&
        strcmp(curve, SN_X9_62_prime256v1) == 0)
        return key;
    EVP_PKEY_free(key);
    return NULL;
}

struct os_identity *os_identity_load(const char *path, struct error *err)
{
    BIO *file = BIO_new_file(path, "re");
    if (!file) {
        error_record(err, ERROR_GENERIC, errno, "cannot open %s", path);
        ERR_clear_error();
        return NULL;
    }
    EVP_PKEY *key = read_key(file);
    BIO_free(file);

    struct os_identity *identity = NEW(struct os_identity);
    identity->context = SSL_CTX_new(TLS_method());
    if (!key || !identity->context || !configure(identity->context, key) ||
        !fingerprint_of(key, identity->fingerprint)) {
        error_record(
            err, ERROR_GENERIC, 0,
            key ? "OpenSSL cannot set up TLS 1.3 with the key in %s; check its configuration"
                : "%s holds no P-256 private key in PEM without a password; make one with `skua "
                  "key FILE`",
            path);
        os_identity_free(identity);
        identity = NULL;
    }
    EVP_PKEY_free(key);
    ERR_clear_error();
    return identity;
}

void os_identity_free(struct os_identity *identity)
{
    if (identity)
        SSL_CTX_free(identity->context);
    free(identity);
}

void os_identity_fingerprint(const struct os_identity *identity,
                             uint8_t fingerprint[OS_FINGERPRINT_LENGTH])
{
    memcpy(fingerprint, identity->fingerprint, OS_FINGERPRINT_LENGTH);
}

/* ---- Handshakes. A struct os_tls is an SSL that reads and writes memory. ---- */

struct os_tls *os_tls_new(const struct os_identity *identity, bool is_initiator)
{
    SSL *ssl = SSL_new(identity->context);
    BIO *input = BIO_new(BIO_s_mem()), *output = BIO_new(BIO_s_mem());
    if (!ssl || !input || !output)
        abort();
    SSL_set_bio(ssl, input, output);
    (is_initiator ? SSL_set_connect_state : SSL_set_accept_state)(ssl);
    return (struct os_tls *)ssl;
}

void os_tls_free(struct os_tls *tls)
{
    SSL_free((SSL *)tls);
}

enum os_tls_state os_tls_step(struct os_tls *tls, struct os_span flight, struct os_span *answer)
{
    SSL *ssl = (SSL *)tls;
    ERR_clear_error();
    if (flight.length > 0)
        BIO_write(SSL_get_rbio(ssl), flight.base, (int)flight.length);
    int rc = SSL_do_handshake(ssl);
    enum os_tls_state state = rc == 1                                         ? OS_TLS_DONE
                              : SSL_get_error(ssl, rc) == SSL_ERROR_WANT_READ ? OS_TLS_GOING_ON
                                                                              : OS_TLS_FAILED;
    ERR_clear_error();
    int length = BIO_read(SSL_get_wbio(ssl), answer->base, (int)answer->length);
    answer->length = length > 0 ? (size_t)length : 0;
    return BIO_pending(SSL_get_wbio(ssl)) > 0 ? OS_TLS_FAILED : state;
}

bool os_tls_conclude(struct os_tls *tls, uint8_t fingerprint[OS_FINGERPRINT_LENGTH], void *secrets,
                     size_t length)
{
    SSL *ssl = (SSL *)tls;
    const X509 *certificate = SSL_get0_peer_certificate(ssl);
    const unsigned char *chosen;
    unsigned chosen_length = 0;
    SSL_get0_alpn_selected(ssl, &chosen, &chosen_length);
    return SSL_is_init_finished(ssl) && chosen_length > 0 && certificate &&
           fingerprint_of(X509_get0_pubkey(certificate), fingerprint) &&
           SSL_export_keying_material(ssl, secrets, length, EXPORT_LABEL, strlen(EXPORT_LABEL),
                                      NULL, 0, 0) == 1;
}
