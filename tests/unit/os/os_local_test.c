#include "os_testing.h"

#include "os/local.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/thread.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

struct pair {
    int near, far;
};

/* The path is too long for a socket's name. */
static struct pair connect_pair(void **state)
{
    char name[200];
    snprintf(name, sizeof name, "%0150d", 0);
    assert_succeeds(os_directory_make(path_in(state, name).text, &err));
    snprintf(name, sizeof name, "%0150d/socket", 0);
    struct path path = path_in(state, name);

    assert_fails_with(os_local_connect(path.text, &err), ENOENT);
    os_close(os_local_listen(path.text, &err));
    assert_fails_with(os_local_connect(path.text, &err), ECONNREFUSED);
    int listener = os_local_listen(path.text, &err);
    assert_fails_with(os_local_accept(listener, &err), EAGAIN);
    struct os_file_info info;
    assert_succeeds(os_file_describe(path.text, false, &info, &err));
    assert_int_equal(info.mode, 0600);

    struct pair pair = {.near = os_local_connect(path.text, &err)};
    pair.far = os_local_accept(listener, &err);
    assert_succeeds(pair.far);
    os_close(listener);
    return pair;
}

static void handles_cross_in_chunks_between_bytes_and_keep_their_lock(void **state)
{
    enum { COUNT = 301 };
    struct pair pair = connect_pair(state);
    struct os_peer peer;
    assert_succeeds(os_local_peer(pair.far, &peer, &err));
    assert_int_equal(peer.pid, os_pid());
    assert_int_equal(peer.uid, os_uid());

    struct path lock = path_in(state, "lock");
    int handles[COUNT] = {os_lock_take(lock.text, &err)};
    for (int i = 1; i < COUNT; i++)
        handles[i] = handles[0];
    assert_succeeds(os_local_send(pair.near, "ab", 2, PATIENCE_NS, &err));
    assert_succeeds(os_local_send_handles(pair.near, handles, COUNT, PATIENCE_NS, &err));
    assert_succeeds(os_local_send(pair.near, "c", 1, PATIENCE_NS, &err));
    os_close(handles[0]);

    char text[4] = "";
    assert_succeeds(os_local_receive(pair.far, text, 2, PATIENCE_NS, &err));
    assert_succeeds(os_local_receive_handles(pair.far, handles, COUNT, PATIENCE_NS, &err));
    assert_succeeds(os_local_receive(pair.far, text + 2, 1, PATIENCE_NS, &err));
    assert_string_equal(text, "abc");
    for (int i = 0; i < COUNT; i++) {
        assert_true(os_lock_is_held(lock.text));
        os_close(handles[i]);
    }
    assert_false(os_lock_is_held(lock.text));
    os_close(pair.near);
    os_close(pair.far);
}

static void a_silent_or_vanished_peer_is_an_error_that_leaves_no_handle(void **state)
{
    struct pair pair = connect_pair(state);
    int waker = os_waker_open(&err);
    int handles[300];
    for (int i = 0; i < 250; i++)
        handles[i] = waker;
    assert_succeeds(os_local_send_handles(pair.near, handles, 250, PATIENCE_NS, &err));
    int descriptors = count_descriptors();
    assert_fails_with(os_local_receive_handles(pair.far, handles, 300, 1000, &err), ETIMEDOUT);
    assert_int_equal(count_descriptors(), descriptors);

    os_close(pair.near);
    assert_fails_with(os_local_receive(pair.far, handles, 1, PATIENCE_NS, &err), EPIPE);
    assert_fails_with(os_local_send(pair.far, "x", 1, PATIENCE_NS, &err), EPIPE);
    os_close(pair.far);
    os_close(waker);
}

static void a_doorbell_never_blocks_and_outlives_either_side(void **state)
{
    char name[100] = {0};
    struct path path = path_in(state, memset(name, 'b', 85));
    int ringer = os_ringer_open(&err);
    os_doorbell_ring(ringer, path.text);
    int replaced = os_doorbell_open(path.text, &err);
    int sleeper = os_doorbell_open(path.text, &err);
    assert_int_equal(os_wait(&sleeper, 1, 0), 0);
    for (int i = 0; i < 1000; i++)
        os_doorbell_ring(ringer, path.text);

    os_close(ringer);
    assert_int_equal(os_wait((int[]){sleeper, replaced}, 2, 0), 1);
    while (os_wait(&sleeper, 1, 0) != 0)
        os_doorbell_drain(sleeper);
    os_close(sleeper);
    os_close(replaced);
}

