"""Reads what a daemon and its supervisor hold, and judges whether that is flat."""

import contextlib
import os
import subprocess
from pathlib import Path

Sample = dict[str, int]

# How much each may rise. A leak of one descriptor for every ten reloads would be past it.
ALLOWANCE: Sample = {"both KiB": 256, "helpers KiB": 512, "descriptors": 4, "in helpers": 4,
                     "threads": 1, "children": 1}


def descriptors(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/fd"))


def own_memory(pid: int) -> int:
    """In KiB: the heap and the stacks, whether in memory or in swap, but no mapped file."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(("RssAnon", "VmSwap")))


def children(pid: int, *conditions: str) -> list[int]:
    found = subprocess.run(["pgrep", "-P", str(pid), *conditions], capture_output=True, check=False)
    return [int(word) for word in found.stdout.split()]


def threads(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/task"))


def take_sample(supervisor: int) -> Sample:
    """The supervisor and its daemon count as one. The daemon is its oldest child named rota."""
    both = [supervisor, *children(supervisor, "--oldest", "--exact", "rota")]
    helpers = [child for pid in both for child in children(pid) if child not in both]
    if len(both) < 2:
        raise RuntimeError("the supervisor has no daemon")
    sample = {"both KiB": sum(map(own_memory, both)), "helpers KiB": 0,
              "descriptors": sum(map(descriptors, both)), "in helpers": 0,
              "threads": sum(map(threads, both)), "children": len(helpers)}
    for helper in helpers:
        with contextlib.suppress(OSError):  # it has ended meanwhile
            sample["helpers KiB"] += own_memory(helper)
            sample["in helpers"] += descriptors(helper)
    return sample


def typical(samples: list[Sample]) -> Sample:
    """The lower quartile of each quantity: runs that are going add to it, and a leak lifts it."""
    return {name: sorted(sample[name] for sample in samples)[len(samples) // 4]
            for name in ALLOWANCE}


def rises(samples: list[Sample]) -> list[str]:
    """What is past its allowance from the second quarter to the last. The first is for warming."""
    quarter = len(samples) // 4
    before, after = typical(samples[quarter:2 * quarter]), typical(samples[-quarter:])
    return [f"{name} rose from {before[name]} to {after[name]}"
            for name, allowance in ALLOWANCE.items() if after[name] > before[name] + allowance]
