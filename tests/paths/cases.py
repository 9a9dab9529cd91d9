"""Takes a build and a case. Runs Skua on a row of the path benchmark, and checks what it put on the
wire. The bounds are counts, and shares of counts, which a slow machine does not make worse."""

import sys
from pathlib import Path

from hosts import RigError, enter_sandbox
from path_rows import ROWS
from trial import Cast, run_trial

SKIPPED = 77
WARM_UP_S = 1
DURATION_S = 1.5

# For each case: its row, and the most that each of these figures may be.
CASES: dict[str, tuple[str, dict[str, float]]] = {
    "a_slow_port_is_not_flooded": ("port", {"overflow_percent": 10}),
    "a_deep_queue_is_not_filled": ("port-small", {"queued_kib": 512}),
    "four_senders_do_not_flood_one_port": ("port-four", {"overflow_percent": 35}),
    "a_slow_card_is_not_flooded": ("card", {"overflow_percent": 10}),
    "a_black_hole_is_not_flooded": ("hole", {"sent_mb_per_second": 12, "naks": 2000}),
    "a_gap_that_cannot_be_repaired_draws_few_naks": ("overrun", {"naks": 500}),
    "a_long_lossy_path_is_not_flooded": ("far-1", {"overflow_percent": 10}),
}


def main(build: Path, case: str) -> int:
    try:
        enter_sandbox()
    except RigError as error:
        print(f"skipped: {error}")
        return SKIPPED
    name, bounds = CASES[case]
    trial = next(row.trial for row in ROWS if row.name == name)
    skuad = f"'{build / 'skuad'}'"
    cast = Cast(skuad, (skuad,) * trial.receivers)
    figures = run_trial(build, trial, cast, WARM_UP_S, DURATION_S)
    print(figures)
    faults = [f"{key} is above {most}" for key, most in bounds.items() if figures[key] > most]
    if figures["mbit"] == 0 and not trial.longest_datagram:
        faults.append("nothing was delivered")
    print(*faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), sys.argv[2]))
