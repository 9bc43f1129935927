"""Prints the rows of scripts/bench as one table, and exits 1 if a target is missed.

report.py ROWS [PAGE]     also puts the table in PAGE, and draws a chart beside it
"""

import math
import re
import sys
from collections import Counter
from dataclasses import dataclass
from html import escape
from pathlib import Path

# Ten times the work may cost this many times as much.
MOST_GROWTH = 12
HEADING = (
    "| work | Saltern | beside | target | at ten times the size |\n"
    "|---|---|---|---|---|\n"
)


@dataclass
class Row:
    work: str
    ours: float
    unit: str
    yardstick: str
    # `>` goes before the time at which a peer was stopped.
    theirs: str
    target: str
    tenfold: "Row | None" = None

    def lead(self) -> float:
        return float(self.theirs.lstrip(">")) / self.ours

    def is_met(self) -> bool:
        way, _, bound = self.target.partition(" ")
        if way == "faster":
            return self.lead() >= float(bound)
        if way == "within":
            return 1 / self.lead() <= float(bound)
        return not way or self.ours <= float(bound)

    def growth(self) -> float | None:
        # A share of a core at rest is a few clock ticks, whose ratio says nothing.
        if self.tenfold is None or self.unit == "%" or not self.ours:
            return None
        return self.tenfold.ours / self.ours

    def grows_too_fast(self) -> bool:
        return (self.growth() or 0) > MOST_GROWTH

    def is_race(self) -> bool:
        return self.unit == "ms" and not self.target.startswith("within")


def read(file: Path) -> list[Row]:
    rows: dict[tuple[str, ...], Row] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    for line in file.read_text().splitlines():
        bench, scale, work, ours, unit, yardstick, theirs, target = line.split("\t")
        row = Row(work, float(ours), unit, yardstick, theirs, target)
        # A name such as "its peak memory" comes more than once.
        seen[bench, scale, work, yardstick] += 1
        key = (bench, work, yardstick, str(seen[bench, scale, work, yardstick]))
        if key in rows:
            rows[key].tenfold = row
        else:
            rows[key] = row
    return list(rows.values())


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def amount(value: float, unit: str) -> str:
    if unit == "ms" and value >= 10_000:
        value, unit = value / 1000, "s"
    return f"{number(value)} {unit}".strip()


def ratio_of(row: Row, value: float) -> str:
    # A narrow miss must not be rounded to its target.
    return f"{number(value)}×" if row.is_met() else f"{value:.1f}×"


def lead(row: Row) -> str:
    return ("over " if row.theirs.startswith(">") else "") + ratio_of(row, row.lead())


def beside(row: Row) -> str:
    if not row.theirs:
        return ""
    stopped = "stopped at " if row.theirs.startswith(">") else ""
    theirs = stopped + amount(float(row.theirs.lstrip(">")), row.unit)
    ratio = f"{lead(row)} faster" if row.is_race() else ratio_of(row, 1 / row.lead())
    return f"{row.yardstick} {theirs}: {ratio}"


def cells(row: Row) -> list[str]:
    way, _, bound = row.target.partition(" ")
    target = {
        "": "",
        "faster": f"{bound}× faster",
        "within": f"at most {bound}×",
        "most": f"at most {amount(float(bound or 0), row.unit)}",
    }[way] + ("" if row.is_met() else ": **missed**")
    tenfold = ""
    if row.tenfold:
        tenfold = amount(row.tenfold.ours, row.unit)
        if growth := row.growth():
            mark = "**" if row.grows_too_fast() else ""
            tenfold += f" ({mark}{growth:.1f}×{mark})"
        tenfold = "; ".join(filter(None, [tenfold, beside(row.tenfold)]))
    return [row.work, amount(row.ours, row.unit), beside(row), target, tenfold]


def chart(rows: list[Row]) -> str:
    """A bar for each race against the tool that Saltern replaces, on a logarithmic axis."""
    left, decade, step = 440, 130, 24
    races = [it for it in rows if it.target.startswith("faster")]
    bottom = 34 + step * len(races)

    def place(times: float) -> float:
        return round(left + decade * max(math.log10(times), 0), 1)

    def text(x: float, y: float, anchor: str, words: str) -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    parts = [
        '<rect width="100%" height="100%" fill="#fff"/>',
        text(
            left, 20, "start", "Times faster than the tool; a black tick is the target"
        ),
    ]
    for times in (1, 10, 100, 1000):
        parts.append(f'<path d="M{place(times)} 30V{bottom}" stroke="#ddd"/>')
        parts.append(text(place(times), bottom + 16, "middle", f"{times:,}×"))
    for at, row in enumerate(races):
        top, end = 36 + step * at, place(row.lead())
        goal = place(float(row.target.split()[1]))
        colour = "#2a7f8e" if row.is_met() else "#c8553d"
        label = f"{row.work.replace('`', '')} ({row.yardstick})"
        parts += [
            text(left - 8, top + 12, "end", label),
            f'<path d="M{left} {top}H{end}v16H{left}z" fill="{colour}"/>',
            f'<path d="M{goal} {top - 2}v20" stroke="#000" stroke-width="2"/>',
            text(max(end, goal) + 6, top + 12, "start", lead(row)),
        ]
    size = f'width="{left + 3 * decade + 40}" height="{bottom + 26}"'
    font = 'font-family="sans-serif" font-size="13" fill="#222"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
    return "\n".join([opening, *parts, "</svg>\n"])


def main() -> None:
    rows = read(Path(sys.argv[1]))
    table = HEADING + "".join(f"| {' | '.join(cells(it))} |\n" for it in rows)
    print(table, end="")
    for page in map(Path, sys.argv[2:]):
        first_table = re.compile(r"(^\|.*\n)+", re.MULTILINE)
        page.write_text(first_table.sub(lambda _: table, page.read_text(), count=1))
        page.with_suffix(".svg").write_text(chart(rows))
    sys.exit(any(not it.is_met() or it.grows_too_fast() for it in rows))


if __name__ == "__main__":
    main()
