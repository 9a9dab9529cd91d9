/* group_slices.h: decides when a group's new data may travel as slices.
 *
 * Every receiver of a group gets the same datagrams, so one that cannot read slices decides for
 * all. Such a receiver is called an *objector*. It keeps slices away for longer than flow control
 * remembers it: a receiver whose status messages no longer arrive may still be reading, and a stock
 * sender would go on serving it.
 *
 * Threads:   sender only.
 * Ownership: plain data, embedded in its publication.
 * Restart:   soft state. A successor sends whole frames until each known receiver has reported. */
#pragma once

#include "base/bits.h"

/* Anyone who hears a SETUP may make an image of it, without having asked. This leaves time for its
 * first status message, and for the one that a stock driver sends 200 ms later. */
#define GROUP_SLICES_JOIN_NS (250 * MILLISECOND_NS)

/* An objector that falls silent without saying that it leaves is taken to be gone after this. */
#define GROUP_SLICES_SILENCE_NS (60 * SECOND_NS)

struct group_slices {
    /* Only the objector that was heard last is remembered by its id, so only that one can take its
     * objection back. That needs no table, which anyone could fill with invented ids. */
    int64_t objector_id, objection_until_ns;
    int64_t whole_until_ns; /* For the sake of joiners, and of all other objectors. */
};

/* The receivers that were joining under a predecessor are not known, so it starts as after a SETUP.
 */
static inline struct group_slices group_slices_new(int64_t now_ns)
{
    return (struct group_slices){.objection_until_ns = now_ns,
                                 .whole_until_ns = now_ns + GROUP_SLICES_JOIN_NS};
}

static inline void group_slices_on_setup_sent(struct group_slices *group, int64_t now_ns)
{
    group->whole_until_ns = max_i64(group->whole_until_ns, now_ns + GROUP_SLICES_JOIN_NS);
}

/* The receiver, which was last heard at that time, needs whole frames. */
static inline void group_slices_object(struct group_slices *group, int64_t receiver_id,
                                       int64_t heard_ns)
{
    if (receiver_id != group->objector_id)
        group->whole_until_ns = max_i64(group->whole_until_ns, group->objection_until_ns);
    group->objector_id = receiver_id;
    group->objection_until_ns = heard_ns + GROUP_SLICES_SILENCE_NS;
}

/* The receiver takes slices, or is leaving. */
static inline void group_slices_consent(struct group_slices *group, int64_t receiver_id,
                                        int64_t now_ns)
{
    if (receiver_id == group->objector_id)
        group->objection_until_ns = min_i64(group->objection_until_ns, now_ns);
}

static inline bool group_slices_are_allowed(const struct group_slices *group, int64_t now_ns)
{
    return now_ns >= group->whole_until_ns && now_ns >= group->objection_until_ns;
}
