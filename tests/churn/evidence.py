"""Gathers what the commands have recorded of themselves, and what rota says of them."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import workload
from nodes import Node

Record = dict[str, Any]  # a run in the history, or a line of the log

LINE_START = '{"time":'


@dataclass
class Command:
    """One execution, by its own account. `began` and `ended` are line numbers in the ledger."""

    run: int
    began: int
    job: str
    node: str
    due: str
    given: str  # a follower's token from its leader, or the run that a handler is told of
    ended: int | None = None
    outcome: str = ""  # an exit status, or a signal's name
    token: str = ""
    has_child: bool = False  # in the background, and not yet at its end


@dataclass
class Log:
    """A node's lines from one kill to the next."""

    follows_kill: bool = False
    printed: dict[int, list[str]] = field(default_factory=dict)  # by run
    torn: int = 0  # lines whose end is missing, at its own end
    complaints: list[str] = field(default_factory=list)


@dataclass
class Evidence:
    commands: list[Command]
    printed: dict[int, str]  # by run: the command's own copy, with the secret masked
    history: dict[int, Record]
    stored: dict[int, str]  # by run: what `rota logs` prints
    logs: list[Log]  # each node's in their order


def read_ledger() -> list[Command]:
    commands: list[Command] = []
    latest: dict[str, Command] = {}
    for number, line in enumerate(Path("ledger").read_text().split("\n")[:-1]):
        event, run, *words = line.split()
        if event == "begin":
            latest[run] = Command(int(run), number, *words)
            commands.append(latest[run])
        elif event == "end":
            latest[run].ended = number
            latest[run].outcome, latest[run].token = words
        else:
            latest[run].has_child = event == "leaves"
    return commands


def is_complaint(line: Record) -> bool:
    """A warning that is about no outcome of a run, nor about a kill."""
    return (line["level"] in ("warning", "error") and "status" not in line
            and not line["message"].startswith("the last daemon was killed by SIGKILL"))


def take_line(logs: list[Log], line: Record) -> None:
    if line.get("output"):
        logs[-1].printed.setdefault(line.get("run", 0), []).append(line["message"])
    elif line["message"].startswith("the last daemon was killed"):
        logs.append(Log(follows_kill=True))
    if is_complaint(line):
        logs[-1].complaints.append(json.dumps(line))


def read_log(path: Path) -> list[Log]:
    """A kill can cut a write short, so a line need not begin after a newline."""
    before, *texts = path.read_text().split(LINE_START)
    logs = [Log(complaints=before.splitlines())]
    for text in texts:
        line, newline, rest = text.partition("\n")
        if newline:
            take_line(logs, json.loads(LINE_START + line))
        logs[-1].torn += not newline or (rest != "" and LINE_START.startswith(rest))
        logs[-1].complaints += [] if LINE_START.startswith(rest) else [rest]
    return logs


def gather(reader: Node, logs: list[Path]) -> Evidence:
    def read_stored(record: Record) -> tuple[int, str]:
        return record["id"], reader.ask("logs", record["job"], "--run", str(record["id"])).decode()

    history = {record["id"]: record for record in reader.ask_json("history")}
    printed = {int(path.name): path.read_text().replace(workload.SECRET, "***")
               for path in Path("printed").iterdir()}
    with ThreadPoolExecutor(2) as threads:
        stored = dict(threads.map(read_stored, (history[run] for run in printed if run in history)))
    return Evidence(read_ledger(), printed, history, stored,
                    [log for path in logs for log in read_log(path)])
