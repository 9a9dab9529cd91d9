"""The lines of the comparison: what is measured, against what, and the ratio that is aimed at."""

from dataclasses import dataclass, replace
from enum import Enum

LIBSKUA = "libskua"
STOCK = "stock"

SKUA = "skua"
SEALED = "skua, sealed"  # With ipsec-mb, if the build has it.
SEALED_BY_OPENSSL = "skua, sealed by OpenSSL"


class Ends(Enum):
    """Where Skua runs; a stock driver is at the other end."""

    BOTH = "both ends"
    SENDING = "the sender"
    RECEIVING = "the receiver"
    ONLY = "the one driver"  # The row has no other.


@dataclass(frozen=True)
class Figure:
    name: str  # As `skua bench --json` has it.
    unit: str
    higher_is_better: bool = False


BYTES = Figure("megabytes_per_second", "MB/s", True)
MESSAGES = Figure("million_messages_per_second", "M/s", True)
P50 = Figure("p50_us", "µs")
P99 = Figure("p99_us", "µs")
LATER_P99 = Figure("later_p99_us", "µs")
LAST_P50 = Figure("last_p50_us", "µs")
CPU = Figure("cpu_percent", "% CPU")
MEMORY = Figure("memory_mib", "MiB")
RETRANSMITTED = Figure("retransmitted_percent", "%")
PAUSE = Figure("pause_p50_ms", "ms")
WORST_PAUSE = Figure("pause_max_ms", "ms")


@dataclass(frozen=True)
class Line:
    label: str
    row: str
    figure: Figure
    target: float | None = None  # A ratio to the better peer, unless `own` or `absolute`.
    client: str = LIBSKUA
    ends: Ends = Ends.BOTH
    driver: str = SKUA  # How Skua is run. The stock drivers always run in plain text.
    peer_row: str | None = None  # If the peers are measured on another row than Skua.
    peer_client: str | None = None  # If they have another client, where the run has that one.
    own: tuple[str, Figure] | None = None  # Compared with this row, and with no stock driver.
    added: bool = False  # With `own`: the figure is by how much Skua exceeds itself there.
    absolute: bool = False  # The target is the figure itself.
    peerless: bool = False  # No stock driver can run the row.
    headline: bool = False  # It is in the summary too.

    @property
    def has_peers(self) -> bool:
        return not self.peerless and not self.own


UNICAST = [
    Line("UDP 1376 B", "udp-1376", BYTES, 5, headline=True),
    Line("UDP 288 B", "udp-288", MESSAGES, 5),
    Line("UDP 32 B", "udp-32", MESSAGES, 3, headline=True),
    Line("UDP mixed, 32 to 1200 B", "udp-mixed", BYTES, 3, headline=True),
]
UNICAST_TARGETS_WITH_STOCK_CLIENT = {"udp-1376": 6.5, "udp-288": 5.5, "udp-32": 4, "udp-mixed": 5.5}

THROUGHPUT = [
    Line("Multicast 1376 B", "multicast-1376", BYTES, 7.4),
    Line("Multicast mixed, 32 to 1200 B", "multicast-mixed", BYTES, 5, headline=True),
    Line("UDP 1376 B, offload off", "udp-no-offload", BYTES, 2, headline=True),
    Line("Veth pair, 1376 B", "udp-veth", BYTES, 5),
    Line("Veth pair, 1376 B, offload off", "udp-veth-no-offload", BYTES, 2),
    Line("UDP 1376 B, Skua untuned", "udp-defaults", BYTES, 2, peer_row="udp-1376"),
    Line("5% loss", "udp-loss", BYTES, 2),
    Line("10 ms round trip, 1% loss", "udp-far-loss", BYTES, 4, headline=True),
    Line("The same, Skua untuned", "udp-far-defaults", BYTES, 15, peer_row="udp-far-loss"),
    Line("Four destinations, summed", "udp-fan-out", BYTES),
    Line("IPC 32 B", "ipc-32", MESSAGES, 1, ends=Ends.ONLY, headline=True),
    Line("Skua only sends, 1376 B", "udp-1376", BYTES, 1.3, ends=Ends.SENDING, headline=True),
    Line("Skua only sends, mixed", "udp-mixed", BYTES, 1, ends=Ends.SENDING),
    Line("Skua only receives, 1376 B", "udp-1376", BYTES, 1, ends=Ends.RECEIVING, headline=True),
    Line("Skua only receives, mixed", "udp-mixed", BYTES, 1, ends=Ends.RECEIVING),
]

