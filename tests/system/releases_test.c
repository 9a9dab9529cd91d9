/* What an earlier release left in its directory opens whole in this one.
 *
 * Each archive in releases/ is the directory of a driver of that version, killed with a record of
 * every kind in its journal. An archive never changes; a release with a new format adds its own. */
#include "support/system.h"

#include "driver/takeover/journal/saved_state.h"
#include "os/clock.h"
#include "os/file.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#define DIRECTORY "/dev/shm/sample"

static void unpack(const char *version)
{
    struct error err;
    char *words[] = {
        "tar",     "-C",
        DIRECTORY, "--no-same-owner",
        "-xzf",    (char *)format(SKUA_SOURCE_DIR "/tests/system/releases/%s.tar.gz", version),
        NULL};
    pid_t pid = 0;
    int status = -1;
    assert_int_equal(os_directory_make(DIRECTORY, &err), 0);
    assert_int_equal(posix_spawnp(&pid, "tar", NULL, NULL, words, environ), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_int_equal(status, 0);

    /* As if it had died just now. */
    struct os_mapping file;
    struct cnc cnc;
    assert_int_equal(os_file_map(DIRECTORY "/" CNC_FILE_NAME, OS_READ_WRITE, &file, &err), 0);
    assert_int_equal(cnc_attach(&cnc, file.bytes, (int64_t)file.length, &err), 0);
    cnc_set_heartbeat(&cnc, os_epoch_ms());
    os_file_unmap(&file);
}

static void assert_has_every_kind_of_record(void)
{
    struct saved_state state = {0};
    struct error err;
    bool seen[RECORD_KIND_LIMIT] = {0};
    assert_int_equal(saved_state_read(&state, DIRECTORY, &err), 0);
    ARRAY_EACH (struct saved_record *, record, &state.records)
        seen[(*record)->kind] = true;
    for (int kind = RECORD_CLIENT; kind <= RECORD_REQUEST; kind++)
        assert_true(seen[kind]);
    saved_state_free(&state);
}

static void count_unread(void *count, const void *data, size_t length,
                         const struct skua_header *header)
{
    *(int *)count +=
        length == 6 && memcmp(data, "unread", 6) == 0 && skua_header_session_id(header) == 11;
}

static void version_0_1_0_is_recovered(void)
{
    unpack("0.1.0");
    assert_has_every_kind_of_record();
    struct peer *receiver = peer_open(4002, 0), *sender = peer_open(4030, UDP_PORT);
    struct skuad *driver = skuad_start(&(struct skuad_options){
        .dir = DIRECTORY, .arguments = {"--take-over"}, .own_lengths = true});
    assert_contains(skuad_output(driver), "recovered the state");
    int32_t old_client = skuad_counter(driver, COUNTER_TYPE_CLIENT_HEARTBEAT).id;

    /* The waiting command adds a third publication. */
    AWAIT(skuad_count(driver, COUNTER_TYPE_PUBLISHER_LIMIT) == 3);

    struct skua_counter *fixed;
    assert_ok(skua_counter_add_static(driver->client, 1002, 77, NULL, 0, "", 0, &fixed));
    assert_int_equal(skua_counter_get(fixed), 42);

    struct skua_subscription *subscription;
    int unread = 0;
    assert_ok(skua_subscription_add(driver->client, IPC, 1, 0, &subscription));
    AWAIT(skua_subscription_poll(subscription, count_unread, &unread, 10) >= 0 && unread == 3);

    AWAIT(peer_receive(receiver, WIRE_DATA));
    assert_int_equal(receiver->frame.data.session_id, 22);
    assert_int_equal(receiver->remote_port, 4010);

    struct wire_setup setup = peer_setup(33, 3);
    AWAIT(peer_receive(sender, WIRE_SM));
    int32_t end = peer_send_message(sender, &setup,
                                    (int32_t)skuad_sum(driver, COUNTER_TYPE_RECEIVER_POSITION), 1);
    AWAIT(skuad_sum(driver, COUNTER_TYPE_RECEIVER_POSITION) == end);

    /* Its client closes, and everything must go. */
    counter_set(counters_value(&driver->cnc.counters, old_client), 0);
}

SYSTEM_MAIN(TEST(version_0_1_0_is_recovered))
