"""Runs `rota run` in the current folder, and restarts or kills its daemon."""

import contextlib
import json
import os
import select
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

PATIENCE = 60  # seconds

Found = TypeVar("Found")


class Failure(Exception):
    """The test cannot go on."""


def wait_for(what: str, find: Callable[[], Found | None], pause: float = 0.05) -> Found:
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(pause)
    return found


def is_daemon(pid: str) -> bool:
    """The supervisor's other children are commands and helpers."""
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/cmdline").read_bytes().split(b"\0")[1:2] == [b"run"]
    return False


class Node:
    """Its state folder is ./NAME, and its log ./NAME.log."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.log = Path(f"{name}.log")
        self.kills_in_a_row = 0

    def start(self) -> None:
        with self.log.open("ab") as log:
            self.supervisor = subprocess.Popen(
                ["rota", "run", "--node", self.name, "--state", self.name, "--log-format", "json"],
                stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        self.await_daemon()

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int:
        self.supervisor.send_signal(how)
        try:
            return self.supervisor.wait(PATIENCE)
        finally:
            self.supervisor.kill()

    def launch(self, *words: str) -> subprocess.Popen[bytes]:
        return subprocess.Popen(["rota", *words, "--state", self.name], stdout=subprocess.PIPE,
                                stderr=subprocess.PIPE)

    def attempt(self, *words: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run(["rota", *words, "--state", self.name], capture_output=True,
                              timeout=PATIENCE, check=False)

    def ask(self, *words: str) -> bytes:
        done = self.attempt(*words)
        if done.returncode != 0:
            raise Failure(f"rota {' '.join(words)} failed on {self.name}: {done.stderr.decode()}")
        return done.stdout

    def ask_json(self, *words: str) -> Any:
        return json.loads(self.ask(*words, "--json"))

    def expect_supervisor(self) -> None:
        if self.supervisor.poll() is not None:
            raise Failure(f"{self.name} has exited with status {self.supervisor.returncode}")

    def answers(self) -> bool:
        self.expect_supervisor()
        return self.attempt("status").returncode == 0

    def await_daemon(self) -> None:
        wait_for(f"a daemon of {self.name} to answer", self.answers, 0.01)

    def open_daemon(self) -> int | None:
        """A pidfd, so that no later process with the same id can be hit."""
        self.expect_supervisor()
        parent = self.supervisor.pid
        children = Path(f"/proc/{parent}/task/{parent}/children").read_text().split()
        for pid in filter(is_daemon, children):
            with contextlib.suppress(ProcessLookupError):
                return os.pidfd_open(int(pid))
        return None

    def kill_daemon(self, delay: float = 0) -> None:
        """So many seconds after there is one. It may have left by itself meanwhile."""
        daemon = wait_for(f"a daemon of {self.name}", self.open_daemon, 0.001)
        time.sleep(delay)
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(daemon, signal.SIGKILL)
        select.select([daemon], [], [], PATIENCE)
        os.close(daemon)
        self.kills_in_a_row += 1

    def restart(self) -> None:
        self.ask("restart")
        self.kills_in_a_row = 0
