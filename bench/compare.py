"""Runs `skua bench` on Skua and the stock drivers in turn, and prints medians and ratios.

The environment names the peers, of which there must be one:
  AERON_JAR      aeron-all's jar, for the Java driver
  AERONMD        Aeron's C driver
With both of these, rows are also measured with Aeron's C client:
  AERON_INCLUDE  the folder that holds aeronc.h
  AERON_LIBRARY  libaeron.so or libaeron_static.a
"""

import argparse
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import product, zip_longest
from pathlib import Path
from typing import Any

import chart
import report
from lines import KERNEL_LINES, LIBSKUA, LINES, SEALED, SEALED_BY_OPENSSL, SKUA, STOCK
from results import Cell, Results
from schedule import JAVA, Turn, plan_round

ROOT = Path(__file__).resolve().parent.parent

STOCK_CLIENT_SOURCES = [
    "bench/stock_client.c",
    "bench/harness/player.c",
    "bench/harness/workload*.c",
    "apps/common/histogram.c",
    "src/base/error.c",
    "src/base/memory.c",
]


def find_drivers(build: Path) -> dict[str, str]:
    drivers = {SKUA: shlex.quote(str(build / "skuad"))}
    if aeronmd := os.environ.get("AERONMD"):
        drivers["aeronmd"] = shlex.quote(aeronmd)
    if jar := os.environ.get("AERON_JAR"):
        drivers[JAVA] = (
            "java --add-opens java.base/jdk.internal.misc=ALL-UNNAMED "
            "--add-opens java.base/java.util.zip=ALL-UNNAMED -Dagrona.disable.bounds.checks=true "
            f"-cp {shlex.quote(jar)} io.aeron.driver.MediaDriver"
        )
    return drivers


def sealed_drivers(build: Path, folder: Path) -> dict[str, str]:
    """Both ends get the same key, which costs them no less than two keys would."""
    key, peers = folder / "host.key", folder / "peers"
    made = subprocess.run([build / "skua", "key", key], stdout=subprocess.PIPE, check=False)
    if made.returncode != 0:
        sys.exit("cannot make a key for the sealed rows; the message above says why")
    peers.write_bytes(b"bench " + made.stdout)
    peers.chmod(0o600)
    words = [str(build / "skuad"), f"-Dskua.security.key={key}", f"-Dskua.security.peers={peers}"]
    return {
        SEALED: shlex.join(words),
        SEALED_BY_OPENSSL: shlex.join([*words, "-Dskua.security.openssl.only=true"]),
    }


def find_clients(build: Path) -> dict[str, str]:
    include, library = os.environ.get("AERON_INCLUDE"), os.environ.get("AERON_LIBRARY")
    if not include or not library:
        return {LIBSKUA: LIBSKUA}
    program = str(build / "bench-stock-client")
    library_path = Path(library).resolve()
    command = [os.environ.get("CC", "cc"), "-std=gnu11", "-O3", "-D_GNU_SOURCE", "-o", program]
    command += [f"-I{ROOT}/src", f"-I{ROOT}/apps", f"-I{ROOT}/bench", "-isystem", include]
    command += [str(path) for pattern in STOCK_CLIENT_SOURCES for path in ROOT.glob(pattern)]
    command += [str(library_path), f"-Wl,-rpath,{library_path.parent}", "-pthread", "-lm", "-ldl"]
    if subprocess.run(command, check=False).returncode != 0:
        sys.exit("cannot build the stock client's program; check AERON_INCLUDE and AERON_LIBRARY")
    return {LIBSKUA: LIBSKUA, STOCK: program}


def without_settings() -> dict[str, str]:
    """Only some of the drivers would obey a setting in the environment."""
    return {k: v for k, v in os.environ.items() if not k.startswith(("AERON_", "SKUA_"))}


