"""From measurements to a ranking, worst ratio first, as Markdown, JSON and a chart."""

import inspect
import json
import math
import os
import platform
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from .measuring import Measurement, distance
from .suites import SUITES


def describe_machine() -> str:
    processor, cores = platform.processor(), os.cpu_count()
    if platform.system() == "Linux":
        info = Path("/proc/cpuinfo").read_text(encoding="utf-8")
        names = re.findall(r"model name\s*: (.*)", info)[:1]
        vectors = [name for name in ("avx512f", "avx2", "asimd") if name in info.split()][:1]
        processor, cores = ", ".join(names + vectors), len(os.sched_getaffinity(0))
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    return f"{processor}, {cores} cores, {system}"


@dataclass
class Run:
    """Everything measured in one suite."""

    suite: str
    seed: int
    quick: bool = False
    passes: int = 1
    machine: str = field(default_factory=describe_machine)
    date: str = field(default_factory=lambda: f"{datetime.now():%Y-%m-%d %H:%M}")
    saved_peers: str = ""  # when and where the rivals were timed, if not in this run
    versions: dict[str, str] = field(default_factory=dict)
    measurements: list[Measurement] = field(default_factory=list)

    @classmethod
    def load(cls, path: Path) -> "Run":
        run = json.loads(path.read_text(encoding="utf-8"))
        return cls(**run | {"measurements": [Measurement(**m) for m in run["measurements"]]})

    def peers_only(self) -> "Run":
        """A new run that starts with this one's rivals, and says so."""
        return Run(
            self.suite,
            self.seed,
            self.quick,
            saved_peers=self.saved_peers or f"{self.date} (best of {self.passes}; {self.machine})",
            versions=dict(self.versions),
            measurements=[m for m in self.measurements if m.library != "minitf"],
        )

    def keep_best(self, more: list[Measurement]) -> None:
        """Add a pass. The faster of two times stays, but a failure in any pass is never hidden."""
        best: dict[tuple[str, str], Measurement] = {}
        for new in self.measurements + more:
            old = best.get((new.case, new.contender))
            if old is None or new.error or new.seconds < old.seconds:
                best[new.case, new.contender] = new
        self.measurements = list(best.values())

    def take_other_cases(self, earlier: "Run") -> None:
        """So that a suite can be timed a family at a time. A case never mixes two runs."""
        timed = {self.suite, *(m.case for m in self.measurements)}
        self.measurements += [m for m in earlier.measurements if m.case not in timed]
        self.versions = earlier.versions | self.versions
        self.quick, self.passes = self.quick or earlier.quick, min(self.passes, earlier.passes)

    def cases(self) -> dict[str, list[Measurement]]:
        """The successful measurements of each case."""
        cases: dict[str, list[Measurement]] = {}
        for measurement in self.measurements:
            if not measurement.error:
                cases.setdefault(measurement.case, []).append(measurement)
        return cases


class Row(NamedTuple):
    ours: Measurement
    rival: Measurement | None
    ratio: float  # above 1 where minitf is faster; infinite without a rival
    agrees: bool


def rows(run: Run) -> list[Row]:
    found = []
    for group in run.cases().values():
        yardsticks = {m.against for m in group}
        peers = [m for m in group if m.library != "minitf"]
        for ours in group:
            if ours.library != "minitf" or ours.contender in yardsticks:
                continue
            rivals = [m for m in group if m.contender == ours.against] or peers
            if rivals:
                rival = min(rivals, key=lambda m: m.seconds)
                agrees = distance(ours.samples, rival.samples) <= SUITES[run.suite].TOLERANCE
                found.append(Row(ours, rival, rival.seconds / ours.seconds, agrees))
            else:
                found.append(Row(ours, None, math.inf, True))
    return sorted(found, key=lambda row: row.ratio)


def problems(run: Run) -> list[str]:
    """Failed trials, and results that differ from those of a case's first rival."""
    found = [f"{m.case}: {m.contender} failed: {m.error}" for m in run.measurements if m.error]
    pairs = [(row.ours, row.rival) for row in rows(run) if row.rival]
    for group in run.cases().values():
        peers = [m for m in group if m.library != "minitf"]
        pairs += [(peer, peers[0]) for peer in peers[1:]]
    for one, other in pairs:
        if (gap := distance(one.samples, other.samples)) > SUITES[run.suite].TOLERANCE:
            found.append(f"{one.case}: {one.contender} is {gap:.2g} away from {other.contender}")
    return found


