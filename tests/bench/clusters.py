"""The workloads of a cluster, with their rows. The peer is one daemon on SQLite."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from time import time_ns

import postgres
from daemons import SECOND, Daemon, Stamp, jobs_file
from loads import every_second, judge_slots, named, watch_slots
from rows import NUMBER, AtMost, Row, per_second
from trials import Failure, Figures, Size, Trial

SQLITE = "SQLite"
NODES = {"1 node": 1, "2 nodes": 2, "4 nodes": 4}


def run_nodes(jobs: dict[str, str], nodes: int, seconds: int) -> tuple[list[Stamp], range]:
    """The stamps of all nodes, and the seconds that were watched. No nodes is the peer."""
    with ExitStack() as stack:
        top = f"cluster: {{url: '{stack.enter_context(postgres.server())}'}}" if nodes else ""
        file = stack.enter_context(jobs_file(jobs, top))
        with ExitStack() as running:
            daemons = [running.enter_context(Daemon(file, True, node=f"node-{number}"))
                       for number in range(max(nodes, 1))]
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


def trial(name: str, load: Callable[..., Figures], size: Size) -> Trial:
    sides = {side: partial(load, nodes=nodes) for side, nodes in (NODES | {SQLITE: 0}).items()}
    return Trial(name, size, Size(5, seconds=1), sides, lambda size: size.count, rounds=3,
                 needs=postgres.NAME)


claims = trial("cluster/claims", run_flat_out, Size(1000, seconds=3))
lateness = trial("cluster/lateness", run_each_second, Size(500, seconds=3))

ROWS = [
    *(Row(f"Cluster, {side}: claims", claims, "time", SQLITE, None, per_second, side)
      for side in NODES),
    *(Row(f"Cluster, {side}: 500 jobs a second: p99 lateness", lateness, "p99", SQLITE, side=side)
      for side in NODES),
    *(Row(f"Cluster, {side}: 500 jobs a second: lost", lateness, "lost", None, AtMost(0), NUMBER,
          side) for side in NODES),
]
