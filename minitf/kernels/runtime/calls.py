"""A call: one kernel, on buffers whose addresses are not decided yet.

Every kernel has the C signature `kernel(count, arguments)` and does `count` independent *items*
of work: rows, images, or single values. An operand says how many bytes it moves on from one item
to the next, so the runner can hand any range of items to any thread by moving the pointers.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

# The types of a call's arguments, nested as they are: a dtype's name for a pointer, or None.
Layout = tuple[Any, ...]

# How a call uses a storage. It is SHARED unless the call's items divide it among them, in order.
WRITTEN, SHARED = 1, 2

_new: Any = tuple.__new__  # a named tuple in a third of the time that its own constructor takes
_are_ints = {int}.issuperset


class Storage:
    """A block of bytes. The compiler decides where it lives, unless `array` already holds it."""

    __slots__ = ("nbytes", "array", "per_thread", "grows")

    def __init__(self, nbytes: int, array: np.ndarray | None = None) -> None:
        self.nbytes = nbytes
        self.array = array
        self.grows = False  # True for a list whose length only a run can tell
        self.per_thread = False  # True for scratch, of which each thread has its own


class Buffer(NamedTuple):
    """A row-major array somewhere in a storage."""

    dtype: np.dtype
    shape: tuple[int, ...]
    storage: Storage
    offset: int = 0  # in bytes
    # For a place that a run decides, such as x[i]: int64 scalars, each with the bytes it counts.
    shifts: tuple[tuple[Buffer, int], ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def strides(self) -> tuple[int, ...]:
        """How many values apart the neighbours along each axis are."""
        return _strides(self.shape)

    def view(self, shape: Sequence[int], start: int = 0) -> Buffer:
        """The same memory from value number `start` on, in another shape."""
        offset = self.offset + start * self.dtype.itemsize
        return _new(Buffer, (self.dtype, tuple(shape), self.storage, offset, self.shifts))

    def shifted(self, count: Buffer, stride: int) -> Buffer:
        """The same, moved on by `stride` values as many times as `count` says when it is used."""
        return self._replace(shifts=(*self.shifts, (count, stride * self.dtype.itemsize)))

    @property
    def grows(self) -> bool:
        """Whether it is a list whose length only a run can tell, and not just a row of one."""
        return self.storage.grows and not self.shifts

    @property
    def is_whole(self) -> bool:
        """Whether it is all that its storage holds."""
        fills = self.storage.grows or self.size * self.dtype.itemsize == self.storage.nbytes
        return fills and not self.shifts

    def read(self, step: int = 0) -> Operand:
        """As an input that moves on by `step` values an item; 0 shares it among the items."""
        return _new(Operand, (self, step * self.dtype.itemsize, False))

    def write(self, step: int = 0) -> Operand:
        return _new(Operand, (self, step * self.dtype.itemsize, True))


@functools.lru_cache(256)
def _strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Operand(NamedTuple):
    buffer: Buffer
    step: int  # bytes an item
    written: bool


def temporary(dtype: Any, shape: Sequence[int]) -> Buffer:
    dtype = np.dtype(dtype)
    return _new(Buffer, (dtype, tuple(shape), Storage(math.prod(shape) * dtype.itemsize), 0, ()))


def constant(value: Any, dtype: Any = None) -> Buffer:
    array = np.asarray(value, dtype, order="C")
    return _new(Buffer, (array.dtype, array.shape, Storage(array.nbytes, array), 0, ()))


def scratch(dtype: Any, size: int) -> Operand:
    """Working room for one run of a kernel."""
    dtype = np.dtype(dtype)
    storage = Storage(size * dtype.itemsize)
    storage.per_thread = True
    return _new(Operand, (_new(Buffer, (dtype, (size,), storage, 0, ())), 0, True))


class Call:
    """`factory(*settings)` makes the kernel, which gets `arguments`: operands, ints and tuples."""

    label = "Copy"  # for a printed plan: what the call is for, and where that came from
    source: Any = None
    fallbacks: Sequence[Call] = ()
    target: Call | None = None  # where the table goes on, if the kernel returns non-zero
    is_preparation = False  # of weights, which fusion does as early as it can
    is_padding = False  # of a batch, which fusion does as late as it can
    toll = 0  # the nanoseconds that such a jump counts as, towards the next pause
    on_pause: Callable[..., None] | None = None  # what Python does if this jump pauses the table
    shifts: Sequence[tuple[int, Buffer, int]] = ()  # which word, the count, and the bytes it counts
    _moves: Mapping[Storage, Storage] | None = None

    def __init__(
        self,
        kernel: tuple[Any, ...],
        items: int,
        arguments: tuple[Any, ...],
        cost: float,
        grain: int = 1,
        error: Any = None,
    ) -> None:
        self.factory = kernel[0]
        self.settings = kernel[1:]
        self.items = items
        self.cost = cost  # a rough guess of the whole call's time, in nanoseconds
        self.grain = grain  # the kernel is inefficient on fewer items at a time
        self.error = error  # a checking kernel raises by calling this with the bad value
        # The arguments laid flat. Where `pointers` says, a word is to be an address in a storage.
        self.words: list[int] = []
        self.pointers: list[int] = []
        self.storages: list[Storage] = []
        self.steps: list[int] = []
        operands: list[Operand] = []
        self.layout = self._flatten(arguments, operands)
        if self.shifts:
            operands += [count.read() for _, count, _ in self.shifts]
        self.operands = operands

    def _flatten(self, arguments: tuple[Any, ...], operands: list[Operand]) -> Layout:
        layout: list[Any] = [None] * len(arguments)
        words = self.words
        for position, argument in enumerate(arguments):
            kind = type(argument)
            if kind is tuple and _are_ints(map(type, argument)):
                layout[position] = (None,) * len(argument)
                words += argument
            elif kind is tuple:
                layout[position] = self._flatten(argument, operands)
            elif kind is not Operand:
                words.append(argument)
            else:
                (dtype, _, storage, offset, shifts), step, _ = argument
                layout[position] = _code_of(dtype)
                if shifts:
                    self.shifts = [*self.shifts, *[(len(words), x, n) for x, n in shifts]]
                operands.append(argument)
                self.pointers.append(len(words))
                self.storages.append(storage)
                self.steps.append(step)
                words.append(offset)
        return tuple(layout)

    @property
    def operands(self) -> list[Operand]:
        """All that it touches, its pointers first."""
        if (moves := self._moves) is None:
            return self._operands
        return [
            Operand(x._replace(storage=moves.get(x.storage, x.storage)), step, written)
            for x, step, written in self._operands
        ]

    @operands.setter
    def operands(self, operands: list[Operand]) -> None:
        self._operands = operands
        self.scratch: list[Storage] = []
        self.uses: dict[Storage, int] = {}  # the other storages, each WRITTEN, SHARED or both
        uses, items, steps = self.uses, self.items, {}
        for buffer, step, written in operands:
            storage = buffer.storage
            if storage.per_thread:
                self.scratch.append(storage)
            else:
                use = written if step * items == storage.nbytes else written | SHARED
                uses[storage] = uses[storage] | use if storage in uses else use
                steps[storage] = step
        self.traffic = sum(map(abs, steps.values())) * items  # the bytes that its items go through

    @property
    def arguments(self) -> tuple[Any, ...]:
        """As they were given."""
        operands = dict(zip(self.pointers, self.operands))
        flat = (operands.get(position, word) for position, word in enumerate(self.words))

        def nested(layout: Any) -> Any:
            return tuple(map(nested, layout)) if type(layout) is tuple else next(flat)

        return nested(self.layout)

    def moved(self, moves: Mapping[Storage, Storage]) -> Call:
        """The same call, on other storages of the same sizes. The two share everything else."""
        call = object.__new__(Call)
        call.__dict__ = self.__dict__.copy()
        call._moves = moves
        call.storages = list(map(moves.get, self.storages, self.storages))
        call.uses = dict(zip(map(moves.get, self.uses, self.uses), self.uses.values()))
        if self.fallbacks:
            call.fallbacks = [fallback.moved(moves) for fallback in self.fallbacks]
        return call

    def or_else(self, fallbacks: Sequence[Call]) -> Call:
        """This kernel may decline a block of items, by returning 0. Then these calls do it."""
        self.fallbacks = fallbacks
        self.operands += [operand for call in fallbacks for operand in call.operands]
        self.grain = max(call.grain for call in fallbacks)
        self.cost += sum(call.cost for call in fallbacks)
        return self

    def unless_rarely(self, fallbacks: Sequence[Call]) -> Call:
        """As `or_else`, for calls too seldom run to count in the cost or the size of a block."""
        usual = self.cost, self.grain, self.traffic
        self.or_else(fallbacks)
        self.cost, self.grain, self.traffic = usual
        return self

    @property
    def name(self) -> str:
        details = [getattr(setting, "__name__", None) for setting in self.settings]
        named = [detail.strip("_") for detail in details if detail and detail != "<lambda>"]
        own = " ".join([self.factory.__name__.strip("_"), *named])
        return f"{own} or {self.fallbacks[-1].name}" if self.fallbacks else own


class Label(Call):
    """A place that a jump may go to. It takes no room in a table."""

    def __init__(self) -> None:
        super().__init__((Label,), 1, (), 0)


@functools.cache
def _code_of(dtype: np.dtype) -> str:
    return dtype.str


def merge_axes(
    shape: Sequence[int], strides: Sequence[Sequence[int]]
) -> tuple[list[int], list[list[int]]]:
    """The fewest nested loops that visit the same values in the same order, for each operand."""
    sizes: list[int] = []
    merged: list[list[int]] = [[] for _ in strides]
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if sizes and all(m[-1] == s[axis] * size for m, s in zip(merged, strides)):
            size *= sizes.pop()
            for steps in merged:
                steps.pop()
        sizes.append(size)
        for steps, source in zip(merged, strides):
            steps.append(source[axis])
    return sizes, merged


def rows_together(shape: Sequence[int], rows: int, columns: int) -> int:
    """How many short rows to treat as one, since starting a row costs several vectors' worth.

    In a batch of images they stay within one line, so that blocks can still be whole images.
    """
    if columns >= 64 or rows < 200:
        return 1
    available = math.gcd(rows, shape[-2]) if len(shape) > 2 else rows // math.gcd(rows, 16)
    return max(n for n in range(1, 512 // columns + 1) if available % n == 0)
