"""Boxes and arrows in layers, drawn with matplotlib.

Each box goes one layer below the last box that it needs. A long arrow gets a bend in every layer
that it crosses, and then boxes and bends are moved towards their neighbours until little crosses.
"""

from __future__ import annotations

import io
import itertools
import os
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

MAX_BOXES = 400
COLOURS = {
    "input": "#ececec",
    "variable": "#fff1b8",
    "forward": "#cfe5ff",
    "backward": "#ffd3c9",
    "update": "#cdeccd",
    "control": "#e3d3f5",
}
LETTER, LAYER, GAP = 0.072, 0.62, 0.14  # inches


class View:
    """Something that prints as text, shows in a notebook, and saves as a picture."""

    def figure(self) -> Any:
        """The picture, as a matplotlib Figure."""
        raise NotImplementedError

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture in the format that the name ends in: .png, .svg or .pdf."""
        self.figure().savefig(path, dpi=110)

    def _repr_png_(self) -> bytes | None:
        try:
            figure = self.figure()
        except TooLargeToDraw:
            return None  # the notebook shows the text
        figure.savefig(image := io.BytesIO(), format="png", dpi=90)
        return image.getvalue()

    def __repr__(self) -> str:
        return str(self)


class TooLargeToDraw(ValueError):
    def __init__(self, count: int) -> None:
        super().__init__(f"{count} boxes are too many to draw (the limit is {MAX_BOXES}): print it")


@dataclass(eq=False)
class Box:
    label: str
    kind: str  # a key of COLOURS; empty for a bend in an arrow
    needs: list[tuple[Box, str]] = field(default_factory=list)  # and the label of each arrow
    layer: int = 0
    x: float = 0
    neighbours: list[Box] = field(default_factory=list)

    @property
    def width(self) -> float:
        return LETTER * max(len(self.label), 9) + 0.14 if self.kind else 0.0


def _assign_layers(boxes: list[Box]) -> None:
    users: dict[Box, list[Box]] = {box: [] for box in boxes}
    for box in boxes:
        box.layer = max((source.layer + 1 for source, _ in box.needs), default=0)
        for source, _ in box.needs:
            users[source].append(box)
    for box in reversed(boxes):  # then as low as each can go, so that inputs sit by their users
        box.layer = min((user.layer - 1 for user in users[box]), default=box.layer)
    for box in boxes:
        if not box.needs and not users[box]:
            box.layer = max(other.layer for other in boxes)


def _route(boxes: list[Box]) -> list[tuple[list[Box], str]]:
    """Each arrow as the boxes and bends that it passes. Arrows from one box share their bends."""
    bends: dict[tuple[Box, int], Box] = {}
    arrows = []
    for box in boxes:
        for source, label in box.needs:
            crossed = range(source.layer + 1, box.layer)
            path = [bends.setdefault((source, n), Box("", "", layer=n)) for n in crossed]
            arrows.append(([source, *path, box], label))
    for upper, lower in {pair: None for path, _ in arrows for pair in itertools.pairwise(path)}:
        upper.neighbours.append(lower)
        lower.neighbours.append(upper)
    return arrows


def _spread(layer: list[Box]) -> None:
    """Keep the boxes of a layer apart, moving them as little as possible from where they are."""
    layer.sort(key=lambda box: box.x)
    gaps = [(a.width + b.width) / 2 + GAP for a, b in itertools.pairwise(layer)]
    offsets = list(itertools.accumulate(gaps, initial=0.0))
    runs: list[list[float]] = []  # boxes that touch move as one, to the mean of their wishes
    for box, offset in zip(layer, offsets):
        runs.append([box.x - offset])
        while len(runs) > 1 and fmean(runs[-2]) > fmean(runs[-1]):
            runs[-2:] = [runs[-2] + runs[-1]]
    for box, offset, start in zip(layer, offsets, (fmean(run) for run in runs for _ in run)):
        box.x = start + offset


def _place(everything: list[Box]) -> None:
    by_layer = itertools.groupby(
        sorted(everything, key=lambda box: box.layer), lambda box: box.layer
    )
    layers = [list(group) for _, group in by_layer]
    for turn in range(60):
        for layer in layers[:: 1 if turn % 2 == 0 else -1]:
            middle = fmean(box.x for box in layer)
            for box in layer:
                # Following one side untangles the arrows; following both then straightens them.
                side = [
                    n for n in box.neighbours if turn >= 20 or (n.layer < box.layer) != turn % 2
                ]
                box.x = fmean(n.x for n in side) if side else box.x if box.neighbours else middle
            _spread(layer)


def draw(title: str, boxes: list[Box]) -> Any:
    """`boxes` are in an order in which each comes after those that it needs."""
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyArrowPatch, Patch
    from matplotlib.path import Path

    if len(boxes) > MAX_BOXES:
        raise TooLargeToDraw(len(boxes))
    _assign_layers(boxes)
    arrows = _route(boxes)
    everything = list(dict.fromkeys([*boxes, *(box for path, _ in arrows for box in path)]))
    _place(everything)
    left = min((box.x - box.width / 2 for box in everything), default=0) - 0.4
    right = max((box.x + box.width / 2 for box in everything), default=0) + 0.6
    width = max(right - left, 5.5)
    height = LAYER * max((box.layer for box in boxes), default=0) + 1.3
    figure = Figure(figsize=(width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(left, left + width), ylim=(height - 0.9, -0.9))
    axes.axis("off")
    text: dict[str, Any] = {
        "va": "center",
        "parse_math": False,
        "family": "monospace",
    }  # users' names stay text
    labelled: set[tuple[Box, str]] = set()
    for path, label in arrows:
        points = [(path[0].x, LAYER * path[0].layer + 0.1)]
        for box in path[1:]:
            x, y = box.x, LAYER * box.layer - (0.11 if box.kind else 0)
            middle = (points[-1][1] + y) / 2
            points += [(points[-1][0], middle), (x, middle), (x, y)]
        curve = Path(points, [Path.MOVETO] + [Path.CURVE4] * (len(points) - 1))
        colour = "#c4573f" if path[0].kind == "backward" else "#6b7785"
        axes.add_patch(
            FancyArrowPatch(path=curve, arrowstyle="-|>", mutation_scale=7, color=colour, lw=0.7)
        )
        if (path[0], label) not in labelled:
            below = 0.09 * sum(box is path[0] for box, _ in labelled)
            labelled.add((path[0], label))
            backing = {"fc": "white", "ec": "none", "pad": 0.4, "alpha": 0.85}
            axes.text(
                points[0][0] + 0.04,
                points[0][1] + 0.11 + below,
                label,
                size=6.5,
                bbox=backing,
                **text,
            )
    for box in boxes:
        style = {"boxstyle": "round,pad=0.35", "fc": COLOURS[box.kind], "ec": "#55606b", "lw": 0.6}
        axes.text(box.x, LAYER * box.layer, box.label, ha="center", size=8, bbox=style, **text)
    axes.text(left + 0.15, -0.7, title, size=10, weight="bold", **text)
    kinds = [kind for kind in COLOURS if any(box.kind == kind for box in boxes)]
    key = [Patch(facecolor=COLOURS[kind], edgecolor="#55606b", label=kind) for kind in kinds]
    axes.legend(
        handles=key,
        loc="upper left",
        bbox_to_anchor=(left, -0.6),
        bbox_transform=axes.transData,
        ncols=5,
        frameon=False,
        fontsize=7,
    )
    return figure
