"""The workloads of a chain, with their rows."""

import os
import time
from datetime import datetime, timedelta
from functools import partial

from daemons import MILLISECOND, Daemon, jobs_file
from programs import BUILT
from rows import BYTES, NUMBER, Ahead, AtMost, Row, Within
from trials import Figures, Size, Trial

ALLOWANCE = "two syncs and 1 ms"
TENTH = "a tenth as long"


def run_chain(size: Size) -> Figures:
    """From the first job's step to the last one's. The syncs are those of both processes."""
    jobs = {f"job-{number}": f"{{after: job-{number - 1}, plugin: stamp}}"
            for number in range(1, size.count + 1)}
    with jobs_file({"job-0": "{at: startup, plugin: stamp}"} | jobs) as file:
        syncs = file.with_name("syncs")
        daemon = Daemon(file, history=True)
        daemon.environment |= {"LD_PRELOAD": str(BUILT / ".libs/syncs.so"), "SYNCS": str(syncs)}
        with daemon:
            daemon.wait_until(lambda: daemon.log().count(" ok in ") > size.count, pause=0.5)
        stamps = daemon.stamps()
        return {"time": (stamps[-1].began - stamps[0].began) / size.count,
                "syncs": sum(map(int, syncs.read_text().split())) / size.count,
                "work": len({stamp.job for stamp in stamps}) - 1}


def time_sync(count: int) -> float:
    """The mean time to append a page to a file and sync it."""
    with jobs_file({}) as file, file.open("ab", buffering=0) as pages:
        began = time.monotonic_ns()
        for _ in range(count):
            pages.write(bytes(4096))
            os.fdatasync(pages.fileno())
        return (time.monotonic_ns() - began) / count


def sync_bare(size: Size) -> Figures:
    """What a hop may cost: two syncs, and 1 ms."""
    return {"time": 2 * time_sync(size.count) + MILLISECOND, "work": size.count}


def run_backfill(size: Size, share: int = 1) -> Figures:
    """One slot a minute, through a job and its follower."""
    slots = size.count // share
    first = datetime(2020, 1, 1)
    last = first + timedelta(minutes=slots - 1)
    jobs = {"first": '{schedule: "* * * 1 *", plugin: stamp}',
            "second": "{after: first, plugin: stamp}"}
    with jobs_file(jobs, "history: {runs: 100}") as file:
        with Daemon(file, history=True) as daemon:
            daemon.ask("backfill", "first", "--from", first.isoformat(), "--until",
                       last.isoformat(), "--wait")
            peak = daemon.peak_bytes()
        followed = {stamp.due for stamp in daemon.stamps()
                    if stamp.job == "second" and stamp.due < daemon.launched}
    return {"peak": peak, "work": len(followed) * share}


chain = Trial("chain", Size(1000), Size(10), {"rota": run_chain, ALLOWANCE: sync_bare},
              lambda size: size.count)
backfill = Trial("backfill", Size(10_000), Size(20),
                 {"rota": run_backfill, TENTH: partial(run_backfill, share=10)},
                 lambda size: size.count, rounds=1)

ROWS = [
    Row("Daemon: a hop in a chain of 1,000", chain, "time", ALLOWANCE, Ahead(1)),
    Row("Daemon: a hop in a chain of 1,000: disk syncs", chain, "syncs", None, AtMost(2), NUMBER),
    Row("Daemon: a backfill of 10,000 slots: peak memory", backfill, "peak", TENTH, Within(1.05),
        BYTES),
]
