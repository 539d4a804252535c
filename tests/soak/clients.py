"""What the soak's clients do to a daemon. Each visit fails unless it gets the right answer."""

import http.client
import itertools
import socket
import subprocess
from pathlib import Path
from typing import Callable

import workload

PATIENCE = 60  # seconds


class Clients:
    def __init__(self, folder: Path, port: int | None) -> None:
        self.folder = folder
        self.port = port
        self.editions = itertools.count(1)
        self.modes = itertools.cycle(workload.MODES)
        self.token = self.rota("web", "--token").strip() if port else ""

    def visits(self) -> list[Callable[[], None]]:
        by_socket = [self.look, self.steer, self.reload, self.walk_away, self.reload_a_bad_file]
        return by_socket + ([self.browse, self.misbehave_on_the_web] if self.port else [])

    def rota(self, *arguments: str, status: int = 0) -> str:
        done = subprocess.run(["rota", *arguments], cwd=self.folder, capture_output=True,
                              text=True, errors="replace", timeout=PATIENCE, check=False)
        if done.returncode != status:
            raise RuntimeError(f"rota {arguments} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def look(self) -> None:
        self.rota("status")
        self.rota("history", "--json")
        self.rota("logs", f"count-{next(self.modes)}")
        self.rota("status", "no-such-job", status=2)

    def steer(self) -> None:
        for mode in workload.MODES:
            for command in ("pause", "trigger", "resume", "cancel"):
                self.rota(command, f"steered-{mode}")

    def reload(self) -> None:
        (self.folder / "rota.yaml").write_text(workload.file_text(next(self.editions)))
        self.rota("reload")

    def reload_a_bad_file(self) -> None:
        (self.folder / "rota.yaml").write_text(workload.file_text(0) + "  bad: {shedule: never}\n")
        self.rota("reload", status=2)

    def walk_away(self) -> None:
        follow = b'{"operation": "logs", "arguments": {"job": "count-loop", "follow": true}}\n'
        for request in (follow, follow[:20], b"nonsense\n", b""):
            with socket.socket(socket.AF_UNIX) as client:
                client.settimeout(PATIENCE)
                client.connect(str(self.folder / "state" / "control.sock"))
                client.recv(100)
                client.sendall(request)
                if request.endswith(b"\n"):
                    client.recv(100)

    def fetch(self, path: str, status: int = 200, method: str = "GET", token: str = "",
              most: int | None = None) -> None:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, path, headers={"Authorization": f"Bearer {token or self.token}"})
        with connection.getresponse() as answer:
            answer.read(most)
        connection.close()
        if answer.status != status:
            raise RuntimeError(f"{method} {path} gave status {answer.status}")

    def browse(self) -> None:
        for path in ("/", "/metrics", "/healthz", "/api/v1/jobs", "/api/v1/runs?limit=200"):
            self.fetch(path)
        self.fetch("/api/v1/jobs/page/trigger?wait", method="POST")

    def misbehave_on_the_web(self) -> None:
        self.fetch("/api/v1/jobs", status=401, token="wrong")
        self.fetch("/api/v1/jobs/no-such-job", status=404)
        self.fetch("/api/v1/jobs/count-thread/logs?follow", most=10)
        with socket.create_connection(("127.0.0.1", self.port), PATIENCE) as client:
            client.sendall(b"GET /metr")
