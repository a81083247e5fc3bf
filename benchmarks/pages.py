"""The short page that docs/performance keeps for each suite, and its row in the headline table.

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
    case = row.ours.case
    return case.split(":" if ":" in case else ",")[0]


def summary(rows: list[Row]) -> list[str]:
    ratios = [row.ratio for row in rows]
    spread = [f"{pick(ratios):.2f}×" for pick in (min, statistics.median, max)]
    return [str(len(ratios)), str(sum(ratio < 1 for ratio in ratios)), *spread]


def by_family(rows: list[Row]) -> str:
    """The rows come worst first, and so do the families."""
    families: dict[str, list[Row]] = {}
    for row in rows:
        families.setdefault(family_of(row), []).append(row)
    header = ["Family", "Cases", "Slower", "Lowest", "Median", "Highest"]
    return report.table(header, ([name, *summary(members)] for name, members in families.items()))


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


def with_headline(text: str, run: Run) -> str:
    """The main page, with new figures in the row that links to this suite's page."""
    figures = " | ".join(summary([row for row in report.rows(run) if row.rival]))
    link_and_rival = rf"^(\|[^|]*/{run.suite}\.md\) \|[^|]*\|).*$"
    return re.sub(link_and_rival, rf"\1 {figures} |", text, flags=re.MULTILINE)


def write(run: Run, folder: Path) -> None:
    (folder / f"{run.suite}.md").write_text(page(run), encoding="utf-8")
    if (main := folder.with_suffix(".md")).exists():
        main.write_text(with_headline(main.read_text(encoding="utf-8"), run), encoding="utf-8")
    if run.suite == CHARTED:
        report.write_chart(run, folder)
