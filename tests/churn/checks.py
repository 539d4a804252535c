"""What has to hold however often the daemon is replaced. Each check yields the faults it finds."""

import signal
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest

import workload
from evidence import Command, Evidence

Faults = Iterator[str]


def name(command: Command) -> str:
    return f"{command.job} #{command.run}"


def of_jobs(evidence: Evidence, *jobs: str) -> list[Command]:
    return [command for command in evidence.commands if command.job in jobs]


def none_is_interrupted(evidence: Evidence) -> Faults:
    for command in evidence.commands:
        if command.ended is None or command.has_child:
            yield f"{name(command)}, or its child, did not reach its end"
    begun = {command.run for command in evidence.commands}
    for run, record in evidence.history.items():
        if run not in begun and record["status"] not in ("skipped", "missed"):
            yield f"{record['job']} #{run} never began, but is {record['status']}"


def none_starts_twice(evidence: Evidence) -> Faults:
    runs = Counter(map(name, evidence.commands))
    slots = Counter(f"{command.job} for {command.due}"
                    for command in of_jobs(evidence, *workload.SCHEDULED))
    for what, count in (runs + slots).items():
        if count > 1:
            yield f"{what} began {count} times"


def is_true_of(command: Command, status: str, message: str) -> bool:
    if command.outcome == "0":
        return status == "ok"
    if command.outcome.isdigit():
        return status == "failed" and message.split(":")[0] == f"exit status {command.outcome}"
    number = signal.Signals[f"SIG{command.outcome}"].value if command.outcome else 0
    return status == "failed" and message.startswith(f"killed by signal {number} ")


def statuses_are_true(evidence: Evidence) -> Faults:
    for command in evidence.commands:
        record = evidence.history.get(command.run, {"status": "absent", "message": None})
        if not is_true_of(command, record["status"], record["message"] or ""):
            yield (f"{name(command)} ended with {command.outcome}, "
                   f"but is {record['status']}: {record['message']}")


def results_are_true(evidence: Evidence) -> Faults:
    for command in evidence.commands:
        results = evidence.history.get(command.run, {}).get("results")
        if results != {"token": command.token}:
            yield f"{name(command)} set the token {command.token}, but has {results}"


def first_difference(printed: list[str], found: list[str]) -> str:
    return next(f"at line {number}, {theirs!r:.60} in place of {ours!r:.60}"
                for number, (ours, theirs) in enumerate(zip_longest(printed, found), 1)
                if ours != theirs)


def without_success_line(stored: str, printed: str) -> str:
    """rota adds that line, and ends an unfinished one before it."""
    before, _, after = stored.partition("exit status 0\n")
    return (before if printed.startswith(before) else before.removesuffix("\n")) + after


def stored_output_is_exact(evidence: Evidence) -> Faults:
    for command in evidence.commands:
        printed = evidence.printed[command.run]
        stored = without_success_line(evidence.stored.get(command.run, ""), printed)
        if stored != printed:
            difference = first_difference(printed.splitlines(True), stored.splitlines(True))
            yield f"`rota logs` of {name(command)} has, {difference}"


def join_logs(evidence: Evidence) -> tuple[dict[int, list[str]], list[int]]:
    """Each run's lines, and the number that were repeated after each kill.

    A daemon that is killed inside a write of its log cannot note that the write was made. So the
    next one may begin a run's lines with the last that are there. No two lines of a run are alike.
    """
    joined: dict[int, list[str]] = {}
    repeats = [0] * len(evidence.logs)
    for number, log in enumerate(evidence.logs):
        for run, lines in log.printed.items():
            earlier = joined.setdefault(run, [])
            again = earlier[earlier.index(lines[0]):] if lines[0] in earlier else []
            if log.follows_kill and again[:len(lines)] == lines[:len(again)]:
                repeats[number] += min(len(again), len(lines))
                lines = lines[len(again):]
            earlier += lines
    return joined, repeats


def has_one_line_split(printed: list[str], logged: list[str]) -> bool:
    return len(logged) == len(printed) + 1 and "".join(logged) == "".join(printed)


def logged_output_is_exact(evidence: Evidence) -> Faults:
    """A run's end also ends the line that its background child is in the middle of."""
    joined, _ = join_logs(evidence)
    parents = {command.run for command in of_jobs(evidence, *workload.WITH_CHILD)}
    for run in sorted(joined.keys() | evidence.printed.keys()):
        printed, logged = evidence.printed.get(run, "").splitlines(), joined.get(run, [])
        if logged != printed and not (run in parents and has_one_line_split(printed, logged)):
            yield f"the log of #{run} has, {first_difference(printed, logged)}"


def log_has_no_complaint(evidence: Evidence) -> Faults:
    for log in evidence.logs:
        yield from (f"the log says: {complaint:.300}" for complaint in log.complaints)


def crowding(commands: list[Command], most: int) -> Faults:
    going: list[Command] = []
    for command in commands:
        going = [other for other in going if (other.ended or 0) > command.began] + [command]
        if len(going) > most:
            yield f"{', '.join(map(name, going))} ran at once"


def pool_holds(evidence: Evidence) -> Faults:
    return crowding(of_jobs(evidence, *workload.POOLED), workload.POOL_SIZE)


def overlap_holds(evidence: Evidence) -> Faults:
    for job in sorted(workload.ONE_AT_A_TIME):
        yield from crowding(of_jobs(evidence, job), 1)


def once_each(job: str, evidence: Evidence, causes: Iterable[str]) -> Faults:
    wanted, got = Counter(causes), Counter(command.given for command in of_jobs(evidence, job))
    for cause in wanted | got:
        if wanted[cause] != got[cause]:
            yield f"{job} ran {got[cause]} times for {cause}, and not {wanted[cause]}"


def followers_run_once(evidence: Evidence) -> Faults:
    for follower, leader in workload.LEADER_OF.items():
        tokens = (command.token for command in of_jobs(evidence, leader) if command.outcome == "0")
        yield from once_each(follower, evidence, tokens)


def handlers_run_once(evidence: Evidence) -> Faults:
    leaders = of_jobs(evidence, *workload.LEADER_OF.values())
    return once_each(workload.HANDLER, evidence,
                     (str(command.run) for command in leaders if command.outcome != "0"))


Check = Callable[[Evidence], Faults]

CHECKS: list[Check] = [
    none_is_interrupted, none_starts_twice, statuses_are_true, results_are_true,
    stored_output_is_exact, logged_output_is_exact, log_has_no_complaint, pool_holds, overlap_holds,
    followers_run_once, handlers_run_once,
]
