/* skua tap, the replay of what it saves, and skua sub when it is the one that holds a stream up. */
#include "run.h"

#include "skua/tap/tap_file.h"

#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define SAVED "/dev/shm/saved.tap"

static struct run *once_said(struct run *run, const char *part)
{
    AWAIT(strstr(run_errors(run), part) || run_has_ended(run));
    assert_contains(run_errors(run), part);
    return run;
}

#define TAP(driver, ...) once_said(TOOL_START(driver, NULL, "tap", __VA_ARGS__), "following")

static void offer(struct writer *writer, const void *data, size_t length)
{
    AWAIT(skua_publication_offer(writer->publication, data, length) > 0);
}

static void pause_run(const struct run *run)
{
    kill(run->pid, SIGSTOP);
    assert_int_equal(waitpid(run->pid, NULL, WUNTRACED), run->pid);
}

static void messages_show_with_their_times_at_either_end(void)
{
    struct skuad *from = SKUAD(NULL), *to = SKUAD(NULL);
    struct pair pair = pair_start(from, to, UDP, 7);
    struct run *sent = TAP(from, "7", "--count=2"), *got = TAP(to, "7", "--count=1", "--json");
    offer(pair.writer, "one\x1b[2J\n", 8);
    offer(pair.writer, "two", 3);

    assert_status(run_await(sent), 0);
    assert_contains(run_output(sent), "      8  one?[2J?\n");
    assert_contains(run_errors(sent), "2 messages; 0 bytes missed");
    assert_status(run_await(got), 0);
    assert_string_equal(run_text(got, "hex"), "6f6e651b5b324a0a");
    assert_contains(run_text(got, "time"), "Z");
    assert_int_equal(skuad_count(to, COUNTER_TYPE_SUBSCRIBER_POSITION), 1);
}

static void a_tap_that_stands_still_holds_nothing_up_and_says_what_it_missed(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 7);
    struct run *tap = TAP(driver, "7", "--json", "--count=1");
    pause_run(tap);
    int64_t before = skua_publication_position(pair.writer->publication);
    assert_flows(pair);
    int64_t missed = skua_publication_position(pair.writer->publication) - before;
    kill(tap->pid, SIGCONT);
    once_said(tap, "missed");
    offer(pair.writer, "last", 4);

    assert_status(run_await(tap), 0);
    assert_contains(run_output(tap), format("\"missed_bytes\":%jd}", (intmax_t)missed));
    assert_contains(run_output(tap), "\"last\"");
}

/* The reader checks every byte of messages of many lengths, some of them in fragments. */
static void what_is_saved_replays_byte_for_byte(void)
{
    const char *roomy = IPC "?term-length=1m";
    struct skuad *driver = SKUAD(NULL), *other = SKUAD(NULL);
    unlink(SAVED);
    struct run *tap =
        once_said(TOOL_START(driver, NULL, "tap", "7", "--save", SAVED, "--count=200"), "waiting");
    struct reader *reader = subscribe(driver, roomy, 7);
    TRANSFER(publish(driver, roomy, 7), 200, reader);
    assert_status(run_await(tap), 0);
    assert_contains(run_errors(tap), "200 messages; 0 bytes missed");
    struct stat info;
    assert_int_equal(stat(SAVED, &info), 0);
    assert_int_equal(info.st_mode & 0777, 0600);
    assert_contains(run_errors(TOOL(driver, "tap", "7", "--save", SAVED)), "give another name");

    struct reader *copy = subscribe(other, IPC, 8);
    struct run *pub = TOOL_START(other, NULL, "pub", IPC, "8", "--replay", SAVED);
    AWAIT(reader_poll(copy) >= 0 && copy->count == 200);
    assert_status(run_await(pub), 0);

    assert_int_equal(truncate(SAVED, info.st_size - 1), 0);
    subscribe(other, roomy, 9);
    pub = TOOL(other, "pub", roomy, "9", "--replay", SAVED, "--no-delay");
    assert_status(pub, 1);
    assert_contains(run_errors(pub), "message 200 and those after it were not sent: the file ends");
    assert_contains(run_errors(TOOL(other, "pub", IPC, "9", "--replay", "/etc/hosts")),
                    "was not written by skua tap");
}

static void a_replay_keeps_the_gaps_between_messages(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 7);
    unlink(SAVED);
    struct run *tap = TAP(driver, "7", "--save", SAVED, "--count=2");
    offer(pair.writer, "a", 1);
    struct stat info;
    AWAIT(stat(SAVED, &info) == 0 && (size_t)info.st_size > sizeof(struct tap_file_header));
    int64_t start_ns = monotonic_ns();
    AWAIT(monotonic_ns() - start_ns > 300 * MILLISECOND_NS);
    offer(pair.writer, "b", 1);
    assert_status(run_await(tap), 0);

    subscribe(driver, IPC, 8);
    start_ns = monotonic_ns();
    assert_status(TOOL(driver, "pub", IPC, "8", "--replay", SAVED), 0);
    assert_true(monotonic_ns() - start_ns > 300 * MILLISECOND_NS);
}

static void sub_says_when_its_unread_output_holds_the_stream_up(void)
{
    struct skuad *driver = SKUAD(NULL);
    unlink("/dev/shm/pager");
    assert_int_equal(mkfifo("/dev/shm/pager", 0600), 0);
    struct run *sub = run_start(
        NULL, (const char *[]){"sh", "-c",
                               format("exec %s sub --dir %s aeron:ipc 7 1<>/dev/shm/pager",
                                      SKUA_PROGRAM, driver->dir),
                               NULL});
    struct writer *writer = publish(driver, IPC, 7);
    AWAIT(writer_offer(writer, 100) >= 0 && strstr(run_errors(sub), "holds stream 7 up"));
    assert_contains(run_errors(sub), "skua tap");
    run_stop(sub, SIGKILL);
    skuad_stop(driver, SIGTERM);
}

SYSTEM_MAIN(TEST(messages_show_with_their_times_at_either_end),
            TEST(a_tap_that_stands_still_holds_nothing_up_and_says_what_it_missed),
            TEST(what_is_saved_replays_byte_for_byte),
            TEST(a_replay_keeps_the_gaps_between_messages),
            TEST(sub_says_when_its_unread_output_holds_the_stream_up))
