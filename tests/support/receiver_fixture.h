/* receiver_fixture.h: one real receiver agent on a loopback socket and a virtual clock. The test
 * plays its conductor, a sender, and one subscriber.
 *
 * Threads: one. Failures are cmocka's. */
#pragma once

#include "driver/mail.h"
#include "driver/receiver/receiver.h"
#include "shm/findings.h"
#include "shm/system_counters.h"
#include "trace/trace.h"
#include "wire/control.h"
#include "wire/data.h"

enum {
    FIXTURE_STREAM = 10,
    FIXTURE_SESSION = 77,
    FIXTURE_TERM = 64 * 1024,
    FIXTURE_WINDOW = 16 * 1024,
    FIXTURE_FRAME = 1024, /* The length of every frame, and the MTU. */
    FIXTURE_FIRST_TERM_ID = INT32_MAX,
};

struct receiver_fixture {
    struct config config;
    struct trace trace;
    struct wakeup wakeup;
    struct mailbox to_receiver, from_receiver;
    _Atomic int64_t counts[SYSTEM_COUNTER_COUNT];
    _Atomic int64_t *count_pointers[SYSTEM_COUNTER_COUNT];
    alignas(64) uint8_t loss_report[4096];
    struct findings_file findings;
    struct driver_context context;
    struct receiver *receiver;
    int64_t now_ns;

    /* A test may change these before it adds them. */
    struct receive_endpoint_link endpoint;
    struct transport_link transports[2];
    struct image_link image;

    struct address addresses[2]; /* Of the transports. */
    size_t target;               /* Which of them the sender sends to. */
    bool offers_extension;
    uint32_t offered_features;
    int32_t first_term_id; /* In its SETUP frames. */
    int sender;
    struct address sender_address;
    _Atomic int64_t position, high_water_mark, nak_count, subscriber_position, clean_position;
    struct storage_floor storage_floor;
};

int fixture_set_up(void **state);
int fixture_tear_down(void **state);
#define FIXTURE_TEST(name) cmocka_unit_test_setup_teardown(name, fixture_set_up, fixture_tear_down)

/* Runs the receiver until it is idle, at every deadline on the way. */
void fixture_advance(struct receiver_fixture *f, int64_t duration_ns);

/* As the conductor. Channel and image are filled in, and the stream id if it is 0. */
void fixture_command(struct receiver_fixture *f, struct receiver_mail mail);
void fixture_subscribe(struct receiver_fixture *f);
void fixture_add_image(struct receiver_fixture *f);
/* Both of those; the frames that they cause are discarded. */
void fixture_connect(struct receiver_fixture *f);
/* Takes messages up to one of this kind. Its text has been freed. */
bool fixture_told(struct receiver_fixture *f, enum conductor_mail_kind kind,
                  struct conductor_mail *mail);

/* As the sender; each returns once the receiver has dealt with it. */
struct wire_place fixture_place(const struct receiver_fixture *f, int64_t position);
void fixture_frame(const struct receiver_fixture *f, int64_t position, uint8_t out[FIXTURE_FRAME]);
void fixture_send(struct receiver_fixture *f, const void *bytes, size_t length);
void fixture_send_frames(struct receiver_fixture *f, int64_t start, int64_t end);
void fixture_send_heartbeat(struct receiver_fixture *f, int64_t position, unsigned flags);
void fixture_send_setup(struct receiver_fixture *f, int32_t session_id);

struct fixture_replies {
    int statuses, setup_requests, naks, errors, probes, response_setups, refusals;
    /* The last of each. */
    struct wire_sm_message status, setup_request;
    struct wire_nak nak;
    struct wire_rttm probe;
    int64_t status_position;
};

/* All that the receiver has sent since the last call. */
struct fixture_replies fixture_replies(struct receiver_fixture *f);
