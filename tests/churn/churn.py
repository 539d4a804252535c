"""Restarts and kills daemons at random moments under load, and fails if a command could tell.

Usage, in an empty folder: churn.py [NODES]. With NODES it is a cluster, and otherwise on SQLite.
$ROTA_TEST_RESTARTS says how many daemons are replaced, and $ROTA_TEST_SEED varies the moments.
"""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import checks
import evidence
import forgeries
import workload
from nodes import PATIENCE, Failure, Node, wait_for

# More would spend the test's time in the supervisor's backoff.
MOST_KILLS_IN_A_ROW = 3

MOST_FAULTS_SHOWN = 8  # of each check


def restart(node: Node, _: random.Random) -> list[str]:
    node.restart()
    return ["restarts"]


def kill(node: Node, _: random.Random) -> list[str]:
    node.kill_daemon()
    return ["kills"]


def kill_twice(node: Node, dice: random.Random) -> list[str]:
    node.kill_daemon()
    node.kill_daemon(delay=0.1 * dice.random() ** 2)
    return ["kills", "kills in a start"]


def kill_in_restart(node: Node, dice: random.Random) -> list[str]:
    """It hits the daemon that leaves or the one that comes, so `rota restart` may fail."""
    with node.launch("restart") as client:
        time.sleep(0.15 * dice.random() ** 2)
        node.kill_daemon()
        client.communicate(timeout=PATIENCE)
    return ["kills in a restart"]


def kill_in_flood(node: Node, dice: random.Random) -> list[str]:
    """When the log grows fast, which is when it is furthest behind. It waits two seconds."""
    delay = dice.uniform(0, 0.005)
    for _ in range(2000):
        size = node.log.stat().st_size
        time.sleep(0.001)
        if node.log.stat().st_size > size + 10_000:
            node.kill_daemon(delay)
            return ["kills in a flood"]
    return kill(node, dice)


BLOWS: list[Callable[[Node, random.Random], list[str]]] = [
    restart, kill, kill_twice, kill_in_restart, kill_in_flood,
]


def churn(nodes: list[Node], dice: random.Random, count: int) -> Counter[str]:
    done: Counter[str] = Counter()
    while done.total() < count:
        node = dice.choice(nodes)
        time.sleep(dice.uniform(0, dice.choice([0.05, 0.5, 1.5])))
        blow = restart if node.kills_in_a_row >= MOST_KILLS_IN_A_ROW else dice.choice(BLOWS)
        done.update(blow(node, dice))
        node.await_daemon()
    return done


def has_lasting_runs(nodes: list[Node]) -> bool:
    """Without a run to hold, a supervisor gives up on a daemon that dies in its start."""
    commands = evidence.read_ledger()
    return len({each.node for each in commands if each.job == workload.LASTING}) == len(nodes)


def has_run_every_job() -> bool:
    counts = Counter(command.job for command in evidence.read_ledger())
    return counts.keys() == workload.JOBS.keys() and counts["queueing"] > 1


def is_quiet(node: Node) -> bool:
    """A pause holds the runs that wait, so those stay."""
    runs = [run for job in node.ask_json("status") for run in job["runs"]]
    return (all(run["phase"] == "held" for run in runs)
            and not any(command.has_child for command in evidence.read_ledger()))


def wind_down(nodes: list[Node]) -> None:
    wait_for("every job to have run", has_run_every_job)
    for job in (*workload.SCHEDULED, workload.LASTING):
        nodes[0].ask("pause", job)
    Path("enough").touch()
    try:
        wait_for("the runs to end", lambda: all(map(is_quiet, nodes)))
    except Failure as failure:
        print(failure)  # the checks say which
    for node in nodes:
        if status := node.stop():
            raise Failure(f"{node.name} stopped with status {status}")


def summarize(done: Counter[str], found: evidence.Evidence) -> str:
    _, repeats = checks.join_logs(found)
    lines = sum(text.count("\n") for text in found.printed.values())
    return (f"{', '.join(f'{count} {what}' for what, count in sorted(done.items()))}; "
            f"{len(found.commands)} commands printed {lines} lines; "
            f"the log repeats {sum(repeats)} after {sum(map(bool, repeats))} of the kills, "
            f"and has {sum(log.torn for log in found.logs)} cut short")


def judge(found: evidence.Evidence) -> list[str]:
    faults = [fault for check in checks.CHECKS
              for fault in itertools.islice(check(found), MOST_FAULTS_SHOWN)]
    return faults or list(forgeries.unnoticed(found))


def run(nodes: list[Node], seed: int, count: int) -> list[str]:
    """The history is read from a new daemon, which has only what was stored."""
    with ExitStack() as cleanup:
        for node in nodes:
            cleanup.callback(node.stop, signal.SIGINT)
            node.start()
        wait_for("a lasting run on each node", lambda: has_lasting_runs(nodes))
        done = churn(nodes, random.Random(seed), count)
        wind_down(nodes)
        nodes[0].start()
        found = evidence.gather(nodes[0], [node.log for node in nodes])
    print(f"seed {seed}: {summarize(done, found)}")
    return judge(found)


def main(cluster_size: int = 0) -> None:
    seed = int(os.environ.get("ROTA_TEST_SEED", 1))
    count = int(os.environ.get("ROTA_TEST_RESTARTS", 12))
    workload.write(Path(), seed, cluster_size > 0)
    try:
        faults = run([Node(f"node-{number}") for number in range(cluster_size or 1)], seed, count)
    except (Failure, subprocess.TimeoutExpired) as failure:
        faults = [str(failure)]
    if faults:
        sys.exit("\n".join([*faults, f"with ROTA_TEST_SEED={seed} ROTA_TEST_RESTARTS={count}"]))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