@dataclass
class Runner:
    options: argparse.Namespace
    drivers: dict[str, str]
    clients: dict[str, str]
    results: Results
    process: "subprocess.Popen[bytes] | None" = None

    def cut_short(self, *_: object) -> None:
        """Handles a signal. `skua bench` then stops its drivers, and reports what it has."""
        self.results.cut_short = True
        if self.process:
            self.process.terminate()

    def bench(self, turn: Turn) -> list[dict[str, Any]]:
        """The entries that `skua bench` reports, which are fewer than asked if it is cut short."""
        command = [str(self.options.build / "skua"), "bench", "--json"]
        if (turn.near, turn.far) != (SKUA, SKUA):
            command += ["--driver", self.drivers[turn.near], "--far-driver", self.drivers[turn.far]]
        command += ["--duration", str(turn.duration_s(self.options.duration))]
        command += ["--warmup", str(turn.warmup_s(self.options.warmup))]
        command += [f"--client={self.clients[client]}" for client in turn.clients]
        command += [*turn.priming_rows, *turn.rows]
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=without_settings()) as process:
            self.process = process
            output, _ = process.communicate()
        try:
            answer = json.loads(output)
        except ValueError:
            return []
        self.results.host = answer["host"]
        return list(answer["rows"][len(turn.priming_rows) * len(turn.clients) :])

    def take_turn(self, turn: Turn) -> None:
        unreported = {"error": "skua bench ended before it reported this row"}
        for (row, client), entry in zip_longest(product(turn.rows, turn.clients), self.bench(turn)):
            sample = (entry or unreported) | Cell(turn.near, turn.far, row, client)._asdict()
            if "error" in sample and self.results.cut_short:
                return
            self.results.samples.append(sample)

    def take_turns(self) -> None:
        for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGALRM):
            signal.signal(ending, self.cut_short)
        signal.setitimer(signal.ITIMER_REAL, self.options.limit)
        turns = plan_round(self.results, self.options.rows)
        start = time.monotonic()
        for number, turn in product(range(1, self.options.rounds + 1), turns):
            if self.results.cut_short:
                break
            print(
                f"{time.monotonic() - start:4.0f} s, round {number} of {self.options.rounds}, "
                f"{turn.near} to {turn.far}",
                file=sys.stderr,
            )
            self.results.rounds = number
            self.take_turn(turn)
            if self.options.save:
                self.results.save(self.options.save)
        signal.setitimer(signal.ITIMER_REAL, 0)


def measure(options: argparse.Namespace) -> Results:
    drivers = find_drivers(options.build)
    if len(drivers) == 1:
        sys.exit("there is no stock driver to compare with; set AERON_JAR or AERONMD")
    clients = find_clients(options.build)
    results = Results(peers=list(drivers)[1:], clients=list(clients))
    with tempfile.TemporaryDirectory() as keys:
        drivers |= sealed_drivers(options.build, Path(keys))
        Runner(options, drivers, clients, results).take_turns()
    if not results.host:
        sys.exit("skua bench reported nothing; its own messages above say why")
    return results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("build", type=Path, help="the folder that holds skua and skuad")
    parser.add_argument("rows", nargs="*", metavar="row", help="only these (skua bench --list)")
    parser.add_argument("--rounds", type=int, default=3, help="default: 3")
    parser.add_argument("--duration", type=float, default=0.7, help="seconds a row; default: 0.7")
    parser.add_argument("--warmup", type=float, default=0.4, help="seconds a row; default: 0.4")
    parser.add_argument("--limit", type=float, default=1800, help="seconds in all; default: 1800")
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the tables")
    parser.add_argument("--summary", type=Path, metavar="FILE", help="write the headline figures")
    parser.add_argument("--svg", type=Path, metavar="FILE", help="write a chart")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every sample as JSON")
    parser.add_argument("--load", type=Path, metavar="FILE", help="report on a saved run")
    options = parser.parse_intermixed_args()
    known = [line.row for line in [*LINES, *KERNEL_LINES]]
    if unknown := set(options.rows) - set(known):
        parser.error(f"no line uses {min(unknown)}; there are: {' '.join(dict.fromkeys(known))}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.limit <= 0:
        parser.error("--limit must be above 0")
    options.rows = options.rows or known
    options.build = options.build.resolve()
    return options


def main() -> int:
    options = parse_options()
    results = Results.load(options.load) if options.load else measure(options)
    if options.save:
        results.save(options.save)
    tables = report.render(results)
    print(tables, end="")
    if options.markdown:
        options.markdown.write_text(tables, encoding="utf-8")
    if options.summary:
        options.summary.write_text(report.render_summary(results), encoding="utf-8")
    if options.svg:
        options.svg.write_text(chart.render(results), encoding="utf-8")
    return 1 if results.failures() else 0


if __name__ == "__main__":
    sys.exit(main())
