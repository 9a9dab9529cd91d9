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
    int32_t mailbox_slots;   /* Unread mail at which a mailbox is full; see conductor_mail.h. */
    int32_t ready_sockets;   /* Sockets read in one cycle of the sender or the receiver. */
    int32_t epoch_datagrams; /* The datagrams that one key seals before the next is derived. */
    int32_t key_lifetime_s;  /* The age by which a secret is replaced with a new random one. */

    /* The conductor. */
    int32_t client_commands;  /* New commands in one cycle, and as many again that had waited. */
    int32_t waiting_commands; /* Per client. More are refused as "try again". */
    int32_t cleaning_length;  /* Bytes of one log that are zeroed in one visit. */
    int32_t journal_slack_length;  /* The least that a journal grows between rewrites. */
    int32_t shared_reserve_length; /* Storage that idle logs share; see docs/storage.md. */

    /* The sender. Timers beyond these numbers stay due, and run after the busy publications have
     * had a turn. */
    int32_t sender_timers; /* Timers of publications that run in one cycle. */
    int32_t sender_ticks;  /* Endpoints whose periodic work is done in one cycle. */
    int32_t sender_visits; /* Publications that send in one cycle. The others wait their turn. */
    int32_t repair_trains; /* Trains of repairs for one publication in one visit. */
    int32_t repair_ranges; /* Ranges to repair that a unicast publication remembers. */
    int32_t unsent_trains; /* Trains in an endpoint's backlog. Others are sent again later. */

    /* The receiver. Senders repeat their frames, so sessions beyond a bound wait their turn. */
    int32_t receiver_timers; /* Timers that run in one cycle. */
    int32_t naks;            /* NAKs that one image sends at a time. */
    int32_t outbox_trains;   /* Trains of feedback gathered for one system call. */
    int32_t
        polled_reads;   /* Reads of a socket without a sleep, after which it is polled directly. */
    int32_t run_length; /* A longer run of datagrams is shown to subscribers in parts. */
    int32_t requested_sessions; /* Sessions whose SETUP has been asked for. */
    int32_t creating_sessions;  /* Sessions that wait for the conductor to make their images. */
};

extern const struct capacities default_capacities;
