"""A plan as a table of kernel calls and buffers, and as a picture."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from ..compiler import memory
from ..compiler.ir import Node, Subgraph, Value
from ..compiler.plan import Program, operands_of
from ..compiler.segment import Segment
from ..kernels.runtime.calls import Call, Label, Storage
from ..kernels.runtime.table import Step
from .graphs import columns, connected, distinct
from .pictures import Box, View, draw


def storages(call: Call, written: bool) -> list[Storage]:
    """What a call reads or writes, apart from its own scratch."""
    chosen = (x.buffer.storage for x in call.operands if x.written == written)
    return list(dict.fromkeys(storage for storage in chosen if not storage.per_thread))


def describe(work: Any) -> str:
    """A part that is not native."""
    if isinstance(work, Node):
        return f"{work.op.name} in Python"
    return f"{len(work.subgraph.nodes)} nodes, planned when their shapes are known"


class PlanView(View):
    def __init__(
        self,
        subgraph: Subgraph,
        parts: Sequence[Segment | Node | Program],
        input_names: Sequence[str],
    ) -> None:
        self.parts = parts
        self._inputs = list(zip(subgraph.inputs, distinct(input_names)))

    def __str__(self) -> str:
        names = {id(value): name for value, name in self._inputs}
        lines = ["plan:"]
        numbers = (f"%{number}" for number in itertools.count(1))
        for work in self.parts:
            inputs, outputs = operands_of(work), work.outputs
            if isinstance(work, Segment):
                lines += _listing(work, outputs, names, numbers)
            else:
                names.update(zip(map(id, outputs), numbers))
                writes, reads = (
                    ", ".join(names.get(id(x), "constant") for x in xs) for xs in (outputs, inputs)
                )
                lines.append(f"  {describe(work)}: {writes} <- {reads}")
        return "\n".join(lines)

    def figure(self) -> Any:
        boxes = [Box(name, "variable" if x.is_variable else "input") for x, name in self._inputs]
        made_by: dict[Any, list[Box]] = {id(x): [box] for (x, _), box in zip(self._inputs, boxes)}
        for work in self.parts:
            inputs, outputs = operands_of(work), work.outputs
            if isinstance(work, Segment):
                boxes += _boxes(work, outputs, made_by)
            else:
                needs = [(box, repr(x.spec)) for x in inputs for box in made_by.get(id(x), ())]
                boxes.append(Box(describe(work), "forward", needs))
                made_by.update((id(x), boxes[-1:]) for x in outputs)
        return draw("plan", connected(boxes))


def _numbered(steps: Sequence[Step]) -> tuple[list[Step], dict[Call, int]]:
    """The steps that are no mere labels, and the number that a jump to each place goes to."""
    real: list[Step] = []
    numbers = {}
    for step in steps:
        numbers[step.calls[0]] = len(real) + 1
        real += [] if isinstance(step.calls[0], Label) else [step]
    return real, numbers


def _listing(
    segment: Segment, outputs: Sequence[Value], value_names: dict[int, str], numbers: Iterator[str]
) -> list[str]:
    steps = segment.steps()
    in_scratch, in_arena, arena_bytes = memory.assign(steps, segment.bases)
    names = {segment.buffer(x).storage: value_names[id(x)] for x in segment.inputs}
    buffers: list[list[str]] = []

    def name(storage: Storage) -> str:
        if storage.array is not None:
            return f"{storage.array.item():.4g}" if storage.array.size == 1 else "constant"
        if storage not in names:
            names[storage] = next(numbers)
            place = "a new array: a result"
            if storage in in_scratch:
                place = "a block at a time, in each thread's scratch"
            elif storage in in_arena:
                place = f"arena + {in_arena[storage]:,}"
            size = "a list that grows" if storage.grows else f"{storage.nbytes:,} bytes"
            buffers.append([names[storage], size, place])
        return names[storage]

    rows = []
    numbered, step_numbers = _numbered(steps)
    for number, step in enumerate(numbered, 1):
        for index, call in enumerate(step.calls):
            reads, writes = (", ".join(map(name, storages(call, w))) for w in (False, True))
            note = ""
            if call.target:
                note = "pauses for Python" if call.on_pause else f"to {step_numbers[call.target]}"
            elif index == 0 and step.block < step.items:
                note = f"in blocks of {step.block:,} of {step.items:,}"
                note += f", on {step.parallel} threads" * bool(step.parallel)
            rows.append(
                ["" if index else f"{number}.", call.label, call.name, f"{writes} <- {reads}", note]
            )
    value_names.update((id(x), name(buffer.storage)) for x, buffer in zip(outputs, segment.results))
    count = sum(len(step.calls) for step in numbered)
    summary = f"  one native call: {count} kernel calls, {arena_bytes:,} bytes of arena"
    return [summary, *columns(rows), *(["  buffers:", *columns(buffers)] if buffers else [])]


def _boxes(
    segment: Segment, outputs: Sequence[Value], made_by: dict[Any, list[Box]]
) -> Iterator[Box]:
    for value in segment.inputs:
        made_by[segment.buffer(value).storage] = made_by.get(id(value), [])
    for number, step in enumerate(_numbered(segment.steps())[0], 1):
        for call in step.calls:
            writes = storages(call, True)
            variables = [made_by[s][0].label for s in writes if s in segment.variables]
            kind = (
                "update"
                if variables
                else "backward"
                if call.source and call.source.gradient_of
                else "forward"
            )
            box = Box(f"{number}. {' '.join([call.label, *variables[:1]])}", kind)
            for storage in storages(call, False):
                if storage not in writes:
                    box.needs += [
                        (source, f"{storage.nbytes:,} B") for source in made_by.get(storage, ())
                    ]
            for storage in writes:
                if storage not in segment.variables:
                    made_by[storage] = [*made_by.get(storage, ()), box]
            yield box
    for value, buffer in zip(outputs, segment.results):
        made_by[id(value)] = made_by.get(buffer.storage, [])
