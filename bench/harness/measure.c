#include "harness/measure.h"

#include "common/driver_files.h"
#include "common/interrupt.h"
#include "common/timing.h"
#include "harness/invoker.h"
#include "harness/kernel.h"
#include "harness/network.h"
#include "harness/process.h"
#include "harness/relay.h"
#include "harness/workload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* For setting up and draining, on top of the time that is measured. */
#define PATIENCE_NS (15 * SECOND_NS)
#define PATIENCE_PER_STREAM_NS (10 * MILLISECOND_NS)
#define PATIENCE_FOR_A_LAP_NS (120 * SECOND_NS)

/* The two drivers are taken over in turn, this many times in all. Gaps are watched for until
 * AFTERMATH_NS after each old process has gone. */
#define TAKE_OVERS 10
#define AFTERMATH_NS (100 * MILLISECOND_NS)

/* What the logs at both ends of a stream take with default terms. */
#define USUAL_LOG_LENGTH (96 * MIB)

/* Each row gets ports of its own, so that nothing lingering from the last one can reach it. */
#define FIRST_PORT 20000
#define PORT_RANGE 10000
enum { PORT_REPLY = JOB_MAX_RECEIVERS, PORT_IDLE, PORT_RELAY, PORT_CONTROL, PORTS_PER_ROW };

/* What the processes of a run share. A client program maps only the job. */
struct board {
    struct bench_job job;
    struct relay relay;
    struct kernel_path kernel;
};

struct measurement {
    struct rig *rig;
    const struct row *row;
    const char *client;
    int port;
    int board_fd;
    struct board *board;
    pid_t clients[SIDES], relay;
    struct readings readings;
};

static void write_channel(char *channel, const char *key, int port, const char *more)
{
    snprintf(channel, JOB_CHANNEL_CAPACITY, "aeron:udp?%s=127.0.0.1:%d%s", key, port, more);
}

static void write_channels(const struct measurement *run, struct bench_job *job)
{
    if (run->row->route == ROUTE_IPC) {
        strcpy(job->send_channel, "aeron:ipc");
        strcpy(job->receive_channels[0], "aeron:ipc");
        strcpy(job->idle_channel, "aeron:ipc?term-length=64k");
        return;
    }
    if (run->row->multicast) {
        snprintf(job->send_channel, JOB_CHANNEL_CAPACITY,
                 "aeron:udp?endpoint=239.1.1.1:%d|interface=127.0.0.1", run->port);
        memcpy(job->receive_channels[0], job->send_channel, JOB_CHANNEL_CAPACITY);
        return;
    }
    if (run->row->veth) {
        snprintf(job->send_channel, JOB_CHANNEL_CAPACITY,
                 "aeron:udp?endpoint=" NETWORK_FAR_ADDRESS ":%d", run->port);
        memcpy(job->receive_channels[0], job->send_channel, JOB_CHANNEL_CAPACITY);
        return;
    }
    char more[64] = "";
    if (job->plan.receivers > 1) {
        /* The sender waits for the slowest destination, so that every one gets every message. */
        snprintf(more, sizeof more, "|control-mode=dynamic|fc=min,g:/%d", job->plan.receivers);
        write_channel(job->send_channel, "control", run->port + PORT_CONTROL, more);
        snprintf(more, sizeof more, "|control=127.0.0.1:%d", run->port + PORT_CONTROL);
    } else if (job->plan.workload == WORKLOAD_STEADY) {
        write_channel(job->send_channel, "endpoint", run->port, "|term-length=1m");
    } else {
        write_channel(job->send_channel, "endpoint",
                      run->port + (run->row->round_trip_ns > 0 ? PORT_RELAY : 0), "");
    }
    for (int i = 0; i < JOB_MAX_RECEIVERS; i++)
        write_channel(job->receive_channels[i], "endpoint", run->port + i, more);
    write_channel(job->reply_channel, "endpoint", run->port + PORT_REPLY, "");
    write_channel(job->idle_channel, "endpoint", run->port + PORT_IDLE, "|term-length=64k");
}

