/* soak [--seconds N]: churns streams under loss while clients are killed at random.
 *
 * Long-lived streams have to deliver every message throughout, and at the end both drivers have to
 * be as they began. The clients that get killed are this program again, started with --churn. */
#include "support/system.h"

#include <spawn.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "support/message.h"

#define SURVIVOR_STREAM 100
#define CHURN_STREAMS 4
#define MEMORY_SLACK (4 * MIB) /* What the allocator may keep of the peak. */

static const char *const channels[] = {
    IPC,
    UDP,
    "aeron:udp?control=127.0.0.1:4400|control-mode=dynamic|fc=min",
    "aeron:udp?endpoint=239.1.1.1:4004|interface=127.0.0.1|fc=min",
};

static int64_t duration_ns = 600 * SECOND_NS;
static unsigned short random_state[3];

static size_t pick(size_t count)
{
    return (size_t)nrand48(random_state) % count;
}

/* ---- A client that lives until it is killed. Any other end fails the soak. ---- */

static void check_message(void *context, const void *data, size_t length,
                          const struct skua_header *header)
{
    uint64_t number = 0;
    (void)context, (void)header;
    if (!message_check(data, length, &number))
        FAIL("a churning client got a damaged message");
}

struct churner {
    struct skua_client *from, *to;
    struct skua_publication *publications[4];
    struct skua_subscription *subscriptions[4];
};

/* Some subscriptions join a long-lived stream, and hold it back from their death to the time-out.
 */
static void replace_one(struct churner *churner)
{
    size_t slot = pick(COUNT_OF(churner->publications));
    size_t kind = pick(COUNT_OF(channels));
    int32_t stream_id = (int32_t)pick(CHURN_STREAMS);

    if (pick(2) == 0) {
        skua_publication_close(churner->publications[slot]);
        assert_ok(skua_publication_add(churner->from, channels[kind], stream_id,
                                       pick(2) ? SKUA_EXCLUSIVE : 0, &churner->publications[slot]));
    } else {
        skua_subscription_close(churner->subscriptions[slot]);
        assert_ok(skua_subscription_add(kind == 0 ? churner->from : churner->to, channels[kind],
                                        pick(20) == 0 ? SURVIVOR_STREAM : stream_id, 0,
                                        &churner->subscriptions[slot]));
    }
}

static _Noreturn void churn(const char *from_dir, const char *to_dir)
{
    struct churner churner = {0};
    uint8_t message[MESSAGE_CAPACITY];

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    assert_ok(skua_connect(from_dir, &churner.from));
    assert_ok(skua_connect(to_dir, &churner.to));
    for (uint64_t number = 0;; number++) {
        if (number % 64 == 0)
            replace_one(&churner);
        for (size_t i = 0; i < COUNT_OF(churner.publications); i++) {
            if (churner.publications[i])
                skua_publication_offer(churner.publications[i], message,
                                       message_make(number, message));
            if (churner.subscriptions[i])
                assert_ok(
                    skua_subscription_poll(churner.subscriptions[i], check_message, NULL, 99));
        }
        await_pause(NEVER_NS, "", __FILE__, __LINE__);
    }
}

/* ---- The soak itself. ---- */

static pid_t start_churner(struct skuad *from, struct skuad *to)
{
    char *arguments[] = {"soak", "--churn", from->dir, to->dir, NULL};
    pid_t pid = 0;
    assert_int_equal(posix_spawn(&pid, "/proc/self/exe", NULL, NULL, arguments, environ), 0);
    return pid;
}

static void kill_churner(pid_t pid)
{
    int status = 0;
    kill(pid, SIGKILL);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    if (!WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL)
        FAIL("a churning client ended by itself, with wait status %d", status);
}

struct footprint {
    int64_t mapped_length, heap_length;
};

static struct footprint footprint_of(const struct skuad *driver)
{
    const char *line = strstr(file_read(format("/proc/%d/status", driver->pid)), "RssAnon:");
    if (!line)
        FAIL("the driver is gone");
    return (struct footprint){skuad_system(driver, SYSTEM_BYTES_MAPPED),
                              strtoll(line + strlen("RssAnon:"), NULL, 10) * KIB};
}

