"""The workloads of many plugin jobs that are due in every second, with their rows."""

from functools import partial

from chains import time_sync
from daemons import NO_STATE, SECOND, Daemon, jobs_file, sleep_until
from loads import every_second, judge_slots, watch_slots
from programs import ROBFIG, run_passes
from rows import NUMBER, Ahead, AtMost, Row, Within
from trials import Figures, Size, Trial

PRUNING = "rota, with a full history"
KEPT_RUNS = 3


def run_crowd(size: Size, history: bool = True, is_full: bool = False) -> Figures:
    """Processor time is for each slot. A full history has to drop a run for each that it gains."""
    top = f"history: {{runs: {KEPT_RUNS}}}" if is_full else ""
    with jobs_file(every_second(size.count), top) as file:
        with Daemon(file, history) as daemon:
            ready = daemon.ready + (min(KEPT_RUNS, size.seconds) * SECOND if is_full else 0)
            sleep_until((ready // SECOND + 2) * SECOND - SECOND // 10)
            before = daemon.processor_time()
            slots = watch_slots(ready, size.seconds)
            spent = daemon.processor_time() - before
        return judge_slots(daemon.stamps(), slots, size.count) | {
            "cpu": spent / (size.count * len(slots))}


def run_robfig(size: Size) -> Figures:
    """It stores nothing, so its lateness is allowed one disk sync more."""
    figures = run_passes(ROBFIG, "entries", size.count, 1, size.seconds)[0]
    return {"p99": figures["p99"] + time_sync(100), "cpu": figures["cpu"],
            "work": figures["work"] / size.seconds}


crowd = Trial("crowd", Size(10_000, seconds=4), Size(20, seconds=1),
              {"rota": run_crowd, ROBFIG: run_robfig, NO_STATE: partial(run_crowd, history=False),
               PRUNING: partial(run_crowd, is_full=True)}, lambda size: size.count, rounds=3)

ROWS = [
    Row("Daemon: 10,000 jobs a second: lost", crowd, "lost", None, AtMost(0), NUMBER),
    Row("Daemon: 10,000 jobs a second: p99 lateness", crowd, "p99", ROBFIG, Ahead(1)),
    Row("Daemon: 10,000 jobs a second: CPU a run", crowd, "cpu", ROBFIG, Within(3)),
    Row("Daemon, full history: 10,000 jobs a second: lost", crowd, "lost", None, AtMost(0), NUMBER,
        PRUNING),
    Row("Daemon, no state: 10,000 jobs a second: lost", crowd, "lost", unit=NUMBER, side=NO_STATE),
    Row("Daemon, no state: 10,000 jobs a second: p99 lateness", crowd, "p99", side=NO_STATE),
]
