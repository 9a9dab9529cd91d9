/* skua demo: two embedded drivers, and the benchmark's workloads between them. */
#include "base/memory.h"
#include "commands.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "harness/datagrams.h"
#include "harness/rig.h"
#include "harness/workload.h"
#include "os/thread.h"
#include "output.h"

#include <skua/driver.h>

#include <unistd.h>

static const struct scene {
    const char *title;
    bool udp;
    enum workload workload;
    uint32_t length;
} scenes[] = {
    {"IPC, 32 B messages", false, WORKLOAD_THROUGHPUT, 32},
    {"IPC, 1376 B messages", false, WORKLOAD_THROUGHPUT, 1376},
    {"IPC, round trip", false, WORKLOAD_ROUND_TRIP, 32},
    {"UDP, 32 B messages", true, WORKLOAD_THROUGHPUT, 32},
    {"UDP, 1376 B messages", true, WORKLOAD_THROUGHPUT, 1376},
    {"UDP, round trip", true, WORKLOAD_ROUND_TRIP, 32},
};

struct demo {
    struct rig rig; /* For its CPUs, its directory and its times. */
    struct skua_driver *drivers[SIDES];
    struct bench_job *job;
    int64_t checked;
    struct error err;
};

/* As on the benchmark's rig, each end is a driver and a client that share one CPU. Threads inherit
 * the pinning of the one that starts them. */
static int start_driver(struct demo *demo, enum side side)
{
    char directory[PATH_MAX];
    snprintf(directory, sizeof directory, "%s/%c", demo->rig.scratch, "ab"[side]);
    if (os_thread_pin(demo->rig.cpus[side], &demo->err) < 0)
        return -1;
    struct skua_driver *driver = demo->drivers[side] = skua_driver_new();
    if (skua_driver_set(driver, "aeron.dir", directory) < 0 ||
        skua_driver_set(driver, "aeron.dir.delete.on.shutdown", "true") < 0 ||
        skua_driver_set(driver, "aeron.threading.mode", "SHARED") < 0 ||
        skua_driver_set(driver, "aeron.shared.idle.strategy", "yield") < 0 ||
        skua_driver_start(driver) < 0)
        return error_set(&demo->err, 0, "%s", skua_driver_error(driver));
    return 0;
}

static int write_free_channel(char *channel, struct error *err)
{
    int fd = datagrams_open(0, err);
    if (fd < 0)
        return -1;
    struct sockaddr_in address = {0};
    getsockname(fd, (struct sockaddr *)&address, &(socklen_t){sizeof address});
    close(fd);
    snprintf(channel, JOB_CHANNEL_CAPACITY, "aeron:udp?endpoint=127.0.0.1:%d",
             ntohs(address.sin_port));
    return 0;
}

static int write_job(struct demo *demo, const struct scene *scene)
{
    struct bench_job *job = memset(demo->job, 0, sizeof *demo->job);
    job->plan = (struct job_plan){.workload = scene->workload,
                                  .shape = {scene->length, scene->length, true}};
    job->warmup_ns = demo->rig.duration_ns / 2;
    job->duration_ns = demo->rig.duration_ns;
    job->deadline_ns = timing_now_ns() + 2 * job->duration_ns + 15 * SECOND_NS;
    for (enum side side = SIDE_A; side < SIDES; side++)
        snprintf(job->directory[side], sizeof job->directory[side], "%s",
                 skua_driver_directory(demo->drivers[scene->udp ? side : SIDE_A]));
    strcpy(job->send_channel, "aeron:ipc");
    strcpy(job->reply_channel, "aeron:ipc");
    if (scene->udp && (write_free_channel(job->send_channel, &demo->err) < 0 ||
                       write_free_channel(job->reply_channel, &demo->err) < 0))
        return -1;
    memcpy(job->receive_channels[0], job->send_channel, JOB_CHANNEL_CAPACITY);
    return 0;
}

static void play_side_b(void *job)
{
    workload_run(job, SIDE_B);
}

static void print_result(struct demo *demo, const struct scene *scene)
{
    const struct bench_job *job = demo->job;
    double seconds = (double)job->elapsed_ns / 1e9;
    if (scene->workload == WORKLOAD_THROUGHPUT)
        printf("  %-22s %6.2f million a second, %.0f MB/s\n", scene->title,
               (double)job->messages / 1e6 / seconds, (double)job->bytes / 1e6 / seconds);
    else
        printf("  %-22s %6.1f us at the median, %.1f us at the 99th percentile\n", scene->title,
               histogram_percentile_us(&job->times, 50), histogram_percentile_us(&job->times, 99));
    fflush(stdout);
    demo->checked += job->sent + 2 * job->times.count;
}

static void close_drivers(struct demo *demo)
{
    for (enum side side = SIDE_A; side < SIDES; side++) {
        skua_driver_close(demo->drivers[side]);
        demo->drivers[side] = NULL;
    }
}

/* Each scene has new drivers, so that the lingering logs of the scene before it do not fill a small
 * /dev/shm. */
static int play(struct demo *demo, const struct scene *scene)
{
    struct os_thread *thread;
    struct os_thread_params side_b = {"side-b", .run = play_side_b, .argument = demo->job};
    if (start_driver(demo, SIDE_A) < 0 || (scene->udp && start_driver(demo, SIDE_B) < 0) ||
        write_job(demo, scene) < 0 || os_thread_pin(demo->rig.cpus[SIDE_B], &demo->err) < 0 ||
        os_thread_start(&side_b, &thread, &demo->err) < 0)
        return -1;
    os_thread_pin(demo->rig.cpus[SIDE_A], &demo->err);
    workload_run(demo->job, SIDE_A);
    os_thread_join(thread);
    if (demo->job->failed)
        return error_set(&demo->err, 0, "%s: %s", scene->title, demo->job->failure.text);
    print_result(demo, scene);
    return 0;
}

static enum status run(struct invocation *call)
{
    struct demo demo = {.rig.duration_ns = SECOND_NS};
    const struct cli_option options[] = {
        {"duration", "TIME", "How long to time each stream (1s).",
         .duration_ns = &demo.rig.duration_ns, .min = 1},
        {0},
    };
    cli_parse(call, options);
    interrupt_catch_signals();
    rig_choose_cpus(&demo.rig);
    if (scratch_create(demo.rig.scratch, &demo.err) < 0)
        return cli_fail(call, STATUS_FAILED, &demo.err);

    puts("Streaming through embedded drivers, with one CPU at each end:\n");
    demo.job = NEW_ALIGNED(struct bench_job);
    int rc = 0;
    for (size_t i = 0; i < COUNT_OF(scenes) && rc == 0; i++) {
        rc =
            interrupt_has_come() ? error_set(&demo.err, 0, "interrupted") : play(&demo, &scenes[i]);
        close_drivers(&demo);
    }
    free(demo.job);
    scratch_remove(demo.rig.scratch);
    if (rc < 0)
        return cli_fail(call, STATUS_FAILED, &demo.err);
    printf("\nChecked every byte of %s messages.\n", output_grouped(demo.checked).text);
    return STATUS_OK;
}

const struct cli_command demo_command = {
    .name = "demo",
    .summary = "Stream through embedded drivers, and print rates and round trips",
    .description =
        "Starts drivers inside this process, in a temporary directory, and streams over\n"
        "IPC and loopback UDP for about ten seconds, checking every byte. It needs no\n"
        "running driver and disturbs none.",
    .example = "skua demo",
    .run = run,
};
