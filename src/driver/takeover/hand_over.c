#include "driver/takeover/hand_over.h"

#include "driver/conductor/conductor.h"
#include "driver/workers.h"
#include "net/sealed/keyring.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"

static void await_caller(void *argument)
{
    struct hand_over *hand_over = argument;
    const int handles[] = {hand_over->waker, hand_over->listener};
    while (!(os_wait(handles, COUNT_OF(handles), OS_WAIT_FOREVER) & 1)) {
        struct error err;
        int connection = os_local_accept(hand_over->listener, &err);
        if (connection < 0) {
            /* If descriptors have run out the caller stays in the queue, so retrying would spin. */
            os_wait(&hand_over->waker, 1, 10 * MILLISECOND_NS);
        } else if (takeover_greet(connection, &hand_over->version, &err) == 0) {
            atomic_store(&hand_over->caller, connection);
            driver_pause(hand_over->driver);
            return;
        } else {
            hooks_log(&hand_over->driver->params.hooks, "warning: a take-over is refused: %s",
                      err.text);
            os_close(connection);
        }
    }
}

static void stop_listening(struct hand_over *hand_over)
{
    if (hand_over->thread) {
        os_waker_ring(hand_over->waker);
        os_thread_join(hand_over->thread);
    }
    os_close(hand_over->listener);
    os_close(hand_over->waker);
    hand_over->thread = NULL;
    hand_over->listener = hand_over->waker = -1;
}

static void do_without(struct hand_over *hand_over, const struct error *err)
{
    hooks_log(&hand_over->driver->params.hooks,
              "warning: this driver cannot be taken over while it runs: %s", err->text);
    hand_over->thread = NULL;
    stop_listening(hand_over);
}

void hand_over_listen(struct hand_over *hand_over, struct driver *driver)
{
    struct error err;
    *hand_over = (struct hand_over){
        .driver = driver, .listener = -1, .waker = os_waker_open(&err), .caller = -1};
    if (hand_over->waker >= 0)
        hand_over->listener = os_local_listen(
            directory_entry(driver->directory.path, TAKEOVER_SOCKET_NAME).path, &err);
    if (hand_over->listener < 0)
        do_without(hand_over, &err);
}

void hand_over_watch(struct hand_over *hand_over)
{
    struct error err;
    struct os_thread_params params = {"take-over", &hand_over->driver->affinity.worker_cpus,
                                      await_caller, hand_over};
    if (hand_over->listener >= 0 && os_thread_start(&params, &hand_over->thread, &err) < 0)
        do_without(hand_over, &err);
}

/* Runs the agents on this thread until no job or mail is under way, and then fills the payload. The
 * streams keep moving meanwhile, since a worker may need seconds for a large file. */
static void settle(struct driver *driver, struct hand_over_payload *payload)
{
    struct agents *agents = &driver->agents;
    int64_t now_ns = os_monotonic_ns(), deadline_ns = now_ns + TAKEOVER_PATIENCE_NS / 2;
    for (; now_ns < deadline_ns; now_ns = os_monotonic_ns()) {
        agent_do_work(agents, ROLE_SENDER, now_ns);
        agent_do_work(agents, ROLE_RECEIVER, now_ns);
        if (!conductor_settle(agents->conductor, now_ns))
            break;
        for (enum role leader = 0; leader < ROLE_COUNT; leader++)
            runner_note_cycle(&driver->runners[leader]);
        if (driver->params.has_manual_workers)
            workers_drain(agents->workers);
        else
            os_yield();
    }
    conductor_fill_payload(agents->conductor, payload);
}

enum hand_over_result hand_over_serve(struct hand_over *hand_over, struct error *err)
{
    struct driver *driver = hand_over->driver;
    stop_listening(hand_over);
    int connection = atomic_exchange(&hand_over->caller, -1);
    if (connection < 0)
        return HAND_OVER_NOBODY;

    struct hand_over_payload payload = {0};
    driver_join(driver);
    settle(driver, &payload);
    /* From here until the outcome is known no agent runs, so the saved counters stay true. */
    if (hand_over->version >= TAKEOVER_WITH_KEYS)
        keyring_save(driver->agents.keyring, &payload.session_keys);
    enum hand_over_result result = HAND_OVER_ABANDONED;
    if (takeover_hand_over(connection, hand_over->version, driver->params.config, &payload,
                           driver->directory.lock, err) == 0) {
        keyring_give_up(driver->agents.keyring);
        result = takeover_await_running(connection, err) == 0 ? HAND_OVER_DONE : HAND_OVER_LOST;
    }
    hand_over_payload_free(&payload);
    os_close(connection);
    return result;
}
