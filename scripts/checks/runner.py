"""Runs commands side by side, keeps their logs and adds up their results.

Work comes in two kinds. Tests with real processes mostly wait, but must be served promptly.
Compilers, linters and searches only burn CPU, so they run at a low priority and fill the gaps.
"""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from checks.tally import Tally, count

CPUS = len(os.sched_getaffinity(0))
LOG_LINES_SHOWN = 60
# Builds give way to tests, but go ahead of work that nothing waits for.
NICE_BUILD = 10
NICE_LAST = 19

Item = TypeVar("Item")


class StepFailed(Exception):
    """A step cannot go on."""


@dataclass(frozen=True)
class Job:
    name: str
    command: Sequence[str | Path]
    background: bool = False
    timeout_s: int = 300
    environment: dict[str, str] = field(default_factory=dict)
    folder: Path | None = None


def side_by_side(function: Callable[[Item], object], items: Iterable[Item]) -> None:
    """Calls the function on all items at once. The runner's lanes bound the real work."""
    with ThreadPoolExecutor(max_workers=max(16, 2 * CPUS)) as pool:
        list(pool.map(function, items))


def without_settings() -> dict[str, str]:
    """A developer's own driver settings must not reach the drivers under test."""
    return {k: v for k, v in os.environ.items() if not k.startswith(("AERON_", "SKUA_"))}


class Runner:
    def __init__(self, logs: Path, skips_fail: bool) -> None:
        self._logs = logs
        self._skips_fail = skips_fail
        self._lanes = {False: threading.Semaphore(CPUS + 1), True: threading.Semaphore(CPUS)}
        self._lock = threading.Lock()
        self._total = Tally()
        self._running: set[int] = set()
        self._started = time.monotonic()
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._abandon)

    def run(self, job: Job) -> None:
        """Runs a test or check, and counts its cases."""
        with self._lanes[job.background]:
            started = time.monotonic()
            status, output = self._execute(job, NICE_LAST if job.background else 0)
        tally = count(output, status)
        if self._skips_fail:
            tally.failed += [f"{name} (skipped, which CI forbids)" for name in tally.skipped]
            tally.skipped = []
        line = f"{job.name}: {tally.passed} passed, {time.monotonic() - started:.1f} s"
        self._record(job.name, tally, line + (self._excerpt(job, output) if tally.failed else ""))

    def prepare(self, job: Job) -> None:
        """Runs something that tests depend on, such as a build. It counts only if it fails."""
        status, output = self._execute(job, NICE_BUILD if job.background else 0)
        if status != 0:
            self._say("FAIL", job.name + self._excerpt(job, output))
            raise StepFailed(f"{job.name} failed")

    def run_all(self, jobs: Iterable[Job]) -> None:
        side_by_side(self.run, jobs)

    def fail(self, name: str, reason: str) -> None:
        self._record(name, Tally(failed=[reason]), f"{name}: {reason}")

    def summarise(self) -> int:
        total = self._total
        print()
        for word, names in (("skipped", total.skipped), ("FAILED", total.failed)):
            for name in names:
                print(word, name)
        if total.skipped:
            print(f"{len(total.skipped)} skipped")
        print(f"{total.passed} passed, {len(total.failed)} failed")
        return 1 if total.failed else 0

    def _log(self, job: Job) -> Path:
        return self._logs / (job.name.replace("/", "-").replace(" ", "-") + ".log")

    def _excerpt(self, job: Job, output: str) -> str:
        lines = [line for line in output.splitlines() if not line.startswith("[       OK ]")]
        shown = [*lines[-LOG_LINES_SHOWN:], f"(all of it: {self._log(job)})"]
        return "".join(f"\n    {line}" for line in shown)

    def _execute(self, job: Job, niceness: int) -> tuple[int, str]:
        self._logs.mkdir(parents=True, exist_ok=True)
        with self._log(job).open("wb") as log:
            process = subprocess.Popen(
                ["nice", "-n", str(niceness), *job.command],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=job.folder,
                env={**without_settings(), **job.environment},
                process_group=0,
            )
            self._running.add(process.pid)
            try:
                process.wait(job.timeout_s)
            except subprocess.TimeoutExpired:
                log.write(f"\nnot ok - still running after {job.timeout_s} s\n".encode())
            self._kill(process.pid)
            self._running.discard(process.pid)
        return process.wait(), self._log(job).read_text(errors="replace")

    def _record(self, name: str, tally: Tally, text: str) -> None:
        with self._lock:
            self._total.passed += tally.passed
            self._total.failed += [f"{name}: {case}" for case in tally.failed]
            self._total.skipped += [f"{name}: {case}" for case in tally.skipped]
        self._say("FAIL" if tally.failed else "skip" if tally.skipped else "ok", text)

    def _say(self, verdict: str, text: str) -> None:
        minutes, seconds = divmod(int(time.monotonic() - self._started), 60)
        with self._lock:
            print(f"{minutes:2}:{seconds:02} {verdict:4} {text}", flush=True)

    def _abandon(self, number: int, _frame: object) -> None:
        for group in list(self._running):
            self._kill(group)
        os._exit(128 + number)

    @staticmethod
    def _kill(group: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(group, signal.SIGKILL)
