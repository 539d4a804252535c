"""Runs graphile-worker, the peer of a cluster, on a PostgreSQL like the cluster's own."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import postgres
from daemons import Stamp
from loads import p99
from programs import COMMANDS, GRAPHILE, PATIENCE
from trials import Failure, Figures, Size

JOBS_FOR_EACH = 40  # of those that rota runs again and again


def add_jobs(count: int) -> str:
    return ("SELECT count(*) FROM graphile_worker.add_jobs(ARRAY(SELECT ('stamp', '{}', NULL,"
            " now(), NULL, NULL, NULL, NULL)::graphile_worker.job_spec"
            f" FROM generate_series(1, {count})))")


@contextmanager
def worker(url: str, stamps: list[Stamp]) -> Iterator[None]:
    """Adds to `stamps` as it ends."""
    with subprocess.Popen([*COMMANDS[GRAPHILE], url], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, text=True) as process:
        if process.stdout.readline() != "ready\n":
            raise Failure(f"{GRAPHILE} did not start")
        yield
        lines = process.communicate(timeout=PATIENCE)[0].split("\n")
    stamps += [Stamp(job, int(due), int(began))
               for job, due, began in map(str.split, filter(None, lines))]


def give_jobs(workers: int, count: int, times: int) -> list[Stamp]:
    """Each lot is added by one statement, a second after the last one was done."""
    stamps: list[Stamp] = []
    with postgres.server() as url, ExitStack() as running:
        for _ in range(workers):
            running.enter_context(worker(url, stamps))
        for _ in range(times):
            time.sleep(1)
            postgres.ask(url, add_jobs(count))
            deadline = time.monotonic() + PATIENCE
            while time.monotonic() < deadline:
                time.sleep(1)
                if postgres.ask(url, "SELECT EXISTS (TABLE graphile_worker._private_jobs)") == "f":
                    break
    if len({stamp.job for stamp in stamps}) != count * times:
        raise Failure(f"{GRAPHILE} did not run each job")
    return stamps


def run_flat_out(size: Size) -> Figures:
    """Two workers empty a long queue. Filling it is not timed."""
    began = [stamp.began for stamp in give_jobs(2, size.count * JOBS_FOR_EACH, 1)]
    return {"time": (max(began) - min(began)) / len(began), "work": len(began) // JOBS_FOR_EACH}


def run_at_once(size: Size) -> Figures:
    """One worker, which the first lot warms up. Lateness is from the start of the statement."""
    stamps = sorted(give_jobs(1, size.count, size.seconds + 1), key=lambda stamp: stamp.due)
    return {"p99": p99(stamp.began - stamp.due for stamp in stamps[size.count:]),
            "work": len(stamps) // (size.seconds + 1)}
