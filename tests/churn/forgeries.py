"""Shows that each check can fail, by putting one fault at a time into evidence that has none."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import checks
import workload
from evidence import Command, Evidence, Log

Forgery = Callable[[Evidence], object]


def first(evidence: Evidence, job: str) -> Command:
    return checks.of_jobs(evidence, job)[0]


def change_command(job: str, **fields: object) -> Forgery:
    return lambda evidence: vars(first(evidence, job)).update(fields)


def repeat_command(job: str, **fields: object) -> Forgery:
    return lambda evidence: evidence.commands.append(replace(first(evidence, job), **fields))


def drop_command(job: str) -> Forgery:
    return lambda evidence: evidence.commands.remove(first(evidence, job))


def change_record(job: str, **fields: object) -> Forgery:
    return lambda evidence: evidence.history[first(evidence, job).run].update(fields)


def change_stored(old: str, new: str) -> Forgery:
    def forge(evidence: Evidence) -> None:
        run = first(evidence, "chatty").run
        evidence.stored[run] = evidence.stored[run].replace(old, new, 1)

    return forge


def prolong(*jobs: str) -> Forgery:
    def forge(evidence: Evidence) -> None:
        for command in checks.of_jobs(evidence, *jobs):
            command.ended = 1 << 60

    return forge


def log_again(line: int, follows_kill: bool) -> Forgery:
    def forge(evidence: Evidence) -> None:
        run = first(evidence, "chatty").run
        evidence.logs.append(Log(follows_kill, {run: [evidence.printed[run].splitlines()[line]]
                                                * (1 + follows_kill)}))

    return forge


def lose_logged_line(evidence: Evidence) -> None:
    run = first(evidence, "short").run
    for log in evidence.logs:
        log.printed.pop(run, None)


FORGERIES: list[tuple[str, checks.Check, Forgery]] = [
    ("a command that is cut off", checks.none_is_interrupted, change_command("long", ended=None)),
    ("a child that is cut off", checks.none_is_interrupted,
     change_command("background", has_child=True)),
    ("a run without a command", checks.none_is_interrupted, drop_command("short")),
    ("a run that starts twice", checks.none_starts_twice, repeat_command("short", due="other")),
    ("a slot that starts twice", checks.none_starts_twice, repeat_command("short", run=0)),
    ("a false failure", checks.statuses_are_true, change_record("background", status="failed")),
    ("another exit status", checks.statuses_are_true, change_command("short", outcome="256")),
    ("another signal", checks.statuses_are_true, change_command("short", outcome="HUP")),
    ("a lost result", checks.results_are_true, change_record("long", results={})),
    ("a lost piece of output", checks.stored_output_is_exact, change_stored("line 7 ", "")),
    ("doubled output", checks.stored_output_is_exact, change_stored(" in it", " in it in it")),
    ("a secret in the clear", checks.stored_output_is_exact, change_stored("***", workload.SECRET)),
    ("a line that the log lacks", checks.logged_output_is_exact, lose_logged_line),
    ("a line that a restart repeats", checks.logged_output_is_exact, log_again(-1, False)),
    ("a line that one daemon repeats", checks.logged_output_is_exact, log_again(-1, True)),
    ("a warning", checks.log_has_no_complaint,
     lambda evidence: evidence.logs[0].complaints.append("warning")),
    ("a pool that overflows", checks.pool_holds, prolong(*workload.POOLED)),
    ("runs that overlap", checks.overlap_holds, prolong("queueing")),
    ("a lost follower", checks.followers_run_once, drop_command("quick-follower")),
    ("a doubled follower", checks.followers_run_once, repeat_command("slow-follower")),
    ("a lost handler", checks.handlers_run_once, drop_command(workload.HANDLER)),
    ("a doubled handler", checks.handlers_run_once, repeat_command(workload.HANDLER)),
]


def copy_of(evidence: Evidence) -> Evidence:
    """As deep as a forgery reaches. A full copy of a long test's lines would take minutes."""
    return Evidence([replace(command) for command in evidence.commands], evidence.printed,
                    {run: dict(record) for run, record in evidence.history.items()},
                    dict(evidence.stored),
                    [replace(log, printed=dict(log.printed), complaints=list(log.complaints))
                     for log in evidence.logs])


def unnoticed(evidence: Evidence) -> Iterator[str]:
    for what, check, forge in FORGERIES:
        forged = copy_of(evidence)
        forge(forged)
        if not any(check(forged)):
            yield f"{check.__name__} does not notice {what}"
