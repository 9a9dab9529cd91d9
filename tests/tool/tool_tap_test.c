/* skua tap, the replay of what it saves, and skua sub when it is the one that holds a stream up. */
#include "run.h"

#include "driver/takeover/journal/layout.h"
#include "skua/tap/tap_file.h"

#include <fcntl.h>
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

#define LONG_LENGTH (24 * KIB)
#define LONG_FRAMES "term-length=1m|mtu=32k"

/* A stream whose first message lies in one frame of several pages. Its subscriber has read that
 * message, and its tap is paused and has not. */
struct unseen {
    struct skuad *driver;
    struct writer *writer;
    struct run *tap;
    int64_t id;
    bool is_image;
};

static void discard(void *context, const void *data, size_t length, const struct skua_header *head)
{
    (void)context, (void)data, (void)length, (void)head;
}

static void pass_long_message(struct writer *writer, struct reader *reader)
{
    static char message[LONG_LENGTH];
    offer(writer, memset(message, 'x', sizeof message), sizeof message);
    AWAIT(skua_subscription_poll(reader->subscription, discard, NULL, 1) == 1);
}

static struct unseen unseen_start(struct skuad *from, struct skuad *to, const char *channel)
{
    struct unseen unseen = {to, publish(from, channel, 7), .is_image = from != to};
    struct reader *reader = subscribe(to, channel, 7);
    unseen.id = skua_image_id(reader_image(reader));
    unseen.tap = TAP(to, "7", "--json", "--count=1");
    pause_run(unseen.tap);
    pass_long_message(unseen.writer, reader);
    return unseen;
}

static struct durable_positions *positions_of(const struct unseen *unseen)
{
    struct os_mapping file;
    struct cnc cnc;
    struct error err;
    const char *path = format("%s/" CNC_FILE_NAME, unseen->driver->dir);
    assert_int_equal(os_file_map(path, OS_READ_WRITE, &file, &err), 0);
    assert_int_equal(cnc_attach(&cnc, file.bytes, (int64_t)file.length, &err), 0);
    int32_t type = unseen->is_image ? COUNTER_TYPE_RECEIVER_HWM : COUNTER_TYPE_PUBLISHER_POSITION;
    return durable_positions_in(&cnc.counters, counters_find(&cnc.counters, type, unseen->id));
}

/* Leaves the frame's header whole, as a driver that is halfway through its work may. */
static void erase_middle(const struct unseen *unseen)
{
    struct error err;
    struct log_path log = log_path(unseen->driver->dir, unseen->is_image, unseen->id);
    assert_int_equal(os_file_punch(log.path, 8 * KIB, 8 * KIB, &err), 0);
}

static void assert_is_missed(const struct unseen *unseen)
{
    kill(unseen->tap->pid, SIGCONT);
    once_said(unseen->tap, "missed 24,608 bytes");
    offer(unseen->writer, "last", 4);
    assert_status(run_await(unseen->tap), 0);
    assert_contains(run_output(unseen->tap), "\"last\"");
}

static void a_message_that_is_being_zeroed_is_missed(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct unseen unseen = unseen_start(driver, driver, IPC "?" LONG_FRAMES);
    counter_set(&positions_of(&unseen)->cleaning_position, 16 * KIB);
    erase_middle(&unseen);
    assert_is_missed(&unseen);
}

static void the_driver_says_how_far_it_zeroes(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, IPC, 7);
    struct unseen unseen = {driver, .id = skua_image_id(reader_image(pair.reader))};
    const struct durable_positions *positions = positions_of(&unseen);
    int64_t clean_position = counter_get(&positions->clean_position);
    assert_true(clean_position > 0 && counter_get(&positions->cleaning_position) >= clean_position);
}

static void a_message_whose_storage_is_being_given_back_is_missed(void)
{
    struct unseen unseen = unseen_start(SKUAD(NULL), SKUAD(NULL), UDP "|" LONG_FRAMES);
    struct skuad *driver = unseen.driver;
    /* A running driver would put the position right again. */
    kill(driver->pid, SIGSTOP);
    assert_int_equal(waitpid(driver->pid, NULL, WUNTRACED), driver->pid);
    counter_set(&positions_of(&unseen)->backed_from, 16 * KIB);
    erase_middle(&unseen);
    kill(unseen.tap->pid, SIGCONT);
    AWAIT(strstr(run_errors(unseen.tap), "missed"));
    kill(driver->pid, SIGCONT);
    assert_is_missed(&unseen);
}

/* On a full file system a page without storage cannot even be read. */
static void a_message_with_a_page_that_cannot_be_read_is_missed(void)
{
    struct skuad *driver = skuad_start(&(struct skuad_options){.dir = sandbox_mount(32 * MIB)});
    struct unseen unseen = unseen_start(driver, driver, IPC "?sparse=false|" LONG_FRAMES);
    erase_middle(&unseen);
    int fd = open(format("%s/ballast", driver->dir), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    for (off_t length = 0; fallocate(fd, 0, length, 4 * KIB) == 0;)
        length += 4 * KIB;
    close(fd);
    assert_is_missed(&unseen);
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
            TEST(a_message_that_is_being_zeroed_is_missed), TEST(the_driver_says_how_far_it_zeroes),
            TEST(a_message_whose_storage_is_being_given_back_is_missed),
            TEST(a_message_with_a_page_that_cannot_be_read_is_missed),
            TEST(what_is_saved_replays_byte_for_byte),
            TEST(a_replay_keeps_the_gaps_between_messages),
            TEST(sub_says_when_its_unread_output_holds_the_stream_up))
