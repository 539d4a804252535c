"""Finds and runs the sides that are programs. sides/side.h describes how they are called."""

import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

import postgres
from trials import Failure, Figures, Measure, Size

SOURCE = Path(__file__).resolve().parent
BUILT = Path("tests/bench").resolve()  # the benchmark runs in the build folder
GOPATH = Path("/usr/share/gocode")
PATIENCE = 600  # seconds
ROBFIG = "robfig/cron"
GRAPHILE = "graphile-worker"

COMMANDS = {
    "rota": [BUILT / "sides/rota"],
    "GLib": [BUILT / "sides/glib"],
    "bare": [BUILT / "sides/bare"],
    "libuv": [BUILT / "sides/libuv"],
    "libev": [BUILT / "sides/libev"],
    ROBFIG: [BUILT / "sides/robfig"],
    "React": ["node", SOURCE / "sides/react.js"],
    GRAPHILE: ["node", SOURCE / "sides/graphile.js"],
}


def find_missing() -> dict[str, str]:
    """The peers that cannot run here, with how to get each."""
    has_react = shutil.which("node") and (SOURCE / "node_modules/scheduler").is_dir()
    has_graphile = shutil.which("node") and (SOURCE / "node_modules" / GRAPHILE).is_dir()
    has_robfig = shutil.which("go") and (GOPATH / "src/github.com/robfig/cron").is_dir()
    needs = {
        "libuv": ((BUILT / "sides/libuv").exists(), "install libuv1-dev, and configure again"),
        "libev": ((BUILT / "sides/libev").exists(), "install libev-dev, and configure again"),
        "React": (has_react, "install Node.js, and run npm ci in tests/bench"),
        GRAPHILE: (has_graphile, "install Node.js, and run npm ci in tests/bench"),
        ROBFIG: (has_robfig, "install golang-go and golang-github-robfig-cron-dev"),
        postgres.NAME: (postgres.is_there(), postgres.ADVICE),
    }
    return {peer: advice for peer, (found, advice) in needs.items() if not found}


def output_of(*command: object, **environment: str) -> str:
    words = [str(word) for word in command]
    try:
        return subprocess.run(words, env=os.environ | environment, stdout=subprocess.PIPE,
                              text=True, check=True, timeout=PATIENCE).stdout
    except subprocess.SubprocessError as error:
        raise Failure(error) from error


def build_robfig() -> None:
    output_of("go", "build", "-o", BUILT / "sides/robfig", SOURCE / "sides/robfig.go",
              GO111MODULE="off", CGO_ENABLED="0", GOPATH=str(GOPATH))


def run_passes(side: str, workload: str, count: int, passes: int,
               *arguments: object) -> list[Figures]:
    lines = output_of(*COMMANDS[side], workload, count, passes, *arguments).splitlines()
    if len(lines) != passes:
        raise Failure(f"{side} made {len(lines)} passes, not {passes}")
    return [json.loads(line) for line in lines]


def cold(workload: str, *sides: str) -> dict[str, Measure]:
    """One pass in a new process: for memory, and for what follows the clock."""

    def measure(side: str) -> Measure:
        return lambda size: run_passes(side, workload, size.count, 1, size.seconds)[0]

    return {side: measure(side) for side in sides}


def median_of(side: str, passes: list[Figures]) -> Figures:
    if len({figures["work"] for figures in passes}) > 1:
        raise Failure(f"{side} did not do the same work in each pass")
    return {name: statistics.median_low(figures[name] for figures in passes) for name in passes[0]}


def warm(workload: str, *sides: str, arguments: tuple[str, ...] = ()) -> dict[str, Measure]:
    """The median of several passes, after one that warms up caches, allocators and the JIT."""

    def measure(side: str, size: Size) -> Figures:
        passes = max(1, min(500_000 // size.count, 15))
        return median_of(side, run_passes(side, workload, size.count, 1 + passes, *arguments)[1:])

    return {side: lambda size, side=side: measure(side, size) for side in sides}
