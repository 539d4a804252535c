"""The workloads of many plugin jobs that are due in every second, with their rows."""

import time
from functools import partial

from chains import time_sync
from daemons import NO_STATE, SECOND, Daemon, jobs_file, sleep_until
from loads import at_once, every_second, judge_slots, watch_slots
from programs import ROBFIG, run_passes
from rows import NUMBER, Ahead, AtMost, Row, Within
from trials import Figures, Size, Trial

PRUNING = "rota, with a full history"
KEPT_RUNS = 3
THREAD = "`mode: thread`"
TENFOLD = "rota, ten times as many"


def run_crowd(size: Size, history: bool = True, is_full: bool = False,
              mode: str = "loop") -> Figures:
    """Processor time is for each slot. A full history has to drop a run for each that it gains."""
    top = f"history: {{runs: {KEPT_RUNS}}}" if is_full else ""
    with jobs_file(every_second(size.count, mode), top) as file:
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


def run_tenfold(size: Size, mode: str = "loop") -> Figures:
    """Ten times as many jobs are due at once, in one slot that is a few seconds ahead."""
    slot = (time.time_ns() // SECOND + size.seconds + 1) * SECOND
    with jobs_file(at_once(10 * size.count, slot, mode)) as file:
        with Daemon(file, history=True) as daemon:
            sleep_until(slot - SECOND // 10)
            before = daemon.processor_time()
            sleep_until(slot + size.seconds * SECOND)
            daemon.wait_until(lambda: daemon.log().count(" ok in ") >= 10 * size.count, pause=1)
            daemon.ask("history", "job-0")  # it waits until all is written
            spent = daemon.processor_time() - before
        return {"cpu": spent / (10 * size.count), "work": len(daemon.stamps()) // 10}


crowd = Trial("crowd", Size(10_000, seconds=4), Size(20, seconds=1),
              {"rota": run_crowd, ROBFIG: run_robfig, NO_STATE: partial(run_crowd, history=False),
               PRUNING: partial(run_crowd, is_full=True), TENFOLD: run_tenfold},
              lambda size: size.count, rounds=3)
helpers = Trial("process", Size(1000, seconds=4), Size(5, seconds=1),
                {"rota": partial(run_crowd, mode="process"),
                 THREAD: partial(run_crowd, mode="thread"),
                 TENFOLD: partial(run_tenfold, mode="process")}, lambda size: size.count, rounds=3)

ROWS = [
    Row("Daemon: 10,000 jobs a second: lost", crowd, "lost", None, AtMost(0), NUMBER),
    Row("Daemon: 10,000 jobs a second: p99 lateness", crowd, "p99", ROBFIG, Ahead(1)),
    Row("Daemon: 10,000 jobs a second: CPU a run", crowd, "cpu", ROBFIG, Within(3)),
    Row("Daemon, full history: 10,000 jobs a second: lost", crowd, "lost", None, AtMost(0), NUMBER,
        PRUNING),
    Row("Daemon, no state: 10,000 jobs a second: lost", crowd, "lost", unit=NUMBER, side=NO_STATE),
    Row("Daemon, no state: 10,000 jobs a second: p99 lateness", crowd, "p99", side=NO_STATE),
    Row("Daemon: 100,000 jobs at once: CPU a run", crowd, "cpu", "rota", Within(1.5), side=TENFOLD),
    Row("`mode: process`, 1,000 jobs a second: CPU a run", helpers, "cpu", THREAD, Within(2)),
    Row("`mode: process`, 1,000 jobs a second: lost", helpers, "lost", None, AtMost(0), NUMBER),
    Row("`mode: process`, 10,000 jobs at once: CPU a run", helpers, "cpu", "rota", Within(1.5),
        side=TENFOLD),
]
