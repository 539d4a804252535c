"""The benchmark's table: every trial, and the rows that are read from it."""

from dataclasses import replace
from functools import cache, partial

import chains
import checksums
import clusters
import crowds
import deferrals
import events
import loads
import restarts
import sizes
from daemons import MILLISECOND, NO_STATE, SLICE
from programs import ROBFIG, cold, warm
from rows import BYTES, NUMBER, Ahead, AtMost, GrowthRow, Row, Within, per_second
from trials import Measure, Size, Trial

SERIAL = "rota, one at a time"

# None names a time that New York's clock skips or repeats: there the two sides differ on purpose.
EXPRESSIONS = ("*/5 * * * *", "0 * * * *", "30 4 * * *", "0 9 * * mon-fri", "15,45 8-18 * * 1-5",
               "0 0 1 * *", "0 6 1 jan,apr,jul,oct *", "0 22 * * 0")


def count(size: Size) -> int:
    return size.count


def sum_of_indexes(size: Size) -> int:
    return size.count * (size.count - 1) // 2


@cache
def sum_of_timeouts(draws: int) -> int:
    """What draw_long_timeouts() in sides/side.c adds up to."""
    random, total = 2027, 0
    for _ in range(draws):
        random = random * 48271 % 2147483647
        total += 1 + random % 60000
    return total


def with_and_without_state(load: Measure) -> dict[str, Measure]:
    return {"rota": partial(load, history=True), NO_STATE: partial(load, history=False)}


def cron_in(name: str, zone: str) -> Trial:
    sides = warm("cron", "rota", ROBFIG, arguments=(zone, *EXPRESSIONS))
    return Trial(name, Size(100_000), Size(1000), sides, None)


MILLION, MANY, FEW = Size(1_000_000), Size(100_000), Size(1000)

tasks = Trial("tasks", MILLION, FEW, warm("tasks", "rota", "React", "GLib", "libev"),
              sum_of_indexes)
resume = Trial("resume", MANY, FEW, warm("resume", "rota", "GLib"), count)
resume_loop = Trial("resume-loop", MANY, FEW, warm("resume-loop", "rota", "GLib"), count)
timers = Trial("timers", MANY, FEW, warm("timers", "rota", "libuv", "libev"),
               lambda size: sum_of_timeouts(2 * size.count))
expire = Trial("expire", MANY, FEW, warm("expire", "rota", "libuv"), sum_of_indexes)
timer_memory = Trial("timer-memory", MANY, FEW, cold("timer-memory", "rota", "libuv"),
                     lambda size: sum_of_timeouts(size.count), rounds=1)
task_memory = Trial("task-memory", MANY, FEW, cold("task-memory", "rota"), sum_of_indexes, rounds=1)
cron_utc = cron_in("cron-utc", "UTC")
cron_new_york = cron_in("cron-new-york", "America/New_York")
entries = Trial("entries", Size(100_000, seconds=3), Size(100, seconds=1),
                cold("entries", "rota", ROBFIG), lambda size: size.count * size.seconds, rounds=3)
tick = Trial("tick", Size(300), Size(10), cold("tick", "rota", "bare"), count)
commands = Trial("exec", Size(1000), Size(10),
                 {"rota": loads.run_commands,
                  SERIAL: partial(loads.run_commands, top="max-running: 1"),
                  "bare": loads.spawn_bare}, count)
load = Trial("load", MANY, Size(100),
             with_and_without_state(loads.load_jobs) | {"bare": loads.parse_bare}, count)
urgent = Trial("urgent", Size(50, seconds=3), Size(3, seconds=1),
               with_and_without_state(loads.run_urgent), lambda size: size.count + 1, rounds=3)
idle = Trial("idle", Size(10, seconds=12), Size(10, seconds=1), {"rota": loads.stay_idle}, count,
             rounds=1)

