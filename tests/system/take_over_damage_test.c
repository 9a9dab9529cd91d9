/* A take-over or a recovery beside damaged files, and on a host that lacks what it needs. */
#include "support/system.h"
#include "support/take_over.h"

#include "bell/bell.h"
#include "shm/findings.h"
#include "shm/loss_report.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum damage { EMPTIED, SHORTENED, DELETED, DAMAGE_COUNT };

static void damage_file(const char *path, enum damage damage)
{
    assert_int_equal(
        damage == DELETED ? unlink(path) : truncate(path, damage == EMPTIED ? 0 : 4096), 0);
}

static void damage_next_log(struct raw_client *victim, int32_t stream_id, enum damage damage)
{
    AWAIT(raw_await(victim, EVENT_IMAGE_AVAILABLE)->stream_id == stream_id);
    struct field path = victim->event.log_path;
    damage_file(format("%.*s", path.length, path.data), damage);
}

/* The victim maps nothing, so that the damage cannot end the test's own process. */
static void a_damaged_log_closes_its_own_stream_alone(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair ipc = pair_start(driver, driver, IPC, 1), udp = pair_start(driver, driver, UDP, 1);
    struct raw_client victim;
    int32_t stream_id = 1;
    raw_open(&victim, driver);
    driver->errors_expected = true;

    for (enum damage damage = 0; damage < DAMAGE_COUNT; damage++) {
        for (enum how how = LIVE; how <= KILLED; how++) {
            const char *channel = (int)damage % 2 != (int)how ? IPC : UDP;
            raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, channel, ++stream_id);
            raw_add(&victim, COMMAND_ADD_PUBLICATION, channel, stream_id);
            damage_next_log(&victim, stream_id, damage);
            skuad_replace(driver, how, TAKE_OVER(driver, NULL));
            AWAIT(raw_await(&victim, EVENT_IMAGE_UNAVAILABLE)->stream_id == stream_id);
            assert_flows(ipc);
            assert_flows(udp);
        }
    }
    assert_undisturbed(ipc.reader);
    assert_undisturbed(udp.reader);
    raw_close(&victim);
}

static void scribble_on_next_log(struct raw_client *victim, uint8_t byte)
{
    struct field path = raw_await(victim, EVENT_PUBLICATION_READY)->log_path;
    struct os_mapping log;
    struct error err;
    assert_int_equal(os_file_map(format("%.*s", path.length, path.data), OS_READ_WRITE, &log, &err),
                     0);
    memset(log.bytes, byte, log.length);
    os_file_unmap(&log);
}

static void a_log_full_of_garbage_spoils_no_recovery(void)
{
    static const uint8_t bytes[] = {0x01, 0x7F, 0x80, 0xFF};
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct raw_client victim;
    raw_open(&victim, driver);
    driver->errors_expected = true;
    for (int32_t i = 0; i < 2 * (int32_t)COUNT_OF(bytes); i++) {
        raw_add(&victim, COMMAND_ADD_SUBSCRIPTION, i % 2 ? IPC : UDP, 2 + i);
        raw_add(&victim, COMMAND_ADD_PUBLICATION, i % 2 ? IPC : UDP, 2 + i);
        scribble_on_next_log(&victim, bytes[i / 2]);
    }
    for (int round = 0; round < 2; round++) {
        skuad_await_status_messages(driver, 50);
        skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
        assert_flows(pair);
    }
    raw_close(&victim);
}

static void damaged_reports_are_made_anew(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    for (enum how how = LIVE; how <= KILLED; how++) {
        enum damage damage = how == LIVE ? EMPTIED : DELETED;
        damage_file(format("%s/" FINDINGS_FILE_NAME, driver->dir), damage);
        damage_file(format("%s/" LOSS_REPORT_FILE_NAME, driver->dir), damage);
        /* A stream that nobody wants has the running driver write a finding. */
        publish(driver, UDP, 2 + (int32_t)how);
        skuad_await_status_messages(driver, 10);
        skuad_replace(driver, how, TAKE_OVER(driver, NULL));
        assert_flows(pair);
    }
    assert_undisturbed(pair.reader);
}

