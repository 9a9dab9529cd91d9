"""The command line: picks the steps, starts them all at once and prints the totals."""

import argparse
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from checks import lint, outside, suites
from checks.builds import Builds
from checks.runner import Runner, StepFailed, side_by_side
from checks.step import Step

STEPS: dict[str, Callable[[Step], None]] = {
    "format": lint.clang_format,
    "layers": lint.layers,
    "shell": lint.shellcheck,
    "python": lint.python,
    "unit": partial(suites.labelled, variant="plain", labels={"unit"}),
    "system": partial(suites.labelled, variant="plain", labels={"system"}),
    "examples": suites.examples,
    "interop": outside.interop,
    "asan": partial(suites.labelled, variant="asan", labels={"unit", "system"}),
    "tsan": partial(suites.labelled, variant="tsan", labels={"threads"}),
    "sim": suites.simulator,
    "fuzz": suites.fuzz,
    "arm": partial(suites.labelled, variant="arm", labels={"unit"}),
    "install": outside.install,
    "tidy": lint.clang_tidy,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="scripts/check", description="Runs tests and checks. Steps: " + " ".join(STEPS)
    )
    parser.add_argument("only", nargs="*", metavar="STEP[:PATTERN]", help="default: every step")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build folder")
    parser.add_argument("--fuzz-seconds", type=int, default=10, help="time for each fuzzer")
    parser.add_argument("--make", metavar="VARIANT:TARGET", help="only build this target")
    arguments = parser.parse_args()
    arguments.only = [word for item in arguments.only for word in item.split(",")] or list(STEPS)
    for item in arguments.only:
        if item.partition(":")[0] not in STEPS:
            parser.error(f"unknown step '{item}'; choose from: {' '.join(STEPS)}")
    return arguments


def run_step(step: Step) -> None:
    try:
        STEPS[step.name](step)
    except StepFailed as failure:
        step.runner.fail(step.name, str(failure))


def main() -> int:
    arguments = parse_arguments()
    folder = arguments.build.resolve() / "check"
    os.chdir(Path(__file__).resolve().parents[2])
    runner = Runner(folder / "logs", skips_fail=os.environ.get("CI") == "true")
    builds = Builds(folder, runner)

    if arguments.make:
        variant, _, target = arguments.make.partition(":")
        try:
            builds.make(variant, [target])
        except StepFailed:
            return 1
        return 0

    steps = []
    for item in arguments.only:
        name, _, pattern = item.partition(":")
        steps.append(Step(name, pattern, runner, builds, arguments.fuzz_seconds))
    side_by_side(run_step, steps)
    return runner.summarise()