def figures(measurement: Measurement) -> str:
    seconds = measurement.seconds
    if seconds >= 0.1:
        text = f"{seconds:.2f} s"
    else:
        text = f"{seconds * 1e6:.3g} µs" if seconds < 1e-4 else f"{seconds * 1e6:,.0f} µs"
    if measurement.flops >= 1e8:  # below this, overheads set the time
        text += f", {measurement.flops / seconds / 1e9:.0f} GFLOP/s"
    if measurement.peak_bytes:
        text += f", {measurement.peak_bytes / 1e6:,.0f} MB"
    return text


def table(header: Sequence[str], body: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [header, ["---"] * len(header), *body])


def ranking(found: list[Row]) -> str:
    def cells(row: Row) -> list[str]:
        ours = [row.ours.case, row.ours.mode, figures(row.ours)]
        if row.rival is None:
            return [*ours, "none", "", "", ""]
        ratio = f"{row.ratio:.2f}×" if row.ratio >= 1 else f"**{row.ratio:.2f}× (slower)**"
        same = ("yes" if row.agrees else "**no**") if row.ours.samples else ""
        return [*ours, row.rival.contender, figures(row.rival), ratio, same]

    header = ["Case", "Mode", "minitf", "Rival", "Rival's time", "Ratio", "Same result"]
    return table(header, map(cells, found))


def all_times(run: Run) -> str:
    contenders = list(dict.fromkeys(m.contender for m in run.measurements if not m.error))
    body = []
    for case, group in run.cases().items():
        times = {m.contender: figures(m) for m in group}
        body.append([case, *(times.get(contender, "") for contender in contenders)])
    return table(["Case", *contenders], body)


def heading(run: Run) -> list[str]:
    versions = ", ".join(f"{name} {version}" for name, version in run.versions.items())
    method = f"Seed {run.seed}, best of {run.passes}{' (quick)' if run.quick else ''}, {run.date}."
    parts = [f"## {run.suite}", inspect.getdoc(SUITES[run.suite]) or ""]
    parts.append(f"{run.machine}. {versions}. {method}")
    if run.saved_peers:
        parts.append(f"**Not side by side:** the rivals' times were saved on {run.saved_peers}.")
    return parts


def markdown(run: Run, every_time: bool = True) -> str:
    parts = heading(run)
    if found := rows(run):
        parts += ["The ratio is the rival's time over minitf's, worst first.", ranking(found)]
    if every_time:
        parts += ["### Every time", all_times(run)]
    return "\n\n".join(parts + problem_section(run)) + "\n"


def problem_section(run: Run) -> list[str]:
    listed = "\n".join(f"- {failure}" for failure in problems(run))
    return ["### Problems", listed] if listed else []


def chart(run: Run, ranked: list[Row]) -> Figure:
    figure = Figure(figsize=(11, 1.4 + 0.2 * len(ranked)), layout="constrained")
    axes, places = figure.subplots(), range(len(ranked))
    colours = ["tab:blue" if row.ratio >= 1 and row.agrees else "tab:red" for row in ranked]
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}×")
    bars = axes.barh(places, [row.ratio - 1 for row in ranked], left=1, color=colours)
    axes.bar_label(bars, [f"{row.ratio:.2f}×" for row in ranked], padding=2, fontsize=8)
    names = [" · ".join(filter(None, [row.ours.case, row.ours.mode])) for row in ranked]
    axes.set_yticks(places, names, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(
        xlim=(min(1, ranked[0].ratio) / 2, max(1, ranked[-1].ratio) * 2),
        ylim=(len(ranked) - 0.4, -0.6),
        xlabel="rival's time over minitf's",
        title=run.suite + (" (rivals' times from an earlier run)" if run.saved_peers else ""),
    )
    return figure


def write(run: Run, folder: Path) -> None:
    path = folder / run.suite
    path.with_suffix(".json").write_text(json.dumps(asdict(run)), encoding="utf-8")
    path.with_suffix(".md").write_text(markdown(run), encoding="utf-8")
    write_chart(run, folder)


def write_chart(run: Run, folder: Path) -> None:
    path = folder / f"{run.suite}.png"
    path.unlink(missing_ok=True)
    if ranked := [row for row in rows(run) if row.rival]:
        chart(run, ranked).savefig(path, dpi=100)
