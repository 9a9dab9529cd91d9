#include "driver/runtime/sleeper.h"

#include "driver/sender/sender.h"
#include "os/clock.h"
#include "os/local.h"
#include "os/poller.h"
#include "os/thread.h"

/* A client that wrote just as a flag went up may not have seen the flag, and so has not rung. After
 * this long its write is certain to be visible, and the thread looks for it. */
#define SECOND_LOOK_NS MILLISECOND_NS

/* The longest sleep of a thread that runs the conductor. Nothing announces the first command of a
 * stock client, so this is also how long that command can wait. */
#define CONDUCTOR_WAIT_NS (50 * MILLISECOND_NS)

/* The longest sleep of any other thread. It matters only if a client dies after it has lowered the
 * thread's flag and before it has rung the doorbell. */
#define NETWORK_WAIT_NS (200 * MILLISECOND_NS)

/* For this long after clients were active the conductor polls. That spares the publisher of a slow
 * stream a second system call per message, and serves a stock client that is starting. */
#define CLIENTS_ACTIVE_NS (100 * MILLISECOND_NS)

/* By default the kernel may end a sleep 50 microseconds late, which is longer than the short naps.
 */
#define TIMER_SLACK_NS (2 * MICROSECOND_NS)

/* A conductor with a thread of its own delays no message by sleeping, so it may *doze*: its naps
 * grow to the time since it was last active divided by DOZE_SILENCE_DIVISOR, up to DOZE_MOST_NAPS
 * times the longest nap. */
enum { DOZE_SILENCE_DIVISOR = 64, DOZE_MOST_NAPS = 4 };

/* The places of the handles that a sleeping thread waits on. */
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

void sleeper_open(void *state, const struct skua_idle_params *shown)
{
    const struct idle_params *params = idle_params_of(shown);
    struct sleeper *sleeper = state;
    int64_t now_ns = os_monotonic_ns();
    *sleeper = (struct sleeper){
        .agents = params->agents,
        .config = params->config,
        .roles = params->roles,
        .wakeup = params->agents->wakeups[__builtin_ctz(params->roles)],
        .longest_wait_ns = has(params->roles, ROLE_CONDUCTOR) ? CONDUCTOR_WAIT_NS : NETWORK_WAIT_NS,
        .naps.active_ns = now_ns,
        .clients_active_ns = now_ns,
    };
    /* The application's own work cannot end a sleep, so every sleep is short. */
    if (params->is_invoked)
        sleeper->longest_wait_ns = params->config->max_sleep_ns;
}

void sleeper_on_thread_start(void *state)
{
    (void)state;
    os_thread_timer_slack(TIMER_SLACK_NS);
}

void sleeper_rise(void *state)
{
    struct sleeper *sleeper = state;
    if (sleeper->raised)
        bell_lower(sleeper->agents->context.bell, sleeper->raised);
    sleeper->raised = 0;
    if (atomic_load_explicit(&sleeper->wakeup->sleeping, memory_order_relaxed))
        wakeup_disarm(sleeper->wakeup);
}

/* ---- Signs of activity. Heartbeats and status messages are work, but are no reason to spin. ----
 */

static bool has_changed(int64_t *seen, int64_t value)
{
    bool differs = value != *seen;
    *seen = value;
    return differs;
}

/* The sender is active if it has sent data, or if the receiver has told it to expect some. */
static bool sender_is_active(struct sleeper *sleeper, const struct skua_idle_cycle *cycle)
{
    _Atomic int *unanswered = &sleeper->agents->unanswered_hints;
    int hints = atomic_load_explicit(unanswered, memory_order_relaxed);
    bool has_new_hint = hints != sleeper->answer_hints;
    sleeper->answer_hints = hints;
    if (!has_changed(&sleeper->sent_ns, cycle->sent_ns))
        return has_new_hint;
    if (hints)
        atomic_store(unanswered, sleeper->answer_hints = 0);
    naps_note_data(&sleeper->naps, cycle->began_ns);
    return true;
}

/* A client that rings lowers the flag that it has answered. */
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

static bool is_active(struct sleeper *sleeper, const struct skua_idle_cycle *cycle)
{
    int64_t now_ns = cycle->began_ns;
    bool active = was_rung(sleeper, now_ns);
    if (has(sleeper->roles, ROLE_SENDER))
        active |= sender_is_active(sleeper, cycle);
    active |= has_changed(&sleeper->received_ns, cycle->received_ns);
    if (has(cycle->busy_roles, ROLE_CONDUCTOR)) {
        /* The conductor's work prolongs the period in which it polls for clients, but does not
         * begin one. Otherwise each of its own timers would. */
        if (clients_are_active(sleeper, now_ns))
            sleeper->clients_active_ns = now_ns;
        active = true;
    }
    return active;
}

