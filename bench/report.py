"""The results as tables, which read well both in a terminal and as Markdown."""

from lines import KERNEL_LINES, LIBSKUA, LINES, STOCK
from results import Comparison, Results

CLIENT_NAMES = {LIBSKUA: "`libskua`", STOCK: "Aeron's C client"}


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


def verdict(comparison: Comparison) -> list[str]:
    met = {True: "yes", False: "NO", None: ""}[comparison.met]
    return [number(comparison.ratio), target(comparison), met]


def label(comparison: Comparison) -> str:
    return f"{comparison.line.label}, {comparison.line.figure.unit}"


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


def by_direction(shown: list[Comparison]) -> dict[str, list[Comparison]]:
    """No table mixes ratios of the two directions."""
    groups: dict[str, list[Comparison]] = {"higher": [], "lower": []}
    for each in shown:
        groups["higher" if each.line.figure.higher_is_better else "lower"].append(each)
    return {direction: group for direction, group in groups.items() if group}


def peer_tables(results: Results, client: str) -> list[str]:
    shown = [each for each in comparisons(results, client) if each.line.has_peers]
    tables = []
    for direction, group in by_direction(shown).items():
        title = f"With {CLIENT_NAMES[client]}; {direction} is better"
        rows = [[title, "Skua at", "Skua", *results.peers, "Ratio", "Target", "Met"]]
        for each in group:
            figures = [each.skua, *(each.peers.get(peer) for peer in results.peers)]
            rows.append([label(each), each.line.ends.value, *map(number, figures), *verdict(each)])
        tables.append(table(rows))
    return tables


def own_tables(results: Results) -> list[str]:
    rows = [
        [label(each), number(each.skua), number(each.yardstick), *verdict(each)]
        for each in comparisons(results, LIBSKUA)
        if not each.line.has_peers
    ]
    heading = ["With no stock peer; lower is better", "Skua", "Against", "Ratio", "Target", "Met"]
    return [table([heading, *rows])] if rows else []


def kernel_tables(results: Results) -> list[str]:
    rows = [
        [f"{line.label}, {line.figure.unit}", number(value)]
        for line in KERNEL_LINES
        if (value := results.median(results.skua_cell(line), line.figure)) is not None
    ]
    return [table([["The kernel alone", "Limit"], *rows])] if rows else []


def render(results: Results) -> str:
    parts = [describe_host(results), *peer_tables(results, STOCK), *peer_tables(results, LIBSKUA)]
    parts += [*own_tables(results), *kernel_tables(results)]
    if results.cut_short:
        parts.append(f"The run was cut short; round {results.rounds} may be incomplete.")
    parts += (
        f"FAILED: {failure['row']}, {failure['near']} to {failure['far']}, "
        f"{failure['client']} client: {failure['error']}"
        for failure in results.failures()
    )
    return "\n\n".join(parts) + "\n"


def headlines(results: Results) -> list[Comparison]:
    """Each with Aeron's client if it was measured so, since a switch of drivers keeps that."""
    every = [*comparisons(results, LIBSKUA), *comparisons(results, STOCK)]
    chosen = {each.line.label: each for each in every if each.line.headline and each.ratio}
    return list(chosen.values())


def render_summary(results: Results) -> str:
    """The headline figures, as the README has them."""
    titles = {"higher": "Throughput; higher is better", "lower": "Latency; lower is better"}
    tables = []
    for direction, group in by_direction(headlines(results)).items():
        rows = [[titles[direction], "Skua at", "Client", "Skua", "Times the peer's"]]
        for each in group:
            line = each.line
            client = "stock" if line.client == STOCK else CLIENT_NAMES[LIBSKUA]
            figure = f"{number(each.skua)} {line.figure.unit}"
            rows.append([line.label, line.ends.value, client, figure, number(each.ratio)])
        tables.append(table(rows))
    return "\n\n".join(tables) + "\n"
