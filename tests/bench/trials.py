"""Runs a workload on each of its sides, in interleaved rounds, and checks their work."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

# What one run measured, by name, in nanoseconds or bytes. "work" is a checksum of what it did.
Figures = dict[str, float]

# Each round's figures, by side.
Rounds = dict[str, list[Figures]]


class Failure(Exception):
    """A side broke, or did other work than it was given."""


@dataclass(frozen=True)
class Size:
    count: int
    seconds: int = 0  # for a workload that follows the clock


Measure = Callable[[Size], Figures]


@dataclass(frozen=True)
class Trial:
    name: str
    size: Size
    tiny: Size
    sides: dict[str, Measure]
    work: Callable[[Size], int] | None  # the right checksum; None if only the peer knows it
    rounds: int = 5
    needs: str = ""  # what none of it is run without


def check_work(trial: Trial, size: Size, rounds: Rounds) -> None:
    done = {(side, figures["work"]) for side in rounds for figures in rounds[side]}
    if trial.work:
        done.add(("expected", trial.work(size)))
    if len({work for _, work in done}) > 1:
        told = ", ".join(f"{side} {work}" for side, work in sorted(done))
        raise Failure(f"the sides did not do the same work: {told}")


def run_trial(trial: Trial, tiny: bool, missing: Iterable[str]) -> Rounds:
    """Each round begins with another side, so that none always runs in another's wake."""
    size = trial.tiny if tiny else trial.size
    sides = [side for side in trial.sides if side not in missing]
    rounds: Rounds = {side: [] for side in sides}
    for number in range(1 if tiny else trial.rounds):
        first = number % len(sides)
        for side in sides[first:] + sides[:first]:
            rounds[side].append(trial.sides[side](size))
    check_work(trial, size, rounds)
    return rounds
