"""A segment: a run of nodes with known shapes, lowered to kernel calls and entered natively."""

from __future__ import annotations

import copy
import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np

from ..kernels.lists import assign
from ..kernels.runtime import entry, interpreter, threads
from ..kernels.runtime.calls import Buffer, Call, Storage, constant, temporary
from ..kernels.runtime.compressed import Compressed
from ..kernels.runtime.table import Place, Step
from . import fusion, memory, settings
from .ir import ControlOp, ListSpec, Memo, Node, Subgraph, Value
from .lists import new_buffer
from .lowerings import lower, lower_once
from .running import PROGRESS_BYTES, Arguments, Driver, run_surely

# About what a compiled segment keeps alive beside its table: in all, and for each of these.
SEGMENT_BYTES, STORAGE_BYTES, JUMP_BYTES = 3072, 128, 3072

_spec_of, _size_of, _is_native = map(operator.attrgetter, ("spec", "size", "is_native"))


class NotNative(Exception):
    """Something in a branch or a loop has no kernels, or no fixed shape."""


class Segment:
    """Nodes are added one by one. Once compiled it has `enter`, which returns None unless the
    operands fit as they are, and `run`, which is the sure way."""

    enter: Any
    run: Callable[..., Sequence[np.ndarray]]
    nbytes: int

    def __init__(
        self,
        inputs: Sequence[Value] = (),
        uses: Counter[int] | None = None,
        memo: Memo | None = None,
    ) -> None:
        self._memo = memo
        self.inputs: list[Value] = []  # what it needs from outside
        self.outputs: Sequence[Value] = ()  # what it hands back
        self.results: list[Buffer] = []  # the buffers of those
        self.calls: list[Call] = []
        self.buffers: dict[int, Buffer] = {}  # by the id of the value
        self.bases: dict[Storage, int] = {}  # of the inputs and results
        self.variables: dict[Storage, int] = {}  # whether each is read or written
        self.overwritten: set[Storage] = set()  # the variables whose old value is never read
        # A storage may be changed in place when nothing else is still to read it.
        self.uses = uses or Counter()  # by the id of a value, how often the graph uses it
        self.readers: Counter[Storage] = Counter()
        self.steady: set[Storage] = set()  # what the loop that is being lowered never changes
        self.state: set[Storage] = set()  # what loops pass from turn to turn
        self._constants: dict[Storage, Value] = {}
        self.depth = 0  # of branches and loops
        self.loops = 0
        for value in inputs:
            self._add_input(value)

    def buffer(self, value: Value) -> Buffer:
        if buffer := self.buffers.get(id(value)):
            return buffer
        if not value.is_constant:
            return self._add_input(value)
        self.buffers[id(value)] = buffer = constant(value.array)
        self._constants[buffer.storage] = value
        return buffer

    def _add_input(self, value: Value) -> Buffer:
        self.inputs.append(value)
        self.buffers[id(value)] = buffer = new_buffer(value.spec)
        self.bases[buffer.storage] = len(self.inputs)
        return buffer

    def add(self, node: Node) -> bool:
        """Lower the node, if it has kernels for its operands."""
        if type(node.op) is ControlOp:
            return self._add_control(node)
        op = node.op
        operands = node.operands
        if op.lower is None or (operands is not node.inputs and not op.lowers_dynamic):
            return False
        specs = list(map(_spec_of, [*node.outputs, *operands]))
        if not all(map(_is_native, specs)):
            return False
        has_lists = ListSpec in map(type, specs)
        if has_lists and any(self._is_outside(x) for x in operands if type(x.spec) is ListSpec):
            return False  # Python changes a row of its own list in less time than it takes to copy
        inputs = list(map(self.buffer, node.inputs))
        outputs = list(map(new_buffer, specs[: len(node.outputs)]))
        attrs = node.attrs
        if op.lowers_dynamic:
            attrs = {key: self.buffer(x) if isinstance(x, Value) else x for key, x in attrs.items()}
        if op.lowers_wanted and self.uses:
            attrs = {**attrs, "wanted": tuple(self.uses[id(x)] > 0 for x in node.outputs)}
        before = []
        if op.in_place or (op.formula and self.state):
            outputs[0] = self._taken_over(node, inputs) or outputs[0]
        if op.in_place and outputs[0] is not inputs[0]:
            before = assign(outputs[0], inputs[0])
        if not (has_lists or any(map(_size_of, specs[: len(outputs) or 1]))):
            lowered = []
        elif has_lists or op.lowers_dynamic or self._memo is None:
            lowered = lower(node, outputs, inputs, attrs)
        else:
            lowered = lower_once(self._memo, node, outputs, inputs, attrs)
        if lowered is None:
            return False
        for index, value in enumerate(node.inputs):
            if value.is_variable:
                self.note_variable(inputs[index].storage, index < op.writes, op.overwrites)
        if type(lowered) is not list:  # a view, or a view and the calls that find it
            view, lowered = (lowered, []) if type(lowered) is Buffer else lowered
            if self._may_change(view):
                lowered = lowered + assign(outputs[0], view)
            else:
                outputs = [view]
        self.append(before + lowered, node)
        self.release(operands)
        self.bind(node.outputs, outputs)
        return True

    def _taken_over(self, node: Node, inputs: Sequence[Buffer]) -> Buffer | None:
        """An input's buffer for the result: that saves copying a list to change one row of it, or
        `total + x` back into a loop's state."""
        for position, (value, buffer) in enumerate(zip(node.inputs, inputs)):
            is_useful = position == 0 if node.op.in_place else buffer.storage in self.state
            if is_useful and value.spec is node.outputs[0].spec and self.is_free(buffer):
                return buffer
        return None

    def _is_outside(self, value: Value) -> bool:
        is_known = id(value) in self.buffers
        return not self.loops and (not is_known or self.buffer(value).storage in self.bases)

    def _may_change(self, view: Buffer) -> bool:
        """A view costs nothing. But that of a variable would change with it, and that of one row
        would force a copy of the whole list at the next write."""
        storage = view.storage
        is_steady = storage in self.steady or storage.array is not None
        return storage in self.variables or bool(view.shifts and not is_steady)

    def note_variable(self, storage: Storage, written: bool, overwritten: bool) -> None:
        if written and overwritten and storage not in self.variables and not self.depth:
            self.overwritten.add(storage)
        if written or storage not in self.variables:
            self.variables[storage] = entry.WRITE_VARIABLE if written else entry.READ_VARIABLE

    def append(self, calls: list[Call], node: Node) -> None:
        for call in calls:
            call.label = node.op.name
            call.source = node.source
            if call.error:
                call.error.blame = node.op, [x.spec for x in node.inputs], node.source
            if call.items:  # an empty batch may leave none
                self.calls.append(call)

    def bind(self, values: Iterable[Value], buffers: Iterable[Buffer]) -> None:
        for value, buffer in zip(values, buffers):
            self.buffers[id(value)] = buffer
            if self.uses:
                self.readers[buffer.storage] += self.uses[id(value)]

    def release(self, values: Iterable[Value]) -> None:
        """Each has been used once more."""
        if self.uses:
            self.readers.subtract(self.buffer(x).storage for x in values if not x.is_constant)

    def is_free(self, buffer: Buffer) -> bool:
        """Whether its one remaining reader may take it over."""
        storage = buffer.storage
        is_own = storage not in self.bases and storage.array is None
        return is_own and buffer.is_whole and self.readers[storage] == 1

    def _add_control(self, node: Node) -> bool:
        if not all(x.spec.known for x in node.inputs):
            return False
        if not all(x.spec.is_native for x in node.outputs):
            return False
        before = {name: copy.copy(part) for name, part in vars(self).items()}
        for value in node.inputs:
            if value.is_variable:
                self.note_variable(self.buffer(value).storage, False, False)
        self.depth += 1
        try:
            self.bind(node.outputs, node.op.emit(self, node))  # type: ignore[attr-defined]
        except NotNative:
            vars(self).update(before)
            return False
        self.depth -= 1
        return True

    def start(self, graph: Subgraph, buffers: Sequence[Buffer]) -> None:
        """Begin on a branch, or a part of a loop, whose inputs are in these buffers."""
        for key, count in count_uses(graph).items():
            self.uses[key] = count
        self.bind(graph.inputs, buffers)

    def hand_back(self, values: Sequence[Value]) -> None:
        """Make each value a new array, which no later run can touch."""
        self.outputs = values
        for value, buffer in [(value, self.buffer(value)) for value in values]:
            storage = buffer.storage
            if storage in self.bases or storage.array is not None or not buffer.is_whole:
                source, buffer = buffer, new_buffer(value.spec)
                self.calls += assign(buffer, source)
            self.results.append(buffer)
            self.bases[buffer.storage] = len(self.inputs) + len(self.results)

    def steps(self) -> list[Step]:
        """The calls, fused where no jump comes between them."""
        if "fuse" in settings.disabled or len(self.calls) == 1:
            return fusion.one_by_one(self.calls)
        steps: list[Step] = []
        start = 0
        for end, call in enumerate(self.calls):
            if type(call) is not Call:
                steps += fusion.fuse(self.calls[start:end], self.variables)
                steps += fusion.one_by_one([call])
                start = end + 1
        return steps + fusion.fuse(self.calls[start:], self.variables)

    def compile(self, compressed: bool = False) -> Segment:
        """Make the table, and let go of all that went into it."""
        steps = self.steps()
        buffers = [self.buffers[id(value)] for value in self.inputs]
        uses = [
            self.variables.get(x.storage, entry.READ_VARIABLE * value.is_variable)
            for value, x in zip(self.inputs, buffers)
        ]
        overwritten = {self.bases[storage] - 1 for storage in self.overwritten}
        arguments = Arguments(list(map(_spec_of, self.inputs)), uses, overwritten)
        used = dict.fromkeys(chain.from_iterable([call.uses for call in self.calls]))
        grown = [storage for storage in used if storage.grows and storage not in self.bases]
        growing = [Buffer(np.dtype(np.uint8), (), storage) for storage in grown]
        for buffer in growing:
            self.bases[buffer.storage] = len(self.bases) + 1
        has_lists = ListSpec in map(type, map(_spec_of, [*self.inputs, *self.outputs]))
        pauses = has_lists or bool(growing) or any(step.calls[0].toll > 1 for step in steps)

        in_scratch, in_arena, arena_bytes = memory.assign(steps, self.bases)
        is_shared = arena_bytes <= memory.ARENA_BYTES and not pauses
        base, start = (
            (0, memory.ARENA) if is_shared else (len(self.bases) + 1, PROGRESS_BYTES * pauses)
        )
        places: dict[Storage, Place] = {x: (number, 0, 0) for x, number in self.bases.items()}
        for storage, offset in in_arena.items():
            places[storage] = base, start + offset, 0
        for storage, offset in in_scratch.items():
            places[storage] = 0, memory.SCRATCH + offset, threads.SCRATCH_BYTES
        nbytes = SEGMENT_BYTES + STORAGE_BYTES * len(places if pauses else buffers)
        for storage in used:
            if storage.array is not None:
                places[storage] = 0, interpreter.data_of(storage.array), 0
                if type(self._constants.get(storage)) in (Value, NoneType):  # planning made it
                    nbytes += STORAGE_BYTES + storage.nbytes

        table: Any
        if pauses:
            buffers += *self.results, *growing
            # Of a block whose size may change, and of the working memory, it is shown the start.
            shown = [temporary(np.int64, [3]) if x.storage.grows else x for x in buffers]
            shown.append(temporary(np.int64, [2]))
            uses = uses + [entry.READ] * (len(shown) - len(uses))
            table = entry.make_entry(list(zip(shown, uses)), (), steps, places, pauses=True)
        else:
            working_bytes = 0 if is_shared else arena_bytes
            given = list(zip(buffers, uses))
            table = entry.make_entry(given, self.results, steps, places, working_bytes)
        words = table.__self__
        self.enter = Compressed(table) if compressed else table
        nbytes += (self.enter if compressed else words).nbytes + JUMP_BYTES * len(words.jumps)
        self.run = functools.partial(run_surely, self.enter, arguments)
        if pauses:
            specs, size = list(map(_spec_of, self.outputs)), start + arena_bytes
            driver = Driver(self.enter, words.jumps, arguments, specs, buffers, places, size)
            self.enter, self.run = driver.enter, driver.run
        self.__dict__ = {"enter": self.enter, "run": self.run, "nbytes": nbytes}
        return self


def count_uses(graph: Subgraph) -> Counter[int]:
    """For the id of each value, how often a node uses it or the graph returns it."""
    uses = Counter(id(x) for node in graph.nodes for x in node.operands)
    uses.update(map(id, graph.outputs))
    return uses
