/* context.h: what the runtime hands to each agent when it makes it.
 *
 * Threads:   filled before any agent starts, and constant from then on.
 * Ownership: the runtime owns it and all that it points to, which outlives the agents. */
#pragma once

#include "config/config.h"
#include "driver/mailbox.h"
#include "shm/history.h"
#include "shm/peer_table.h"

struct bell;
struct findings_file;
struct keyring;
struct security;
struct trace;

struct driver_context {
    const struct config *config; /* With the automatic lengths filled in. */
    struct trace *trace;
    struct security *security; /* NULL unless datagrams are sealed. */
    struct keyring *keyring;   /* Likewise. */
    struct bell *bell;         /* Wakes subscribers that wait. May be NULL. */

    /* Indexed by enum system_counter. Several agents add to some of them. */
    _Atomic int64_t *const *system_counters;

    /* Each is true if the settings allow it and a trial at the start has shown that the kernel can
     * do it. */
    bool segmentation_offload, receive_offload;

    struct mailbox *to_sender;     /* struct sender_mail */
    struct mailbox *to_receiver;   /* struct receiver_mail */
    struct mailbox *from_sender;   /* struct conductor_mail */
    struct mailbox *from_receiver; /* struct conductor_mail */

    /* The mapped loss-report.dat, which may already have entries. The receiver writes it. */
    void *loss_report;
    size_t loss_report_length;

    struct findings_file *findings; /* Each agent writes its own table. NULL in some unit tests. */
    struct peer_tables peers;       /* The sender writes one, and the receiver the other. */
    struct history history;         /* The conductor writes it. */

    uint64_t seed; /* For random numbers. Each agent mixes in a number of its own. */
};
