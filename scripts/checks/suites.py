"""Steps that run the C test programs."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

from checks.runner import Job
from checks.step import Step

SIMULATOR_SEEDS = 1000
SEEDS_PER_JOB = 250
# It tests socket options that qemu-user does not pass on to the kernel.
NOT_EMULATED = {"os_socket_test"}
SANITIZER_OPTIONS = {"UBSAN_OPTIONS": "print_stacktrace=1", "TSAN_OPTIONS": "halt_on_error=1"}


def registered_tests(folder: Path) -> dict[str, dict[str, Any]]:
    """What CMake's add_test() declared: each test's properties and command, by name."""
    listing = subprocess.check_output(["ctest", "--test-dir", folder, "--show-only=json-v1"])
    return {
        test["name"]: {
            "command": test.get("command"),
            **{entry["name"]: entry["value"] for entry in test.get("properties", [])},
        }
        for test in json.loads(listing)["tests"]
    }


def labelled(step: Step, variant: str, labels: set[str]) -> None:
    declared = registered_tests(step.builds.configure(variant))
    names = step.select(
        name
        for name, test in declared.items()
        if labels & set(test.get("LABELS", [])) and (variant != "arm" or name not in NOT_EMULATED)
    )
    only_units = all("unit" in declared[name]["LABELS"] for name in names)
    path = os.environ["PATH"] if only_units else step.builds.path_with_promtool()
    folder = step.builds.make(variant, names if only_units else ["all"])

    # Commands are known only once their executables exist.
    tests = registered_tests(folder)
    step.runner.run_all(
        Job(
            f"{step.name} {name}",
            tests[name]["command"],
            timeout_s=int(tests[name].get("TIMEOUT", 300)),
            environment={
                "PATH": path,
                **SANITIZER_OPTIONS,
                **dict(pair.split("=", 1) for pair in tests[name].get("ENVIRONMENT", [])),
            },
            folder=folder,
        )
        for name in names
    )


def examples(step: Step) -> None:
    names = step.select(sorted(path.stem for path in Path("examples").glob("*.c")))
    folder = step.builds.make("plain", ["skuad", *names])
    step.runner.run_all(
        Job(f"example {name}", ["scripts/with-driver", folder / "skuad", folder / name])
        for name in names
    )


def simulator(step: Step) -> None:
    program = step.builds.make("plain", ["sim"]) / "sim"
    step.runner.run_all(
        Job(
            f"sim seeds {first} to {first + SEEDS_PER_JOB - 1}",
            [program, "--first", str(first), "--count", str(SEEDS_PER_JOB)],
            background=True,
            timeout_s=900,
        )
        for first in range(1, SIMULATOR_SEEDS + 1, SEEDS_PER_JOB)
    )


def fuzz_job(step: Step, folder: Path, name: str) -> Job:
    # libFuzzer writes what it finds into its first corpus, which must not be the project's.
    found = folder / "corpus" / name
    found.mkdir(parents=True, exist_ok=True)
    seeds = Path("tests/fuzz/corpus") / name
    command: list[str | Path] = [
        folder / f"{name}_fuzz",
        "-seed=1",
        f"-max_total_time={step.fuzz_seconds}",
        f"-artifact_prefix={folder}/{name}-",
        found,
        *([seeds] if seeds.exists() else []),
    ]
    return Job(f"fuzz {name}", command, False, step.fuzz_seconds + 300, SANITIZER_OPTIONS)


def fuzz(step: Step) -> None:
    sources = sorted(Path("tests/fuzz").glob("*_fuzz.c"))
    names = step.select(path.stem.removesuffix("_fuzz") for path in sources)
    folder = step.builds.make("fuzz", [f"{name}_fuzz" for name in names])
    # Their time is wall time, so they get full priority, and one at a time leaves room for others.
    for name in names:
        step.runner.run(fuzz_job(step, folder, name))
