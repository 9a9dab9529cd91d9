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
}

SYSTEM_MAIN(TEST(a_key_is_made_once_for_its_owner_alone),
            TEST(check_reads_the_key_and_the_peers_file), TEST(no_uri_turns_sealing_on_or_off))
