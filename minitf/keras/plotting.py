"""`keras.utils.plot_model`: a box for each layer, one row below the layers that feed it."""

import io
import os
from collections import Counter
from typing import Any

from ..base import nest
from .config import one_of
from .symbolic import call_of

CELL = 3.2, 1.1  # the inches that a box has to itself, across and down


def _layout(model: Any) -> tuple[dict[Any, tuple[int, float]], list[tuple[Any, Any]]]:
    """The row and the place in it of each use of a layer, and the pairs joined by an arrow."""
    network = model._symbolic_network()
    if network is None:
        raise ValueError("plot_model needs a functional model, or a Sequential one that is built")
    rows, arrows = {x.node: 0 for x in nest.flatten(network.inputs)}, []
    for node in network.nodes:
        sources = [x.node for x in node.inputs if x.node in rows]
        rows.setdefault(node, 1 + max(map(rows.__getitem__, sources), default=0))
        arrows += [(source, node) for source in sources]
    widths, placed, places = Counter(rows.values()), Counter[int](), {}
    for node, row in rows.items():
        places[node] = row, placed[row] - (widths[row] - 1) / 2
        placed[row] += 1
    return places, arrows


class Picture:
    """A PNG image, which a notebook shows when it is the value of a cell."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def _repr_png_(self) -> bytes:
        return self.data


def plot_model(
    model: Any,
    to_file: Any = "model.png",
    show_shapes: bool = False,
    show_dtype: bool = False,
    show_layer_names: bool = True,
    rankdir: str = "TB",
    dpi: int = 96,
    show_layer_activations: bool = False,
    show_trainable: bool = False,
) -> Picture:
    """Draw a functional or a built Sequential model into `to_file`, and return the picture.

    `rankdir` is "TB" for top to bottom, or "LR" for left to right.
    """
    from matplotlib.figure import Figure

    goes_down = one_of(rankdir, ("tb", "lr"), "rankdir") == "tb"
    places, arrows = _layout(model)
    points = {n: (at, -row) if goes_down else (row, -at) for n, (row, at) in places.items()}
    limits = [(min(values) - 0.5, max(values) + 0.5) for values in zip(*points.values())]
    width, height = (inches * (high - low) for inches, (low, high) in zip(CELL, limits))
    figure = Figure((width, height))
    axes = figure.add_axes((0, 0, 1, 1), xlim=limits[0], ylim=limits[1])
    axes.axis("off")
    style: dict[str, Any] = {"ha": "center", "va": "center", "parse_math": False}
    boxes = {}
    for node, (x, y) in points.items():
        layer = call.layer if (call := call_of(node)) else None
        kind = type(layer).__name__ if layer else node.type
        lines = [f"{layer.name} ({kind})" if layer and show_layer_names else kind]
        lines += [str(output.spec.shape) for output in node.outputs if show_shapes]
        lines += [output.dtype.name for output in node.outputs if show_dtype]
        if show_layer_activations and (activation := getattr(layer, "activation", None)):
            lines += [getattr(activation, "__name__", type(activation).__name__)]
        if show_trainable and layer and layer.weights:
            lines += ["trainable" if layer.trainable else "frozen"]
        boxes[node] = axes.text(x, y, "\n".join(lines), bbox={"facecolor": "white"}, **style)
    for source, target in arrows:
        bend = 0.4 * (places[target][0] - places[source][0] > 1)  # around the boxes between
        bend *= -1 if places[source][1] > 0 else 1
        arrow = {"arrowstyle": "->", "connectionstyle": f"arc3,rad={bend}"}
        ends = {"patchA": boxes[source].get_bbox_patch(), "patchB": boxes[target].get_bbox_patch()}
        axes.annotate("", points[target], points[source], arrowprops=arrow | ends, zorder=1)
    if to_file is not None:
        figure.savefig(os.fspath(to_file), dpi=dpi)
    figure.savefig(png := io.BytesIO(), format="png", dpi=dpi)
    return Picture(png.getvalue())
