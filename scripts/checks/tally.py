"""Counts the cases in a test program's output."""

import re
from dataclasses import dataclass, field

EXIT_SKIPPED = 77

# A line of cmocka's, or one in the manner of TAP.
PASSED = re.compile(r"^(?:\[       OK \]|ok -) (.+)", re.MULTILINE)
FAILED = re.compile(r"^(?:\[  FAILED  \]|not ok -) (?!.*test\(s\))(.+)", re.MULTILINE)
SKIPPED = re.compile(r"^(?:\[  SKIPPED \]|skipped -) (?!.*test\(s\))(.+)", re.MULTILINE)


@dataclass
class Tally:
    passed: int = 0
    failed: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)


def count(output: str, status: int) -> Tally:
    """A program that names no cases counts as one. Any bad exit status is at least one failure."""
    tally = Tally(
        passed=len(PASSED.findall(output)),
        # cmocka repeats these names in its summary.
        failed=list(dict.fromkeys(FAILED.findall(output))),
        skipped=list(dict.fromkeys(SKIPPED.findall(output))),
    )
    if status == EXIT_SKIPPED:
        tally.skipped.append(output.strip().rpartition("\n")[2])
    elif status != 0 and not tally.failed:
        tally.failed.append(f"exit status {status}" if status > 0 else f"signal {-status}")
    elif tally == Tally():
        tally.passed = 1
    return tally
