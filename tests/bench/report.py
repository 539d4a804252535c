"""Turns a run's results into tables, in Markdown that also reads well in a terminal."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rows import RATIO, Ahead, Row, Unit, digits, ratios
from table import GROWTH_COUNTS, GROWTH_ROWS, ROWS
from trials import Rounds, Trial

MET, SHORT = "met", "**short**"


class Line(NamedTuple):
    """A row's cells in the main table."""

    title: str
    ours: str
    peer: str
    ratio: str
    target: str
    verdict: str


@dataclass
class Results:
    """All that a run found. It is saved as JSON."""

    setting: dict[str, str]  # the machine and the software
    missing: dict[str, str]  # how to get each peer that is not there
    tiny: bool
    trials: dict[str, Rounds]

    def values(self, trial: Trial, side: str | None, figure: str) -> list[float]:
        return [figures[figure] for figures in self.trials[trial.name].get(side or "", [])]

    def rows(self) -> list[Row]:
        return [row for row in ROWS if row.trial.name in self.trials]

    def sides(self, row: Row) -> tuple[list[float], list[float]]:
        return (self.values(row.trial, row.side, row.figure),
                self.values(row.trial, row.peer, row.figure))

    def verdict(self, row: Row) -> str:
        if not row.target:
            return ""
        if isinstance(row.target, Ahead) and row.peer in self.missing:
            return "not judged"
        return MET if row.target.is_met(*self.sides(row)) else SHORT


def with_spread(values: list[float], unit: Unit) -> str:
    """The median, then the least and the most."""
    median = statistics.median(values)
    number, name = unit(median, median)
    numbers = [unit(value, median)[0] for value in values]
    least, most = digits(min(numbers)), digits(max(numbers))
    return digits(number) + name + (f" ({least}–{most})" if least != most else "")


def markdown(lines: list[Sequence[str]]) -> str:
    """The first line is the heading."""
    widths = [max(len(cell) for cell in column) for column in zip(*lines)]
    lines = [lines[0], ["-" * width for width in widths], *lines[1:]]
    return "".join(f"| {' | '.join(map(str.ljust, line, widths))} |\n" for line in lines)


def line_of(row: Row, results: Results) -> Line:
    ours, theirs = results.sides(row)
    peer = f"{row.peer} {with_spread(theirs, row.unit) if theirs else 'is missing'}"
    return Line(
        row.title,
        with_spread(ours, row.unit),
        peer if row.peer else "",
        with_spread(ratios(ours, theirs), RATIO) if theirs else "",
        row.target.text(row.unit) if row.target else "",
        results.verdict(row),
    )


def table_of(lines: list[Line]) -> str:
    return markdown([["Workload", "rota", "Peer", "Ratio", "Target", ""], *lines]) if lines else ""


def main_table(results: Results) -> str:
    return table_of([line_of(row, results) for row in results.rows()])


def growth_table(results: Results) -> str:
    lines = [
        [row.title, *(with_spread(results.values(trial, "rota", row.figure), row.unit)
                      for trial in row.trials)]
        for row in GROWTH_ROWS if all(trial.name in results.trials for trial in row.trials)
    ]
    heading = ["Among", *(f"{count:,}" for count in GROWTH_COUNTS)]
    return markdown([heading, *lines]) if lines else ""


def setting_list(results: Results) -> str:
    lines = [f"- {name}: {text}\n" for name, text in results.setting.items()]
    lines += [f"- {peer} is missing: {how}\n" for peer, how in results.missing.items()]
    return "".join(lines)


def count_targets(lines: list[Line]) -> str:
    verdicts = [line.verdict for line in lines if line.target]
    return f"{verdicts.count(MET)} of {len(verdicts)} targets are met.\n" if verdicts else ""


def summary(results: Results) -> str:
    if results.tiny:
        return f"In {len(results.trials)} tiny trials, every side did the right work.\n"
    return count_targets([line_of(row, results) for row in results.rows()])
