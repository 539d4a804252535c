"""The jobs of the soak, and how each of them has to end."""

MODES = ("loop", "thread", "process")

# A job in every mode: its keys, and the status of its runs.
IN_EVERY_MODE = {
    "count": ("every: 100ms, plugin: probe, with: {do: count, int: 50}", "ok"),
    "wait": ("every: 500ms, plugin: probe, with: {do: wait}", "ok"),
    "checkpoint": ("schedule: '*/5 * * * * *', plugin: probe, with: {do: checkpoint}, timeout: 1s",
                   "timeout"),
    "secret": ("every: 1s, plugin: probe, with: {do: secrets, text: {file: secret}}", "failed"),
    "flood": ("every: 5s, plugin: probe, with: {do: flood, size: 200K}", "ok"),
    "command": ("every: 2s, run: [cat], stdin: text, nice: 1", "ok"),
    "next": ("after: command-MODE, plugin: checksum, with: {dir: data, manifest: MODE.sums}", "ok"),
    "fail": ("every: 4s, run: exit 3, retry: {attempts: 2, delay: 0}, on-failure: page", "failed"),
    "missing": ("every: 2s, run: [./missing]", "failed"),
    "overrun": ("every: 4s, run: [sleep, '60'], timeout: 200ms, pool: narrow", "timeout"),
    "steered": ("plugin: probe, with: {do: sleep, duration: 1h}", "cancelled"),
}

JOBS = {
    f"{name}-{mode}": (f"mode: {mode}, {keys.replace('MODE', mode)}", status)
    for name, (keys, status) in IN_EVERY_MODE.items()
    for mode in MODES
} | {
    "crash": ("every: 4s, plugin: rogue, mode: process, with: {do: segfault}", "failed"),
    "page": ("plugin: probe, with: {do: info}, overlap: allow", "ok"),
}


def file_text(edition: int) -> str:
    """Each edition drops jobs, adds some under names that are new, and changes one."""
    jobs = {name: keys for name, (keys, _) in JOBS.items()}
    jobs["changing"] = f"every: 1s, mode: {MODES[edition % 3]}, run: [echo, '{edition}']"
    for mode in MODES:
        jobs[f"passing-{mode}-{edition}"] = f"every: 1s, mode: {mode}, run: [sleep, '0.5']"

    lines = ["history: {runs: 20, age: 30s}", "pools: {narrow: 2}", "jobs:"]
    return "\n".join(lines + [f"  {name}: {{{keys}}}" for name, keys in jobs.items()]) + "\n"
