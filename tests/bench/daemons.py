"""Runs `rota run` from the staged install, and watches it from outside."""

import functools
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from programs import BUILT, PATIENCE
from trials import Failure

STAGE = Path("stage").resolve()
ROTA = STAGE / "bindir/rota"
PAGE = os.sysconf("SC_PAGE_SIZE")
MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND
SLICE = 5 * MILLISECOND
NO_STATE = "rota, no state"  # the side with `--state none`


class Stamp(NamedTuple):
    """A run of the stamp plugin."""

    job: str
    due: int
    began: int


@functools.cache
def read_instant(text: str) -> int:
    """From RFC 3339 in UTC, to nanoseconds."""
    seconds = datetime.fromisoformat(text.replace("Z", "+00:00")).timestamp()
    return round(seconds * 1000) * MILLISECOND


def sleep_until(instant: int) -> None:
    time.sleep(max(instant - time.time_ns(), 0) / SECOND)


@contextmanager
def jobs_file(jobs: dict[str, str], top: str = "") -> Iterator[Path]:
    """A file of these jobs, in a folder of its own. That is on a disk, which /tmp may not be."""
    with tempfile.TemporaryDirectory(prefix="rota-bench-", dir="/var/tmp") as folder:
        file = Path(folder, "rota.yaml")
        lines = "".join(f"  {name}: {keys}\n" for name, keys in jobs.items())
        file.write_text(f"timezone: UTC\n{top}\njobs:\n{lines}")
        yield file


class Daemon:
    """One `rota run`, which is ready inside `with` and has stopped cleanly after it.

    Its log, at the default level, and its stamps are files beside `file`, named after `node`.
    """

    def __init__(self, file: Path, history: bool, *flags: str, node: str = "node") -> None:
        self.base = file.with_name(node)
        self.state = self.base.with_suffix(".state") if history else "none"
        self.command = [ROTA, "run", file, "--state", self.state, "--node", node, *flags]
        self.environment = os.environ | {
            "LD_LIBRARY_PATH": str(STAGE / "libdir"),
            "ROTA_PLUGIN_PATH": str(BUILT / ".libs"),
            "STAMPS": str(self.base.with_suffix(".stamps")),
        }

    def __enter__(self) -> "Daemon":
        address = str(self.base.with_suffix(".notify"))
        environment = self.environment | {"NOTIFY_SOCKET": address}
        with (socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices,
              self.base.with_suffix(".log").open("w") as log):
            Path(address).unlink(missing_ok=True)
            notices.bind(address)
            self.launched = time.time_ns()
            self.process = subprocess.Popen(self.command, env=environment, stderr=log)
            try:
                self.wait_until(lambda: says_ready(notices))
            except BaseException:
                self.stop()
                raise
        self.ready = time.time_ns()
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if self.stop() != 0 and not error_type:
            raise self.failure(f"exited with status {self.process.returncode}")

    def stop(self) -> int:
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def failure(self, what: str) -> Failure:
        return Failure(f"the daemon {what}; its log ends:\n{self.log()[-2000:]}")

    def wait_until(self, condition: Callable[[], bool], pause: float = 0) -> None:
        deadline = time.monotonic() + PATIENCE
        while not condition():
            if self.process.poll() is not None:
                raise self.failure("has exited")
            if time.monotonic() > deadline:
                raise self.failure("takes too long")
            time.sleep(pause)

    def ask(self, *words: str) -> None:
        """Runs a command of live control, which has to succeed."""
        answer = subprocess.run([ROTA, *words, "--state", self.state], env=self.environment,
                                capture_output=True, text=True, timeout=10 * PATIENCE)
        if answer.returncode != 0:
            raise self.failure(f"refused {words[0]}: {answer.stderr}")

    def log(self) -> str:
        return self.base.with_suffix(".log").read_text()

    def stamps(self) -> list[Stamp]:
        """Once the daemon has stopped."""
        lines = map(str.split, self.base.with_suffix(".stamps").read_text().splitlines())
        return [Stamp(job, read_instant(due), int(began)) for job, due, began in lines]

    def processes(self) -> list[Path]:
        """The folders in /proc of the supervisor, and of the daemon, which is its child `rota`."""
        supervisor = Path(f"/proc/{self.process.pid}")
        children = (supervisor / f"task/{self.process.pid}/children").read_text().split()
        daemons = [child for child in (Path("/proc", pid) for pid in children)
                   if (child / "comm").read_text() == "rota\n"]
        if len(daemons) != 1:
            raise self.failure("is not its supervisor's child")
        return [supervisor, *daemons]

    def resident_bytes(self) -> int:
        """A page that both processes have counts twice."""
        return sum(status_number(each, "VmRSS") for each in self.processes()) * 1024

    def distinct_bytes(self) -> int:
        """The same, but such a page counts once, whichever other processes have it too."""
        return len({page for each in self.processes() for page in resident_pages(each)}) * PAGE

    def peak_bytes(self) -> int:
        return sum(status_number(each, "VmHWM") for each in self.processes()) * 1024

    def processor_time(self) -> int:
        """Of both processes and of their children that are alive, such as helpers."""
        return tree_time(Path(f"/proc/{self.process.pid}"))

    def switches(self) -> dict[str, int]:
        """How often each thread of both processes has left the processor."""
        return {
            thread.name: status_number(thread, "voluntary_ctxt_switches")
            + status_number(thread, "nonvoluntary_ctxt_switches")
            for process in self.processes() for thread in (process / "task").iterdir()
        }


def says_ready(notices: socket.socket) -> bool:
    notices.settimeout(0.5)
    try:
        return notices.recv(4096) == b"READY=1"
    except TimeoutError:
        return False


def tree_time(process: Path) -> int:
    """In nanoseconds, from the fields utime and stime of proc(5)."""
    user, system = (process / "stat").read_text().rpartition(")")[2].split()[11:13]
    children = (pid for thread in (process / "task").iterdir()
                for pid in (thread / "children").read_text().split())
    return ((int(user) + int(system)) * SECOND // os.sysconf("SC_CLK_TCK")
            + sum(tree_time(Path("/proc", pid)) for pid in children))


def resident_pages(process: Path) -> Iterator[tuple[str, int]]:
    """Names each by its file and offset, or else by its process and address. See proc(5)."""
    present, of_a_file = 1 << 63, 1 << 61
    with (process / "pagemap").open("rb", buffering=0) as pagemap:
        for mapping in (process / "maps").read_text().splitlines():
            addresses, _, offset, device, inode, *_ = mapping.split()
            first, end = (int(address, 16) // PAGE for address in addresses.split("-"))
            entries = os.pread(pagemap.fileno(), (end - first) * 8, first * 8)
            for number, entry in enumerate(memoryview(entries).cast("Q")):
                if entry & present and entry & of_a_file and inode != "0":
                    yield f"{device} {inode}", int(offset, 16) // PAGE + number
                elif entry & present:
                    yield process.name, first + number


def status_number(task: Path, name: str) -> int:
    return int(re.findall(rf"^{name}:\s*(\d+)", (task / "status").read_text(), re.MULTILINE)[0])
