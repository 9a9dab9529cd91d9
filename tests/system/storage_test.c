/* Small and full file systems, and logs that a client has damaged. */
#include "support/system.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough messages to go round a log with terms of this length. */
#define ROUND_OF(term_length) ((int)(3 * (term_length) / 400))

/* As in a container: a file system of 64 MiB and no lengths set. */
static struct skuad *start_in_container(void)
{
    return skuad_start(
        &(struct skuad_options){.dir = sandbox_mount(64 * MIB), .own_lengths = true});
}

/* Takes all the space that is left, as another program might. */
static bool fill_file_system(const struct skuad *driver)
{
    int fd = open(format("%s/ballast", driver->dir), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    off_t length = lseek(fd, 0, SEEK_END);

    for (off_t step = 4 * MIB; step >= 4 * KIB; step /= 2) {
        while (fallocate(fd, 0, length, step) == 0)
            length += step;
    }
    return close(fd) == 0;
}

static void free_file_system(const struct skuad *driver)
{
    assert_int_equal(unlink(format("%s/ballast", driver->dir)), 0);
}

static void go_round(struct pair pair)
{
    TRANSFER(pair.writer, ROUND_OF(skua_publication_term_length(pair.writer->publication)),
             pair.reader);
}

static void default_streams_run_in_64_mib(void)
{
    struct skuad *driver = start_in_container();
    struct pair ipc = pair_start(driver, driver, IPC, 1);
    struct pair udp = pair_start(driver, driver, UDP, 1);

    assert_contains(skuad_output(driver), "largest message");
    assert_true(skua_publication_term_length(ipc.writer->publication) >= MIB);
    assert_true(skua_publication_term_length(udp.writer->publication) >= MIB);
    go_round(ipc);
    go_round(udp);
}

static void a_default_stream_from_a_large_host_runs_in_64_mib(void)
{
    struct skuad *from = SKUAD("aeron.term.buffer.length=16m", "skua.wire.extensions=false");
    go_round(pair_start(from, start_in_container(), UDP, 1));
}

static void each_stream_past_what_fits_is_refused_or_keeps_running(void)
{
    struct skuad *driver = start_in_container();
    struct pair pairs[8];
    int count = 0;

    driver->errors_expected = true;
    for (; count < (int)COUNT_OF(pairs); count++) {
        struct skua_publication *trial = NULL;
        int result = skua_publication_add(driver->client, IPC "?term-length=4m", count, 0, &trial);
        if (result < 0) {
            assert_refused(result, 12, "term-length");
            break;
        }
        pairs[count].writer = writer_add(driver->client, IPC, count, 0);
        pairs[count].reader = subscribe(driver, IPC, count);
    }
    assert_true(count >= 4);
    for (int i = 0; i < count; i++)
        go_round(pairs[i]);
    for (int i = 0; i < count; i++)
        assert_flows(pairs[i]);
    if (count > 5)
        AWAIT(skuad_said(driver, "more than its file system holds"));
}

static int64_t stored_length(const struct skuad *driver, const struct writer *writer)
{
    struct stat file;
    assert_int_equal(stat(format("%s/publications/%jd.logbuffer", driver->dir,
                                 skua_publication_registration_id(writer->publication)),
                          &file),
                     0);
    return file.st_blocks * 512;
}

static void a_publication_takes_storage_when_it_connects_and_then_has_room(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct writer *writer = publish(driver, UDP "|term-length=16m", 1);
    assert_in_range(stored_length(driver, writer), 1, 256 * KIB);

    subscribe(driver, UDP, 1);
    AWAIT(skua_publication_is_connected(writer->publication));
    assert_true(skua_publication_offer(writer->publication, "first", 5) > 0);
    AWAIT(stored_length(driver, writer) >= 3 * MIB);
}

static void a_publication_that_connects_on_a_full_file_system_waits_for_space(void)
{
    struct skuad *driver = start_in_container();
    struct writer *writer = publish(driver, UDP, 1);
    fill_file_system(driver);
    struct reader *reader = subscribe(SKUAD(NULL), UDP, 1);

    AWAIT(skua_publication_is_connected(writer->publication));
    assert_int_equal(skua_publication_offer(writer->publication, "first", 5), SKUA_BACK_PRESSURED);
    AWAIT(skuad_logged(driver, "space"));
    free_file_system(driver);
    TRANSFER(writer, MANY, reader);
}

static void a_log_that_is_not_sparse_is_reserved_whole_or_refused(void)
{
    struct skuad *driver = start_in_container();
    struct writer *writer = publish(driver, IPC "?term-length=8m|sparse=false", 1);
    struct skua_publication *refused = NULL;
    assert_true(stored_length(driver, writer) >= 24 * MIB);
    driver->errors_expected = true;
    assert_refused(
        skua_publication_add(driver->client, IPC "?term-length=16m|sparse=false", 2, 0, &refused),
        12, "term-length");
    AWAIT(skuad_log_count(driver) == 1);
}

static void assert_full_file_system_pauses(struct skuad *full, struct pair pair)
{
    AWAIT(fill_file_system(full) && writer_offer(pair.writer, MANY) >= 0 &&
          reader_poll(pair.reader) >= 0 && skuad_logged(full, "space"));
    free_file_system(full);
    go_round(pair);
    assert_int_equal(pair.reader->count, pair.writer->count);
}

static void a_full_file_system_pauses_a_publisher(void)
{
    struct skuad *driver = start_in_container();
    assert_full_file_system_pauses(driver, pair_start(driver, driver, IPC "?term-length=4m", 1));
}

static void a_full_file_system_pauses_a_remote_sender(void)
{
    struct skuad *to = start_in_container();
    assert_full_file_system_pauses(to, pair_start(SKUAD(NULL), to, UDP "|term-length=4m", 1));
}

static void an_image_that_found_no_space_is_tried_again(void)
{
    struct skuad *to = start_in_container();
    struct reader *reader = subscribe(to, UDP, 1);

    fill_file_system(to);
    struct writer *writer = publish(SKUAD(NULL), UDP, 1);
    AWAIT(skuad_logged(to, "space"));
    assert_int_equal(reader->images_gained, 0);
    free_file_system(to);
    TRANSFER(writer, MANY, reader);
}

/* Reserving 768 MiB takes the kernel thousands of times longer than the second command needs. */
static void a_large_log_in_the_making_holds_up_nobody_else(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct raw_client large;
    struct raw_client small;

    raw_open(&large, driver);
    raw_open(&small, driver);
    int64_t slow =
        raw_add(&large, COMMAND_ADD_PUBLICATION, IPC "?term-length=256m|sparse=false", 1);
    int64_t quick = raw_add(&small, COMMAND_ADD_PUBLICATION, IPC, 2);
    assert_int_equal(raw_await(&small, EVENT_PUBLICATION_READY)->id, quick);
    assert_int_equal(raw_await(&small, EVENT_PUBLICATION_READY)->id, slow);
    raw_close(&large);
    raw_close(&small);
    pair_start(driver, driver, IPC "?term-length=1g", 3);
}

enum damage { DAMAGE_ONES, DAMAGE_HUGE, DAMAGE_SMALL, DAMAGE_TRUNCATION, DAMAGE_COUNT };

static void damage_log(const char *path, enum damage damage)
{
    static const int32_t patterns[] = {-1, INT32_MAX - 31, 4};
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    off_t length = lseek(fd, 0, SEEK_END);
    int32_t page[KIB];

    assert_true(length > 0);
    if (damage == DAMAGE_TRUNCATION) {
        assert_int_equal(ftruncate(fd, 0), 0);
    } else {
        for (size_t i = 0; i < COUNT_OF(page); i++)
            page[i] = patterns[damage];
        for (off_t at = 0; at < length; at += (off_t)sizeof page)
            assert_int_equal(pwrite(fd, page, sizeof page, at), sizeof page);
    }
    close(fd);
}

static const char *await_log(struct raw_client *client, enum event_type type)
{
    struct field path = raw_await(client, type)->log_path;
    return format("%.*s", path.length, path.data);
}

/* The victim maps nothing, so that the damage can hurt only the driver. */
static void damage_each_kind_of_log(struct skuad *driver, enum damage damage)
{
    struct pair ipc = pair_start(driver, driver, IPC, 1);
    struct pair udp = pair_start(driver, driver, UDP, 1);
    struct peer *peer = peer_open(0, UDP_PORT);
    struct wire_setup setup = peer_setup(5, 4);
    struct raw_client victim;

    raw_open(&victim, driver);
    raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, IPC, 2);
    raw_add(&victim, COMMAND_ADD_PUBLICATION, IPC, 2);
    damage_log(await_log(&victim, EVENT_IMAGE_AVAILABLE), damage);

    raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, UDP, 3);
    raw_add(&victim, COMMAND_ADD_PUBLICATION, UDP, 3);
    const char *sent = await_log(&victim, EVENT_PUBLICATION_READY);
    raw_await(&victim, EVENT_IMAGE_AVAILABLE);
    damage_log(sent, damage);

    raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, UDP, 4);
    AWAIT(peer_connect(peer, &setup));
    damage_log(await_log(&victim, EVENT_IMAGE_AVAILABLE), damage);
    peer_send_message(peer, &setup, peer_send_message(peer, &setup, 0, 0), 1);

    skuad_await_status_messages(driver, 10);
    assert_flows(ipc);
    assert_flows(udp);
    raw_close(&victim);
}

static void a_damaged_log_harms_only_its_own_users(void)
{
    for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
        struct skuad *driver = SKUAD(NULL);
        driver->errors_expected = true;
        damage_each_kind_of_log(driver, damage);
        skuad_await_empty(driver);
    }
}

SYSTEM_MAIN(TEST(default_streams_run_in_64_mib),
            TEST(a_default_stream_from_a_large_host_runs_in_64_mib),
            TEST(each_stream_past_what_fits_is_refused_or_keeps_running),
            TEST(a_log_that_is_not_sparse_is_reserved_whole_or_refused),
            TEST(a_publication_takes_storage_when_it_connects_and_then_has_room),
            TEST(a_publication_that_connects_on_a_full_file_system_waits_for_space),
            TEST(a_full_file_system_pauses_a_publisher),
            TEST(a_full_file_system_pauses_a_remote_sender),
            TEST(an_image_that_found_no_space_is_tried_again),
            TEST(a_large_log_in_the_making_holds_up_nobody_else),
            TEST(a_damaged_log_harms_only_its_own_users))