static void a_damaged_bell_is_mended_or_made_anew(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    int fd = open(format("%s/" BELL_FILE_NAME, driver->dir), O_WRONLY | O_CLOEXEC);
    for (enum how how = LIVE; how <= KILLED; how++) {
        assert_int_equal(pwrite(fd, "spoilt", 6, 0), 6);
        skuad_replace(driver, how, TAKE_OVER(driver, NULL));
        assert_flows(pair);
    }
    close(fd);
    damage_file(format("%s/" BELL_FILE_NAME, driver->dir), DELETED);
    skuad_replace(driver, KILLED, TAKE_OVER(driver, NULL));
    assert_flows(pair);
    assert_undisturbed(pair.reader);
}

#define GOSSIP "aeron.driver.resolver.name=a", "aeron.driver.resolver.interface=me:8050"

static void the_resolvers_own_name_need_not_resolve(void)
{
    sandbox_set_hosts("127.0.0.1 me\n");
    struct skuad *driver = SKUAD(GOSSIP);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    sandbox_set_hosts("");
    skuad_replace(driver, LIVE, TAKE_OVER(driver, GOSSIP));
    assert_flows(pair);

    /* A recovery has no socket to inherit, and leaves everything for the next attempt. */
    pid_t dead = driver->pid;
    skuad_kill(driver, SIGKILL);
    assert_contains(skuad_fail_to_start(TAKE_OVER(driver, GOSSIP)), "resolver.interface");
    assert_int_equal(driver->cnc.header->pid, dead);
    sandbox_set_hosts("127.0.0.1 me\n");
    skuad_replace(driver, KILLED, TAKE_OVER(driver, GOSSIP));
    assert_flows(pair);
}

static void a_resolver_that_gets_no_counter_runs_without(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    struct skua_counter *counter;
    while (skua_counter_add(driver->client, 1001, NULL, 0, "", 0, &counter) == 0)
        continue;
    skuad_replace(driver, LIVE,
                  TAKE_OVER(driver, "aeron.name.resolver.supplier=csv_table",
                            "aeron.name.resolver.init.args=far,127.0.0.1,127.0.0.2"));
    assert_true(skuad_logged(driver, "runs without some of its counters"));
    assert_flows(pair);
}

/* The filter holds for this thread and its children. The C library makes threads with clone3. */
static void *start_without_threads(void *driver)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EAGAIN),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT_OF(rules), rules}) !=
            0)
        return "there is no seccomp";
    return (void *)skuad_fail_to_start(TAKE_OVER((struct skuad *)driver, NULL));
}

static void a_successor_that_gets_no_threads_leaves_the_old_driver_running(void)
{
    struct skuad *driver = SKUAD(NULL);
    struct pair pair = pair_start(driver, driver, UDP, 1);
    pthread_t starter;
    void *complaint = NULL;
    assert_int_equal(pthread_create(&starter, NULL, start_without_threads, driver), 0);
    assert_int_equal(pthread_join(starter, &complaint), 0);
    assert_contains(complaint, "thread");
    assert_int_equal(driver->cnc.header->pid, driver->pid);
    assert_flows(pair);
}

SYSTEM_MAIN(TEST(a_damaged_log_closes_its_own_stream_alone),
            TEST(a_log_full_of_garbage_spoils_no_recovery), TEST(damaged_reports_are_made_anew),
            TEST(a_damaged_bell_is_mended_or_made_anew),
            TEST(the_resolvers_own_name_need_not_resolve),
            TEST(a_resolver_that_gets_no_counter_runs_without),
            TEST(a_successor_that_gets_no_threads_leaves_the_old_driver_running))
