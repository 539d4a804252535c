"""The workloads of the daemon. Each measures one round."""

import math
import re
import time
from collections.abc import Iterable

from daemons import SECOND, Daemon, Stamp, jobs_file, read_instant, sleep_until
from programs import run_passes
from trials import Failure, Figures, Size

COMMAND = "/bin/true"


def named(count: int, keys: str) -> dict[str, str]:
    return {f"job-{number}": keys for number in range(count)}


def jobs_loaded(daemon: Daemon) -> int:
    return int(re.findall(r"is ready: (\d+) job", daemon.log())[-1])


def p99(values: Iterable[int]) -> int:
    ordered = sorted(values)
    if not ordered:
        raise Failure("no run began in time")
    return ordered[math.ceil(len(ordered) * 0.99) - 1]


# Commands


def spawn_bare(size: Size) -> Figures:
    return run_passes("bare", "spawn", size.count, 1, COMMAND)[0]


def run_commands(size: Size, top: str = "") -> Figures:
    """From when the daemon is ready to the log's line for the last run.

    The staged daemon needs LD_LIBRARY_PATH. A command that inherited it would search that folder
    for libc, which the bare loop's commands do not.
    """
    jobs = named(size.count, f'{{at: startup, run: [{COMMAND}], env: {{LD_LIBRARY_PATH: ""}}}}')
    ending = re.compile(r"^(\S+) .*  (ok in|failed after) ", re.MULTILINE)
    with jobs_file(jobs, top) as file, Daemon(file, history=True) as daemon:
        # Reading the log sooner would take processor time from the commands.
        time.sleep(size.count / 1000)
        daemon.wait_until(lambda: len(ending.findall(daemon.log())) >= size.count, pause=0.5)
        ends = ending.findall(daemon.log())
        ready = read_instant(re.findall(r"^(\S+) .* is ready", daemon.log(), re.MULTILINE)[0])
    return {"time": (read_instant(ends[-1][0]) - ready) / size.count,
            "work": sum(outcome == "ok in" for _, outcome in ends)}


# Plugin jobs that are due every second


def every_second(count: int, mode: str = "loop") -> dict[str, str]:
    return named(count, f'{{schedule: "* * * * * *", plugin: stamp, mode: {mode}}}')


def at_once(count: int, slot: int, mode: str = "loop") -> dict[str, str]:
    instant = time.strftime("%FT%TZ", time.gmtime(slot // SECOND))
    return named(count, f"{{at: {instant}, plugin: stamp, mode: {mode}}}")


def watch_slots(ready: int, seconds: int) -> range:
    """Waits while these slots pass, and most of a second more. The first is one second on."""
    first = (ready // SECOND + 2) * SECOND
    slots = range(first, first + seconds * SECOND, SECOND)
    sleep_until(slots.stop - SECOND // 10)
    return slots


def judge_slots(stamps: list[Stamp], slots: range, count: int) -> Figures:
    """A slot whose run had not begun by the end is lost. The work is how many jobs ran at all."""
    watched = [stamp for stamp in stamps if stamp.due in slots]
    if len({(stamp.job, stamp.due) for stamp in stamps}) < len(stamps):
        raise Failure("a slot ran twice")
    if any(stamp.began < stamp.due for stamp in stamps):
        raise Failure("a run began before its slot")
    return {"p99": p99(stamp.began - stamp.due for stamp in watched),
            "lost": count * len(slots) - len(watched),
            "work": len({stamp.job for stamp in stamps})}


# A long file


def nightly(count: int) -> dict[str, str]:
    return {
        f"report-{number}":
        f'\n    schedule: "{number % 60} {number // 60 % 24} {number % 28 + 1} * *"'
        f"\n    run: /usr/local/bin/report --customer {number}"
        f"\n    timeout: {number % 50 + 10}m"
        for number in range(count)
    }


def parse_bare(size: Size) -> Figures:
    with jobs_file(nightly(size.count)) as file:
        return run_passes("bare", "yaml", size.count, 1, file)[0]


def load_jobs(size: Size, history: bool) -> Figures:
    """From the start of the process until it says that it is ready."""
    with jobs_file(nightly(size.count)) as file, Daemon(file, history) as daemon:
        daemon.wait_until(lambda: "is ready" in daemon.log(), pause=0.01)
        return {"time": daemon.ready - daemon.launched, "work": jobs_loaded(daemon)}


# An urgent job among long ones


def run_urgent(size: Size, history: bool) -> Figures:
    """The period is no multiple of the slice, so that slots fall in every part of one."""
    jobs = named(size.count, "{at: startup, priority: low, plugin: stamp, with: {endless: true}}")
    jobs["urgent"] = "{every: 13ms, priority: high, plugin: stamp}"
    with jobs_file(jobs) as file:
        with Daemon(file, history) as daemon:
            time.sleep(size.seconds)
        stamps = daemon.stamps()
    return {"p99": p99(stamp.began - stamp.due for stamp in stamps if stamp.job == "urgent"),
            "work": len({stamp.job for stamp in stamps})}


# Nothing to do


def count_wakeups(daemon: Daemon, seconds: float) -> int:
    """A thread's end counts as one."""
    before = daemon.switches()
    time.sleep(seconds)
    after = daemon.switches()
    wakeups = sum(count - before.get(thread, 0) for thread, count in after.items())
    return wakeups + len(before.keys() - after.keys())


def stay_idle(size: Size) -> Figures:
    """It first has a quarter of the time to settle."""
    jobs = named(size.count, f'{{schedule: "0 0 29 2 *", run: [{COMMAND}]}}')
    with jobs_file(jobs) as file, Daemon(file, history=True) as daemon:
        time.sleep(size.seconds / 4)
        return {"wakeups": count_wakeups(daemon, size.seconds),
                "resident": daemon.resident_bytes(),
                "distinct": daemon.distinct_bytes(),
                "work": jobs_loaded(daemon)}
