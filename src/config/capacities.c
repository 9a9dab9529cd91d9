#include "config/capacities.h"

#include "base/bits.h"

const struct capacities default_capacities = {
    .mailbox_slots = 16384,
    .ready_sockets = 64,
    .epoch_datagrams = 1 << 23,
    .key_lifetime_s = 3600,

    .client_commands = 4,
    .waiting_commands = 65536,
    .cleaning_length = 4 * MIB,
    .journal_slack_length = 256 * KIB,
    .shared_reserve_length = 32 * MIB,

    .sender_timers = 16,
    .sender_ticks = 4,
    .sender_visits = 256,
    .repair_trains = 48,
    .repair_ranges = 512,
    .unsent_trains = 1024,

    .receiver_timers = 64,
    .naks = 64,
    .outbox_trains = 64,
    .polled_reads = 256,
    .run_length = 32 * KIB,
    .requested_sessions = 16384,
    .creating_sessions = 1024,
};
