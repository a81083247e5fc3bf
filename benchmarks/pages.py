"""The short page that docs/performance keeps for each suite.

A few rows are shown in full. Many are summed up by family, with the losses after them.
"""

import re
import statistics
from pathlib import Path

from . import report
from .report import Row, Run

FEW_ROWS = 20
CHARTED = "steps"  # the README shows its chart


def family_of(row: Row) -> str:
    return re.split("[:,]", row.ours.case)[0]


def by_family(rows: list[Row]) -> str:
    """The rows come worst first, and so do the families."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(family_of(row), []).append(row)

    def cells(family: str, members: list[Row]) -> list[str]:
        ratios = [row.ratio for row in members]
        summary = [f"{pick(ratios):.2f}×" for pick in (min, statistics.median, max)]
        return [family, str(len(ratios)), str(sum(ratio < 1 for ratio in ratios)), *summary]

    header = ["Family", "Cases", "Slower", "Lowest", "Median", "Highest"]
    return report.table(header, (cells(*family) for family in families.items()))


def page(run: Run) -> str:
    rows = [row for row in report.rows(run) if row.rival]
    parts = [*report.heading(run), "A ratio is the rival's time over minitf's, worst first."]
    if len(rows) <= FEW_ROWS:
        parts.append(report.ranking(rows))
    else:
        parts.append(by_family(rows))
        if losses := [row for row in rows if row.ratio < 1]:
            title = "The losses" if len(losses) <= FEW_ROWS // 2 else "The worst losses"
            parts += [f"### {title}", report.ranking(losses[: FEW_ROWS // 2])]
    return "\n\n".join(parts + report.problem_section(run)) + "\n"


def write(run: Run, folder: Path) -> None:
    if run.saved_peers:
        raise ValueError("A page takes only times that were measured side by side")
    (folder / f"{run.suite}.md").write_text(page(run), encoding="utf-8")
    if run.suite == CHARTED:
        report.write_chart(run, folder)
