#include "runtime_testing.h"

#include "driver/mailbox.h"
#include "driver/workers.h"
#include "os/poller.h"
#include "os/process.h"

#include <sys/resource.h>

struct probe {
    struct job job;
    int gate; /* If not negative, `run` blocks until it is rung. */
    _Atomic bool has_started, was_abandoned;
    int finish_count;
    struct workers *again; /* Resubmits itself there, once. */
};

static void run(struct job *job)
{
    struct probe *probe = CONTAINER_OF(job, struct probe, job);
    probe->has_started = true;
    while (probe->gate >= 0 && !os_wait(&probe->gate, 1, OS_WAIT_FOREVER)) {
    }
}

static void finish(struct job *job)
{
    struct probe *probe = CONTAINER_OF(job, struct probe, job);
    if (probe->finish_count++ == 0 && probe->again)
        workers_submit(probe->again, job);
}

static void abandon(struct job *job)
{
    CONTAINER_OF(job, struct probe, job)->was_abandoned = true;
}

static void submit(struct workers *workers, struct probe *probe, int gate, enum job_kind kind)
{
    *probe = (struct probe){.job = {.kind = kind, .run = run, .finish = finish, .abandon = abandon},
                            .gate = gate};
    workers_submit(workers, &probe->job);
}

static void a_finished_job_wakes_the_sleeping_conductor(void **state)
{
    (void)state;
    struct wakeup wakeup = {.waker = os_waker_open(&err)};
    struct workers *workers = workers_new(&(struct workers_params){.wakeup = &wakeup});
    struct probe probe;
    wakeup_arm(&wakeup);
    submit(workers, &probe, -1, JOB_MAKE_FILE);

    assert_int_equal(os_wait(&wakeup.waker, 1, PATIENCE_NS), 1);
    assert_int_equal(probe.finish_count, 0);
    assert_int_equal(workers_poll(workers), 1);
    assert_int_equal(probe.finish_count, 1);
    workers_close(workers);
    os_close(wakeup.waker);
}

static void hung_look_ups_and_a_slow_file_hold_up_no_other_job(void **state)
{
    (void)state;
    struct workers *workers = workers_new(&(struct workers_params){0});
    int gate = os_waker_open(&err);
    struct probe hung[100], slow, quick;
    for (size_t i = 0; i < COUNT_OF(hung); i++)
        submit(workers, &hung[i], gate, JOB_MAY_HANG);
    submit(workers, &slow, gate, JOB_MAKE_FILE);
    submit(workers, &quick, -1, JOB_MAKE_FILE);

    await_with(quick.finish_count == 1, workers_poll(workers));
    assert_int_equal(workers_pending(workers), 1);

    os_waker_ring(gate);
    for (size_t i = 0; i < COUNT_OF(hung); i++)
        await_with(hung[i].finish_count == 1, workers_poll(workers));
    workers_close(workers);
    assert_int_equal(slow.finish_count, 1);
    os_close(gate);
}

static void closing_does_not_wait_for_a_hung_look_up(void **state)
{
    (void)state;
    int descriptors = count_descriptors();
    struct workers *workers = workers_new(&(struct workers_params){0});
    int gate = os_waker_open(&err);
    struct probe hung;
    submit(workers, &hung, gate, JOB_MAY_HANG);
    await(hung.has_started);

    workers_close(workers);
    assert_false(hung.was_abandoned);
    os_waker_ring(gate);
    await(hung.was_abandoned);
    assert_int_equal(hung.finish_count, 0);
    os_close(gate);
    await(count_descriptors() == descriptors);
}

static void closing_finishes_every_file_job_and_those_that_they_submit(void **state)
{
    (void)state;
    struct workers *workers = workers_new(&(struct workers_params){0});
    struct probe probes[200];
    for (size_t i = 0; i < COUNT_OF(probes); i++) {
        submit(workers, &probes[i], -1, JOB_MAKE_FILE);
        probes[i].again = workers;
    }
    workers_close(workers);
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        assert_int_equal(probes[i].finish_count, 2);
}

