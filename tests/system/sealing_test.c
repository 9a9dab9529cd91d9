/* Drivers that seal, with real keys and real OpenSSL. */
#include "support/keys.h"
#include "support/system.h"
#include "support/take_over.h"

#include "base/random.h"
#include "driver/takeover/journal/format.h"
#include "driver/takeover/journal/saved_state.h"
#include "net/sealed/format.h"
#include "security/peers.h"

#include <netinet/in.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#define A SEALED_AS("a")
#define B SEALED_AS("b")
#define GROUP "aeron:udp?endpoint=239.1.1.1:4020|interface=127.0.0.1|fc=min"
#define RESPONSE "aeron:udp?control=127.0.0.1:4030|control-mode=response"
#define DYNAMIC "aeron:udp?control=127.0.0.1:4010|control-mode=dynamic"

static void assert_all_flow(const struct pair *pairs, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_flows(pairs[i]);
        assert_undisturbed(pairs[i].reader);
    }
}

static void each_shape_survives_take_overs_and_kills_of_either_end(void)
{
    make_keys();
    struct skuad *a = SKUAD(A), *b = SKUAD(B);
    struct pair pairs[] = {pair_start(a, b, UDP, 1), pair_start(a, b, GROUP, 2),
                           pair_start(b, a, DYNAMIC, 3),
                           pair_start(a, a, "aeron:udp?endpoint=[::1]:4002", 4)};
    for (int round = 0; round < 4; round++) {
        for (size_t i = 0; i < COUNT_OF(pairs); i++)
            writer_offer(pairs[i].writer, 20);
        skuad_replace(round % 2 ? b : a, round < 2 ? LIVE : KILLED,
                      round % 2 ? TAKE_OVER(b, B) : TAKE_OVER(a, A));
        assert_all_flow(pairs, COUNT_OF(pairs));
    }
}

static void a_response_stream_stays_tied_to_its_peer_through_a_take_over(void)
{
    make_keys();
    struct skuad *a = SKUAD(A), *b = SKUAD(B);
    struct reader *answers = subscribe(a, RESPONSE, 2);
    int64_t id = skua_subscription_registration_id(answers->subscription);
    struct pair request = {.writer = publish(a, format(UDP "|response-correlation-id=%jd", id), 1),
                           .reader = subscribe(b, UDP, 1)};
    assert_flows(request);
    skuad_replace(b, LIVE, TAKE_OVER(b, B));
    id = skua_image_id(reader_image(request.reader));
    struct pair pairs[] = {
        request,
        {.writer = publish(b, format(RESPONSE "|response-correlation-id=%jd", id), 2),
         .reader = answers}};
    assert_flows(pairs[1]);
    skuad_replace(b, KILLED, TAKE_OVER(b, B));
    assert_all_flow(pairs, COUNT_OF(pairs));

    struct saved_state state = {0};
    struct error err;
    int tied_count = 0;
    assert_int_equal(saved_state_read(&state, b->dir, &err), 0);
    ARRAY_EACH (struct saved_record *, record, &state.records)
        tied_count +=
            (*record)->kind == RECORD_PUBLICATION && (*record)->publication.response_peer_tag != 0;
    saved_state_free(&state);
    assert_int_equal(tied_count, 1);
}

static void a_live_site_moves_to_sealing_one_driver_at_a_time(void)
{
    static const char *const modes[] = {"skua.security.mode=accept", "skua.security.mode=send",
                                        "skua.security.mode=require"};
    make_keys();
    struct skuad *a = SKUAD(NULL), *b = SKUAD(NULL);
    struct pair pairs[] = {pair_start(a, b, UDP, 1), pair_start(b, a, OTHER_UDP, 2),
                           pair_start(a, b, GROUP, 3), pair_start(b, a, GROUP, 4)};
    for (size_t step = 0; step < COUNT_OF(modes); step++) {
        skuad_replace(a, LIVE, TAKE_OVER(a, A, modes[step]));
        assert_all_flow(pairs, COUNT_OF(pairs));
        skuad_replace(b, LIVE, TAKE_OVER(b, B, modes[step]));
        assert_all_flow(pairs, COUNT_OF(pairs));
    }
}

