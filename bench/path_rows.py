"""The rows of the path benchmark: each one's trial, its figures, and what Skua aims at."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum

from hosts import Route
from trial import Stream, Trial

PORT = Route(mbit=100)
CARD = Route(mbit=100, is_card=True)
LINK_MBIT = 100
ONE_WAY_MS = 20


def far(loss_percent: float = 0) -> Route:
    """With 40 ms of queue."""
    return Route(LINK_MBIT, 488, round_trip_ms=2 * ONE_WAY_MS, loss_percent=loss_percent)


class Stock(Enum):
    """Which host runs a stock driver whatever the others run."""

    NONE = "none"
    SENDER = "sender"
    LAST_RECEIVER = "last receiver"


@dataclass(frozen=True)
class Measure:
    name: str  # Among the figures of trial.py.
    label: str
    higher_is_better: bool = False
    # Skua's bound, given the first stock driver's figure. With `is_fixed`, that is not needed.
    bound: Callable[[float], float] | None = None
    is_fixed: bool = False


def at_least(name: str, label: str, bound: float) -> Measure:
    return Measure(name, label, True, lambda _: bound, is_fixed=True)


def at_most(name: str, label: str, bound: float) -> Measure:
    return Measure(name, label, False, lambda _: bound, is_fixed=True)


def no_more_than_stock(name: str, label: str, allowance: float = 0) -> Measure:
    return Measure(name, label, False, lambda stock: max(stock, allowance))


GOODPUT = Measure("total_mbit", "Mbit/s", True, lambda stock: 0.95 * stock)
RESENT = no_more_than_stock("excess_percent", "% resent", 5)
SENT = no_more_than_stock("sent_mb_per_second", "MB/s sent")


@dataclass(frozen=True)
class Row:
    name: str
    label: str
    trial: Trial
    measures: tuple[Measure, ...]
    stock: Stock = Stock.NONE
    has_peers: bool = True
    has_tcp: bool = False  # TCP BBR is measured in the drivers' place too.
    duration_s: float = 3


def far_row(loss: int, share: float) -> Row:
    measures = (
        at_least("mbit", "Mbit/s", share * LINK_MBIT),
        at_most("overflow_percent", "% overflow", 1),
        at_most("queueing_p99_ms", "p99 queueing, ms", 15),
    )
    return Row(
        f"far-{loss}",
        f"40 ms, {loss}% loss",
        Trial(far(loss)),
        measures,
        has_tcp=True,
        duration_s=5,
    )


def beside_row(algorithm: str) -> Row:
    trial = Trial(far(), (Stream(), Stream(sender=1, tcp=algorithm)))
    measures = (
        at_least("mbit", "Mbit/s", LINK_MBIT / 4),
        at_least("last_stream_mbit", "TCP's Mbit/s", LINK_MBIT / 4),
    )
    return Row(
        f"beside-{algorithm}", f"40 ms, beside {algorithm.upper()}", trial, measures, duration_s=10
    )


SPARSE = (Stream(per_second=2000, length=256),)
P99 = ("p99_ms", "p99, ms")
P999 = ("p999_ms", "p99.9, ms")
EXCESS = ("excess_percent", "% more bytes")


def delay_row(loss: int) -> Row:
    measures = (Measure(*P99), Measure(*P999), Measure(*EXCESS))
    label = f"2,000/s, 20 ms away, {loss}% loss"
    return Row(
        f"delay-{loss}", label, Trial(far(loss), SPARSE), measures, has_tcp=True, duration_s=5
    )


def fec_row(loss: int, *measures: Measure) -> Row:
    trial = Trial(far(loss), SPARSE, parameters="|fec=true")
    return Row(
        f"fec-{loss}",
        f"The same with `fec`, {loss}% loss",
        trial,
        measures,
        has_peers=False,
        duration_s=8,
    )


def crowd(route: Route) -> Trial:
    return Trial(route, (Stream(lanes=500),), parameters="|term-length=256k")


ROWS = [
    Row("port", "A slow port", Trial(PORT), (GOODPUT, RESENT), has_tcp=True),
    Row(
        "port-small",
        "Small messages beside bulk, 4 MiB queue",
        Trial(Route(100, 4096), (Stream(), Stream(per_second=200, length=64))),
        (GOODPUT, no_more_than_stock("p50_ms", "median delay, ms")),
    ),
    Row(
        "port-four",
        "Four senders into one port",
        Trial(PORT, tuple(Stream(sender) for sender in range(4))),
        (GOODPUT, RESENT, at_most("share_ratio", "best share to worst", 1.5)),
        duration_s=5,
    ),
    Row("card", "A slow card", Trial(CARD), (GOODPUT, RESENT)),
    Row(
        "stock-card",
        "A stock sender's 1 Gbit/s card",
        Trial(Route(1000, 1024, is_card=True)),
        (GOODPUT,),
        Stock.SENDER,
    ),
    Row(
        "group",
        "A full-rate group with a stock member",
        Trial(Route(), receivers=2),
        (Measure("last_receiver_percent", "% that it gets", True, lambda stock: 0.95 * stock),),
        Stock.LAST_RECEIVER,
    ),
    Row(
        "hole",
        "A black hole under 5 MB/s",
        Trial(Route(), (Stream(per_second=3600),), longest_datagram=1300),
        (SENT, Measure("naks", "NAKs")),
    ),
    Row(
        "overrun",
        "A stopped member that its group overruns",
        Trial(Route(), (Stream(per_second=700),), 2, "|term-length=1m", pause_s=1.5),
        (Measure("naks", "NAKs"),),
        duration_s=2,
    ),
    far_row(0, 0.9),
    far_row(1, 0.9),
    far_row(5, 0.85),
    beside_row("cubic"),
    beside_row("bbr"),
    delay_row(1),
    fec_row(
        1, at_most(*P99, ONE_WAY_MS + 10), at_most(*P999, ONE_WAY_MS + 15), at_most(*EXCESS, 12)
    ),
    delay_row(5),
    fec_row(5, Measure(*P99), at_most(*P999, ONE_WAY_MS + 25), at_most(*EXCESS, 25)),
    Row("crowd-port", "500 bulk streams into one port", crowd(PORT), (GOODPUT, SENT)),
    Row("crowd-far", "500 bulk streams, 40 ms, 1% loss", crowd(far(1)), (GOODPUT, SENT)),
    Row(
        "crowd-delay",
        "2,000/s over 2,000 streams, 20 ms away, 1% loss",
        Trial(far(1), (replace(SPARSE[0], lanes=2000),), parameters="|term-length=64k"),
        (no_more_than_stock(*P99), no_more_than_stock(*P999)),
        duration_s=5,
    ),
    Row(
        "burst",
        "1 MB after a silence, on a fast path",
        Trial(Route(), (Stream(per_second=2, burst=727),)),
        (no_more_than_stock("p50_ms", "median, ms"),),
        duration_s=4,
    ),
]