BATCHES = [
    replace(line, peer_client=STOCK, headline=True)
    for line in [
        Line("UDP 32 B, batches", "udp-32-batch", MESSAGES, 6, peer_row="udp-32"),
        Line("IPC 32 B, batches", "ipc-32-batch", MESSAGES, 1.7, ends=Ends.ONLY, peer_row="ipc-32"),
    ]
]

SPARSE = Line("Round trip, 5 ms random gaps, untuned, p50", "rtt-sparse", P50, 1 / 8, headline=True)

ROUND_TRIPS = [
    Line("Round trip, p50", "rtt", P50, 0.8, headline=True),
    Line("Round trip, p99", "rtt", P99, 0.8, headline=True),
    Line("Round trip, 8 in flight, p50", "rtt-in-flight", P50, 1),
    Line("Round trip, 8 in flight, p99", "rtt-in-flight", P99, 1),
    Line("Round trip, spinning, p50", "rtt-spin", P50, 1, ends=Ends.ONLY),
    Line("Round trip, spinning, p99", "rtt-spin", P99, 1, ends=Ends.ONLY),
    Line("Round trip at 100,000/s, p99", "rtt-100k", P99, 1),
    SPARSE,
    Line(
        "`INVOKER` round trip to the kernel's, p50",
        "rtt-invoker",
        P50,
        1.4,
        own=("kernel-rtt", P50),
    ),
    Line(
        "`INVOKER` round trip to the kernel's, p99", "rtt-invoker", P99, 2, own=("kernel-rtt", P99)
    ),
    Line(
        "Round trip, first three terms to the fourth, p99",
        "rtt-first-terms",
        P99,
        1.5,
        own=("rtt-first-terms", LATER_P99),
    ),
    Line("Round trip, 1,000 idle streams to none", "rtt-crowded", P50, 1.5, own=("rtt", P50)),
]

OTHERS = [
    Line("Retransmitted at 10 ms, 1% loss", "udp-far-loss", RETRANSMITTED, 3, absolute=True),
    Line("Idle, untuned, one stream", "idle-1", CPU, 1 / 10),
    Line("Idle, untuned, 1,000 streams", "idle-1000", CPU, 1 / 5),
    Line("Memory apart from logs, one stream", "idle-1", MEMORY, 1),
    Line("Memory apart from logs, 1,000 streams", "idle-1000", MEMORY, 1),
    Line("Adding a publication, p50", "add", P50, 1, ends=Ends.ONLY),
    Line("Adding the 10,000th to the first", "add-10000", LAST_P50, 2, own=("add-10000", P50)),
    Line("Take-over pause, median", "take-over", PAUSE, 20, absolute=True, peerless=True),
    Line("Take-over pause, worst", "take-over", WORST_PAUSE, 20, absolute=True, peerless=True),
]

SEALING = [
    Line("Sealed, 1376 B", "udp-1376", BYTES, 3, driver=SEALED, headline=True),
    Line("Sealed by OpenSSL alone, 1376 B", "udp-1376", BYTES, 1.8, driver=SEALED_BY_OPENSSL),
    *(
        Line(label, "rtt", P50, 3, driver=driver, own=("rtt", P50), added=True, absolute=True)
        for label, driver in [
            ("Added to the round trip by sealing", SEALED),
            ("Added by OpenSSL alone", SEALED_BY_OPENSSL),
        ]
    ),
]

WITH_STOCK_CLIENT = [
    *(replace(line, target=UNICAST_TARGETS_WITH_STOCK_CLIENT[line.row]) for line in UNICAST),
    *THROUGHPUT,
    replace(SPARSE, target=1 / 4),
    Line("Idle, untuned, one stream", "idle-1", CPU, 1),
]

LINES = [
    *UNICAST,
    *THROUGHPUT,
    *BATCHES,
    *SEALING,
    *ROUND_TRIPS,
    *OTHERS,
    *(replace(line, client=STOCK) for line in WITH_STOCK_CLIENT),
]

KERNEL_LINES = [
    Line("1408 B datagrams, both offloads", "kernel-udp", BYTES),
    Line("1408 B datagrams, offload off", "kernel-no-offload", BYTES),
    Line("Round trip, p50", "kernel-rtt", P50),
    Line("Round trip, p99", "kernel-rtt", P99),
]