static void jobs_still_run_when_no_thread_can_be_had(void **state)
{
    (void)state;
    struct workers *workers = workers_new(&(struct workers_params){0});
    struct rlimit limit;
    assert_succeeds(getrlimit(RLIMIT_NOFILE, &limit));
    assert_succeeds(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}));
    struct probe probe;
    submit(workers, &probe, -1, JOB_MAKE_FILE);
    workers_drain(workers);
    assert_succeeds(setrlimit(RLIMIT_NOFILE, &limit));
    assert_int_equal(probe.finish_count, 1);
    workers_close(workers);
}

static void manual_jobs_run_only_when_picked(void **state)
{
    (void)state;
    struct workers *workers = workers_new(&(struct workers_params){.is_manual = true});
    struct probe first, second, look_up;
    submit(workers, &first, -1, JOB_MAKE_FILE);
    submit(workers, &second, -1, JOB_MAKE_FILE);
    submit(workers, &look_up, -1, JOB_MAY_HANG);
    assert_int_equal(workers_poll(workers), 0);
    assert_int_equal(workers_queued(workers), 3);

    workers_run_one(workers, 1);
    assert_true(second.has_started && !first.has_started && second.finish_count == 0);
    assert_int_equal(workers_poll(workers), 1);

    workers_close(workers);
    assert_int_equal(first.finish_count, 1);
    assert_true(look_up.was_abandoned && !look_up.has_started);
}

static void busy_jobs_leave_half_the_cpus_and_hold_up_no_other_kind(void **state)
{
    (void)state;
    struct os_cpus allowed, one = {0};
    os_cpus_allowed(&allowed);
    int32_t cpu = 0;
    while (!os_cpus_has(&allowed, cpu))
        cpu++;
    os_cpus_add(&one, cpu);
    struct workers *workers = workers_new(&(struct workers_params){.cpus = &one});
    int gate = os_waker_open(&err);
    struct probe grown[8], deleted[8], made;
    for (size_t i = 0; i < COUNT_OF(grown); i++) {
        submit(workers, &grown[i], gate, JOB_GROW_FILE);
        submit(workers, &deleted[i], gate, JOB_DELETE_FILE);
    }
    submit(workers, &made, -1, JOB_MAKE_FILE);

    await_with(made.finish_count == 1, workers_poll(workers));
    await(grown[0].has_started && deleted[0].has_started);
    size_t queued_count = workers_queued(workers);

    /* A job that has become urgent does not wait its turn, and one that is running stays put. */
    workers_promote(workers, &grown[0].job, JOB_GROW_FILE_URGENTLY);
    workers_promote(workers, &grown[5].job, JOB_GROW_FILE_URGENTLY);
    await(grown[5].has_started);
    assert_int_equal(workers_queued(workers), queued_count - 1);
    os_waker_ring(gate);
    workers_close(workers);
    os_close(gate);
    assert_int_equal(queued_count, 14);
    assert_true(grown[7].finish_count == 1 && deleted[7].finish_count == 1);
}

static void withdrawn_jobs_are_not_waited_for_and_can_be_submitted_again(void **state)
{
    (void)state;
    struct workers *workers = workers_new(&(struct workers_params){.is_manual = true});
    struct probe kept, taken;
    struct list withdrawn = {0};
    submit(workers, &taken, -1, JOB_GROW_FILE);
    submit(workers, &kept, -1, JOB_MAKE_FILE);

    workers_withdraw(workers, JOB_GROW_FILE, &withdrawn);
    workers_drain(workers);
    assert_int_equal(kept.finish_count, 1);
    assert_false(taken.has_started);

    workers_submit(workers, LIST_POP(&withdrawn, struct job, node));
    workers_close(workers);
    assert_int_equal(taken.finish_count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_finished_job_wakes_the_sleeping_conductor),
        cmocka_unit_test(withdrawn_jobs_are_not_waited_for_and_can_be_submitted_again),
        cmocka_unit_test(hung_look_ups_and_a_slow_file_hold_up_no_other_job),
        cmocka_unit_test(busy_jobs_leave_half_the_cpus_and_hold_up_no_other_kind),
        cmocka_unit_test(closing_does_not_wait_for_a_hung_look_up),
        cmocka_unit_test(closing_finishes_every_file_job_and_those_that_they_submit),
        cmocka_unit_test(jobs_still_run_when_no_thread_can_be_had),
        cmocka_unit_test(manual_jobs_run_only_when_picked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
