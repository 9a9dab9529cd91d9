"""What every step is given."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from checks.builds import Builds
from checks.runner import Runner, StepFailed


@dataclass(frozen=True)
class Step:
    name: str
    pattern: str
    runner: Runner
    builds: Builds
    fuzz_seconds: int

    def select(self, names: Iterable[str]) -> list[str]:
        """Keeps the names that the user asked for. A step with nothing to run has failed."""
        chosen = [name for name in names if re.search(self.pattern, name)]
        if not chosen:
            raise StepFailed("found nothing to run")
        return chosen
