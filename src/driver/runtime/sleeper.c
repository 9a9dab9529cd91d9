#include "driver/runtime/sleeper.h"

#include "driver/sender/sender.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/thread.h"

/* A client that wrote just as the flag went up has not rung. By the end of this nap its write is
 * visible. */
#define FIRST_NAP_NS MILLISECOND_NS

/* The first command of a stock client is announced by nothing, so this is how long it can wait. */
#define CONDUCTOR_WAIT_NS (50 * MILLISECOND_NS)

/* Only a client that dies halfway through ringing makes this matter. */
#define NETWORK_WAIT_NS (200 * MILLISECOND_NS)

/* For this long after clients were active the conductor polls. That spares the publisher of a slow
 * stream a second system call per message, and serves a stock client that is starting. */
#define CLIENTS_ACTIVE_NS (100 * MILLISECOND_NS)

/* A stream that only receives stops rousing the sender after this many. */
enum { MAX_UNANSWERED_HINTS = 8 };

/* A conductor that has long had nothing to do delays no message, so its naps may grow further. */
enum { DOZE_SILENCE_DIVISOR = 64, DOZE_MOST_NAPS = 4 };

enum { WAKER, SENDER_POLLER, RECEIVER_POLLER, SENDER_BELL, CONDUCTOR_BELL, HANDLE_COUNT };

static bool has(unsigned roles, enum role role)
{
    return roles >> role & 1;
}

static bool has_stock_clients(const struct sleeper *sleeper)
{
    return atomic_load_explicit(&sleeper->agents->has_stock_clients, memory_order_relaxed);
}

/* Whether clients can write without this thread hearing of it. */
static bool clients_are_silent(const struct sleeper *sleeper)
{
    return has_stock_clients(sleeper) || !sleeper->agents->params.directory->is_listening;
}

void sleeper_init(struct sleeper *sleeper, struct agents *agents, const struct idle_config *config,
                  unsigned roles)
{
    int64_t now_ns = os_monotonic_ns();
    *sleeper = (struct sleeper){
        .agents = agents,
        .config = config,
        .roles = roles,
        .wakeup = agents->wakeups[__builtin_ctz(roles)],
        .longest_wait_ns = has(roles, ROLE_CONDUCTOR) ? CONDUCTOR_WAIT_NS : NETWORK_WAIT_NS,
        .pace.stirred_ns = now_ns,
        .clients_active_ns = now_ns,
    };
    struct error err;
    if (has(roles, ROLE_CONDUCTOR) && directory_listen(agents->params.directory, &err) < 0)
        hooks_log(agents->params.hooks, "warning: clients cannot wake the driver, which polls: %s",
                  err.text);
}

void sleeper_rise(struct sleeper *sleeper)
{
    if (sleeper->raised)
        bell_lower(sleeper->agents->context.bell, sleeper->raised);
    sleeper->raised = 0;
    if (atomic_load_explicit(&sleeper->wakeup->sleeping, memory_order_relaxed))
        wakeup_disarm(sleeper->wakeup);
}

/* ---- Signs of life. Heartbeats and status messages are work, but no reason to spin. ---- */

static bool has_new_data(struct sleeper *sleeper, enum role role)
{
    int64_t before_ns = sleeper->data_ns[role];
    sleeper->data_ns[role] = agent_last_data_ns(sleeper->agents, role);
    return sleeper->data_ns[role] != before_ns;
}

static bool receiver_is_lively(struct sleeper *sleeper)
{
    if (!has_new_data(sleeper, ROLE_RECEIVER))
        return false;
    /* What has just arrived is likely to be answered, and a stock client will not say when. */
    struct agents *agents = sleeper->agents;
    if (!has(sleeper->roles, ROLE_SENDER) && has_stock_clients(sleeper) &&
        atomic_load(&agents->unanswered_hints) < MAX_UNANSWERED_HINTS) {
        atomic_fetch_add(&agents->unanswered_hints, 1);
        wakeup_ring(agents->wakeups[ROLE_SENDER]);
    }
    return true;
}

void sleeper_expect_answer(struct sleeper *sleeper)
{
    receiver_is_lively(sleeper);
}

static bool sender_is_lively(struct sleeper *sleeper, bool is_busy, int64_t now_ns)
{
    _Atomic int *unanswered = &sleeper->agents->unanswered_hints;
    int hints = atomic_load_explicit(unanswered, memory_order_relaxed);
    bool is_lively = hints != sleeper->hints_seen;
    sleeper->hints_seen = hints;
    if (!is_busy || !has_new_data(sleeper, ROLE_SENDER))
        return is_lively;
    if (hints)
        atomic_store(unanswered, sleeper->hints_seen = 0);
    naps_note_data(&sleeper->pace, now_ns);
    return true;
}

