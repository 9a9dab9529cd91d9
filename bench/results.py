"""The measurements of a run, and the comparisons that follow from them."""

import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from lines import SKUA, Ends, Figure, Line

Series = list[float | None]  # A figure turn by turn; None where the row failed.


def median_of(series: Series) -> float | None:
    values = [value for value in series if value is not None]
    return statistics.median(values) if values else None


def ratio_of(ours: Series, theirs: Series) -> float | None:
    """Turn by turn where that can be done. On a machine that swings between a fast and a slow
    state, two medians may each come from another state, but neighbouring turns seldom do."""
    if len(ours) != len(theirs):
        ours, theirs = [median_of(ours)], [median_of(theirs)]
    return median_of([a / b for a, b in zip(ours, theirs, strict=True) if a is not None and b])


class Cell(NamedTuple):
    """One row of `skua bench`, with one client, between two drivers."""

    near: str
    far: str
    row: str
    client: str


@dataclass(frozen=True)
class Comparison:
    line: Line
    skua: float | None
    peers: dict[str, float | None]
    ratio: float | None

    @property
    def yardstick(self) -> float | None:
        """What a line with `own` is compared with."""
        return self.peers.get(SKUA)

    @property
    def met(self) -> bool | None:
        value = self.skua if self.line.absolute else self.ratio
        if self.line.target is None or value is None:
            return None
        if self.line.figure.higher_is_better:
            return value >= self.line.target
        return value <= self.line.target


@dataclass
class Results:
    peers: list[str]  # The first is the one that faces Skua where that runs at one end only.
    clients: list[str] = field(default_factory=list)
    host: dict[str, Any] = field(default_factory=dict)
    rounds: int = 0
    cut_short: bool = False  # The run was stopped within or after the last of those rounds.
    samples: list[dict[str, Any]] = field(default_factory=list)  # A cell's fields and figures.

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(vars(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        return Results(**json.loads(path.read_text()))

    def skua_cell(self, line: Line) -> Cell:
        near = self.peers[0] if line.ends is Ends.RECEIVING else line.driver
        far = self.peers[0] if line.ends is Ends.SENDING else line.driver
        return Cell(near, far, line.row, line.client)

    def baseline_cells(self, line: Line) -> list[Cell]:
        if line.peerless:
            return []
        if line.own:
            return [Cell(SKUA, SKUA, line.own[0], line.client)]
        client = line.peer_client if line.peer_client in self.clients else line.client
        return [Cell(peer, peer, line.peer_row or line.row, client) for peer in self.peers]

    def series(self, cell: Cell, figure: Figure) -> Series:
        return [
            sample.get(figure.name)
            for sample in self.samples
            if cell == tuple(sample[key] for key in Cell._fields)
        ]

    def median(self, cell: Cell, figure: Figure) -> float | None:
        return median_of(self.series(cell, figure))

    def compare(self, line: Line) -> Comparison:
        skua = self.series(self.skua_cell(line), line.figure)
        figure = line.own[1] if line.own else line.figure
        baselines = {cell.near: self.series(cell, figure) for cell in self.baseline_cells(line)}
        if line.added:
            pairs = zip(skua, baselines[SKUA], strict=False)
            skua = [None if ours is None or own is None else ours - own for ours, own in pairs]
        ratios = [ratio_of(skua, series) for series in baselines.values() if not line.absolute]
        worst = min if line.figure.higher_is_better else max
        ratio = worst((each for each in ratios if each is not None), default=None)
        medians = {name: median_of(series) for name, series in baselines.items()}
        return Comparison(line, median_of(skua), medians, ratio)

    def failures(self) -> list[dict[str, Any]]:
        return [sample for sample in self.samples if "error" in sample]
