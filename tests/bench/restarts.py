"""The workloads of `rota restart`, with their rows."""

import re
import time
from itertools import pairwise

from daemons import MILLISECOND, SECOND, Daemon, jobs_file
from loads import jobs_loaded, named, nightly
from rows import AtMost, Row
from trials import Figures, Size, Trial

RUNNING = "rota, all running"


def probe(period: str) -> dict[str, str]:
    """A job that prints when it began, in nanoseconds."""
    return {"probe": f"{{every: {period}, overlap: allow, run: [date, +began-%s%N]}}"}


def probes(daemon: Daemon) -> list[int]:
    return sorted(map(int, re.findall(r"\| began-(\d+)$", daemon.log(), re.MULTILINE)))


def longest_pause(daemon: Daemon) -> int:
    """Between two runs of the probe, from before the restart until half a second after it."""
    time.sleep(0.5)
    start = probes(daemon)[-1]
    daemon.ask("restart")
    end = time.time_ns() + SECOND // 2
    daemon.wait_until(lambda: probes(daemon)[-1] > end, pause=0.6)
    return max(later - earlier for earlier, later in pairwise(probes(daemon))
               if start <= earlier <= end)


def restart_scheduled(size: Size) -> Figures:
    with jobs_file(nightly(size.count) | probe("10ms")) as file, Daemon(file, True) as daemon:
        daemon.wait_until(lambda: bool(probes(daemon)), pause=0.1)
        return {"pause": longest_pause(daemon), "work": jobs_loaded(daemon) - 1}


def restart_running(size: Size) -> Figures:
    """The work is how many commands the new daemon takes over.

    Beside so many, a spawn takes milliseconds, and a faster probe would be a load of its own.
    """
    jobs = named(size.count, "{at: startup, run: [sleep, '1000']}") | probe("50ms")
    with jobs_file(jobs) as file, Daemon(file, True) as daemon:
        def count(words: str) -> int:
            return len(re.findall(rf" job-\d+ #\d+ +{words}", daemon.log()))

        daemon.wait_until(lambda: count("started") >= size.count, pause=0.5)
        all_started = time.time_ns()
        daemon.wait_until(lambda: max(probes(daemon), default=0) > all_started + SECOND, pause=0.5)
        return {"pause": longest_pause(daemon), "work": count("taken over")}


restart = Trial("restart", Size(1000), Size(10),
                {"rota": restart_scheduled, RUNNING: restart_running}, lambda size: size.count)

ROWS = [
    Row("Daemon: a restart with 1,000 jobs: pause", restart, "pause", None,
        AtMost(250 * MILLISECOND)),
    Row("Daemon: a restart with 1,000 running commands: pause", restart, "pause", None,
        AtMost(250 * MILLISECOND), side=RUNNING),
]
