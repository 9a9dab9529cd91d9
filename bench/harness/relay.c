#include "harness/relay.h"

#include "base/memory.h"
#include "base/random.h"
#include "common/timing.h"
#include "harness/datagrams.h"

#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/prctl.h>

/* Several times what any window on the rig lets be in flight. What does not fit is dropped. */
#define LANE_LENGTH (16 * MIB)
#define LANE_TRAINS 32768

/* Datagrams that arrive within this time may leave as one train, so the last of them leaves up to
 * this much early. */
#define TRAIN_SPAN_NS (50 * MICROSECOND_NS)

struct held_train {
    struct bench_train train;
    int64_t start; /* Counts bytes since the lane began. */
    int64_t due_ns;
};

/* One direction: a queue of trains over a ring of bytes. */
struct relay_lane {
    int in_fd, out_fd;
    struct sockaddr_in to;
    size_t head, tail;
    int64_t end;
    struct held_train held[LANE_TRAINS];
    uint8_t bytes[LANE_LENGTH + 65536]; /* A train may run past the end of the ring. */
};

static bool can_join(const struct held_train *last, size_t length, int64_t due_ns)
{
    const struct bench_train *train = &last->train;
    return due_ns - last->due_ns < TRAIN_SPAN_NS && length <= train->segment_length &&
           train->length % train->segment_length == 0 &&
           train->length + length <= TRAIN_MAX_LENGTH &&
           train->length / train->segment_length < TRAIN_MAX_DATAGRAMS;
}

static void hold(struct relay_lane *lane, const uint8_t *datagram, size_t length, int64_t due_ns)
{
    bool empty = lane->head == lane->tail;
    if (!empty && (lane->tail - lane->head == LANE_TRAINS ||
                   lane->end - lane->held[lane->head % LANE_TRAINS].start > LANE_LENGTH - 65536))
        return;
    struct held_train *last = &lane->held[(lane->tail - 1) % LANE_TRAINS];
    if (empty || !can_join(last, length, due_ns)) {
        last = &lane->held[lane->tail++ % LANE_TRAINS];
        *last = (struct held_train){
            {lane->bytes + lane->end % LANE_LENGTH, 0, length}, lane->end, due_ns};
    }
    memcpy(last->train.data + last->train.length, datagram, length);
    last->train.length += length;
    lane->end += (int64_t)length;
}

/* Returns when the next train is due. */
static int64_t release(struct relay_lane *lane, int64_t now_ns)
{
    for (; lane->head != lane->tail; lane->head++) {
        const struct held_train *first = &lane->held[lane->head % LANE_TRAINS];
        if (first->due_ns > now_ns)
            return first->due_ns;
        datagrams_send(lane->out_fd, &lane->to, &first->train);
    }
    return now_ns + SECOND_NS;
}

struct relay_path {
    struct relay *relay;
    struct random random;
    struct relay_lane forward, back;
    struct arrivals arrivals;
};

static void admit(struct relay_path *path, struct relay_lane *lane)
{
    int count = datagrams_receive(lane->in_fd, &path->arrivals, TRAINS_PER_RECEIVE);
    int64_t due_ns = timing_now_ns() + path->relay->round_trip_ns / 2;
    for (int i = 0; i < count; i++) {
        const struct bench_train *train = &path->arrivals.trains[i];
        if (lane == &path->forward) {
            path->back.to = path->arrivals.sources[i];
            path->relay->offered_length += (int64_t)train->length;
        }
        for (size_t at = 0; at < train->length; at += train->segment_length)
            if (random_below(&path->random, 100) >= path->relay->loss_percent)
                hold(lane, train->data + at, min_size(train->segment_length, train->length - at),
                     due_ns);
    }
}

int relay_run(struct relay *relay, struct error *err)
{
    int near_fd = datagrams_open(relay->listen_port, err);
    int far_fd = near_fd < 0 ? -1 : datagrams_open(0, err);
    if (far_fd < 0)
        return -1;
    struct relay_path *path = NEW(struct relay_path);
    path->relay = relay;
    path->random.state = (uint64_t)timing_now_ns();
    path->forward.in_fd = path->back.out_fd = near_fd;
    path->forward.out_fd = path->back.in_fd = far_fd;
    path->forward.to = datagrams_address(relay->target_port);
    prctl(PR_SET_TIMERSLACK, 1);

    for (;;) {
        int64_t now_ns = timing_now_ns();
        int64_t due_ns = min_i64(release(&path->forward, now_ns), release(&path->back, now_ns));
        struct timespec wait = timing_span(due_ns - timing_now_ns());
        struct pollfd sockets[] = {{near_fd, POLLIN, 0}, {far_fd, POLLIN, 0}};
        ppoll(sockets, COUNT_OF(sockets), &wait, NULL);
        if (sockets[0].revents)
            admit(path, &path->forward);
        if (sockets[1].revents)
            admit(path, &path->back);
    }
}
