"""Keeps a daemon at work for a long time, and fails unless what it holds stays flat.

Usage: soak.py BUILD_FOLDER MINUTES
"""

import collections
import itertools
import json
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import gauge
import workload
from clients import PATIENCE, Clients

ROWS = 10
PACE = 0.5  # seconds from one client's visit to the next


def use_build(build: Path) -> None:
    os.environ.pop("ROTA_FILE", None)
    os.environ.pop("NOTIFY_SOCKET", None)
    os.environ |= {"PATH": f"{build}/stage/bindir:{os.environ['PATH']}",
                   "LD_LIBRARY_PATH": f"{build}/stage/libdir",
                   "ROTA_PLUGIN_PATH": f"{build}/tests/plugins/.libs", "ROTA_STATE": "state"}
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def start_daemon(folder: Path, has_web: bool) -> subprocess.Popen[bytes]:
    (folder / "data").mkdir()
    (folder / "data" / "file").write_text("some text\n")
    (folder / "secret").write_text("not for the log\n")
    (folder / "rota.yaml").write_text(workload.file_text(0))
    with open(folder / "log", "wb") as log:
        return subprocess.Popen(["rota", "run", "--log-format", "json", *["--web", "0"] * has_web],
                                cwd=folder, stderr=log)


def await_port(daemon: subprocess.Popen[bytes], log: Path) -> int | None:
    """Waits until the first run has ended. None if there is no web server."""
    deadline = time.monotonic() + PATIENCE
    while not re.search(r'"count-process".*"status":"ok"', text := log.read_text()):
        if daemon.poll() is not None or time.monotonic() > deadline:
            sys.exit(f"the daemon did not start:\n{text}")
        time.sleep(0.1)
    address = re.search(r"http://127\.0\.0\.1:(\d+)", text)
    return int(address[1]) if address else None


def print_row(*cells: object) -> None:
    print("".join(f"{cell:>13}" for cell in cells), flush=True)


def watch(pid: int, clients: Clients, minutes: float) -> list[gauge.Sample]:
    visits = itertools.cycle(clients.visits())
    start = time.monotonic()
    samples: list[gauge.Sample] = []

    print_row("minute", *gauge.ALLOWANCE)
    for row in range(1, ROWS + 1):
        first, minute = len(samples), minutes * row / ROWS
        while len(samples) == first or time.monotonic() < start + 60 * minute:
            next(visits)()
            time.sleep(PACE)
            samples.append(gauge.take_sample(pid))
        print_row(f"{minute:g}", *gauge.typical(samples[first:]).values())
    return samples


def judge_work(log: Path) -> list[str]:
    """A daemon that does nothing is flat too, so each job must mostly have ended as it should."""
    endings: dict[str, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    reloads = crashes = 0
    with open(log, encoding="utf-8") as lines:
        for line in map(json.loads, lines):
            reloads += line["message"].startswith(("reloaded", "not reloaded"))
            crashes += line["message"].startswith("the last daemon")
            if line.get("status") not in (None, "running", "skipped"):
                endings[line["job"]][line["status"]] += 1

    total = sum(endings.values(), collections.Counter[str]())
    print(f"{total.total()} runs {dict(total)}, {reloads} reloads")
    faults = [f"{job} ended {dict(endings[job])}, where it should end {status}"
              for job, (_, status) in workload.JOBS.items()
              if endings[job][status] <= 0.8 * endings[job].total()]
    return faults + [f"the daemon crashed {crashes} times"] * (crashes > 0)


def soak(build: Path, folder: Path, minutes: float) -> list[str]:
    daemon = start_daemon(folder, (build / "stage/libdir/rota/web.so").exists())
    try:
        samples = watch(daemon.pid, Clients(folder, await_port(daemon, folder / "log")), minutes)
    finally:
        daemon.send_signal(signal.SIGINT)
        status = daemon.wait(PATIENCE)
    ending = [f"the daemon exited with status {status}"] if status else []
    return gauge.rises(samples) + judge_work(folder / "log") + ending


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    use_build(build)
    with tempfile.TemporaryDirectory(prefix="rota-soak-") as folder:
        faults = soak(build, Path(folder), float(sys.argv[2]))
    if faults:
        sys.exit("\n".join(faults))
    print("flat")


if __name__ == "__main__":
    main()
