"""The workload of runs that are deferred, with its rows."""

import time

from daemons import Daemon, jobs_file
from loads import count_wakeups, named
from rows import BYTES, NUMBER, AtMost, Row
from trials import Figures, Size, Trial


def run_all(size: Size, defers: bool) -> Figures:
    """Each job runs once. A restart follows, or the room of all those runs would hide the rest."""
    keys = f"{{at: startup, plugin: defer, with: {{defers: {defers}}}}}"
    words = " deferred after " if defers else " ok in "
    with jobs_file(named(size.count, keys)) as file, Daemon(file, history=True) as daemon:
        daemon.wait_until(lambda: daemon.log().count(words) >= size.count, pause=1)
        daemon.ask("restart")
        time.sleep(size.seconds)
        return {"wakeups": count_wakeups(daemon, size.seconds if defers else 0),
                "resident": daemon.resident_bytes(), "work": daemon.log().count(words)}


def stay_deferred(size: Size) -> Figures:
    """A run's memory is what the daemon has more than after runs that have ended."""
    ended, deferred = run_all(size, defers=False), run_all(size, defers=True)
    return deferred | {"each": max(deferred["resident"] - ended["resident"], 0) / size.count}


deferral = Trial("deferred", Size(100_000, seconds=6), Size(10, seconds=0.1),
                 {"rota": stay_deferred}, lambda size: size.count, rounds=1)

ROWS = [
    Row("Daemon: 100,000 deferred runs: wake-ups in 6 s", deferral, "wakeups", None, AtMost(0),
        NUMBER),
    Row("Daemon: 100,000 deferred runs: memory for each", deferral, "each", None, AtMost(1000),
        BYTES),
]