static void a_successor_goes_back_to_plain_text_only_if_told_to(void)
{
    make_keys();
    struct skuad *driver = SKUAD(A);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, NULL)), "in plain text");
    skuad_kill(driver, SIGKILL);
    assert_contains(skuad_fail_to_start(&(struct skuad_options){.dir = driver->dir}),
                    "in plain text");

    /* The first release refuses every version above 1. */
    struct journal_header header;
    memcpy(&header, file_read(format("%s/" JOURNAL_FILE_NAME, driver->dir)), sizeof header);
    assert_int_equal(header.version, 2);

    skuad_replace(driver, KILLED, TAKE_OVER(driver, "skua.security.mode=off"));
    assert_flows(pair);
}

#define PLAIN_ENDPOINTS                                                            \
    "skua.security.plain.endpoints=127.0.0.1:4050, 127.0.0.1:4051,127.0.0.1:4010 " \
    "239.1.1.1:4020"

static void assert_publication_is_refused(struct skuad *driver, const char *uri, const char *part)
{
    struct skua_publication *publication = NULL;
    driver->errors_expected = true;
    assert_refused(skua_publication_add(driver->client, uri, 9, 0, &publication), 11, part);
}

static void listed_endpoints_reach_a_driver_that_does_not_seal(void)
{
    make_keys();
    struct skuad *a = SKUAD(A, PLAIN_ENDPOINTS), *b = SKUAD(B), *plain = SKUAD(NULL);
    const char *const path = "aeron:udp?endpoint=127.0.0.1:4051";
    struct pair merged = {publish(plain, path, 2),
                          subscribe(a, "aeron:udp?control-mode=manual", 2)};
    assert_ok(skua_subscription_add_destination(merged.reader->subscription, path, 0, NULL));
    struct pair pairs[] = {pair_start(a, plain, "aeron:udp?endpoint=127.0.0.1:4050|ats=false", 1),
                           merged, pair_start(a, plain, DYNAMIC, 3), pair_start(plain, a, GROUP, 4),
                           pair_start(a, b, UDP "|ats=true", 5)};
    assert_all_flow(pairs, COUNT_OF(pairs));
    skuad_replace(a, LIVE, TAKE_OVER(a, A, PLAIN_ENDPOINTS));
    assert_all_flow(pairs, COUNT_OF(pairs));
}

static void no_uri_takes_plain_text_beyond_the_listed_endpoints(void)
{
    make_keys();
    struct skuad *a = SKUAD(A, PLAIN_ENDPOINTS);
    assert_publication_is_refused(a, "aeron:udp?endpoint=127.0.0.1:4050|ats=true", "lists this");
    assert_publication_is_refused(a, "aeron:udp?endpoint=localhost:4050|ats=false", "numeric");
    assert_publication_is_refused(a, UDP "|control=127.0.0.1:4010|ats=false", "numeric");
    publish(a, "aeron:udp?endpoint=127.0.0.1:4050|tags=7", 1);
    assert_publication_is_refused(a, "aeron:udp?tags=7|ats=true", "lists this");
    assert_publication_is_refused(a, "aeron:udp?endpoint=localhost:4050|tags=7", "only one of two");

    struct writer *manual = publish(a, "aeron:udp?control-mode=manual", 2);
    assert_refused(skua_publication_add_destination(
                       manual->publication, "aeron:udp?endpoint=127.0.0.1:4051|ats=false", 0, NULL),
                   11, "seals every channel");
    assert_contains(skuad_fail_to_start(&(struct skuad_options){
                        .settings = {B, "skua.security.plain.endpoints=feed:4050"}}),
                    "feed:4050 is not a numeric address");
}

static void names_spread_by_sealed_gossip(void)
{
    make_keys();
    struct skuad *a =
        SKUAD(A, "aeron.driver.resolver.name=a", "aeron.driver.resolver.interface=127.0.0.1:8050");
    struct skuad *b =
        SKUAD(B, "aeron.driver.resolver.name=b", "aeron.driver.resolver.interface=127.0.0.1:8051",
              "aeron.driver.resolver.bootstrap.neighbor=127.0.0.1:8050");
    AWAIT(skuad_sum(a, COUNTER_TYPE_RESOLVER_CACHE_ENTRIES) == 1 &&
          skuad_sum(b, COUNTER_TYPE_RESOLVER_CACHE_ENTRIES) == 1);
}

