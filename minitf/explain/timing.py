"""The time of each kernel, measured on its own, on the values that it would really be given."""

import copy
import timeit
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..base.dtypes import uint8
from ..base.errors import UnimplementedError
from ..compiler.ir import ListSpec, Node, Spec, Subgraph
from ..compiler.memory import private_array
from ..compiler.node import python_step
from ..compiler.plan import Program, operands_of
from ..compiler.segment import Segment
from ..kernels.runtime.calls import Buffer
from .graphs import columns
from .pictures import COLOURS, MAX_BOXES, TooLargeToDraw, View
from .plans import describe, storages


class Time(NamedTuple):
    op: str
    kernel: str
    is_backward: bool
    seconds: float


class Times(View):
    """Fused calls share blocks in the cache, so a real step is often quicker than this total."""

    def __init__(self, rows: list[Time]) -> None:
        self.rows, self.total = rows, sum(row.seconds for row in rows)

    def __str__(self) -> str:
        share = 100 / (self.total or 1)
        rows = [
            [x.op, x.kernel, f"{x.seconds * 1e6:10.2f} us", f"{x.seconds * share:3.0f}%"]
            for x in self.rows
        ]
        return "\n".join(
            ["times:", *columns([*rows, ["total", "", f"{self.total * 1e6:10.2f} us", ""]])]
        )

    def figure(self) -> Any:
        from matplotlib.figure import Figure

        if len(self.rows) > MAX_BOXES:
            raise TooLargeToDraw(len(self.rows))
        figure = Figure(figsize=(7.5, 0.9 + 0.18 * len(self.rows)), layout="constrained")
        axes = figure.subplots()
        colours = [COLOURS["backward" if row.is_backward else "forward"] for row in self.rows]
        places = range(len(self.rows))
        axes.barh(
            places,
            [row.seconds * 1e6 for row in self.rows],
            color=colours,
            edgecolor="#55606b",
            lw=0.5,
        )
        axes.set_yticks(places, [f"{row.op}: {row.kernel}" for row in self.rows], size=7)
        axes.set(xlabel="microseconds (backward kernels in red)", ylim=(len(self.rows), -1))
        return figure


def _seconds(run: Callable[[], Any]) -> float:
    repeats = max(1, min(200, int(2e-4 / max(timeit.timeit(run, number=1), 1e-7))))
    return min(timeit.repeat(run, number=repeats, repeat=5)) / repeats


def _view(buffer: Buffer) -> np.ndarray:
    return np.ndarray(buffer.shape, buffer.dtype, buffer.storage.array, buffer.offset)


def _time_segment(segment: Segment, operands: Sequence[Any]) -> Iterator[Time]:
    """Give every buffer an array of its own, so that each call can be run by itself."""
    used = [x.buffer for call in segment.calls for x in call.operands]
    arguments = list(map(segment.buffer, segment.inputs))
    for storage in {buffer.storage for buffer in (*used, *arguments, *segment.results)}:
        if storage.array is None and not storage.per_thread:
            storage.array = private_array(Spec(uint8, (storage.nbytes,)), 0)
    for value, buffer, operand in zip(segment.inputs, arguments, operands):
        if value.spec.dtype.has_kernels:
            _view(buffer)[...] = (
                operand.now() if value.is_variable else getattr(operand, "array", operand)
            )
    entering = _seconds(Segment().compile().enter)
    for call in segment.calls:
        alone = Segment()
        alone.calls = [call]
        run = alone.compile().enter
        written: list[Any] = [storage.array for storage in storages(call, True)]
        before = [array.copy() for array in written]
        seconds = max(_seconds(run) - entering, 0)
        for array, values in zip(written, before):  # so that an update happens just once
            array[...] = values
        run()
        yield Time(call.label, call.name, bool(call.source and call.source.gradient_of), seconds)
    for value, buffer, operand in zip(segment.inputs, arguments, operands):
        if value.is_variable and value.spec.dtype.has_kernels:
            operand.array = private_array(value.spec, _view(buffer))


def _refuse_effects(subgraph: Subgraph) -> None:
    for node in subgraph.nodes:
        for inner in node.subgraphs:
            _refuse_effects(inner)
        if node.op.effect and not (node.op.writes or node.op.may_be_native):
            raise UnimplementedError(
                f"Timing would repeat {node.op.name}, whose effect cannot be undone"
            )


def _is_straight(segment: Segment) -> bool:
    has_lists = any(isinstance(x.spec, ListSpec) for x in (*segment.inputs, *segment.outputs))
    return not (has_lists or any(call.target for call in segment.calls))


def time_parts(
    subgraph: Subgraph, parts: Iterable[Segment | Node | Program], operands: Sequence[Any]
) -> Times:
    _refuse_effects(subgraph)
    values = {
        id(x): copy.copy(given) if x.is_variable else given
        for x, given in zip(subgraph.inputs, operands)
    }
    rows: list[Time] = []
    for part in parts:
        given = [values.get(id(x), x.array) for x in operands_of(part)]
        outputs = part.outputs
        if isinstance(part, Segment) and _is_straight(part):
            rows += _time_segment(part, given)
            results: Sequence[Any] = [_view(buffer).copy() for buffer in part.results]
        else:
            if isinstance(part, Segment):  # how often each call runs depends on the values
                title, run = "native branches and loops, in all", part.compile().run
            else:
                title, run = describe(part), python_step(part) if isinstance(part, Node) else part
            results = run(*given)
            rows.append(Time(title, "", False, _seconds(partial(run, *given))))
        values.update(zip(map(id, outputs), results))
    return Times(rows)
