"""The workload of files that arrive in a watched folder, with its row."""

import statistics
import time

from chains import ALLOWANCE, sync_bare
from daemons import MILLISECOND, Daemon, jobs_file
from rows import Ahead, Row
from trials import Figures, Size, Trial

SETTLE = 5 * MILLISECOND


def drop_files(size: Size) -> Figures:
    """From a file's close to its job's first step, less `settle`: the median, one at a time."""
    options = f"{{dir: ., match: '*.csv', settle: {SETTLE // MILLISECOND}ms}}"
    events = f"{{plugin: files, with: {options}}}"
    closed = []
    with jobs_file({"ingest": f"{{events: {events}, plugin: stamp}}"}) as file:
        with Daemon(file, history=True) as daemon:
            time.sleep(size.seconds)
            for number in range(size.count):
                with file.with_name(f"{number}.csv").open("wb", buffering=0) as arrival:
                    arrival.write(b"x")
                    closed.append(time.time_ns())
                time.sleep(0.03)
            daemon.wait_until(lambda: daemon.log().count(" ok in ") >= size.count, pause=0.1)
        delays = [stamp.began - close - SETTLE for stamp, close in zip(daemon.stamps(), closed)]
    return {"time": statistics.median(delays), "work": len(delays)}


arrival = Trial("files", Size(200, seconds=0.5), Size(5, seconds=0.1),
                {"rota": drop_files, ALLOWANCE: sync_bare}, lambda size: size.count)

ROWS = [
    Row("Daemon: from a file's close to its job's first step, less `settle`", arrival, "time",
        ALLOWANCE, Ahead(1)),
]
