/* skua top and skua sub in a real terminal of 80 by 24, which tmux provides and reads back. */
#include "run.h"

#define TMUX(...) RUN("tmux", "-S", "/dev/shm/tmux", __VA_ARGS__)

static struct run *server;

/* The server stays in the foreground, so that it dies with the test. */
static void open_terminal(const char *arguments)
{
    if (server)
        run_stop(server, SIGTERM);
    server = run_start(
        NULL, (const char *[]){"tmux", "-S", "/dev/shm/tmux", "-f", "/dev/null", "-u", "-D", NULL});
    AWAIT(TMUX("-N", "set-option", "-g", "status", "off")->status == 0);
    assert_status(TMUX("-N", "new-session", "-d", "-x", "80", "-y", "24", "sh", "-c",
                       format("LC_ALL=C.UTF-8 " SKUA_BINARY_DIR "/skua %s; echo status $?; read x",
                              arguments)),
                  0);
}

static void close_terminal(void)
{
    run_stop(server, SIGTERM);
    server = NULL;
}

static const char *screen(void)
{
    return run_output(TMUX("capture-pane", "-p"));
}

/* tmux would leave it running, and the signals of a hang-up can wedge the leak checker. */
static void quit_top(void)
{
    TMUX("send-keys", "q");
    AWAIT(strstr(screen(), "status 0"));
    close_terminal();
}

static bool shows_in_order(const char *first, const char *second)
{
    const char *at = strstr(screen(), first);
    return at && strstr(at, second);
}

static void the_stream_in_trouble_is_marked_and_comes_first(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, IPC, 111);
    struct pair stalled = stall_stream(driver, AWKWARD_NAME, 222);
    open_terminal(format("top --interval 50ms --dir %s", driver->dir));

    AWAIT(shows_in_order("! ipc         222 stalled", "  ipc         111 connected"));
    AWAIT(shows_in_order("streams 2  in trouble 1", AWKWARD_NAME_CLEANED));
    AWAIT(shows_in_order("holds the stream", "Make that client poll"));
    AWAIT(shows_in_order("BACKLOG  LOST CHANNEL", "q quit"));

    AWAIT(reader_has_all(stalled.reader, stalled.writer));
    AWAIT(shows_in_order("in trouble 0", "  ipc         222 connected"));
    quit_top();
}

static void a_filtered_stream_is_shown_with_its_receiver(void)
{
    struct skuad *driver = SKUAD(NULL);
    pair_start(driver, driver, IPC, 111);
    pair_start(driver, SKUAD(NULL), UDP, 222);
    open_terminal(format("top --interval 50ms --stream 222 --dir %s", driver->dir));
    AWAIT(shows_in_order("receiver: 127.0.0.1:4000, lag 0, rtt ", " ago"));
    assert_null(strstr(screen(), "111 connected"));
    quit_top();
}

static void keys_sort_select_and_scroll(void)
{
    struct skuad *driver = SKUAD(NULL);
    for (int32_t stream_id = 101; stream_id <= 140; stream_id++)
        publish(driver, IPC, stream_id);
    open_terminal(format("top --dir %s", driver->dir));
    AWAIT(shows_in_order("STATEv", "1 of 40"));

    TMUX("send-keys", "Left");
    AWAIT(shows_in_order("STREAM^", "101 unc") && shows_in_order("101 unc", "102 unc"));
    TMUX("send-keys", "r", "Down");
    AWAIT(shows_in_order("140 unc", "139 unc") && strstr(screen(), "stream 139 "));
    TMUX("send-keys", "End");
    AWAIT(shows_in_order("101 unc", "40 of 40"));

    TMUX("resize-window", "-x", "20", "-y", "3");
    AWAIT(!strstr(screen(), "101 unc"));
    TMUX("resize-window", "-x", "120", "-y", "60");
    AWAIT(shows_in_order("140 unc", "101 unc"));
    quit_top();
}

static void top_follows_the_driver_through_a_restart(void)
{
    const struct skuad_options watched = {.dir = "/dev/shm/watched"};
    open_terminal("top --interval 50ms --dir /dev/shm/watched");
    AWAIT(strstr(screen(), "Waiting: no driver"));
    skuad_stop(skuad_start(&watched), SIGKILL);
    AWAIT(strstr(screen(), "has died"));
    struct skuad *second = skuad_start(&watched);
    AWAIT(strstr(screen(), format("pid %d ", second->pid)));
    quit_top();
}

static void top_refuses_a_pipe(void)
{
    struct run *run = RUN(SKUA_PROGRAM, "top");
    assert_status(run, 1);
    assert_contains(run_errors(run), "skua streams");
}

static void a_message_cannot_steer_the_terminal(void)
{
    struct skuad *driver = SKUAD(NULL);
    open_terminal(format("sub aeron:ipc 1 --count 1 --dir %s", driver->dir));
    assert_status(run_await(TOOL_START(driver, "\x1b[2Jgr\xc3\xbc\xc3\x9f\n", "pub", IPC, "1")), 0);
    AWAIT(shows_in_order("?[2Jgr\xc3\xbc\xc3\x9f", "status 0"));
    close_terminal();
}

SYSTEM_MAIN(TEST(the_stream_in_trouble_is_marked_and_comes_first),
            TEST(a_filtered_stream_is_shown_with_its_receiver), TEST(keys_sort_select_and_scroll),
            TEST(top_follows_the_driver_through_a_restart), TEST(top_refuses_a_pipe),
            TEST(a_message_cannot_steer_the_terminal))
