"""The measurements of a run, and the comparisons that follow from their medians."""

import json
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from lines import Ends, Figure, Line

SKUA = "skua"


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
    host: dict[str, Any] = field(default_factory=dict)
    rounds: int = 0
    cut_short: bool = False  # The time limit came within or after the last of those rounds.
    samples: list[dict[str, Any]] = field(default_factory=list)  # A cell's fields and figures.

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(vars(self), indent=1) + "\n")

    @staticmethod
    def load(path: Path) -> "Results":
        return Results(**json.loads(path.read_text()))

    def skua_cell(self, line: Line) -> Cell:
        near = self.peers[0] if line.ends is Ends.RECEIVING else SKUA
        far = self.peers[0] if line.ends is Ends.SENDING else SKUA
        return Cell(near, far, line.row, line.client)

    def baseline_cells(self, line: Line) -> list[Cell]:
        if line.peerless:
            return []
        if line.own:
            return [Cell(SKUA, SKUA, line.own[0], line.client)]
        return [Cell(peer, peer, line.peer_row or line.row, line.client) for peer in self.peers]

    def median(self, cell: Cell, figure: Figure) -> float | None:
        values: list[float] = [
            sample[figure.name]
            for sample in self.samples
            if figure.name in sample and cell == tuple(sample[key] for key in Cell._fields)
        ]
        return statistics.median(values) if values else None

    def compare(self, line: Line) -> Comparison:
        skua = self.median(self.skua_cell(line), line.figure)
        figure = line.own[1] if line.own else line.figure
        baselines = {cell.near: self.median(cell, figure) for cell in self.baseline_cells(line)}
        better = max if figure.higher_is_better else min
        best = better((value for value in baselines.values() if value is not None), default=None)
        ratio = skua / best if skua is not None and best and not line.absolute else None
        return Comparison(line, skua, baselines, ratio)

    def failures(self) -> list[dict[str, Any]]:
        return [sample for sample in self.samples if "error" in sample]