static void assert_as_it_began(struct skuad *driver, struct footprint first)
{
    skuad_await_empty(driver);
    AWAIT(footprint_of(driver).mapped_length == first.mapped_length);
    int64_t heap_length = footprint_of(driver).heap_length;
    printf("%s: heap %jd KiB, then %jd KiB; %jd clients timed out, %jd retransmissions\n",
           driver->dir, first.heap_length / KIB, heap_length / KIB,
           skuad_system(driver, SYSTEM_CLIENT_TIMEOUTS),
           skuad_system(driver, SYSTEM_RETRANSMITS_SENT));
    assert_in_range(heap_length, 0, first.heap_length + MEMORY_SLACK);
}

/* The usual 4 MiB of receive buffers become resident as longer batches come, which would look like
 * a leak. So these drivers have an eighth of that. */
static struct skuad *start_lossy_driver(void)
{
    return SKUAD("aeron.udp.channel.incoming.interceptors=loss",
                 format("aeron.udp.channel.transport.bindings.loss.args="
                        "rate=0.03|recv-msg-mask=0xe|seed=%zu",
                        pick(1000000)),
                 "aeron.client.liveness.timeout=1s", "aeron.publication.unblock.timeout=1500ms",
                 "aeron.image.liveness.timeout=3s", "aeron.counters.buffer.length=2m",
                 "aeron.receiver.io.vector.capacity=8");
}

static void streams_survive_and_nothing_leaks(void)
{
    struct skuad *from = start_lossy_driver();
    struct skuad *to = start_lossy_driver();
    struct footprint first[] = {footprint_of(from), footprint_of(to)};
    struct pair survivors[COUNT_OF(channels)];
    pid_t churners[4];
    int kills = 0;

    for (size_t i = 0; i < COUNT_OF(channels); i++)
        survivors[i] = pair_start(from, i == 0 ? from : to, channels[i], SURVIVOR_STREAM);
    for (size_t i = 0; i < COUNT_OF(churners); i++)
        churners[i] = start_churner(from, to);

    for (int64_t end_ns = monotonic_ns() + duration_ns; monotonic_ns() < end_ns;) {
        for (size_t i = 0; i < COUNT_OF(survivors); i++)
            stream_step(survivors[i].writer, survivors[i].reader);
        if (pick(400) == 0) {
            size_t victim = pick(COUNT_OF(churners));
            kill_churner(churners[victim]);
            churners[victim] = start_churner(from, to);
            kills++;
        }
        await_pause(NEVER_NS, "", __FILE__, __LINE__);
    }

    for (size_t i = 0; i < COUNT_OF(churners); i++)
        kill_churner(churners[i]);
    printf("%d clients killed\n", kills);
    for (size_t i = 0; i < COUNT_OF(survivors); i++) {
        assert_flows(survivors[i]);
        assert_int_equal(survivors[i].reader->count, survivors[i].writer->count);
        printf("%u messages intact on %s\n", survivors[i].writer->count, channels[i]);
    }
    assert_as_it_began(from, first[0]);
    assert_as_it_began(to, first[1]);
}

int main(int argc, char **argv)
{
    static const struct system_test soak = TEST(streams_survive_and_nothing_leaks);
    int64_t seed = monotonic_ns();

    memcpy(random_state, &seed, sizeof random_state);
    if (argc == 4 && strcmp(argv[1], "--churn") == 0)
        churn(argv[2], argv[3]);
    if (argc == 3 && strcmp(argv[1], "--seconds") == 0)
        duration_ns = strtoll(argv[2], NULL, 10) * SECOND_NS;
    else if (argc != 1)
        duration_ns = 0;
    if (duration_ns <= 0) {
        fprintf(stderr, "usage: soak [--seconds N]\n");
        return 2;
    }
    return system_main(1, argv, &soak, 1);
}