static void write_board(const struct measurement *run)
{
    const struct rig *rig = run->rig;
    const struct row *row = run->row;
    struct bench_job *job = &run->board->job;
    job->size = sizeof *job;
    job->plan = row->plan;
    job->stream_id_offset = run->port - FIRST_PORT;
    job->warmup_ns = rig->warmup_ns;
    job->duration_ns = rig->duration_ns;
    job->deadline_ns = timing_now_ns() + rig->warmup_ns + rig->duration_ns + PATIENCE_NS +
                       (row->plan.adds + row->plan.idle_streams) * PATIENCE_PER_STREAM_NS +
                       (row->plan.times_first_lap ? PATIENCE_FOR_A_LAP_NS : 0);
    for (enum side side = SIDE_A; side < SIDES; side++)
        snprintf(job->directory[side], sizeof job->directory[side], "%s",
                 rig->drivers[row->route == ROUTE_IPC ? SIDE_A : side].directory);
    write_channels(run, job);
    run->board->kernel.port = run->port;
    run->board->relay = (struct relay){.listen_port = run->port + PORT_RELAY,
                                       .target_port = run->port,
                                       .round_trip_ns = row->round_trip_ns,
                                       .loss_percent = row->loss_percent};
}

static bool has_one_client(const struct row *row)
{
    return row->plan.workload == WORKLOAD_ADD || row->plan.spins;
}

