"""What a row of the table is: a figure of a trial, its unit and its target."""

import math
import statistics
from collections.abc import Callable
from dataclasses import dataclass

from trials import Trial

# Gives a value as a number and the name of its unit, which is chosen to suit a typical value.
Unit = Callable[[float, float], tuple[float, str]]


def scaled(*steps: tuple[float, str]) -> Unit:
    def unit(value: float, typical: float) -> tuple[float, str]:
        divisor, name = max((step for step in steps if step[0] <= typical), default=steps[0])
        return value / divisor, name

    return unit


TIME = scaled((1, " ns"), (1e3, " µs"), (1e6, " ms"), (1e9, " s"))
BYTES = scaled((1, " B"), (1e6, " MB"))
NUMBER = scaled((1, ""))
RATIO = scaled((1, "×"))


def per_second(nanoseconds: float, _typical: float) -> tuple[float, str]:
    return 1e9 / max(nanoseconds, 1), "/s"


def digits(number: float) -> str:
    """At most three significant digits, or all that stand before the point."""
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def quantity(value: float, unit: Unit) -> str:
    number, name = unit(value, value)
    return digits(number) + name


def quotient(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else math.inf


def ratios(ours: list[float], theirs: list[float]) -> list[float]:
    """How many times better rota was in each round. The machine's speed differs less within one."""
    return [quotient(their, our) for our, their in zip(ours, theirs)]


@dataclass(frozen=True)
class Ahead:
    """In the median round, the peer's figure is at least `factor` times rota's."""

    factor: float

    def text(self, _unit: Unit) -> str:
        return f"≥ {self.factor:g}×"

    def is_met(self, ours: list[float], theirs: list[float]) -> bool:
        return statistics.median(ratios(ours, theirs)) >= self.factor


class Within(Ahead):
    """rota's figure is at most `multiple` times the peer's."""

    def __init__(self, multiple: float) -> None:
        super().__init__(1 / multiple)

    def text(self, _unit: Unit) -> str:
        return f"≥ 1/{1 / self.factor:g} = {self.factor:.2f}×"


@dataclass(frozen=True)
class AtMost:
    """rota's median is no more than `limit`. A limit of none must hold in every round."""

    limit: float

    def text(self, unit: Unit) -> str:
        return f"≤ {quantity(self.limit, unit)}" if self.limit else "none"

    def is_met(self, ours: list[float], _theirs: list[float]) -> bool:
        return (statistics.median(ours) if self.limit else max(ours)) <= self.limit


@dataclass(frozen=True)
class Row:
    title: str
    trial: Trial
    figure: str
    peer: str | None = None
    target: Ahead | AtMost | None = None
    unit: Unit = TIME
    side: str = "rota"  # a trial may run rota in several ways


@dataclass(frozen=True)
class GrowthRow:
    title: str
    trials: list[Trial]  # one for each size
    figure: str
    unit: Unit = TIME
