"""Runs streams between real drivers, or over TCP, on the hosts of hosts.py, and gives figures."""

import math
import os
import shlex
import signal
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hosts import Host, Network, Program, RigError, Route

FULL_LENGTH = 1376
FRAME_HEADER_LENGTH = 32
FIRST_PORT = 40000

Figures = dict[str, float]


@dataclass(frozen=True)
class Stream:
    sender: int = 0
    per_second: float = 0  # 0 to send as fast as it can.
    length: int = FULL_LENGTH
    burst: int = 1
    lanes: int = 1  # So many stream ids on the one channel share its messages.
    tcp: str | None = None  # Its congestion control, if it is TCP. Give it a sender of its own.


@dataclass(frozen=True)
class Trial:
    route: Route
    streams: tuple[Stream, ...] = (Stream(),)
    receivers: int = 1  # With more than one, streams are multicast.
    parameters: str = ""  # For every channel, each with a leading "|".
    longest_datagram: int = 0  # While it is measured, longer ones vanish.
    pause_s: float = 0  # The last subscriber is stopped for so long, as the measurement begins.


@dataclass(frozen=True)
class Cast:
    """The command line of each driver, which takes a properties file as a further argument."""

    senders: str
    receivers: tuple[str, ...]


class Run:
    def __init__(self, stack: ExitStack, build: Path, trial: Trial, cast: Cast) -> None:
        self.build, self.trial = build, trial
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/dev/shm")))
        sender_count = 1 + max(stream.sender for stream in trial.streams)
        self.network = Network(stack, build, trial.route, sender_count, trial.receivers)
        self.driven = {self.network.senders[each.sender] for each in trial.streams if not each.tcp}
        for host in self.driven:
            self.start_driver(host, cast.senders)
        for host, command in zip(self.network.receivers, cast.receivers, strict=True):
            if self.driven:
                self.start_driver(host, command)
        self.sinks = [self.start_sinks(i) for i in range(len(trial.streams))]  # For each stream.
        for sinks in self.sinks:
            for sink in sinks:
                sink.read_line()
        for source in [self.start_source(i) for i in range(len(trial.streams))]:
            source.read_line()

    def start_driver(self, host: Host, command: str) -> None:
        settings = self.folder / f"{host.address}.properties"
        settings.write_text(f"aeron.dir={self.folder / host.address}\n")
        host.start([*shlex.split(command), str(settings)], is_heard=False)

    def way_to(self, index: int, host: Host) -> list[str]:
        """The first arguments of a source or a sink on that host."""
        address, port = self.network.receivers[0].address, FIRST_PORT + index
        if self.trial.streams[index].tcp:
            return ["tcp", address, str(port)]
        endpoint = f"{address}:{port}"
        if self.trial.receivers > 1:
            endpoint = f"239.1.1.1:{port}|interface=10.0.0.0/24"
        channel = f"aeron:udp?endpoint={endpoint}{self.trial.parameters}"
        return ["aeron", str(self.folder / host.address), channel]

    def start_sinks(self, index: int) -> list[Program]:
        stream = self.trial.streams[index]
        numbers = [str(stream.length), str(stream.lanes)]
        return [
            host.start([str(self.build / "path_sink"), *self.way_to(index, host), *numbers])
            for host in self.network.receivers
        ]

    def start_source(self, index: int) -> Program:
        stream = self.trial.streams[index]
        host = self.network.senders[stream.sender]
        if stream.tcp:
            host.run(f"ip route replace 10.0.0.0/24 dev eth0 congctl {stream.tcp}")
        numbers = map(str, (stream.length, stream.per_second, stream.burst, stream.lanes))
        return host.start([str(self.build / "path_source"), *self.way_to(index, host), *numbers])

    def counts(self) -> list[int]:
        """The packets and bytes that drivers have sent, and the packets passed and dropped."""
        sent = [host.sent() for host in self.driven]
        return [sum(p for p, _ in sent), sum(b for _, b in sent), *self.network.queue_counts()[:2]]

    def measure(self, duration_s: float) -> Figures:
        relays = [self.network.relay] if self.network.relay else []
        meters = [*relays, *(sink for sinks in self.sinks for sink in sinks)]
        if self.trial.longest_datagram:
            self.network.receivers[0].swallow_datagrams(self.trial.longest_datagram)
        before = self.counts()
        for meter in meters:
            meter.signal(signal.SIGUSR1)
        start_s = time.monotonic()
        if self.trial.pause_s:
            self.pause(self.sinks[0][-1])
        time.sleep(duration_s)
        after = self.counts()
        seconds = time.monotonic() - start_s
        queued_length = self.network.queue_counts()[2]
        for meter in meters:
            meter.signal(signal.SIGTERM)

        reports = [[sink.figures() for sink in sinks] for sinks in self.sinks]
        if self.trial.receivers == 1 and any(each[0]["gaps"] for each in reports):
            raise RigError("a stream skipped messages")
        figures = stream_figures(self.trial, reports)
        figures |= wire_figures(
            self.trial, reports, [a - b for a, b in zip(after, before, strict=True)], seconds
        )
        figures["queued_kib"] = queued_length / 1024
        for relay in relays:
            report = relay.figures()
            figures["overflow_percent"] = 100 * report["overflows"] / max(report["packets"], 1)
            figures["queueing_p99_ms"] = report["queueing_p99_ms"]
        return figures

    def pause(self, sink: Program) -> None:
        time.sleep(0.1)  # It has to take its signal first.
        sink.signal(signal.SIGSTOP)
        time.sleep(self.trial.pause_s)
        sink.signal(signal.SIGCONT)