static int start_client(struct measurement *run, enum side side, struct error *err)
{
    run->clients[side] = process_fork(run->rig->cpus[run->row->plan.spins ? SIDE_B : side], err);
    if (run->clients[side] != 0)
        return run->clients[side] < 0 ? -1 : 0;
    if (run->row->route == ROUTE_KERNEL) {
        kernel_run(&run->board->job, &run->board->kernel, side);
    } else if (run->row->invokes) {
        invoker_run(&run->board->job, side, run->rig->drivers[side].properties_path);
    } else if (strcmp(run->client, BUILT_IN_CLIENT) == 0) {
        workload_run(&run->board->job, side);
    } else {
        dup2(run->board_fd, STDIN_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        process_exec((const char *[]){run->client, side == SIDE_A ? "a" : "b", NULL});
    }
    _exit(EXIT_SUCCESS);
}

static int start_relay(struct measurement *run, struct error *err)
{
    run->relay = process_fork(run->rig->cpus[SIDE_B], err);
    if (run->relay != 0)
        return run->relay < 0 ? -1 : 0;
    relay_run(&run->board->relay, err);
    job_fail(&run->board->job, err);
    _exit(EXIT_FAILURE);
}

/* Sleeps a little, and then fails if a driver or a client has failed. */
static int watch(struct measurement *run, struct error *err)
{
    const struct bench_job *job = &run->board->job;
    timing_sleep(20 * MILLISECOND_NS);
    if (interrupt_has_come())
        return error_set(err, 0, "interrupted");
    if (rig_check(run->rig, err) < 0)
        return -1;
    for (enum side side = SIDE_A; side < SIDES; side++) {
        int status;
        if (process_has_ended(&run->clients[side], &status) && status != 0)
            return error_set(err, 0, "the client %s ended abnormally", run->client);
    }
    if (job->failed && !run->clients[SIDE_A] && !run->clients[SIDE_B])
        return error_set(err, 0, "%s", job->failure.text);
    if (timing_now_ns() > job->deadline_ns + PATIENCE_NS)
        return error_set(err, 0, "the client %s hangs", run->client);
    return 0;
}

static int watch_for(struct measurement *run, int64_t duration_ns, struct error *err)
{
    for (int64_t end_ns = timing_now_ns() + duration_ns; timing_now_ns() < end_ns;)
        if (watch(run, err) < 0)
            return -1;
    return 0;
}

static int64_t mean_of_drivers(const struct rig *rig, int64_t (*read)(pid_t pid))
{
    return (read(rig->drivers[SIDE_A].pid) + read(rig->drivers[SIDE_B].pid)) / 2;
}

static int warm_up(struct measurement *run, struct error *err)
{
    const struct bench_job *job = &run->board->job;
    while (!job->connected[SIDE_A] || !job->connected[SIDE_B])
        if (watch(run, err) < 0)
            return -1;
    return watch_for(run, job->warmup_ns, err);
}

static int time_idleness(struct measurement *run, struct error *err)
{
    struct bench_job *job = &run->board->job;
    if (warm_up(run, err) < 0)
        return -1;
    int64_t start_ns = timing_now_ns(), cpu_ns = mean_of_drivers(run->rig, process_cpu_ns);
    if (watch_for(run, job->duration_ns, err) < 0)
        return -1;
    cpu_ns = mean_of_drivers(run->rig, process_cpu_ns) - cpu_ns;
    run->readings.idle_cpu_percent = 100 * (double)cpu_ns / (double)(timing_now_ns() - start_ns);
    job->stop = true;
    return 0;
}

/* Returns the longest gap between deliveries since the last call. It first waits for every stream
 * to deliver, so that a gap that is still going on is counted. */
static int64_t take_longest_gap(struct measurement *run, struct error *err)
{
    struct bench_job *job = &run->board->job;
    if (watch_for(run, AFTERMATH_NS, err) < 0)
        return -1;
    for (int64_t laps = job->laps; job->laps == laps;)
        if (watch(run, err) < 0)
            return -1;
    return atomic_exchange(&job->longest_gap_ns, 0);
}

static int64_t time_take_over(struct measurement *run, enum side side, struct error *err)
{
    if (rig_begin_take_over(run->rig, side, err) < 0)
        return -1;
    while (run->rig->drivers[side].predecessor)
        if (watch(run, err) < 0)
            return -1;
    return take_longest_gap(run, err);
}

static int time_take_overs(struct measurement *run, struct error *err)
{
    struct bench_job *job = &run->board->job;
    if (warm_up(run, err) < 0)
        return -1;
    job->longest_gap_ns = 0;
    run->readings.undisturbed_gap_ns = take_longest_gap(run, err);
    if (run->readings.undisturbed_gap_ns < 0)
        return -1;
    for (int i = 0; i < TAKE_OVERS; i++) {
        int64_t gap_ns = time_take_over(run, i % 2 == 0 ? SIDE_A : SIDE_B, err);
        if (gap_ns < 0)
            return -1;
        histogram_record(&job->times, gap_ns);
    }
    job->stop = true;
    return 0;
}

static int64_t retransmitted_length(const struct rig *rig, struct error *err)
{
    struct driver_files files;
    int64_t length = 0;
    if (rig->running && driver_files_open(&files, rig->drivers[SIDE_A].directory, err) == 0) {
        driver_files_system_counter(&files, SYSTEM_RETRANSMITTED_BYTES, &length);
        driver_files_close(&files);
    }
    return length;
}

static int play(struct measurement *run, struct error *err)
{
    const struct row *row = run->row;
    int64_t retransmitted_before = retransmitted_length(run->rig, err);
    if ((row->round_trip_ns > 0 && start_relay(run, err) < 0) ||
        start_client(run, SIDE_A, err) < 0 ||
        (!has_one_client(row) && start_client(run, SIDE_B, err) < 0))
        return -1;
    if (row->plan.workload == WORKLOAD_IDLE && time_idleness(run, err) < 0)
        return -1;
    if (row->plan.workload == WORKLOAD_STEADY && time_take_overs(run, err) < 0)
        return -1;
    while (run->clients[SIDE_A] || run->clients[SIDE_B])
        if (watch(run, err) < 0)
            return -1;
    run->readings.retransmitted_length = retransmitted_length(run->rig, err) - retransmitted_before;
    if (row->untuned)
        run->readings.memory_length = mean_of_drivers(run->rig, process_memory_length);
    return 0;
}

static int run_on_board(struct measurement *run, struct figures *figures, struct error *err)
{
    run->board_fd = memfd_create("skua-bench", MFD_CLOEXEC);
    if (run->board_fd < 0)
        return error_set(err, errno, "cannot make memory to share with the clients");
    run->board =
        ftruncate(run->board_fd, sizeof *run->board) != 0
            ? MAP_FAILED
            : mmap(NULL, sizeof *run->board, PROT_READ | PROT_WRITE, MAP_SHARED, run->board_fd, 0);
    int rc = run->board == MAP_FAILED ? error_set(err, errno, "cannot map shared memory") : 0;
    if (rc == 0) {
        write_board(run);
        run->readings = (struct readings){.row = run->row, .job = &run->board->job};
        rc = play(run, err);
        process_kill(&run->clients[SIDE_A]);
        process_kill(&run->clients[SIDE_B]);
        process_kill(&run->relay);
        run->readings.relayed_length = run->board->relay.offered_length;
        if (rc == 0)
            figures_collect(figures, &run->readings);
        munmap(run->board, sizeof *run->board);
    }
    close(run->board_fd);
    return rc;
}

static int prepare_drivers(struct rig *rig, const struct row *row,
                           const struct network_conditions *conditions, struct error *err)
{
    struct rig_setup setup = {.tuned = !row->untuned,
                              .spins = row->plan.spins,
                              .invoked = row->invokes,
                              .far_namespace = row->veth ? &conditions->far_namespace : NULL};
    /* A row that wants more of its drivers than tuning is a fresh one, so they never outlive it. */
    if (row->route == ROUTE_KERNEL || rig->setup.tuned != setup.tuned || row->fresh)
        rig_stop(rig);
    return row->route == ROUTE_KERNEL || rig->running ? 0 : rig_start(rig, setup, err);
}

/* A virtual machine's host takes back memory that lies free, and the next use of each page then
 * costs many times the usual. This has the row draw on pages that were in use a moment ago. */
static void warm_memory(const struct row *row)
{
    size_t length = (size_t)(USUAL_LOG_LENGTH + row->log_length);
    int file = memfd_create("skua-bench", MFD_CLOEXEC);
    if (file < 0)
        return;
    void *bytes = ftruncate(file, (off_t)length) == 0 ? mmap(NULL, length, PROT_READ | PROT_WRITE,
                                                             MAP_SHARED | MAP_POPULATE, file, 0)
                                                      : MAP_FAILED;
    if (bytes != MAP_FAILED)
        munmap(bytes, length);
    close(file);
}

static int check_row(const struct rig *rig, const struct row *row, const char *client,
                     struct error *err)
{
    bool needs_namespace = row->no_offload || row->multicast || row->veth ||
                           (row->loss_percent > 0 && row->round_trip_ns == 0);
    if (needs_namespace && !rig->isolated)
        return error_set(
            err, 0,
            "this row changes the network or joins a group, so it needs a namespace of its own");
    if (row->invokes && (rig->has_other_driver || strcmp(client, BUILT_IN_CLIENT) != 0))
        return error_set(err, 0,
                         "this row measures the driver and the client that are inside this "
                         "program; leave out --driver, --far-driver and --client");
    return 0;
}

int measure_row(struct rig *rig, const struct row *row, const char *client, struct figures *figures,
                struct error *err)
{
    struct measurement run = {
        .rig = rig, .row = row, .client = client, .port = FIRST_PORT + rig->next_port};
    rig->next_port = (rig->next_port + PORTS_PER_ROW) % PORT_RANGE;
    struct network_conditions conditions = {.veth = row->veth,
                                            .no_offload = row->no_offload,
                                            .loss_percent =
                                                row->round_trip_ns > 0 ? 0 : row->loss_percent,
                                            .lossy_port = run.port};
    if (check_row(rig, row, client, err) < 0 || network_impose(&conditions, err) < 0)
        return -1;

    int rc = prepare_drivers(rig, row, &conditions, err);
    if (rc == 0) {
        warm_memory(row);
        rig_pause_driver(rig, SIDE_B, row->route == ROUTE_IPC || has_one_client(row));
        rc = run_on_board(&run, figures, err);
        rig_pause_driver(rig, SIDE_B, false);
    }
    if (rc < 0 || row->fresh)
        rig_stop(rig);
    return network_lift(&conditions, err) < 0 ? -1 : rc;
}