static bool was_rung(struct sleeper *sleeper, int64_t now_ns)
{
    if (!sleeper->raised)
        return false;
    uint32_t rung = sleeper->raised & ~bell_raised(sleeper->agents->context.bell);
    if (rung & BELL_LIMIT)
        sleeper->clients_active_ns = now_ns;
    return rung != 0;
}

static bool clients_are_active(const struct sleeper *sleeper, int64_t now_ns)
{
    return now_ns - sleeper->clients_active_ns < CLIENTS_ACTIVE_NS;
}

static bool is_lively(struct sleeper *sleeper, unsigned busy_roles, int64_t now_ns)
{
    bool lively = was_rung(sleeper, now_ns);
    if (has(sleeper->roles, ROLE_SENDER))
        lively |= sender_is_lively(sleeper, has(busy_roles, ROLE_SENDER), now_ns);
    if (has(busy_roles, ROLE_RECEIVER))
        lively |= receiver_is_lively(sleeper);
    if (has(busy_roles, ROLE_CONDUCTOR)) {
        /* Work prolongs the polling but does not start it, or every timer would. */
        if (clients_are_active(sleeper, now_ns))
            sleeper->clients_active_ns = now_ns;
        lively = true;
    }
    return lively;
}

/* ---- Going to sleep. ---- */

/* A client draws an id when it connects, and another for each command. */
static void watch_for_newcomers(struct sleeper *sleeper, int64_t now_ns)
{
    const struct ring_trailer *trailer = sleeper->agents->params.directory->cnc.ring.trailer;
    int64_t id = atomic_load_explicit(&trailer->correlation_counter, memory_order_relaxed);
    if (id != sleeper->correlation_id)
        sleeper->clients_active_ns = now_ns;
    sleeper->correlation_id = id;
}

/* Put off from waking until now, when it delays no message. Returns true if it may have swallowed a
 * newer ring, whose work the agents must then look for. */
static bool drain(struct sleeper *sleeper)
{
    const struct directory *directory = sleeper->agents->params.directory;
    uint32_t undrained = sleeper->undrained;
    sleeper->undrained = 0;
    if (undrained >> WAKER & 1)
        os_waker_drain(sleeper->wakeup->waker);
    if (undrained >> SENDER_BELL & 1)
        os_doorbell_drain(directory->sender_doorbell);
    if (undrained >> CONDUCTOR_BELL & 1)
        os_doorbell_drain(directory->conductor_doorbell);
    return undrained != 0;
}

/* Returns true if a flag went up only now, after which the agents must look for work once more. */
static bool raise_flags(struct sleeper *sleeper, int64_t now_ns)
{
    uint32_t wanted = has(sleeper->roles, ROLE_SENDER) ? BELL_SEND : 0;
    if (has(sleeper->roles, ROLE_CONDUCTOR)) {
        watch_for_newcomers(sleeper, now_ns);
        wanted |= clients_are_active(sleeper, now_ns) ? BELL_COMMAND : BELL_COMMAND | BELL_LIMIT;
    }
    uint32_t missing = wanted & ~sleeper->raised;
    if (missing) {
        bell_raise(sleeper->agents->context.bell, missing);
        sleeper->raised |= missing;
        sleeper->raised_ns = now_ns;
        sleeper->owes_look = true;
    }
    bool is_armed = atomic_load(&sleeper->wakeup->sleeping);
    if (!is_armed)
        wakeup_arm(sleeper->wakeup);
    return missing || !is_armed;
}

/* Returns true if the sender is to look at every log now, before it first sleeps for long. */
static bool look_again(struct sleeper *sleeper, int64_t now_ns)
{
    if (!sleeper->owes_look || now_ns - sleeper->raised_ns < FIRST_NAP_NS)
        return false;
    sleeper->owes_look = false;
    if (!(sleeper->raised & BELL_SEND) || clients_are_silent(sleeper))
        return false;
    sender_hurry(sleeper->agents->sender);
    return true;
}

