"""The workloads of a daemon with a large history or a large file, with their rows."""

import os
import signal
import sqlite3
import time
from contextlib import closing
from functools import partial
from itertools import pairwise
from pathlib import Path

from daemons import MILLISECOND, SLICE, Daemon, jobs_file
from loads import jobs_loaded, nightly
from rows import AtMost, Row, Within
from trials import Figures, Size, Trial

EMPTY = "an empty history"
JOBS = 100
PERIOD = MILLISECOND


def add_history(database: Path, runs: int) -> None:
    """Each run has printed a kilobyte."""
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute(
            "WITH n (id) AS (SELECT 1 UNION ALL SELECT id + 1 FROM n LIMIT ?1) INSERT INTO runs"
            " (id, job, status, cause, attempt, resumes, due, started, finished, count, output)"
            " SELECT id, 'report-' || (id % ?2), 1, 0, 1, 0, ?3, ?3, ?3, 1, zeroblob(950) FROM n",
            (runs, JOBS, time.time_ns()))
        connection.execute("UPDATE store SET last_run_id = ?", (runs,))


def start_cold(size: Size, share: int = 1) -> Figures:
    """From `exec` until the daemon is ready, with none of its database in the page cache."""
    with jobs_file(nightly(JOBS)) as file:
        with Daemon(file, history=True) as first:
            database = first.state / "state.db"
        add_history(database, size.count * share)
        with database.open("rb") as cached:
            os.fsync(cached.fileno())
            os.posix_fadvise(cached.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        with Daemon(file, history=True) as daemon:
            daemon.wait_until(lambda: "is ready" in daemon.log(), pause=0.01)
            return {"time": daemon.ready - daemon.launched, "work": jobs_loaded(daemon)}


def reload_one_change(size: Size) -> Figures:
    """The longest time between two starts of an urgent job, less its period. With no state, that
    does not wait for the disk."""
    jobs = nightly(size.count) | {"probe": "{every: 1ms, priority: high, plugin: stamp}"}
    with jobs_file(jobs) as file:
        with Daemon(file, history=False) as daemon:
            file.write_text(file.read_text().replace("--customer 0\n", "--customer none\n"))
            time.sleep(size.seconds / 2)
            asked = time.time_ns()
            daemon.process.send_signal(signal.SIGHUP)
            daemon.wait_until(lambda: "reloaded: changed report-0" in daemon.log(), pause=0.5)
            time.sleep(size.seconds / 2)
            over = time.time_ns()
        starts = [stamp.began for stamp in daemon.stamps() if asked < stamp.began < over]
        return {"hold": max(later - earlier for earlier, later in pairwise(starts)) - PERIOD,
                "work": jobs_loaded(daemon) - 1}


start = Trial("start", Size(1_000_000), Size(100),
              {"rota": start_cold, EMPTY: partial(start_cold, share=0)}, lambda _: JOBS, rounds=3)
reload = Trial("reload", Size(100_000, seconds=1), Size(100, seconds=0.2),
               {"rota": reload_one_change}, lambda size: size.count, rounds=3)

ROWS = [
    Row("Daemon: a cold start with 1 GB of history", start, "time", EMPTY, Within(2)),
    Row("Daemon: a reload of 100,000 jobs holds the loop for", reload, "hold", None, AtMost(SLICE)),
]