static void a_stranger_in_plain_text_gets_no_image_and_no_answer(void)
{
    make_keys();
    struct skuad *driver = SKUAD(A);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct peer *stranger = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(5, 1);
    for (int i = 0; i < 10; i++) {
        assert_false(peer_connect(stranger, &setup));
        assert_flows(pair);
    }
    assert_undisturbed(pair.reader);
}

static long resident_pages(const struct skuad *driver)
{
    const char *sizes = file_read(format("/proc/%d/statm", driver->pid));
    return strtol(strchr(sizes, ' '), NULL, 10);
}

/* Sends datagrams of every kind from a new port, and returns that socket. */
static int pester(struct random *random)
{
    struct sockaddr_in target = {AF_INET, htons(UDP_PORT), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    uint64_t words[16];
    assert_int_equal(connect(fd, (struct sockaddr *)&target, sizeof target), 0);
    for (int kind = 0; kind <= SEALED_PIECE; kind++) {
        for (size_t i = 0; i < COUNT_OF(words); i++)
            words[i] = random_next(random);
        struct sealed_header header = {
            .version = SEALED_VERSION, .kind = (uint8_t)kind, .key_id = words[1]};
        memcpy(words, &header, sizeof header);
        send(fd, words, kind == SEALED_PIECE ? sizeof words : sizeof(struct sealed_greeting), 0);
    }
    return fd;
}

static void a_strangers_flood_draws_no_reply_and_stops_no_stream(void)
{
    struct random random = {1};
    make_keys();
    struct skuad *driver = SKUAD(A);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    long warm_pages = 0;
    for (int round = 0; round < 40; round++) {
        int sockets[100];
        for (size_t i = 0; i < COUNT_OF(sockets); i++)
            sockets[i] = pester(&random);
        /* These messages come behind the flood, so the driver has read all of it by the time they
         * arrive. */
        TRANSFER(pair.writer, 100, pair.reader);
        for (size_t i = 0; i < COUNT_OF(sockets); i++) {
            assert_true(recv(sockets[i], &(char){0}, 1, MSG_DONTWAIT) < 0);
            close(sockets[i]);
        }
        warm_pages = round < 10 ? resident_pages(driver) : warm_pages;
    }
    assert_undisturbed(pair.reader);
    /* The margin is for receive buffers and for a sanitizer. 3,000 handshakes would take 200 MB. */
    assert_true(resident_pages(driver) - warm_pages < 16 * MIB / 4096);
}

static void files_that_others_can_get_at_stop_the_start(void)
{
    make_keys();
    struct skuad_options options = {.settings = {A}};
    assert_int_equal(chmod("/dev/shm/a.key", 0640), 0);
    assert_contains(skuad_fail_to_start(&options), "chmod 600");
    assert_int_equal(chmod("/dev/shm/a.key", 0600) | chmod("/dev/shm/peers", 0664), 0);
    assert_contains(skuad_fail_to_start(&options), "chmod go-w");
    assert_int_equal(chmod("/dev/shm/peers", 0644), 0);
    assert_true(file_write("/dev/shm/peers", "# ours\na sha256:12\n"));
    assert_contains(skuad_fail_to_start(&options), "/dev/shm/peers, line 2: a fingerprint is");
    options.dir = "/dev/shm";
    assert_contains(skuad_fail_to_start(&options), "move the file out of");
}

SYSTEM_MAIN(TEST(each_shape_survives_take_overs_and_kills_of_either_end),
            TEST(a_response_stream_stays_tied_to_its_peer_through_a_take_over),
            TEST(a_live_site_moves_to_sealing_one_driver_at_a_time),
            TEST(a_successor_goes_back_to_plain_text_only_if_told_to),
            TEST(listed_endpoints_reach_a_driver_that_does_not_seal),
            TEST(no_uri_takes_plain_text_beyond_the_listed_endpoints),
            TEST(names_spread_by_sealed_gossip),
            TEST(a_stranger_in_plain_text_gets_no_image_and_no_answer),
            TEST(a_strangers_flood_draws_no_reply_and_stops_no_stream),
            TEST(files_that_others_can_get_at_stop_the_start))
