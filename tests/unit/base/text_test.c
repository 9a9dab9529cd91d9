/* Texts and addresses. */
#include "support/expect.h"

#include "base/address.h"
#include "base/text.h"

static void sanitizing_keeps_text_and_drops_controls(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"plain \xC3\xA9 \xE2\x82\xAC \xF0\x9F\x90\xA6",
         "plain \xC3\xA9 \xE2\x82\xAC \xF0\x9F\x90\xA6"},
        {"a\nb\x1B[2J\x7F", "a?b?[2J?"},
        {"\xC2\x9Bx", "??x"},                     /* The one-character form of ESC [. */
        {"\xC0\x8Ax", "??x"},                     /* An overlong line feed. */
        {"\xED\xA0\x80x", "???x"},                /* A surrogate. */
        {"\xE2\x80\xAEx\xE2\x80\xAC", "???x???"}, /* A right-to-left override, and its end. */
        {"cut \xE2\x82", "cut ??"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char out[64];
        text_sanitize(out, sizeof out, cases[i][0], strlen(cases[i][0]));
        assert_string_equal(out, cases[i][1]);
    }
}

static void quantities_take_the_largest_whole_unit(void **state)
{
    (void)state;
    assert_string_equal(text_size(64 * KIB).text, "64k");
    assert_string_equal(text_size(1408).text, "1408");
    assert_string_equal(text_duration(7200 * SECOND_NS).text, "7200s");
    assert_string_equal(text_duration(321000).text, "321us");
    assert_string_equal(text_rounded_size(3 * MIB / 2).text, "1.5 MiB");
}

static struct address parsed(const char *host)
{
    struct address address;
    assert_true(address_parse_host(host, &address));
    address.port = 80;
    return address;
}

static void addresses_print_and_compare(void **state)
{
    (void)state;
    struct address v4 = parsed("10.1.130.7"), v6 = parsed("ff02::1"), subnet = parsed("10.1.128.0");
    assert_string_equal(address_text(&v4).text, "10.1.130.7:80");
    assert_string_equal(address_text(&v6).text, "[ff02::1]:80");
    assert_true(address_is_multicast(&v6));
    assert_false(address_is_multicast(&v4));
    assert_true(address_in_subnet(&v4, &subnet, 22));
    assert_false(address_in_subnet(&v4, &subnet, 23));
    assert_false(address_in_subnet(&v6, &subnet, 0));
    assert_false(address_parse_host("localhost", &v4));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sanitizing_keeps_text_and_drops_controls),
        cmocka_unit_test(quantities_take_the_largest_whole_unit),
        cmocka_unit_test(addresses_print_and_compare),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
