"""Hosts in network namespaces, on a bridge, with a slow port, a slow card or a long path."""

import json
import os
import select
import signal
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SBIN_PATH = os.environ.get("PATH", "") + ":/usr/sbin:/sbin"
PATIENCE_S = 30
ETHERNET_IP_UDP_LENGTH = 42
INSIDE = "PATH_RIG_IS_INSIDE"


class RigError(Exception):
    """A row could not be measured."""


def enter_sandbox() -> None:
    """Runs this program again with a network, a /dev/shm and process ids of its own, so that it
    cannot reach the host, and nothing that it starts outlives it. Raises if that is not allowed."""
    if os.environ.get(INSIDE):
        os.environ["PATH"] = SBIN_PATH
        run("mount -t tmpfs -o size=2g tmpfs /dev/shm")
        return
    unshare = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if os.geteuid() != 0:
        unshare.append("--map-root-user")
    if subprocess.run([*unshare, "true"], check=False).returncode != 0:
        raise RigError("cannot make namespaces; run as root, or allow user namespaces")
    os.execvpe("unshare", [*unshare, sys.executable, "-B", *sys.argv], os.environ | {INSIDE: "1"})


def run(command: str, prefix: tuple[str, ...] = ()) -> str:
    try:
        done = subprocess.run(
            [*prefix, *command.split()], capture_output=True, text=True, check=False
        )
    except FileNotFoundError as error:
        raise RigError(f"{error.filename} is missing; run scripts/require bench") from error
    if done.returncode != 0:
        raise RigError(f"'{command}' failed: {done.stderr.strip()}")
    return done.stdout


class Program:
    """A child that follows the rules of paths/role.h, or else is only started and ended."""

    def __init__(self, stack: ExitStack, command: list[str], *, is_heard: bool = True) -> None:
        self.name = " ".join(command)
        output = subprocess.PIPE if is_heard else subprocess.DEVNULL
        self.process = stack.enter_context(subprocess.Popen(command, stdout=output, bufsize=0))
        stack.callback(self.process.kill)

    def read_line(self) -> str:
        output = self.process.stdout
        if not output or not select.select([output], [], [], PATIENCE_S)[0]:
            raise RigError(f"'{self.name}' does not answer")
        if not (line := output.readline()):
            raise RigError(f"'{self.name}' ended with status {self.process.wait()}")
        return line.decode()

    def signal(self, number: signal.Signals) -> None:
        self.process.send_signal(number)

    def figures(self) -> dict[str, Any]:
        """After SIGTERM."""
        return dict(json.loads(self.read_line()))


@dataclass(frozen=True)
class Route:
    """What lies between the senders and the receivers."""

    mbit: float = 0  # The bottleneck's rate, or 0 for none.
    queue_kib: float = 256
    is_card: bool = False  # Each sender's own device is the bottleneck, not the receivers' port.
    round_trip_ms: float = 0  # With this, a relay is the port, and can also lose packets.
    loss_percent: float = 0  # Each way.


class Host:
    """A network namespace with one device, eth0, whose other end is `port`."""

    def __init__(self, stack: ExitStack, number: int) -> None:
        self.stack = stack
        self.address = f"10.0.0.{number}"
        self.port = f"port{number}"
        keeper = Program(stack, ["unshare", "--net", "sh", "-c", "echo; exec sleep infinity"])
        keeper.read_line()
        self.pid = keeper.process.pid
        self.prefix = ("nsenter", f"--target={self.pid}", "--net")
        run(f"ip link add name {self.port} up type veth peer name eth0 netns {self.pid}")
        stack.callback(run, f"ip link delete {self.port}")
        self.run(f"ip address add {self.address}/24 dev eth0")
        self.run("ip link set lo up")
        self.run("ip link set eth0 up")
        self.run("ip route add 224.0.0.0/4 dev eth0")

    def run(self, command: str) -> str:
        return run(command, self.prefix)

    def start(self, command: list[str], *, is_heard: bool = True) -> Program:
        return Program(self.stack, [*self.prefix, *command], is_heard=is_heard)

    def sent(self) -> tuple[int, int]:
        """The packets that have left its device, and their bytes of UDP payload."""
        counts = json.loads(self.run("ip -json -stats link show eth0"))[0]["stats64"]["tx"]
        return counts["packets"], counts["bytes"] - ETHERNET_IP_UDP_LENGTH * counts["packets"]

    def swallow_datagrams(self, longest: int) -> None:
        """Longer ones vanish, and no ICMP error says so."""
        self.run("nft add table ip hole")
        self.run("nft add chain ip hole in { type filter hook prerouting priority 0 ; }")
        self.run(f"nft add rule ip hole in udp length > {longest + 8} drop")


class Network:
    """Everything goes with the stack."""

    def __init__(
        self, stack: ExitStack, build: Path, route: Route, senders: int, receivers: int
    ) -> None:
        run("ip link add name bridge0 up type bridge mcast_snooping 0")
        stack.callback(run, "ip link delete bridge0")
        self.receivers = [Host(stack, 1 + i) for i in range(receivers)]
        self.senders = [Host(stack, 101 + i) for i in range(senders)]
        self.relay: Program | None = None
        self.queues: list[tuple[tuple[str, ...], str]] = []  # A command's prefix, and a device.

        for host in self.senders:
            run(f"ip link set {host.port} master bridge0")
            # A batch must not cross the bottleneck as one packet.
            host.run("ethtool -K eth0 tso off tx-udp-segmentation off")
        if route.round_trip_ms > 0:
            self.lay_long_path(stack, build, route)
            return
        for host in self.receivers:
            run(f"ip link set {host.port} master bridge0")
        if route.mbit > 0 and route.is_card:
            self.queues = [(host.prefix, "eth0") for host in self.senders]
        elif route.mbit > 0:
            self.queues = [((), host.port) for host in self.receivers]
        # The bucket holds at least a millisecond, or the kernel's timers would be the limit.
        shape = f"rate {route.mbit}mbit burst {max(16384, int(route.mbit * 125))}"
        for prefix, device in self.queues:
            run(
                f"tc qdisc add dev {device} root tbf {shape} limit {int(route.queue_kib * 1024)}",
                prefix,
            )

    def lay_long_path(self, stack: ExitStack, build: Path, route: Route) -> None:
        (receiver,) = self.receivers
        run("ip link add name far up master bridge0 type veth peer name near")
        stack.callback(run, "ip link delete far")
        run("ip link set near up")
        # The relay copies bytes, so they must be whole packets that have their checksums.
        run("ethtool -K far tx off")
        receiver.run("ethtool -K eth0 tx off")
        queue_ms = route.queue_kib * 1024 * 8 / route.mbit / 1000
        numbers = (route.mbit, route.round_trip_ms, queue_ms, route.loss_percent)
        self.relay = Program(
            stack, [str(build / "path_relay"), "near", receiver.port, *map(str, numbers)]
        )
        self.relay.read_line()

    def queue_counts(self) -> list[int]:
        """Of slow ports and cards: the packets passed, those dropped, and the bytes that wait."""
        queues = [
            json.loads(run(f"tc -json -stats qdisc show dev {device}", prefix))[0]
            for prefix, device in self.queues
        ]
        return [sum(queue[name] for queue in queues) for name in ("packets", "drops", "backlog")]
