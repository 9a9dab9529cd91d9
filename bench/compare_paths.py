"""Measures Skua, the stock drivers and TCP on slow, long and lossy paths, all with no settings.

The environment names the peers, of which there may be none:
  AERON_JAR      aeron-all's jar, for the Java driver
  AERONMD        Aeron's C driver
"""

import argparse
import json
import math
import statistics
import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from compare import find_drivers
from hosts import RigError, enter_sandbox
from lines import SKUA
from path_rows import ROWS, Measure, Row, Stock
from report import number, table
from trial import Cast, Figures, Trial, run_trial

TCP = "TCP BBR"
ROUTE_OPTIONS = ("mbit", "queue_kib", "round_trip_ms", "loss_percent")

Samples = dict[str, dict[str, list[Figures]]]  # By row, and then by contender.


def contenders_of(row: Row, drivers: dict[str, str]) -> list[str]:
    if row.stock is not Stock.NONE and len(drivers) == 1:
        return []
    return [*(drivers if row.has_peers else [SKUA]), *([TCP] if row.has_tcp else [])]


def cast_of(row: Row, contender: str, drivers: dict[str, str]) -> Cast:
    command = drivers.get(contender, "")
    stock = next((drivers[name] for name in drivers if name != SKUA), "")
    receivers = [command] * row.trial.receivers
    if row.stock is Stock.LAST_RECEIVER:
        receivers[-1] = stock
    return Cast(stock if row.stock is Stock.SENDER else command, tuple(receivers))


def changes_of(options: argparse.Namespace) -> dict[str, float]:
    given = {name: getattr(options, name) for name in ROUTE_OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def trial_of(row: Row, contender: str, options: argparse.Namespace) -> Trial:
    route = replace(row.trial.route, **changes_of(options))  # type: ignore[arg-type]
    streams = tuple(
        replace(each, tcp="bbr") if contender == TCP else each for each in row.trial.streams
    )
    return replace(row.trial, route=route, streams=streams)


def measure(options: argparse.Namespace, drivers: dict[str, str], failures: list[str]) -> Samples:
    samples: Samples = defaultdict(lambda: defaultdict(list))
    for row in options.rows * options.rounds:
        for contender in contenders_of(row, drivers):
            if options.only and contender.split()[0].lower() not in options.only:
                continue
            trial, cast = trial_of(row, contender, options), cast_of(row, contender, drivers)
            try:
                figures = run_trial(
                    options.build, trial, cast, options.warmup, options.duration or row.duration_s
                )
            except RigError as error:
                failures.append(f"FAILED: {row.name}, {contender}: {error}")
                continue
            samples[row.name][contender].append(figures)
            text = ", ".join(f"{name} {number(value)}" for name, value in figures.items())
            print(f"{row.name}, {contender}: {text}", file=sys.stderr)
    return samples


def median_of(turns: list[Figures], name: str) -> float | None:
    values = [figures[name] for figures in turns if name in figures]
    return statistics.median(values) if values else None


def verdict(measure: Measure, skua: float | None, stock: float | None) -> list[str]:
    if measure.bound is None or skua is None or (stock is None and not measure.is_fixed):
        return ["", ""]
    bound = measure.bound(math.nan if stock is None else stock)
    is_met = skua >= bound if measure.higher_is_better else skua <= bound
    return [
        f"{'≥' if measure.higher_is_better else '≤'} {number(bound)}",
        "yes" if is_met else "NO",
    ]


def render(samples: Samples, drivers: list[str], *, has_targets: bool) -> str:
    lines = [["Path", "Skua", *drivers[1:], TCP, "Target", "Met"]]
    for row in (row for row in ROWS if row.name in samples):
        for each in row.measures:
            values = [median_of(samples[row.name][name], each.name) for name in [*drivers, TCP]]
            stock = values[1] if len(drivers) > 1 else None
            ending = verdict(each, values[0], stock) if has_targets else ["", ""]
            lines.append([f"{row.label}: {each.label}", *map(number, values), *ending])
    return table(lines) + "\n"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="bench/run-paths",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    names = [row.name for row in ROWS]
    parser.add_argument("build", type=Path, help="the folder that holds skuad and path_relay")
    parser.add_argument("rows", nargs="*", metavar="row", help=f"only these: {' '.join(names)}")
    parser.add_argument("--only", action="append", choices=["skua", "aeronmd", "java", "tcp"])
    parser.add_argument("--rounds", type=int, default=1, help="default: 1")
    parser.add_argument("--warmup", type=float, default=2, help="seconds a row; default: 2")
    parser.add_argument("--duration", type=float, help="seconds a row; default: 2 to 10")
    for name in ROUTE_OPTIONS:
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=float, help="in place of the row's own"
        )
    parser.add_argument("--markdown", type=Path, metavar="FILE", help="write the table")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write every sample as JSON")
    options = parser.parse_intermixed_args()
    if unknown := set(options.rows) - set(names):
        parser.error(f"there is no row {min(unknown)}; there are: {' '.join(names)}")
    options.rows = [row for row in ROWS if row.name in (options.rows or names)]
    for row in options.rows:
        trial = trial_of(row, SKUA, options)
        is_long = trial.route.round_trip_ms > 0
        if is_long and (trial.receivers > 1 or trial.route.is_card or trial.route.mbit <= 0):
            parser.error(f"{row.name} cannot have a round trip: that needs one port, with a rate")
        if trial.route.loss_percent > 0 and not is_long:
            parser.error(f"{row.name} can have loss only with --round-trip-ms")
    options.build = options.build.resolve()
    if not (options.build / "path_relay").exists():
        parser.error(f"build the target path_programs in {options.build} first")
    return options


def main() -> int:
    options = parse_options()
    try:
        enter_sandbox()
    except RigError as error:
        sys.exit(str(error))
    drivers = find_drivers(options.build)
    failures: list[str] = []
    samples = measure(options, drivers, failures)
    if options.save:
        options.save.write_text(json.dumps(samples, indent=1) + "\n")
    text = render(samples, list(drivers), has_targets=not changes_of(options))
    if options.markdown:
        options.markdown.write_text(text, encoding="utf-8")
    print(text, *failures, sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