ROWS = [
    Row("Daemon: commands", commands, "time", "bare", Ahead(1.1), per_second),
    Row("Daemon: commands, one at a time", commands, "time", "bare", None, per_second, SERIAL),
    *crowds.ROWS,
    Row("Daemon: load 100,000 jobs", load, "time", "bare", Within(2)),
    Row("Daemon, no state: load 100,000 jobs", load, "time", "bare", Within(2), side=NO_STATE),
    Row("Daemon: a high job beside 50 low: p99 lateness", urgent, "p99"),
    Row("Daemon, no state: a high job beside 50 low: p99 lateness", urgent, "p99", None,
        AtMost(SLICE), side=NO_STATE),
    Row("Daemon: idle with 10 jobs: wake-ups in 12 s", idle, "wakeups", None, AtMost(0), NUMBER),
    Row("Daemon: idle with 10 jobs: memory", idle, "resident", None, AtMost(10e6), BYTES),
    Row("Daemon: idle with 10 jobs: memory, shared pages once", idle, "distinct", unit=BYTES),
    *sizes.ROWS,
    *restarts.ROWS,
    *deferrals.ROWS,
    *chains.ROWS,
    *events.ROWS,
    *checksums.ROWS,
    *clusters.ROWS,
    Row("Schedule and run 1M tasks, each", tasks, "time", "React", Ahead(20)),
    Row("Schedule and run 1M tasks, each", tasks, "time", "GLib", Ahead(15)),
    Row("Schedule and run 1M tasks, each", tasks, "time", "libev", Ahead(1)),
    Row("Resume within a slice", resume, "time", "GLib", Ahead(25)),
    Row("Resume through the main loop", resume_loop, "time", "GLib", Within(1.15)),
    Row("Start one of 100,000 timers", timers, "start", "libuv", Ahead(8)),
    Row("Start one of 100,000 timers", timers, "start", "libev", Ahead(1.5)),
    Row("Restart one of 100,000 timers", timers, "restart", "libuv", Ahead(12)),
    Row("Restart one of 100,000 timers", timers, "restart", "libev", Ahead(1.5)),
    Row("Stop one of 100,000 timers", timers, "stop", "libuv", Ahead(15)),
    Row("Stop one of 100,000 timers", timers, "stop", "libev", Ahead(1.5)),
    Row("Expire 100,000 timers, each", expire, "time", "libuv", Ahead(2.5)),
    Row("Memory for a timer", timer_memory, "bytes", "libuv", AtMost(64), BYTES),
    Row("Memory for a ready task", task_memory, "bytes", None, AtMost(64), BYTES),
    Row("Parse a cron expression", cron_utc, "parse", ROBFIG, Ahead(20)),
    Row("Next slot, in UTC", cron_utc, "next", ROBFIG, Ahead(20)),
    Row("Next slot, in New York", cron_new_york, "next", ROBFIG, Ahead(20)),
    Row("100,000 entries a second: CPU a firing", entries, "cpu", ROBFIG, Ahead(8)),
    Row("100,000 entries a second: p99 lateness", entries, "p99", ROBFIG, Ahead(10)),
    Row("100,000 entries a second: peak memory", entries, "resident", ROBFIG, Ahead(4), BYTES),
    Row("A 10 ms timer: p99 lateness", tick, "p99", "bare", Within(1.25)),
    Row("A 10 ms timer: drift in 3 s", tick, "drift", None, AtMost(MILLISECOND / 10)),
]

GROWTH_COUNTS = (1000, 100_000, 1_000_000)


def grown(trial: Trial) -> list[Trial]:
    """The trial at each count, on rota's side alone."""
    return [
        replace(trial, name=f"growth/{trial.name}/{number}", sides={"rota": trial.sides["rota"]},
                size=Size(number, seconds=1), rounds=min(trial.rounds, 3))
        for number in GROWTH_COUNTS
    ]


GROWTH_ROWS = [
    GrowthRow("Schedule and run a task", grown(tasks), "time"),
    GrowthRow("Start a timer", grown(timers), "start"),
    GrowthRow("Restart a timer", grown(timers), "restart"),
    GrowthRow("Stop a timer", grown(timers), "stop"),
    GrowthRow("Expire a timer", grown(expire), "time"),
    GrowthRow("Add an entry", grown(entries), "add"),
    GrowthRow("Fire an entry", grown(entries), "cpu"),
    GrowthRow("Memory for a task", grown(task_memory), "bytes", BYTES),
    GrowthRow("Memory for a timer", grown(timer_memory), "bytes", BYTES),
    GrowthRow("Memory for an entry", grown(entries), "bytes", BYTES),
]

TRIALS = {row.trial.name: row.trial for row in ROWS} | {
    trial.name: trial for row in GROWTH_ROWS for trial in row.trials
}
