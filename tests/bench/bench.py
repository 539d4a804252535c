"""Measures rota beside its peers. Run it as `make bench BENCH_FLAGS='...'`."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import report
import setting
from programs import ROBFIG, build_robfig, find_missing
from table import TRIALS
from trials import Failure, Trial, run_trial

SAVED = Path("bench.json")


def group_of(trial: Trial) -> str:
    return trial.name.split("/")[0]


def read_arguments() -> argparse.Namespace:
    names = list(dict.fromkeys(map(group_of, TRIALS.values())))
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME",
                        help=f"run only these rows: {', '.join(names)}")
    parser.add_argument("--tiny", action="store_true",
                        help="check each side's work once, at a tiny size, and judge no figure")
    arguments = parser.parse_args()
    for name in set(arguments.names) - set(names):
        parser.error(f'there is no row "{name}"; the names are {", ".join(names)}')
    return arguments


def run(trials: list[Trial], tiny: bool) -> report.Results:
    missing = find_missing()
    trials = [trial for trial in trials if trial.needs not in missing]
    if ROBFIG not in missing and any(ROBFIG in trial.sides for trial in trials):
        build_robfig()
    results = report.Results(setting.describe(missing), missing, tiny, {})
    for number, trial in enumerate(trials, 1):
        print(f"[{number}/{len(trials)}] {trial.name}", file=sys.stderr)
        results.trials[trial.name] = run_trial(trial, tiny, missing)
    return results


def main() -> None:
    arguments = read_arguments()
    chosen = [trial for trial in TRIALS.values()
              if not arguments.names or group_of(trial) in arguments.names]
    results = run(chosen, arguments.tiny)
    tables = () if arguments.tiny else (report.main_table, report.growth_table)
    parts = (*tables, report.setting_list, report.summary)
    print("", *filter(None, (part(results) for part in parts)), sep="\n", end="")
    if not arguments.tiny:
        SAVED.write_text(json.dumps(asdict(results), indent=1))
        print(f"The figures are in {SAVED}; `make bench-page` puts them in docs/performance.md.")


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: {failure}")
