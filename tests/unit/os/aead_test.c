/* AES-256-GCM on each library: the published vectors, and the libraries against each other. */
#include "support/expect.h"

#include "base/random.h"
#include "os/crypto/aead.h"

static const struct aead_library *const libraries[] = {
    &aead_openssl,
#ifdef SKUA_IPSEC_MB
    &aead_ipsec_mb,
#endif
};

#define ZERO_KEY "0000000000000000000000000000000000000000000000000000000000000000"
#define KEY "feffe9928665731c6d6a8f9467308308feffe9928665731c6d6a8f9467308308"
#define PLAIN                                                          \
    "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72" \
    "1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39"
#define CIPHER                                                         \
    "522dc1f099567d07f47f37a32a84427d643a8cdcbfe5c0c97598a2bd2555d1aa" \
    "8cb08e48590dbb3da7b08b1056828838c5f61e6393ba7a0abcc9f662"

/* Test cases 13 to 16 of McGrew and Viega, "The Galois/Counter Mode of Operation". */
static const struct vector {
    const char *key, *nonce, *header, *plain, *sealed;
} vectors[] = {
    {ZERO_KEY, "000000000000000000000000", "", "", "530f8afbc74536b9a963b4f1c4cb738b"},
    {ZERO_KEY, "000000000000000000000000", "", "00000000000000000000000000000000",
     "cea7403d4d606b6e074ec5d3baf39d18d0d1c8a799996bf0265b98b5d48ab919"},
    {KEY, "cafebabefacedbaddecaf888", "", PLAIN "1aafd255",
     CIPHER "898015adb094dac5d93471bdec1a502270e3cc6c"},
    {KEY, "cafebabefacedbaddecaf888", "feedfacedeadbeeffeedfacedeadbeefabaddad2", PLAIN,
     CIPHER "76fc6ece0f4e1768cddf8853bb2d551b"},
};

struct decoded {
    uint8_t bytes[96];
    size_t length;
};

static struct decoded decode(const char *hex)
{
    struct decoded out = {0};
    for (; *hex; hex += 2)
        out.bytes[out.length++] = (uint8_t)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16);
    return out;
}

static void check_vector(const struct aead_library *library, const struct vector *vector)
{
    struct decoded key = decode(vector->key), nonce = decode(vector->nonce);
    struct decoded extra = decode(vector->header), plain = decode(vector->plain);
    struct decoded sealed = decode(vector->sealed), out = {0};
    struct os_aead_header header = {nonce.bytes, extra.bytes, extra.length};
    void *sealer = library->create(key.bytes, true), *opener = library->create(key.bytes, false);
    assert_true(sealer && opener);

    library->seal(sealer, &header, &(struct os_span){plain.bytes, plain.length}, 1, out.bytes);
    assert_memory_equal(out.bytes, sealed.bytes, sealed.length);
    for (size_t bit = 0; bit < 8 * (sealed.length + extra.length); bit++) {
        size_t at = bit / 8;
        uint8_t *byte = at < sealed.length ? &sealed.bytes[at] : &extra.bytes[at - sealed.length];
        *byte ^= (uint8_t)(1 << bit % 8);
        assert_false(library->open(opener, &header, sealed.bytes, plain.length, out.bytes));
        *byte ^= (uint8_t)(1 << bit % 8);
    }
    assert_true(library->open(opener, &header, sealed.bytes, plain.length, out.bytes));
    assert_memory_equal(out.bytes, plain.bytes, plain.length);
    library->destroy(sealer);
    library->destroy(opener);
}

static void each_library_gives_the_published_vectors_and_notices_any_flipped_bit(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(libraries); i++) {
        for (size_t j = 0; j < COUNT_OF(vectors); j++)
            check_vector(libraries[i], &vectors[j]);
    }
}

static void what_one_seals_in_pieces_each_other_opens(void **state)
{
    (void)state;
    static uint8_t plain[65536], sealed[sizeof plain + OS_TAG_LENGTH], opened[sizeof plain];
    struct random random = {0};
    for (size_t i = 0; i < sizeof plain; i++)
        plain[i] = (uint8_t)random_i32(&random);

    for (size_t round = 0; round < 400; round++) {
        size_t length = (size_t)random_below(&random, round % 20 == 0 ? 65536 : 1500);
        size_t cut = (size_t)random_below(&random, (int64_t)length + 1);
        const uint8_t *key = plain + round;
        struct os_aead_header header = {plain + 2 * round, plain + 3 * round, 16};
        struct os_span pieces[] = {{plain, cut}, {plain + cut, length - cut}};

        const struct aead_library *from = libraries[round % COUNT_OF(libraries)];
        void *sealer = from->create(key, true);
        from->seal(sealer, &header, pieces, 2, sealed);
        from->destroy(sealer);
        for (size_t i = 0; i < COUNT_OF(libraries); i++) {
            void *opener = libraries[i]->create(key, false);
            assert_true(libraries[i]->open(opener, &header, sealed, length, opened));
            assert_memory_equal(opened, plain, length);
            libraries[i]->destroy(opener);
        }
    }
}

static void the_fastest_library_is_used_unless_openssl_is_asked_for(void **state)
{
    (void)state;
    assert_string_equal(os_aead_library_name(), libraries[COUNT_OF(libraries) - 1]->name);
    os_aead_keep_to_openssl();
    assert_string_equal(os_aead_library_name(), "OpenSSL");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_library_gives_the_published_vectors_and_notices_any_flipped_bit),
        cmocka_unit_test(what_one_seals_in_pieces_each_other_opens),
        cmocka_unit_test(the_fastest_library_is_used_unless_openssl_is_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