def stream_figures(trial: Trial, reports: list[list[dict[str, Any]]]) -> Figures:
    """`reports` has what the sinks printed, by stream and then by receiver."""
    rates = [
        [8e-6 * stream.length * report["messages"] / report["seconds"] for report in each]
        for stream, each in zip(trial.streams, reports, strict=True)
    ]
    bulk = [
        each[0] for stream, each in zip(trial.streams, rates, strict=True) if not stream.per_second
    ]
    figures = {
        "mbit": rates[0][0],
        "total_mbit": sum(each[0] for each in rates),
        "last_stream_mbit": rates[-1][0],
        "last_receiver_percent": 100 * rates[0][-1] / (max(rates[0]) or math.inf),
        "naks": max(report["naks"] for each in reports for report in each),
    }
    if len(bulk) > 1:
        figures["share_ratio"] = max(bulk) / min(bulk) if min(bulk) else math.inf
    if trial.streams[-1].per_second:
        figures |= {name: reports[-1][0][name] for name in ("p50_ms", "p99_ms", "p999_ms")}
    return figures


def wire_figures(
    trial: Trial, reports: list[list[dict[str, Any]]], counts: list[int], seconds: float
) -> Figures:
    """Counted by the kernel, so that they mean the same for every driver."""
    packets, sent_length, passed, dropped = counts
    figures = {"overflow_percent": 100 * dropped / max(passed + dropped, 1)}
    if packets == 0:
        return figures
    if trial.route.is_card:
        sent_length += dropped * sent_length // packets
    figures["sent_mb_per_second"] = sent_length / seconds / 1e6
    framed_per_second = sum(
        (stream.length + FRAME_HEADER_LENGTH)
        * max(report["messages"] / report["seconds"] for report in each)
        for stream, each in zip(trial.streams, reports, strict=True)
        if not stream.tcp
    )
    excess = sent_length / seconds / framed_per_second - 1 if framed_per_second else math.inf
    return figures | {"excess_percent": 100 * max(excess, 0)}


def run_trial(
    build: Path, trial: Trial, cast: Cast, warm_up_s: float, duration_s: float
) -> Figures:
    """Only after hosts.enter_sandbox. Raises RigError."""
    # Only some of the drivers would obey a setting in the environment.
    for name in [name for name in os.environ if name.startswith(("AERON_", "SKUA_"))]:
        del os.environ[name]
    with ExitStack() as stack:
        run = Run(stack, build, trial, cast)
        time.sleep(warm_up_s)
        return run.measure(duration_s)
