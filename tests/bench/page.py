"""Rewrites the generated parts of a page, and the chart beside it. Usage: page.py RESULTS PAGE"""

import json
import re
import sys
from pathlib import Path

import chart
import report

PARTS = {
    "summary": report.summary,
    "table": report.main_table,
    "growth": report.growth_table,
    "setting": report.setting_list,
}


def main(saved: Path, page: Path) -> None:
    if not saved.exists():
        sys.exit(f"there is no {saved}; run `make bench` first, with no BENCH_FLAGS")
    results = report.Results(**json.loads(saved.read_text()))
    marked = re.compile(r"(<!-- bench: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(marked.sub(lambda part: f"{part[1]}\n{PARTS[part[2]](results)}\n{part[3]}",
                               page.read_text()))
    page.with_suffix(".svg").write_text(chart.draw(results))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
