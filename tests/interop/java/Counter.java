/** The counters that tests read. Both drivers give them the same numbers. */
enum Counter {
    NAKS_SENT(5, null),
    STATUS_MESSAGES_RECEIVED(8, null),
    HEARTBEATS_SENT(9, null),
    RETRANSMITS_SENT(11, null),
    INVALID_PACKETS(14, null),
    TTL_ASYMMETRIES(21, null),
    GAP_FILLS(23, null),
    RESOLUTION_CHANGES(25, null),
    SENDER_POSITION(2, "snd-pos"),
    SENDER_LIMIT(9, "snd-lmt"),
    CUBIC_ROUND_TRIP(10, "rcv-cc-cubic-rtt"),
    NEIGHBOURS(15, ""),
    CACHED_NAMES(16, ""),
    FLOW_CONTROL_RECEIVERS(17, "");

    /** The id of a system counter, or else a type. */
    final int number;
    /** How the label of a counter of that type starts; null for a system counter. */
    final String label;

    Counter(int number, String label) {
        this.number = number;
        this.label = label;
    }
}
