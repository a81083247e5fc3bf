"""What Python does around a native table: it removes what stops it, and serves its pauses."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import InternalError, ResourceExhaustedError
from ..kernels.lists import WANTED
from ..kernels.runtime import entry, recycled
from ..kernels.runtime.calls import Buffer, Call, Storage
from ..kernels.runtime.entry import NOT_PAUSED, PAUSED_AFTER, RESUME_AT, Entry
from ..kernels.runtime.table import Place
from . import lists
from .errors import uninitialised
from .ir import ListSpec, Spec, Value
from .memory import at_least, private_array

MAX_RETRIES = 100  # one is enough, unless another thread reads a variable just then
PROGRESS_BYTES = 64  # at the start of the working memory of a table that pauses


class Arguments(NamedTuple):
    specs: Sequence[Spec]
    uses: Sequence[int]  # each one of entry.READ, READ_VARIABLE and WRITE_VARIABLE
    overwritten: Collection[int]  # the variables whose old value is never read, and so need none


def run_surely(enter: Entry, arguments: Arguments, *operands: Any) -> Sequence[np.ndarray]:
    """Call a table. It refuses a variable that has no array yet, or shares it with a tensor."""
    if (results := enter(*operands)) is not None:
        return results
    unset = []
    specs, uses, overwritten = arguments
    for index, (operand, use) in enumerate(zip(operands, uses)):
        if use != entry.READ and operand.array is None:
            if index not in overwritten:
                raise uninitialised(operand)
            unset.append(operand)
    try:
        for _ in range(MAX_RETRIES):
            for index in entry.refused(enter):
                _make_fit(operands[index], specs[index], uses[index])
            if (results := enter(*operands)) is not None:
                return results
        raise InternalError(f"A plan made for {specs} refuses its operands")
    finally:
        for variable in unset if results is None else ():
            variable.array = None  # a run that fails must not pass for an initializer


def _make_fit(operand: Any, spec: Spec, use: int) -> None:
    old = operand.array if isinstance(operand, Value) else operand
    if use == entry.WRITE_VARIABLE:
        # Copy on write: tensors that were read from the variable keep the old array.
        new = private_array(spec, 0 if old is None else old)
        if operand.array is old:  # unless another thread got there first
            operand.array = new
    elif type(spec) is Spec and not entry.fits(old, spec.dtype.numpy, spec.shape):
        raise InternalError(f"A plan made for {spec} was given {old!r}")


class Driver:
    """Runs a table that pauses, or that takes or gives lists.

    Other code runs during a pause, so this table cannot use the arena that plans share, and its
    results must outlast a call. All are its arguments: the real ones, the results, the other
    growing lists, and last the working memory.
    """

    def __init__(
        self,
        enter: Entry,
        jumps: Mapping[int, Call],
        arguments: Arguments,
        results: Sequence[Spec],
        buffers: Sequence[Buffer],
        places: Mapping[Storage, Place],
        working_bytes: int,
    ) -> None:
        self._enter = enter
        self._arguments = arguments
        self._results = results
        self._count = len(arguments.specs)
        self._own = buffers[self._count :]
        self._places = places
        self._working_bytes = working_bytes
        self._jumps = jumps
        self._lists = {n: x for n, x in enumerate(arguments.specs) if isinstance(x, ListSpec)}
        # The room that each growing list has needed so far, so that the next run starts with it.
        self._capacities = {n: 0 for n, x in enumerate(buffers) if x.storage.grows}

    def enter(self, *operands: Any) -> Sequence[np.ndarray] | None:
        """As a table's own entry: None, with nothing done, if the operands do not fit."""
        fits = len(operands) == self._count and not self._lists
        return self._drive(list(operands), self._enter) if fits else None

    def run(self, *operands: Any) -> Any:
        given = list(operands)
        for index, spec in self._lists.items():
            box: Any = getattr(given[index], "array", given[index])
            given[index] = lists.to_native(spec, box)
        return self._drive(given, self._surely)

    def _surely(self, *operands: Any) -> Sequence[np.ndarray]:
        return run_surely(self._enter, self._arguments, *operands)

    def _drive(self, arrays: list[Any], start: Callable[..., Any]) -> list[np.ndarray] | None:
        try:
            for buffer in self._own:
                arrays.append(self._allocate(buffer, len(arrays)))
            memory = at_least(self._working_bytes)
            progress = np.ndarray(2, np.int64, memory)
            progress[RESUME_AT] = 0
            while True:
                progress[PAUSED_AFTER] = NOT_PAUSED
                operands = arrays.copy()
                for index in self._capacities:
                    operands[index] = lists.header_of(arrays[index])
                if start(*operands, progress) is None:
                    return None
                if progress[PAUSED_AFTER] == NOT_PAUSED:
                    break
                self._serve(self._jumps[progress[PAUSED_AFTER]].on_pause, arrays, memory)
                start = self._surely
        except MemoryError:
            raise ResourceExhaustedError("There is no memory for the values of a loop") from None
        return [
            lists.from_native(spec, array) if isinstance(spec, ListSpec) else array
            for spec, array in zip(self._results, arrays[self._count :])
        ]

    def _allocate(self, buffer: Buffer, index: int) -> np.ndarray:
        if buffer.storage.grows:
            return lists.new_block(self._capacities[index])
        return recycled.allocator(buffer.storage.nbytes)(buffer.shape, buffer.dtype)

    def _serve(self, step: Callable[..., None] | None, arrays: list[Any], memory: Any) -> None:
        """Run a Python step on its buffers, or give room to the lists that want more."""

        def find(buffer: Buffer) -> Any:
            base, offset, _ = self._places[buffer.storage]
            if base <= self._count:
                return arrays[base - 1]
            return np.ndarray(buffer.shape, buffer.dtype, memory, offset)

        if step is not None:
            return step(find)
        for index in self._capacities:
            if wanted := int(lists.header_of(arrays[index])[WANTED]):
                arrays[index] = lists.new_block(wanted, arrays[index])
                self._capacities[index] = min(wanted, recycled.MAX_BYTES // 4)
