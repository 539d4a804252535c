"""Describes the machine and the software that a run measures."""

import json
import os
import platform
import re
from datetime import date
from pathlib import Path

import postgres
from programs import GRAPHILE, SOURCE, output_of


def describe_machine() -> str:
    processor = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"^model name\s*: (.*)", processor, re.MULTILINE) or [platform.machine()]
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kind = "a virtual machine, " if "hypervisor" in processor.split() else ""
    kernel = re.split(r"[^\d.]", platform.release())[0]
    return f"{kind}{model[0]}, {os.cpu_count()} cores, {memory:.0f} GiB, Linux {kernel}"


def version_of(package: str) -> str:
    return output_of("pkg-config", "--modversion", package).strip()


def ask_compiler(*arguments: str) -> str:
    return output_of(*os.environ["CC"].split(), *arguments)


def libev_version() -> str:
    """libev has no pkg-config file."""
    macros = ask_compiler("-E", "-dM", "-include", "ev.h", "-xc", os.devnull)
    parts = dict(re.findall(r"#define EV_VERSION_(\w+) (\d+)", macros))
    return f"{parts['MAJOR']}.{parts['MINOR']}"


def npm_version(package: str) -> str:
    return json.loads((SOURCE / "node_modules" / package / "package.json").read_text())["version"]


def describe_peers(missing: dict[str, str]) -> str:
    peers = {
        "GLib": lambda: version_of("glib-2.0"),
        "libyaml": lambda: version_of("yaml-0.1"),
        "libuv": lambda: version_of("libuv"),
        "libev": libev_version,
        "React": lambda: f"(scheduler {npm_version('scheduler')}) on Node.js "
        + output_of("node", "--version").strip().lstrip("v"),
        "robfig/cron": lambda: "on Go " + output_of("go", "env", "GOVERSION").strip().lstrip("go"),
        GRAPHILE: lambda: npm_version(GRAPHILE),
        postgres.NAME: postgres.version,
    }
    return ", ".join(f"{peer} {peers[peer]()}" for peer in peers if peer not in missing)


def describe(missing: dict[str, str]) -> dict[str, str]:
    compiler = ask_compiler("--version").splitlines()[0]
    return {
        "Date": date.today().isoformat(),
        "Machine": describe_machine(),
        "Compiler": f"{compiler}, with `{os.environ['CFLAGS']}`",
        "Peers": describe_peers(missing),
    }
