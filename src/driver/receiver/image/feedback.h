/* feedback.h: the control frames that an image sends to its sender. Each is encoded here, counted,
 * and queued on every active path. When to send one is decided elsewhere.
 *
 * Threads:   receiver only.
 * Ownership: embedded in its image; borrows all that it points to. */
#pragma once

#include "driver/receiver/image/paths.h"

struct feedback {
    struct receiver_agent *agent;
    const struct image_link *link;
    const struct paths *paths;
    bool is_silent; /* Once this is set, nothing more is sent. */
};

/* What a status message says. */
struct status_report {
    int64_t position;         /* How far the slowest reader has come. */
    int64_t granted_position; /* How far the sender may send. */
    bool has_ended;
    struct wire_extension extension;
};

void feedback_send_status(const struct feedback *feedback, const struct status_report *report);

/* Asks for the bytes from `start` to `end`, with one NAK for each term that they touch. */
void feedback_send_naks(const struct feedback *feedback, int64_t start, int64_t end);

/* `flags` is WIRE_RTTM_REQUEST to measure the round trip, or 0 to answer the sender's request. */
void feedback_send_rttm(const struct feedback *feedback, unsigned flags, int64_t timestamp_ns);

void feedback_send_rejection(const struct feedback *feedback, const char *reason);

/* Tells the sender the session id of the publication that will carry the responses to it. */
void feedback_send_response_setup(const struct feedback *feedback, int32_t response_session_id);
