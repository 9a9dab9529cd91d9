#include "harness/kernel.h"

#include "base/memory.h"
#include "common/timing.h"
#include "harness/datagrams.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#define FRAME_HEADER_LENGTH 32

struct end {
    struct bench_job *job;
    struct kernel_path *path;
    int fd;
    struct sockaddr_in peer;
    size_t datagram_length;
    struct arrivals arrivals;
    struct error err;
};

static bool goes_on(const struct bench_job *job)
{
    return !job->stop && !job->failed;
}

static int send_train(struct end *end, size_t length)
{
    struct bench_train train = {end->arrivals.buffers[0], length, end->datagram_length};
    if (datagrams_send(end->fd, &end->peer, &train) < 0)
        return error_set(&end->err, errno, "cannot send with UDP segmentation offload");
    return 0;
}

static int flood(struct end *end)
{
    int granted = 0;
    getsockopt(end->fd, SOL_SOCKET, SO_RCVBUF, &granted, &(socklen_t){sizeof granted});
    size_t length = TRAIN_MAX_LENGTH - TRAIN_MAX_LENGTH % end->datagram_length;
    for (int64_t sent = 0; goes_on(end->job);) {
        if (sent - end->path->arrived_length > granted / 4)
            continue;
        if (send_train(end, length) < 0)
            return -1;
        sent += (int64_t)length;
    }
    return 0;
}

static int drain(struct end *end)
{
    struct bench_job *job = end->job;
    int64_t now_ns = timing_now_ns();
    int64_t warm_ns = now_ns + job->warmup_ns;
    for (; now_ns < warm_ns + job->duration_ns; now_ns = timing_now_ns()) {
        int count = datagrams_receive(end->fd, &end->arrivals, TRAINS_PER_RECEIVE);
        for (int i = 0; i < count; i++) {
            int64_t length = (int64_t)end->arrivals.trains[i].length;
            end->path->arrived_length += length;
            job->bytes += now_ns >= warm_ns ? length : 0;
        }
    }
    job->messages = job->bytes / (int64_t)end->datagram_length;
    job->elapsed_ns = now_ns - warm_ns;
    job->stop = true;
    return 0;
}

static bool await_datagram(struct end *end)
{
    while (datagrams_receive(end->fd, &end->arrivals, 1) == 0)
        if (!goes_on(end->job))
            return false;
    return true;
}

static int ping(struct end *end)
{
    struct bench_job *job = end->job;
    int64_t warm_ns = timing_now_ns() + job->warmup_ns;
    while (goes_on(job)) {
        int64_t sent_ns = timing_now_ns();
        if (send_train(end, end->datagram_length) < 0)
            return -1;
        if (await_datagram(end) && sent_ns >= warm_ns)
            histogram_record(&job->times, timing_now_ns() - sent_ns);
        if (sent_ns >= warm_ns + job->duration_ns)
            job->stop = true;
    }
    return 0;
}

static int echo(struct end *end)
{
    while (await_datagram(end))
        if (send_train(end, end->datagram_length) < 0)
            return -1;
    return 0;
}

static int play(struct end *end, enum side side)
{
    struct bench_job *job = end->job;
    job->connected[side] = true;
    while (!job->connected[side == SIDE_A] && !job->failed)
        timing_sleep(100 * MICROSECOND_NS);
    if (job->plan.workload == WORKLOAD_THROUGHPUT)
        return side == SIDE_A ? flood(end) : drain(end);
    return side == SIDE_A ? ping(end) : echo(end);
}

void kernel_run(struct bench_job *job, struct kernel_path *path, enum side side)
{
    struct end *end = NEW(struct end);
    end->job = job;
    end->path = path;
    end->datagram_length = job->plan.shape.max_length + FRAME_HEADER_LENGTH;
    end->peer = datagrams_address(path->port + (side == SIDE_B));
    end->fd = datagrams_open(path->port + (side == SIDE_A), &end->err);
    if (end->fd < 0 || play(end, side) < 0)
        job_fail(job, &end->err);
    if (end->fd >= 0)
        close(end->fd);
    free(end);
}
