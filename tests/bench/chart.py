"""Draws each row's ratio and its target as an SVG bar chart, on a logarithmic scale."""

import math
from html import escape

from report import SHORT, Line
from rows import Ahead, Row

WIDTH, LABELS, MARGIN, LINE = 1030, 540, 56, 22  # pixels
GRID = (0.1, 0.3, 1, 3, 10, 30, 100)
TITLE = "How many times better than each peer rota is. A tick is a target; orange is short of it."
STYLE = """
text { font: 12px sans-serif; fill: #1f2328; dominant-baseline: central }
.page { fill: #fff } .grid { stroke: #d8dee4 } .level { stroke: #656d76 }
.target { stroke: #1f2328; stroke-width: 2 } .met { fill: #5b9bd5 } .short { fill: #e8833a }
"""


def x_of(ratio: float) -> float:
    """A ratio beyond the grid is drawn at its edge."""
    share = math.log(min(max(ratio, GRID[0]), GRID[-1]) / GRID[0], GRID[-1] / GRID[0])
    return round(LABELS + share * (WIDTH - LABELS - MARGIN), 1)


def text(x: float, y: float, words: str, anchor: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def upright(x: float, top: float, bottom: float, kind: str) -> str:
    return f'<path d="M{x} {top}V{bottom}" class="{kind}"/>'


def bar(row: Row, line: Line, y: int) -> list[str]:
    median = line.ratio.partition("×")[0]
    ratio = float(median.replace(",", ""))
    left, right = sorted((x_of(1), x_of(ratio)))
    shapes = [
        text(LABELS - 10, y, f"{row.title} · {row.peer}", "end"),
        f'<rect x="{left}" y="{y - 7}" width="{max(right - left, 1):.1f}" height="14" '
        f'class="{"short" if line.verdict == SHORT else "met"}"/>',
        text(WIDTH - 8, y, f"{median}×", "end"),
    ]
    if isinstance(row.target, Ahead):
        shapes.append(upright(x_of(row.target.factor), y - 9, y + 9, "target"))
    return shapes


def draw(lines: list[tuple[Row, Line]]) -> str:
    bars = [(row, line) for row, line in lines if line.ratio]
    height = (len(bars) + 3) * LINE
    shapes = [f'<rect width="{WIDTH}" height="{height}" class="page"/>',
              text(WIDTH / 2, LINE - 6, TITLE, "middle")]
    for ratio in GRID:
        shapes.append(text(x_of(ratio), 2 * LINE - 2, f"{ratio:g}×", "middle"))
        kind = "level" if ratio == 1 else "grid"
        shapes.append(upright(x_of(ratio), 2 * LINE + 8, height - 8, kind))
    for number, (row, line) in enumerate(bars, 3):
        shapes += bar(row, line, number * LINE)
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" role="img">',
        f"<title>{TITLE}</title>", f"<style>{STYLE}</style>", *shapes, "</svg>\n"])
