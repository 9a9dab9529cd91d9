"""A bar chart of throughput: Skua beside the faster stock driver, each pair on its own scale."""

from html import escape

from lines import LIBSKUA, Ends
from report import comparisons, number
from results import Comparison, Results

WIDTH = 760
BARS_X = 200
BARS_WIDTH = 400
TOP = 64
PITCH = 40
SKUA_COLOUR = "#0b6fb8"
PEER_COLOUR = "#a9b1ba"


def text(x: float, y: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}"{attributes}>{escape(words)}</text>'


def bar(x: float, y: float, width: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y:.0f}" width="{width:.1f}" height="14" fill="{colour}"/>'


def pair(comparison: Comparison, y: int, peer_width: float) -> list[str]:
    assert comparison.skua is not None and comparison.ratio is not None
    unit = comparison.line.figure.unit
    skua_width = peer_width * comparison.ratio
    return [
        text(BARS_X - 10, y + 19, comparison.line.label, ' text-anchor="end"'),
        bar(BARS_X, y, skua_width, SKUA_COLOUR),
        text(
            BARS_X + skua_width + 6,
            y + 12,
            f"{comparison.ratio:.1f} times, {number(comparison.skua)} {unit}",
            ' font-weight="bold"',
        ),
        bar(BARS_X, y + 15, peer_width, PEER_COLOUR),
    ]


def render(results: Results) -> str:
    shown = [
        each
        for each in comparisons(results, LIBSKUA)
        if each.ratio
        and each.line.figure.higher_is_better
        and each.line.ends in (Ends.BOTH, Ends.ONLY)
    ]
    peer_width = BARS_WIDTH / max([1.0, *(each.ratio or 0 for each in shown)])
    height = TOP + PITCH * len(shown)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" '
        f'width="{WIDTH}" font-family="sans-serif" font-size="12" fill="#1f2328">',
        f'<rect width="{WIDTH}" height="{height}" fill="#fff"/>',
        text(BARS_X, 22, "Throughput with libskua, one CPU at each end", ' font-size="15"'),
        bar(BARS_X, 34, 14, SKUA_COLOUR),
        text(BARS_X + 20, 46, "Skua"),
        bar(BARS_X + 70, 34, 14, PEER_COLOUR),
        text(BARS_X + 90, 46, "The faster stock driver, tuned"),
    ]
    for index, comparison in enumerate(shown):
        parts += pair(comparison, TOP + PITCH * index, peer_width)
    return "\n".join([*parts, "</svg>\n"])
