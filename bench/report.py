"""The results as tables, which read well both in a terminal and as Markdown."""

from lines import KERNEL_LINES, LIBSKUA, LINES, STOCK
from results import Comparison, Results

CLIENT_TITLES = {LIBSKUA: "With `libskua`", STOCK: "With Aeron's C client"}


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def table(rows: list[list[str]]) -> str:
    """The first row is the heading; the first column is set left, the others right."""
    widths = [max(len(text) for text in column) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        rest = (text.rjust(width) for text, width in zip(row[1:], widths[1:], strict=True))
        return "| " + " | ".join([row[0].ljust(widths[0]), *rest]) + " |"

    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(line(row) for row in [rows[0], rule, *rows[1:]])


def target(comparison: Comparison) -> str:
    line = comparison.line
    if line.target is None:
        return ""
    sign = "≥" if line.figure.higher_is_better else "≤"
    return f"{sign} {line.target:g}{line.figure.unit if line.absolute else ''}"


def comparison_row(comparison: Comparison, peers: list[str]) -> list[str]:
    return [
        f"{comparison.line.label}, {comparison.line.figure.unit}",
        number(comparison.skua),
        *(number(comparison.peers.get(peer)) for peer in peers),
        number(comparison.ratio),
        target(comparison),
        {True: "yes", False: "NO", None: ""}[comparison.met],
    ]


def comparisons(results: Results, client: str) -> list[Comparison]:
    """Of the lines that this run measured."""
    every = (results.compare(line) for line in LINES if line.client == client)
    return [comparison for comparison in every if comparison.skua is not None]


def describe_host(results: Results) -> str:
    host = results.host
    return (
        f"{host['cpu_model']}, {len(set(host['cpus']))} CPUs used, Linux {host['kernel']}, "
        f"`net.core.rmem_max` {host['rmem_max']:,}. Medians of {results.rounds} rounds. "
        "The ratio is Skua to the better stock driver, turn by turn."
    )


def render(results: Results) -> str:
    parts = [describe_host(results)]
    for client, title in CLIENT_TITLES.items():
        rows = [comparison_row(each, results.peers) for each in comparisons(results, client)]
        if rows:
            parts.append(table([[title, "Skua", *results.peers, "Ratio", "Target", "Met"], *rows]))
    limits = [
        [f"{line.label}, {line.figure.unit}", number(value)]
        for line in KERNEL_LINES
        if (value := results.median(results.skua_cell(line), line.figure)) is not None
    ]
    if limits:
        parts.append(table([["The kernel alone", "Limit"], *limits]))
    if results.cut_short:
        parts.append(f"The time limit ended the run; round {results.rounds} may be incomplete.")
    parts += (
        f"FAILED: {failure['row']}, {failure['near']} to {failure['far']}, "
        f"{failure['client']} client: {failure['error']}"
        for failure in results.failures()
    )
    return "\n\n".join(parts) + "\n"