static int64_t choose_nap(const struct sleeper *sleeper, bool is_urgent, int64_t now_ns)
{
    const struct idle_config *config = sleeper->config;
    int64_t nap_ns =
        naps_nap_ns(&sleeper->pace, config->min_sleep_ns, config->max_sleep_ns, now_ns);
    /* It is the conductor that wakes the waiting subscribers of a stock publisher. */
    if (is_urgent || sleeper->roles != 1U << ROLE_CONDUCTOR ||
        bell_has_had_waiters(sleeper->agents->context.bell))
        return nap_ns;
    int64_t doze_ns = (now_ns - sleeper->pace.stirred_ns) / DOZE_SILENCE_DIVISOR;
    return max_i64(nap_ns,
                   DOZE_MOST_NAPS * min_i64(doze_ns / DOZE_MOST_NAPS, config->max_sleep_ns));
}

static bool watches_clients(const struct sleeper *sleeper)
{
    return has(sleeper->roles, ROLE_CONDUCTOR) ||
           (has(sleeper->roles, ROLE_SENDER) && sender_watches_logs(sleeper->agents->sender));
}

/* `now_ns` is when the last cycle began, so what was due by then has been looked at. */
static int64_t choose_wake_time(const struct sleeper *sleeper, int64_t now_ns)
{
    bool is_urgent = has(sleeper->roles, ROLE_CONDUCTOR) && clients_are_active(sleeper, now_ns);
    int64_t wake_ns = now_ns + sleeper->longest_wait_ns;
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        if (has(sleeper->roles, role)) {
            wake_ns = min_i64(wake_ns, agent_next_deadline(sleeper->agents, role));
            is_urgent = is_urgent || agent_must_poll(sleeper->agents, role);
        }
    }
    if (sleeper->owes_look)
        wake_ns = min_i64(wake_ns, sleeper->raised_ns + FIRST_NAP_NS);
    if (is_urgent || (watches_clients(sleeper) && clients_are_silent(sleeper)))
        wake_ns = min_i64(wake_ns, saturating_add(now_ns, choose_nap(sleeper, is_urgent, now_ns)));
    return wake_ns;
}

static int64_t wait_in_kernel(struct sleeper *sleeper, int64_t now_ns)
{
    struct agents *agents = sleeper->agents;
    const struct directory *directory = agents->params.directory;
    int handles[HANDLE_COUNT] = {sleeper->wakeup->waker, -1, -1, -1, -1};
    if (has(sleeper->roles, ROLE_SENDER))
        handles[SENDER_POLLER] = agent_poller(agents, ROLE_SENDER);
    if (has(sleeper->roles, ROLE_RECEIVER))
        handles[RECEIVER_POLLER] = agent_poller(agents, ROLE_RECEIVER);
    if (has(sleeper->roles, ROLE_SENDER) && directory->is_listening)
        handles[SENDER_BELL] = directory->sender_doorbell;
    if (has(sleeper->roles, ROLE_CONDUCTOR) && directory->is_listening)
        handles[CONDUCTOR_BELL] = directory->conductor_doorbell;

    int64_t wake_ns = choose_wake_time(sleeper, now_ns);
    int64_t start_ns = os_monotonic_ns();
    if (wake_ns <= start_ns)
        return 0;
    uint32_t ready = os_wait(handles, HANDLE_COUNT, wake_ns - start_ns);
    sleeper->undrained = ready & ~(1U << SENDER_POLLER | 1U << RECEIVER_POLLER);
    sleeper->has_slept = true;
    if (ready >> SENDER_BELL & 1)
        sender_hurry(agents->sender);
    return min_i64(wake_ns, os_monotonic_ns()) - start_ns;
}

int64_t sleeper_idle(struct sleeper *sleeper, unsigned busy_roles, int64_t now_ns)
{
    if (is_lively(sleeper, busy_roles, now_ns)) {
        sleeper_rise(sleeper);
        naps_stir(&sleeper->pace, now_ns);
        /* What ends a sleep is seldom followed at once by more, and the client that is to take it
         * may be waiting for this CPU. */
        sleeper->empty_cycles = sleeper->has_slept ? sleeper->config->spins : 0;
        return 0;
    }
    if (busy_roles)
        return 0;

    int64_t beyond_spins = sleeper->empty_cycles++ - sleeper->config->spins;
    sleeper->has_slept = false;
    if (beyond_spins < 0)
        os_pause();
    else if (beyond_spins < sleeper->config->yields)
        os_yield();
    else if (!drain(sleeper) && !raise_flags(sleeper, now_ns) && !look_again(sleeper, now_ns))
        return wait_in_kernel(sleeper, now_ns);
    return 0;
}
