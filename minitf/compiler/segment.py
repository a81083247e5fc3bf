"""A segment: a run of nodes with known shapes, lowered to kernel calls and entered natively."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.errors import FailedPreconditionError, InternalError, OpError, ResourceExhaustedError
from ..kernels.copy import copy
from ..kernels.runtime import entry, threads
from ..kernels.runtime.calls import Buffer, Call, Storage, constant, temporary
from ..kernels.runtime.table import Place, Step
from . import fusion, memory, settings
from .ir import Node, Spec, Value, blame

MAX_RETRIES = 100  # one is enough, unless another thread reads a variable just then


def _new_buffer(spec: Spec) -> Buffer:
    return temporary(spec.dtype.numpy, spec.shape)


class Segment:
    def __init__(self, arguments: Sequence[Value] = ()) -> None:
        self.arguments: list[Value] = []  # what it needs from outside
        self.results: list[Buffer] = []  # what it allocates and hands back
        self.calls: list[Call] = []
        self.buffers: dict[int, Buffer] = {}  # by the id of the value
        self.bases: dict[Storage, int] = {}  # of the arguments and results
        self.variables: dict[Storage, int] = {}  # whether each is read or written
        self.overwritten: set[Storage] = set()  # the variables whose old value is never read
        for value in arguments:
            self._add_argument(value)

    def _add_argument(self, value: Value) -> None:
        self.arguments.append(value)
        self.buffers[id(value)] = buffer = _new_buffer(value.spec)
        self.bases[buffer.storage] = len(self.arguments)

    def buffer(self, value: Value) -> Buffer:
        if id(value) not in self.buffers:
            if value.is_constant:
                return constant(value.array)
            self._add_argument(value)
        return self.buffers[id(value)]

    def add(self, node: Node) -> bool:
        """Lower the node, if it has kernels for its operands."""
        op, specs = node.op, [value.spec for value in (*node.inputs, *node.outputs)]
        if op.lower is None or not node.is_static:
            return False
        if not all(spec.known and spec.dtype.has_kernels for spec in specs):
            return False
        inputs = [self.buffer(value) for value in node.inputs]
        outputs = [_new_buffer(value.spec) for value in node.outputs]
        is_empty = all(buffer.size == 0 for buffer in outputs or inputs[:1])
        lowered = [] if is_empty else op.lower(*outputs, *inputs, **node.attrs)
        if lowered is None:
            return False
        for index, (value, buffer) in enumerate(zip(node.inputs, inputs)):
            if value.is_variable:
                self._note_variable(buffer.storage, index < op.writes, op.overwrites)
        if isinstance(lowered, Buffer):
            # A view costs nothing, but a view of a variable would change with it.
            if lowered.storage in self.variables:
                lowered = copy(outputs[0], lowered)
            else:
                outputs, lowered = [lowered], []
        for call in lowered:
            call.label, call.source = op.name, node.source
            if call.error:
                call.error.blame = op, specs[: len(inputs)], node.source
        self.calls += lowered
        self.buffers.update(zip(map(id, node.outputs), outputs))
        return True

    def _note_variable(self, storage: Storage, written: bool, overwritten: bool) -> None:
        if written and overwritten and storage not in self.variables:
            self.overwritten.add(storage)
        if written or storage not in self.variables:
            self.variables[storage] = entry.WRITE_VARIABLE if written else entry.READ_VARIABLE

    def hand_back(self, values: Sequence[Value]) -> None:
        """Make each value a new array, which no later run can touch."""
        for buffer in [self.buffer(value) for value in values]:
            storage = buffer.storage
            whole = buffer.size * buffer.dtype.itemsize == storage.nbytes
            if storage in self.bases or storage.array is not None or not whole:
                source, buffer = buffer, temporary(buffer.dtype, buffer.shape)
                self.calls += copy(buffer, source)
            self.results.append(buffer)
            self.bases[buffer.storage] = len(self.arguments) + len(self.results)

    def steps(self) -> list[Step]:
        if "fuse" in settings.disabled or len(self.calls) == 1:
            return fusion.one_by_one(self.calls)
        return fusion.fuse(self.calls, self.variables)

    def compile(self, steps: Sequence[Step] | None = None) -> "Native":
        steps = self.steps() if steps is None else steps
        in_scratch, in_arena, arena_bytes = memory.assign(steps, self.bases)
        is_large = arena_bytes > memory.ARENA_BYTES
        arena = Place(len(self.bases) + 1, 0) if is_large else Place(0, memory.ARENA)
        places = {storage: Place(base, 0) for storage, base in self.bases.items()}
        for storage, offset in in_arena.items():
            places[storage] = Place(arena.base, arena.offset + offset)
        for storage, offset in in_scratch.items():
            places[storage] = Place(0, memory.SCRATCH + offset, threads.SCRATCH_BYTES)
        for storage in (x.buffer.storage for call in self.calls for x in call.operands):
            if storage.array is not None:
                places[storage] = Place(0, storage.array.ctypes.data)
        buffers = [self.buffers[id(value)] for value in self.arguments]
        uses = [
            self.variables.get(buffer.storage, entry.READ_VARIABLE if v.is_variable else entry.READ)
            for v, buffer in zip(self.arguments, buffers)
        ]
        arguments, own_arena = list(zip(buffers, uses)), arena_bytes * is_large
        return Native(
            self, entry.make_entry(arguments, self.results, steps, places, own_arena), uses
        )


class Native:
    """A compiled segment. `enter` is the bare native function; `run` also removes what stops it."""

    def __init__(self, segment: Segment, enter: Any, uses: list[int]) -> None:
        self.enter, self.uses = enter, uses
        self.nbytes = 2048 + 2 * enter.__self__.nbytes
        self.specs = [value.spec for value in segment.arguments]
        storages = [segment.buffers[id(value)].storage for value in segment.arguments]
        self.overwritten = [storage in segment.overwritten for storage in storages]

    def run(self, *operands: Any) -> Any:
        if (results := self.enter(*operands)) is None:
            unset = [x for x, first in zip(operands, self.overwritten) if first and x.array is None]
            try:
                results = self._retry(operands)
            finally:
                for variable in unset if results is None else ():
                    variable.array = None  # a run that fails must not pass for an initializer
        return results

    def _retry(self, operands: Sequence[Any]) -> Any:
        for variable, use, overwritten in zip(operands, self.uses, self.overwritten):
            if use != entry.READ and variable.array is None and not overwritten:
                raise uninitialised(variable)
        for _ in range(MAX_RETRIES):
            for index in entry.refused(self.enter):
                self._make_fit(operands[index], self.specs[index], self.uses[index])
            if (results := self.enter(*operands)) is not None:
                return results
        raise InternalError(f"A plan made for {self.specs} keeps refusing its operands")

    @staticmethod
    def _make_fit(operand: Any, spec: Spec, use: int) -> None:
        old = operand.array if isinstance(operand, Value) else operand
        if use == entry.WRITE_VARIABLE:
            # Copy on write: tensors that were read from the variable keep the old array.
            new = private_array(spec, 0 if old is None else old)
            if operand.array is old:  # unless another thread got there first
                operand.array = new
        elif not entry.fits(old, spec.dtype.numpy, spec.shape):
            raise InternalError(f"A plan made for {spec} was given {old!r}")


class _Block(np.ndarray):
    """NumPy points a view at the array that owns the memory, unless that is of another class."""


def private_array(spec: Spec, values: Any) -> np.ndarray:
    """An array for a variable: aligned to a cache line, and the base of any view taken of it."""
    if not spec.dtype.has_kernels:
        return np.array(values, spec.dtype.numpy)
    try:
        block = _Block(spec.size * spec.dtype.size + 64, np.uint8)
    except MemoryError:
        raise ResourceExhaustedError(f"There is no memory for a variable of {spec}") from None
    array = np.ndarray(spec.shape, spec.dtype.numpy, block, -block.ctypes.data % 64)
    array[...] = values
    return array


def uninitialised(variable: Any) -> OpError:
    return FailedPreconditionError(
        f"Attempting to use uninitialized value {variable.name}. "
        "Run its initializer in this session first."
    )


class Complaint:
    """What a checking kernel calls with the bad value. It raises, naming the op."""

    blame: Any

    def __init__(self, error: type[OpError], message: str) -> None:
        self.error, self.message = error, message

    def __call__(self, value: int) -> None:
        raise blame(self.error(self.message.format(value)), *self.blame)
