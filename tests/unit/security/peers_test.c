/* The peers file, as people type it. */
#include "security/peers.h"

#include "base/bits.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define DIGITS "00112233445566778899aabbccddeeff00112233445566778899aabbccddee"
#define KEY_1 "sha256:01" DIGITS
#define KEY_2 "sha256:02" DIGITS
#define KEY_3 "sha256:03" DIGITS

static struct peer_list list;
static struct error err;

static int parse(const char *text)
{
    peer_list_free(&list);
    list = (struct peer_list){0};
    return peer_list_parse(&list, text, strlen(text), "peers", &err);
}

static void assert_read(const char *text)
{
    if (parse(text) < 0)
        fail_msg("%s\n%s", err.text, text);
}

static void assert_refusal(const char *text, const char *part)
{
    if (parse(text) == 0 || !strstr(err.text, part))
        fail_msg("expected a refusal with \"%s\" of:\n%s", part, text);
}

static void each_way_to_type_a_line_reads_like_the_clean_one(void **state)
{
    (void)state;
    static const char *const texts[] = {
        "pricer " KEY_1 " publish=10-19@4000 subscribe=20,21\n",
        "\xEF\xBB\xBF# Ours\r\n\r\n\tpricer:\t" KEY_1
        "  Publish = 10 - 19 @ 4000, SUBSCRIBE=20, 21 # x\r",
        "pricer;SHA256:01" DIGITS ";publish=10-19@4000;subscribe=20;21;;",
        "pricer = " KEY_1 " publish: 10-19@4000 subscribe: 20 21",
        "pricer=" KEY_1 " publish=10-19@4000 subscribe=20 subscribe=21",
        "\"pricer\",\"" KEY_1 "\",\"publish=10-19@4000\",subscribe=\"20,21\"",
        "pricer\xC2\xA0" KEY_1 " publish=10\xE2\x80\x93"
        "19@4000 subscribe=20,21",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_read(texts[i]);
        assert_int_equal(list.peers.count, 1);
        const struct trusted_peer *peer = list.peers.items[0];
        assert_string_equal(peer->name, "pricer");
        assert_int_equal(peer->rights.count, 3);
        assert_true(peer_may(peer, PEER_PUBLISH, 19, 4000) &&
                    peer_may(peer, PEER_SUBSCRIBE, 21, 1));
        assert_false(peer_may(peer, PEER_PUBLISH, 19, 4001) ||
                     peer_may(peer, PEER_PUBLISH, 20, 4000));
    }
}

static void a_peer_that_is_commented_out_in_any_style_is_not_trusted(void **state)
{
    (void)state;
    static const char *const texts[] = {"#old " KEY_1,  ";old " KEY_1, " ; old " KEY_1,
                                        "//old " KEY_1, "!old " KEY_1, "--old " KEY_1,
                                        "% " KEY_1};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_read(texts[i]);
        assert_int_equal(list.keys.count, 0);
    }
    assert_refusal("/*\nold " KEY_1 "\n*/", "line 1");
}

static void what_is_ambiguous_or_wrong_is_refused_with_its_line(void **state)
{
    (void)state;
    assert_refusal("\na " KEY_1 " publish=1,001", "line 2: write a stream id without");
    assert_refusal("a " KEY_1 " publish=", "a right lists");
    assert_refusal("a " KEY_1 " publish=9-1", "rising ranges");
    assert_refusal("a " KEY_1 "\n  publish=7", "line 2: a line starts with the peer's name");
    assert_refusal("a " KEY_1 "\nb " KEY_1, "on line 1 already");
    assert_refusal("a " KEY_1 " at=feed.example", "numeric addresses");
    assert_refusal("a " KEY_1 " at=10.0.0.0/33", "numeric addresses");
    assert_refusal("a " KEY_1 " at=10.0.0.1:4000", "numeric addresses");
}

static bool may_be_at(size_t index, const char *host)
{
    struct address address;
    assert_true(address_parse_host(host, &address));
    return peer_list_allows_at(&list, list.peers.items[index], &address);
}

static void a_line_with_addresses_binds_them_and_its_peer_to_each_other(void **state)
{
    (void)state;
    assert_read("near " KEY_1 " at=10.0.0.1, 10.1.0.0/16,fd00::1 [fd01::]/64 publish=7\n"
                "standby " KEY_2 " at=10.0.0.1\n"
                "roaming " KEY_3);
    assert_true(may_be_at(0, "10.0.0.1") && may_be_at(0, "10.1.2.3") && may_be_at(0, "fd00::1") &&
                may_be_at(0, "fd01::9"));
    assert_false(may_be_at(0, "10.0.0.2") || may_be_at(0, "fd00::2"));
    assert_int_equal(list.peers.items[0]->rights.count, 1);
    assert_true(may_be_at(1, "10.0.0.1") && peer_may(list.peers.items[1], PEER_PUBLISH, 1, 1));
    assert_true(may_be_at(2, "10.0.0.2"));
    assert_false(may_be_at(2, "10.1.2.3"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_to_type_a_line_reads_like_the_clean_one),
        cmocka_unit_test(a_peer_that_is_commented_out_in_any_style_is_not_trusted),
        cmocka_unit_test(what_is_ambiguous_or_wrong_is_refused_with_its_line),
        cmocka_unit_test(a_line_with_addresses_binds_them_and_its_peer_to_each_other),
    };
    int failure_count = cmocka_run_group_tests(tests, NULL, NULL);
    peer_list_free(&list);
    return failure_count;
}
