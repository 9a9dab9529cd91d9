/* Sealing as an operator meets it: keys, checks, refusals, and what the tools say of its faults. */
#include "run.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* The fingerprint of the host's key, which is made if there is none. It ends in a newline. */
static const char *fingerprint(const char *host)
{
    struct run *run = RUN(SKUA_PROGRAM, "key", format("/dev/shm/%s.key", host));
    assert_status(run, 0);
    return format("%s", run_output(run));
}

/* Starts the host's driver, which trusts one other with these rights. */
static struct skuad *start_sealed(const char *host, const char *peer, const char *rights)
{
    fingerprint(host);
    const char *peers = format("/dev/shm/%s.peers", host);
    assert_true(file_write(peers, format("%s %.71s %s\n", peer, fingerprint(peer), rights)));
    assert_int_equal(chmod(peers, 0644), 0);
    return SKUAD(format("skua.security.key=/dev/shm/%s.key", host),
                 format("skua.security.peers=%s", peers));
}

static void a_key_is_made_once_for_its_owner_alone(void)
{
    char first[128];
    snprintf(first, sizeof first, "%s", fingerprint("new"));
    assert_int_equal(strlen(first), strlen("sha256:\n") + 64);
    assert_string_equal(fingerprint("new"), first);
    assert_string_not_equal(fingerprint("other"), first);

    struct stat file;
    assert_int_equal(stat("/dev/shm/new.key", &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);

    assert_true(file_write("/dev/shm/notes", "no key"));
    assert_status(RUN(SKUA_PROGRAM, "key", "/dev/shm/notes"), 1);
    assert_string_equal(file_read("/dev/shm/notes"), "no key");
}

static const char *check_with_peers(const char *text, int status)
{
    assert_true(file_write("/dev/shm/checked", text));
    assert_int_equal(chmod("/dev/shm/checked", 0644), 0);
    struct run *run = RUN(SKUA_PROGRAM, "check", "-Dskua.security.key=/dev/shm/near.key",
                          "-Dskua.security.peers=/dev/shm/checked");
    assert_status(run, status);
    return run_output(run);
}

static void check_reads_the_key_and_the_peers_file(void)
{
    fingerprint("near");
    assert_contains(check_with_peers(format("far %s", fingerprint("far")), 0), "peers listed: 1");
    assert_contains(check_with_peers("# Hosts\nfar sha256:12\n", 1), "line 2");
    assert_int_equal(chmod("/dev/shm/near.key", 0640), 0);
    assert_contains(check_with_peers("", 1), "chmod 600");
    assert_int_equal(chmod("/dev/shm/near.key", 0600), 0);
}

static void assert_uri_is_refused(struct skuad *driver, const char *channel, const char *part)
{
    struct skua_publication *publication = NULL;
    driver->errors_expected = true;
    assert_refused(skua_publication_add(driver->client, channel, 1, 0, &publication), 11, part);
}

static void no_uri_turns_sealing_on_or_off(void)
{
    struct skuad *plain = SKUAD(NULL);
    assert_uri_is_refused(plain, UDP "|ats=true", "skua.security.key");
    publish(plain, OTHER_UDP "|ats=false", 1);

    struct skuad *sealed = start_sealed("near", "far", "");
    assert_uri_is_refused(sealed, UDP "|ats=false", "seals every channel");
    assert_uri_is_refused(sealed, UDP "|mtu=65504|term-length=1m", "the most is 65472");
    publish(sealed, UDP "|ats=true", 1);
}

/* ---- Faults. ---- */

static void await_cause(struct skuad *driver, const char *cause, const char *part)
{
    driver->errors_expected = true;
    AWAIT(strstr(run_output(TOOL(driver, "why", "--json")), format("\"%s\"", cause)));
    assert_contains(run_output(TOOL(driver, "why")), part);
}

static int64_t metric(const struct skuad *driver, const char *name)
{
    const char *line = format("\nskua_sealing_%s_total ", name);
    const char *found = strstr(run_output(TOOL(driver, "metrics")), line);
    return found ? strtoll(found + strlen(line), NULL, 10) : -1;
}

static void an_unknown_key_is_explained_at_both_ends(void)
{
    struct skuad *near = start_sealed("near", "other", "");
    struct skuad *far = start_sealed("far", "near", "");
    struct reader *reader = subscribe(near, UDP, 1);
    publish(far, UDP, 1);
    await_cause(near, "unknown-key", format("%.15s", fingerprint("far")));
    await_cause(far, "no-handshake", "127.0.0.1:4000");
    AWAIT(metric(near, "unknown_keys") > 0);
    assert_int_equal(reader->images_gained, 0);
}

static void peers_are_named_and_a_missing_right_is_explained(void)
{
    struct skuad *near = start_sealed("near", "far", "publish=1");
    struct skuad *far = start_sealed("far", "near", "");
    struct pair allowed = pair_start(far, near, UDP, 1);
    AWAIT(strstr(run_output(TOOL(near, "streams", "--json")), "\"far\""));
    AWAIT(strstr(run_output(TOOL(far, "streams", "--json")), "\"near\""));
    struct reader *reader = subscribe(near, UDP, 2);
    publish(far, UDP, 2);
    await_cause(near, "no-right", "no right to stream 2");
    AWAIT(metric(near, "denials") > 0);
    assert_int_equal(reader->images_gained, 0);
    assert_flows(allowed);
}

static void a_peer_in_plain_text_is_explained(void)
{
    struct skuad *near = start_sealed("near", "far", "");
    struct reader *reader = subscribe(near, UDP, 1);
    publish(SKUAD(NULL), UDP, 1);
    await_cause(near, "plain-peer", "plain text");
    AWAIT(metric(near, "plain_datagrams") > 0);
    assert_int_equal(reader->images_gained, 0);
}

/* Packets of 1,436 bytes fit, and the same ones sealed do not. */
static void a_link_that_is_too_narrow_only_for_sealed_datagrams_is_explained(void)
{
    assert_true(sandbox_ip("link set lo mtu 1450"));
    struct skuad *plain = SKUAD(NULL);
    pair_start(plain, plain, OTHER_UDP, 1);
    assert_null(strstr(run_output(TOOL(plain, "why", "--json")), "path-mtu"));

    struct skuad *near = start_sealed("near", "far", "");
    struct skuad *far = start_sealed("far", "near", "");
    pair_start(far, near, UDP, 1);
    await_cause(far, "path-mtu", "1468 bytes once sealed");
    await_cause(near, "path-mtu", "mtu=1376");
    struct run *check = RUN(SKUA_PROGRAM, "check", "-Dskua.security.key=/dev/shm/near.key",
                            "-Dskua.security.peers=/dev/shm/near.peers");
    /* The loopback also has an IPv6 address, whose headers take 48 bytes. */
    assert_contains(run_output(check), "datagrams of only 1370 bytes");
    assert_true(sandbox_ip("link set lo mtu 65536"));
}

SYSTEM_MAIN(TEST(a_key_is_made_once_for_its_owner_alone),
            TEST(check_reads_the_key_and_the_peers_file), TEST(no_uri_turns_sealing_on_or_off),
            TEST(an_unknown_key_is_explained_at_both_ends),
            TEST(peers_are_named_and_a_missing_right_is_explained),
            TEST(a_peer_in_plain_text_is_explained),
            TEST(a_link_that_is_too_narrow_only_for_sealed_datagrams_is_explained))