static void rings_that_nobody_drains_do_not_silence_the_ringer(void **state)
{
    int ringer = os_ringer_open(&err);
    int sleepers[100];
    for (int i = 0; i < 100; i++) {
        char name[16];
        snprintf(name, sizeof name, "%d", i);
        sleepers[i] = os_doorbell_open(path_in(state, name).text, &err);
        for (int ring = 0; ring < 10; ring++)
            os_doorbell_ring(ringer, path_in(state, name).text);
    }
    for (int i = 0; i < 100; i++) {
        assert_int_equal(os_wait(&sleepers[i], 1, 0), 1);
        os_close(sleepers[i]);
    }
    os_close(ringer);
}

static void a_line_to_a_closed_pipe_raises_no_signal(void **state)
{
    (void)state;
    int ends[2];
    sigset_t pending;
    assert_succeeds(pipe(ends));
    os_close(ends[0]);
    signal(SIGPIPE, SIG_DFL);
    os_write_line(ends[1], "nobody reads this");
    sigpending(&pending);
    assert_false(sigismember(&pending, SIGPIPE));
    os_close(ends[1]);
}

struct observation {
    struct os_cpus cpus;
    sigset_t blocked;
    char name[16];
};

static void observe(void *argument)
{
    struct observation *seen = argument;
    os_cpus_allowed(&seen->cpus);
    pthread_sigmask(SIG_BLOCK, NULL, &seen->blocked);
    prctl(PR_GET_NAME, seen->name);
}

static void a_thread_does_not_inherit_its_parents_pinning(void **state)
{
    (void)state;
    struct os_cpus allowed;
    struct os_cpus of_cgroup;
    struct os_cpus of_cgroup_when_pinned;
    os_cpus_allowed(&allowed);
    os_cpus_of_cgroup(&of_cgroup);
    int32_t cpu = 0;
    while (!os_cpus_has(&allowed, cpu))
        cpu++;
    assert_fails_with(os_thread_pin(OS_CPU_CAPACITY, &err), EINVAL);
    assert_succeeds(os_thread_pin(cpu, &err));
    os_cpus_of_cgroup(&of_cgroup_when_pinned);
    assert_memory_equal(&of_cgroup_when_pinned, &of_cgroup, sizeof of_cgroup);

    struct observation seen;
    struct os_thread *thread;
    struct os_thread_params params = {"a-name-that-is-too-long", &allowed, observe, &seen};
    assert_succeeds(os_thread_start(&params, &thread, &err));
    os_thread_join(thread);
    assert_memory_equal(&seen.cpus, &allowed, sizeof allowed);
    assert_string_equal(seen.name, "a-name-that-is-");
    assert_true(sigismember(&seen.blocked, SIGTERM));
    assert_false(sigismember(&seen.blocked, SIGBUS));
}

static void a_pid_that_names_a_group_is_not_alive(void **state)
{
    (void)state;
    assert_true(os_pid_alive(os_pid()));
    assert_false(os_pid_alive(0));
    assert_false(os_pid_alive(-1));
    assert_false(os_pid_alive(os_pid() + (INT64_C(1) << 32)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(handles_cross_in_chunks_between_bytes_and_keep_their_lock),
        scratch_test(a_silent_or_vanished_peer_is_an_error_that_leaves_no_handle),
        scratch_test(a_doorbell_never_blocks_and_outlives_either_side),
        scratch_test(rings_that_nobody_drains_do_not_silence_the_ringer),
        cmocka_unit_test(a_line_to_a_closed_pipe_raises_no_signal),
        cmocka_unit_test(a_thread_does_not_inherit_its_parents_pinning),
        cmocka_unit_test(a_pid_that_names_a_group_is_not_alive),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
