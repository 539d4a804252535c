"""The workloads of a cluster, with their rows. The peer is graphile-worker."""

from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from time import time_ns

import graphile
import postgres
from daemons import SECOND, Daemon, Stamp, jobs_file
from loads import at_once, every_second, judge_slots, named, p99, watch_slots
from programs import GRAPHILE
from rows import NUMBER, Ahead, AtMost, Row, Within, per_second
from trials import Failure, Figures, Measure, Size, Trial

ONE, TWO, FOUR = "one node", "two nodes", "four nodes"
TENFOLD = "two nodes, ten times the jobs"
TEN_CROWDS = "one node, ten times the jobs"


def run_nodes(jobs: dict[str, str], nodes: int, seconds: int) -> tuple[list[Stamp], range]:
    """The stamps of all nodes, and the seconds that were watched."""
    with ExitStack() as stack:
        top = f"cluster: {{url: '{stack.enter_context(postgres.server())}'}}"
        file = stack.enter_context(jobs_file(jobs, top))
        with ExitStack() as running:
            daemons = [running.enter_context(Daemon(file, True, node=f"node-{number}"))
                       for number in range(nodes)]
            daemons[0].wait_until(lambda: any(" ok in " in each.log() for each in daemons), 0.1)
            slots = watch_slots(time_ns(), seconds)
        for daemon in daemons:
            if "cannot use the database" in daemon.log():
                raise daemon.failure("lost its database")
        return [stamp for daemon in daemons for stamp in daemon.stamps()], slots


def run_flat_out(size: Size, nodes: int) -> Figures:
    """Each job always has a slot waiting, which is claimed as soon as its last run has ended."""
    jobs = named(size.count, "{every: 10ms, catch-up: all, plugin: stamp}")
    stamps, slots = run_nodes(jobs, nodes, size.seconds)
    if len({(stamp.job, stamp.due) for stamp in stamps}) < len(stamps):
        raise Failure("a slot ran twice")
    begun = sum(slots.start <= stamp.began < slots.stop for stamp in stamps)
    return {"time": size.seconds * SECOND / max(begun, 1),
            "work": len({stamp.job for stamp in stamps})}


def run_each_second(size: Size, nodes: int) -> Figures:
    return judge_slots(*run_nodes(every_second(size.count), nodes, size.seconds), size.count)


def trial(name: str, sides: dict[str, Measure], size: Size) -> Trial:
    return Trial(name, size, Size(5, seconds=1), sides, lambda size: size.count, rounds=3,
                 needs=postgres.NAME)


def run_tenfold(size: Size) -> Figures:
    figures = run_flat_out(replace(size, count=10 * size.count), 2)
    return figures | {"work": figures["work"] // 10}


def run_ten_crowds(size: Size) -> Figures:
    """Ten times as many jobs are due once, on one node. The lateness is a tenth of theirs."""
    with postgres.server() as url:
        slot = (time_ns() // SECOND + size.seconds + 1) * SECOND
        with jobs_file(at_once(10 * size.count, slot), f"cluster: {{url: '{url}'}}") as file:
            with Daemon(file, True) as daemon:
                daemon.wait_until(lambda: daemon.log().count(" ok in ") >= 10 * size.count, pause=1)
            stamps = daemon.stamps()
    return {"p99": p99(stamp.began - stamp.due for stamp in stamps) / 10, "work": len(stamps) // 10}


claims = trial("cluster/claims",
               {TWO: partial(run_flat_out, nodes=2), GRAPHILE: graphile.run_flat_out,
                TENFOLD: run_tenfold}, Size(1000, seconds=3))
lateness = trial("cluster/lateness",
                 {ONE: partial(run_each_second, nodes=1), GRAPHILE: graphile.run_at_once,
                  FOUR: partial(run_each_second, nodes=4), TEN_CROWDS: run_ten_crowds},
                 Size(500, seconds=3))

ROWS = [
    Row("Cluster of two: runs, with history", claims, "time", GRAPHILE, Ahead(1), per_second, TWO),
    Row("Cluster of two: runs, of ten times as many jobs", claims, "time", TWO, Within(1.5),
        per_second, TENFOLD),
    Row("Cluster of one: 500 jobs at once: p99 lateness", lateness, "p99", GRAPHILE, Ahead(1),
        side=ONE),
    Row("Cluster of four: 500 jobs at once: p99 lateness", lateness, "p99", ONE, Within(1.5),
        side=FOUR),
    Row("Cluster of four: 500 jobs at once: lost", lateness, "lost", None, AtMost(0), NUMBER, FOUR),
    Row("Cluster of one: 5,000 jobs at once: a tenth of p99 lateness", lateness, "p99", ONE,
        Within(1.5), side=TEN_CROWDS),
]
