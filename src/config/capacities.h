/* capacities.h: the sizes of the driver's internal queues, batches and per-cycle limits.
 *
 * They trade throughput against fairness and memory, and no result may depend on them: the driver
 * must be right with any of them at 1. The simulator holds it to that, so that a few streams meet
 * the limits that otherwise take thousands. A new limit of this kind belongs here.
 *
 * Threads:   part of the config, and so constant once the agents run.
 * Ownership: plain data. */
#pragma once

#include <stdint.h>

struct capacities {
    int32_t mailbox_slots; /* Unread messages at which a mailbox is full; see conductor_mail.h. */
    int32_t ready_sockets; /* Read in one cycle of the sender or the receiver. */

    /* The conductor. */
    int32_t client_commands;       /* New ones in one cycle, and as many that had to wait. */
    int32_t waiting_commands;      /* Of one client. More are refused as "try again". */
    int32_t cleaning_length;       /* Of one log in one visit, so that nothing waits long for it. */
    int32_t journal_slack_length;  /* What even a short journal grows by before it is rewritten. */
    int32_t shared_reserve_length; /* Storage that idle logs share; see conductor/storage.h. */

    /* The sender. Timers beyond a cycle's share stay due, behind a turn of the busy streams. */
    int32_t sender_timers;   /* Of streams, in one cycle. */
    int32_t sender_ticks;    /* Of channels, in one cycle. */
    int32_t repair_messages; /* Of one stream in one visit. */
    int32_t repair_ranges;   /* That a unicast stream remembers. */
    int32_t unsent_messages; /* Kept for a full socket. The rest are repeated, or asked for. */

    /* The receiver. Senders repeat their frames, so sessions beyond a bound wait their turn. */
    int32_t receiver_timers;    /* In one cycle. */
    int32_t naks;               /* Of one image at a time. */
    int32_t outbox_messages;    /* Gathered for one system call. */
    int32_t polled_reads;       /* Of one socket without a sleep, before it leaves the poller. */
    int32_t run_length;         /* A longer run is published in parts, so that readers can begin. */
    int32_t requested_sessions; /* Whose set-up has been asked for. */
    int32_t creating_sessions;  /* That wait for the conductor to make their images. */
};

extern const struct capacities default_capacities;
