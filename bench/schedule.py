"""Which drivers run which rows, and in what order."""

from dataclasses import dataclass

from lines import KERNEL_LINES, LINES
from results import Cell, Results

JAVA = "Java"

# The drivers take turns at each group, so that the figures of a ratio are seconds apart.
GROUPS = [
    ["udp-1376", "udp-defaults"],
    ["udp-288"],
    ["udp-32", "udp-32-batch"],
    ["udp-mixed"],
    ["multicast-mixed", "multicast-1376"],
    ["ipc-32", "ipc-32-batch"],
    ["rtt", "rtt-crowded"],
    ["rtt-in-flight"],
    ["rtt-100k"],
    ["rtt-spin"],
    ["kernel-rtt", "rtt-invoker", "rtt-first-terms"],
    ["add", "add-10000", "take-over"],
    ["udp-no-offload", "udp-loss", "udp-far-loss", "udp-fan-out", "udp-far-defaults"],
    ["udp-veth", "udp-veth-no-offload"],
    ["rtt-sparse", "idle-1", "idle-1000"],
    ["kernel-udp", "kernel-no-offload"],
]

# Rows with few samples a second, which are measured for twice as long.
SLOW_ROWS = {"rtt-sparse", "idle-1", "idle-1000"}

# Rows that start drivers of their own, so that a run beforehand would compile nothing for them.
# The Java driver gets a longer warm-up there instead.
FRESH_ROWS = {"add", "rtt-spin", "udp-veth", "udp-veth-no-offload"}

JAVA_WARMUP_S = 1.5


@dataclass(frozen=True)
class Turn:
    """One run of `skua bench`: the only time during which its drivers exist."""

    near: str
    far: str
    clients: tuple[str, ...]
    rows: tuple[str, ...]

    @property
    def has_java(self) -> bool:
        return JAVA in (self.near, self.far)

    @property
    def priming_rows(self) -> tuple[str, ...]:
        """Run first and thrown away, so that the Java driver is measured with its code compiled."""
        is_primed = self.has_java and self.rows[0] not in SLOW_ROWS | FRESH_ROWS
        return self.rows[:1] if is_primed else ()

    def warmup_s(self, usual_s: float) -> float:
        is_cold = self.has_java and self.rows[0] in FRESH_ROWS
        return max(usual_s, JAVA_WARMUP_S) if is_cold else usual_s

    def duration_s(self, usual_s: float) -> float:
        return usual_s * (2 if self.rows[0] in SLOW_ROWS else 1)


def wanted_cells(results: Results, rows: list[str]) -> list[Cell]:
    """Skua's cells for those rows, and only such others as they are compared with."""
    cells = [results.skua_cell(line) for line in KERNEL_LINES if line.row in rows]
    for line in LINES:
        if line.row in rows and line.client in results.clients:
            cells += [results.skua_cell(line), *results.baseline_cells(line)]
    return cells


def turns_for(near: str, far: str, cells: list[Cell]) -> list[Turn]:
    """Each measurement has new drivers, so that no stream lingers from an earlier one. A JVM takes
    long to start and to warm up, so it stays for all the rows that have the same clients."""
    if JAVA not in (near, far):
        return [Turn(near, far, (cell.client,), (cell.row,)) for cell in cells]
    rows_by_clients: dict[tuple[str, ...], list[str]] = {}
    for row in dict.fromkeys(cell.row for cell in cells):
        clients = tuple(cell.client for cell in cells if cell.row == row)
        rows_by_clients.setdefault(clients, []).append(row)
    return [Turn(near, far, clients, tuple(rows)) for clients, rows in rows_by_clients.items()]


def plan_round(results: Results, rows: list[str]) -> list[Turn]:
    wanted = list(dict.fromkeys(wanted_cells(results, rows)))
    ungrouped = {cell.row for cell in wanted}.difference(*GROUPS)
    turns = []
    for group in [*GROUPS, *([row] for row in sorted(ungrouped))]:
        cells = [cell for row in group for cell in wanted if cell.row == row]
        for near, far in dict.fromkeys(cell[:2] for cell in cells):
            turns += turns_for(near, far, [cell for cell in cells if cell[:2] == (near, far)])
    return turns