/* ---- Lying down. ---- */

/* Watches the correlation counter in cnc.dat. Even a stock client, which rings no bell, draws an id
 * from it when it connects and for each command. */
static void watch_for_newcomers(struct sleeper *sleeper, int64_t now_ns)
{
    const struct ring_trailer *trailer = sleeper->agents->params.directory->cnc.ring.trailer;
    int64_t id = atomic_load_explicit(&trailer->correlation_counter, memory_order_relaxed);
    if (id != sleeper->correlation_id)
        sleeper->clients_active_ns = now_ns;
    sleeper->correlation_id = id;
}

/* Empties the wakers and doorbells that ended the last sleep. That takes system calls, so it is
 * left until now, when no message waits for it. It returns true if it emptied any, since it may
 * then have swallowed a newer ring, and the agents must look for work once more. */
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
        sleeper->needs_second_look = true;
    }
    bool is_armed = atomic_load(&sleeper->wakeup->sleeping);
    if (!is_armed)
        wakeup_arm(sleeper->wakeup);
    return missing || !is_armed;
}

/* See SECOND_LOOK_NS. Returns true if it has told the sender to look at every log in its next
 * cycle. A sender that polls for stock clients will do that anyway. */
static bool take_second_look(struct sleeper *sleeper, int64_t now_ns)
{
    if (!sleeper->needs_second_look || now_ns - sleeper->raised_ns < SECOND_LOOK_NS)
        return false;
    sleeper->needs_second_look = false;
    if (!(sleeper->raised & BELL_SEND) || clients_are_silent(sleeper))
        return false;
    sender_hurry(sleeper->agents->sender);
    return true;
}

/* ---- Asleep. ---- */

static int64_t choose_nap(const struct sleeper *sleeper, bool is_urgent, int64_t now_ns)
{
    const struct idle_config *config = sleeper->config;
    int64_t nap_ns =
        naps_nap_ns(&sleeper->naps, config->min_sleep_ns, config->max_sleep_ns, now_ns);
    /* The conductor does not doze once subscribers have waited on the bell: a stock publisher rings
     * nobody, so it is the conductor that wakes them. */
    if (is_urgent || sleeper->roles != 1U << ROLE_CONDUCTOR ||
        bell_has_had_waiters(sleeper->agents->context.bell))
        return nap_ns;
    int64_t doze_ns = (now_ns - sleeper->naps.active_ns) / DOZE_SILENCE_DIVISOR;
    return max_i64(nap_ns,
                   DOZE_MOST_NAPS * min_i64(doze_ns / DOZE_MOST_NAPS, config->max_sleep_ns));
}

static bool watches_clients(const struct sleeper *sleeper)
{
    return has(sleeper->roles, ROLE_CONDUCTOR) ||
           (has(sleeper->roles, ROLE_SENDER) && sender_watches_logs(sleeper->agents->sender));
}

/* Returns the earliest of the timers that sleeper.h lists. `now_ns` is when the last cycle began.
 */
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
    if (sleeper->needs_second_look)
        wake_ns = min_i64(wake_ns, sleeper->raised_ns + SECOND_LOOK_NS);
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
    sleeper->has_just_woken = true;
    if (ready >> SENDER_BELL & 1)
        sender_hurry(agents->sender);
    return min_i64(wake_ns, os_monotonic_ns()) - start_ns;
}

int64_t sleeper_idle(void *state, const struct skua_idle_cycle *cycle)
{
    struct sleeper *sleeper = state;
    int64_t now_ns = cycle->began_ns;
    if (is_active(sleeper, cycle)) {
        sleeper_rise(sleeper);
        naps_note_activity(&sleeper->naps, now_ns);
        /* A thread that has just woken does not spin. A message that comes after a silence is
         * seldom followed at once by another, and the client that is to read it may be waiting for
         * this CPU. */
        sleeper->empty_cycles = sleeper->has_just_woken ? sleeper->config->spins : 0;
        return 0;
    }
    if (cycle->busy_roles)
        return 0;

    int64_t beyond_spins = sleeper->empty_cycles++ - sleeper->config->spins;
    sleeper->has_just_woken = false;
    if (beyond_spins < 0)
        os_pause();
    else if (beyond_spins < sleeper->config->yields)
        os_yield();
    else if (!drain(sleeper) && !raise_flags(sleeper, now_ns) && !take_second_look(sleeper, now_ns))
        return wait_in_kernel(sleeper, now_ns);
    return 0;
}
