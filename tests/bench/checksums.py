"""The workload of the checksum plugin, with its row."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from daemons import ROTA, STAGE, jobs_file
from programs import output_of
from rows import Ahead, Row
from trials import Figures, Measure, Size, Trial

OPENSSL = "openssl dgst"
MEBIBYTE = bytes(range(256)) * 4096


def hash_by_rota(file: Path) -> str:
    output_of(ROTA, "once", "sum", "-f", file, LD_LIBRARY_PATH=str(STAGE / "libdir"))
    return file.with_name("sums").read_text()


def hash_by_openssl(file: Path) -> str:
    return output_of("openssl", "dgst", "-sha256", "-r", file.parent / "tree/large")


def timed(hash_file: Callable[[Path], str]) -> Measure:
    """The whole process, on a file that is in the page cache. Its work is the digest's start."""

    def measure(size: Size) -> Figures:
        with jobs_file({"sum": "{plugin: checksum, with: {dir: tree, manifest: sums}}"}) as file:
            file.with_name("tree").mkdir()
            with (file.parent / "tree/large").open("wb", buffering=0) as large:
                large.writelines([MEBIBYTE] * size.count)
                os.fsync(large.fileno())
            began = time.monotonic_ns()
            digest = hash_file(file)
            return {"time": time.monotonic_ns() - began, "work": int(digest[:12], 16)}

    return measure


checksum = Trial("checksum", Size(1024), Size(1),
                 {"rota": timed(hash_by_rota), OPENSSL: timed(hash_by_openssl)}, None)

ROWS = [Row("`checksum` of 1 GiB", checksum, "time", OPENSSL, Ahead(0.9))]
