"""Rewrites the generated parts of a page, and the chart beside it. Usage: page.py RESULTS PAGE

Rows that the run has left out keep the figures that the page has.
"""

import json
import re
import sys
from pathlib import Path

import chart
import report
from rows import Row
from table import ROWS, TRIALS

MARKED = re.compile(r"(<!-- bench: (\w+) -->\n)(.*?)(<!-- end -->)", re.DOTALL)


def old_line(row: Row, table: str) -> report.Line | None:
    lines = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
    return next((report.Line(*cells) for cells in lines
                 if cells[:1] == [row.title] and cells[2].startswith(row.peer or "")), None)


def merged_lines(results: report.Results, table: str) -> list[tuple[Row, report.Line]]:
    lines = [(row, report.line_of(row, results) if row.trial.name in results.trials
              else old_line(row, table)) for row in ROWS]
    return [(row, line) for row, line in lines if line]


def merged_setting(results: report.Results, old: str) -> str:
    if all(name in results.trials or trial.needs in results.missing
           for name, trial in TRIALS.items()):
        return report.setting_list(results)
    names = dict.fromkeys(f"`{name.split('/')[0]}`" for name in results.trials)
    label = f"- The rows of {', '.join(names)}: "
    facts = (text for name, text in results.setting.items() if name != "Peers")
    kept = [line for line in old.strip().splitlines() if not line.startswith(label)]
    return "\n".join([*kept, label + "; ".join(facts)]) + "\n"


def main(saved: Path, page: Path) -> None:
    if not saved.exists():
        sys.exit(f"there is no {saved}; run `make bench` first")
    results = report.Results(**json.loads(saved.read_text()))
    old = {part[2]: part[3].strip() + "\n" for part in MARKED.finditer(page.read_text())}
    lines = merged_lines(results, old["table"])
    parts = {"table": report.table_of([line for _, line in lines]),
             "summary": report.count_targets([line for _, line in lines]),
             "growth": report.growth_table(results) or old.get("growth"),
             "setting": merged_setting(results, old.get("setting", ""))}
    page.write_text(MARKED.sub(lambda part: f"{part[1]}\n{parts[part[2]]}\n{part[4]}",
                               page.read_text()))
    page.with_suffix(".svg").write_text(chart.draw(lines))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
