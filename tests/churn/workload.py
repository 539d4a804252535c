"""The jobs that run while daemons come and go."""

from pathlib import Path

COMMAND = Path(__file__).resolve().with_name("command.sh")
SECRET = "Zq7-swordfish-Xw9"
POOL_SIZE = 2

# Each job's kind of command, and its other keys.
SCHEDULED = {
    "short": ("short", "every: 100ms, overlap: allow"),
    "short-process": ("short", "every: 300ms, overlap: allow, mode: process"),
    "long": ("long", "every: 700ms, overlap: allow"),
    "long-process": ("long", "every: 900ms, overlap: allow, mode: process"),
    "chatty": ("chatty", "every: 2s"),
    "chatty-process": ("chatty", "every: 5s, delay: 1s, mode: process"),
    "background": ("background", "every: 800ms"),
    "background-process": ("background", "every: 1100ms, mode: process"),
    "skipping": ("long", "every: 200ms, overlap: skip"),
    "queueing": ("long", "every: 200ms, overlap: queue"),
    "pooled-1": ("long", "every: 300ms, pool: narrow"),
    "pooled-2": ("long", "every: 300ms, pool: narrow, overlap: queue"),
    "pooled-3": ("long", "every: 300ms, pool: narrow, mode: process"),
    "quick-leader": ("short", "every: 250ms, on-failure: handler"),
    "slow-leader": ("long", "every: 400ms, on-failure: handler"),
}

LEADER_OF = {"quick-follower": "quick-leader", "slow-follower": "slow-leader"}
HANDLER = "handler"
LASTING = "lasting"

JOBS = SCHEDULED | {
    follower: ("short", f"after: {leader}, overlap: allow, "
                        f"env: {{TOKEN: {{result: {leader}.token}}}}")
    for follower, leader in LEADER_OF.items()
} | {
    HANDLER: ("short", "overlap: allow"),
    LASTING: ("lasting", "at: startup, nodes: all"),
}

WITH_CHILD = {job for job, (kind, _) in JOBS.items() if kind == "background"}
POOLED = {job for job, (_, keys) in JOBS.items() if "pool:" in keys}
ONE_AT_A_TIME = {job for job, (_, keys) in SCHEDULED.items() if "overlap: allow" not in keys}


def write(folder: Path, seed: int, is_cluster: bool) -> None:
    """A cluster's database is the one that the PG variables name."""
    lines = ["history: {runs: 1000000, output: 4MiB}",
             f"pools: {{narrow: {POOL_SIZE}}}",
             "defaults: {env: {SECRET: {file: secret}}}",
             *["cluster: {url: 'postgresql://'}"] * is_cluster,
             "jobs:"]
    lines += [f"  {job}: {{run: [bash, '{COMMAND}', {kind}, '{seed}'], {keys}}}"
              for job, (kind, keys) in JOBS.items()]
    (folder / "rota.yaml").write_text("\n".join(lines) + "\n")
    (folder / "secret").write_text(SECRET)
    (folder / "ledger").touch()
    (folder / "printed").mkdir()
