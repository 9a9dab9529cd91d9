/* targets.h: decides who gets a datagram. It is the only file that tells the modes apart.
 *
 * A publication's data goes to its *data targets*. Its SETUP frames and regular heartbeats go to
 * its *announce targets*, which also include those who may yet want to join it.
 *
 *     Mode                Data targets                        Announce targets
 *     unicast, multicast  the endpoint's one address          the same
 *     manual              the destinations that were added    the same
 *     dynamic             those who named this publication    all who enrolled at the endpoint
 *     response            the one address that asked for it   the same
 *
 * Threads:   sender only.
 * Ownership: an endpoint and each of its publications embed one part each, which owns its array. */
#pragma once

#include "driver/links.h"
#include "driver/sender/destinations.h"

struct endpoint_targets {
    enum send_mode mode;
    int64_t limit;                         /* The most that may enrol themselves. */
    struct send_destinations destinations; /* Empty in the response mode. */
};

struct publication_targets {
    const struct endpoint_targets *endpoint;
    struct send_destinations own; /* Used only in the dynamic and response modes. */
};

/* ---- Of an endpoint ---- */

void targets_init(struct endpoint_targets *targets, const struct send_endpoint_link *link,
                  int64_t limit, int64_t now_ns);

/* Whether each train is sent once for each of several addresses. */
static inline bool targets_fan_out(const struct endpoint_targets *targets)
{
    return targets->mode == SEND_MANUAL || targets->mode == SEND_DYNAMIC;
}

/* Whether a publication may have several receivers. */
static inline bool targets_are_group(const struct endpoint_targets *targets)
{
    return targets_fan_out(targets) || targets->mode == SEND_MULTICAST;
}

/* The destination of a plain unicast endpoint; NULL for any other. */
const struct address *targets_unicast_address(const struct endpoint_targets *targets);

/* The id of the manual destination that a control frame came from, or -1. */
int64_t targets_manual_id(const struct endpoint_targets *targets, const struct address *source,
                          int64_t receiver_id);

enum targets_verdict { TARGETS_UNCHANGED, TARGETS_ENROLLED, TARGETS_FULL };

/* Notes a status message. In the dynamic mode, that enrols its source if it is new. */
enum targets_verdict targets_hear(struct endpoint_targets *targets, const struct address *source,
                                  int64_t receiver_id, int64_t now_ns);

/* Drops the destinations that enrolled themselves and have been silent for too long. */
void targets_expire(struct endpoint_targets *targets, int64_t now_ns);

/* How long to wait between look-ups of a silent destination's name, given the setting. */
int64_t targets_look_up_interval_ns(const struct endpoint_targets *targets, int64_t setting_ns);

/* ---- Of a publication ---- */

static inline const struct send_destinations *
targets_of_data(const struct publication_targets *targets)
{
    enum send_mode mode = targets->endpoint->mode;
    return mode == SEND_DYNAMIC || mode == SEND_RESPONSE ? &targets->own
                                                         : &targets->endpoint->destinations;
}

/* Whether the publication sends to whichever address last asked for its SETUP. */
static inline bool targets_follow_asker(const struct publication_targets *targets)
{
    return targets->endpoint->mode == SEND_RESPONSE;
}

static inline const struct send_destinations *
targets_of_announcements(const struct publication_targets *targets)
{
    return targets_follow_asker(targets) ? &targets->own : &targets->endpoint->destinations;
}

/* Notes a request for the SETUP. Returns true if the publication has a new address to send to. */
bool targets_on_setup_request(struct publication_targets *targets, const struct address *source);

/* This and the next note a frame that names the publication. They return true if its source has
 * become a data target by it. */
bool targets_on_status(struct publication_targets *targets, const struct address *source,
                       int64_t receiver_id, int64_t now_ns);
bool targets_on_nak(struct publication_targets *targets, const struct address *source,
                    int64_t now_ns);

/* Drops the data targets that have not named the publication for too long. */
void targets_expire_own(struct publication_targets *targets, int64_t now_ns);
