"""A converted block is a function that sets nonlocal names. A node has only inputs and outputs.

`State` is the bridge. Before a block is traced, its names are given their values; afterwards they
are read, and become the outputs. Python keeps each nonlocal name in a *cell* of the function.
"""

import operator
from collections.abc import Callable, MutableMapping, Sequence
from types import CellType
from typing import Any

import numpy as np

from ..base import dtypes, nest
from ..compiler.ir import Op
from ..core.apply import apply
from ..core.autograph.jumps import RESULT
from ..core.context import context, user_source
from ..core.convert import is_tensor
from ..core.tensor import Tensor, TensorLike, wrap
from .gathering import check_array, checked
from .logic import select

Block = Callable[..., Any]

MAX_ITEMS = 256  # in a list or a dict that goes through a branch or round a loop
UNSET = object()  # the value of a name that has none


class Attribute:
    """A place that a block sets: `owner().key`. It is shown as `text`."""

    read: Callable[..., Any] = staticmethod(getattr)
    write: Callable[..., None] = staticmethod(setattr)
    erase: Callable[..., None] = staticmethod(delattr)

    def __init__(self, text: str, owner: Callable[[], Any], key: Any) -> None:
        self.text = text
        self._owner = owner
        self._key = key if callable(key) else lambda: key

    def get(self) -> Any:
        try:
            return self.read(self._owner(), self._key())
        except (AttributeError, LookupError, NameError, ValueError):
            return UNSET

    def set(self, value: Any) -> None:
        if value is self.get():
            return
        if value is UNSET:
            self.erase(self._owner(), self._key())
        else:
            self.write(self._owner(), self._key(), value)


class Item(Attribute):
    """A place that a block sets: `owner()[key()]`."""

    read = staticmethod(operator.getitem)
    write = staticmethod(operator.setitem)
    erase = staticmethod(operator.delitem)


def items(text: str, owner: Callable[[], Any]) -> list[Item]:
    """Every item of a list or a dict, for a block that may set any of them."""
    try:
        container = owner()
    except (AttributeError, LookupError, NameError):  # the block may never get that far
        return []
    if not isinstance(container, list | dict) or len(container) > MAX_ITEMS:
        return []
    keys = list(container) if isinstance(container, dict) else range(len(container))
    return [Item(f"{text}[{key!r}]", owner, lambda key=key: key) for key in keys]


Names = Sequence[str | Attribute]


def _named(name: str, cells: dict[str, CellType], globals: MutableMapping[str, Any]) -> Attribute:
    if name in cells:
        return Attribute(name, lambda: cells[name], "cell_contents")
    return Item(name, lambda: globals, name)


class State:
    """What the blocks of one statement change. A loop reads its `inputs` and leaves `outputs`."""

    def __init__(
        self, blocks: Sequence[Block | None], inputs: Names, outputs: Sequence[str] = ()
    ) -> None:
        functions = [block for block in blocks if block is not None]
        cells: dict[str, CellType] = {}
        for function in functions:
            cells.update(zip(function.__code__.co_freevars, function.__closure__ or ()))
        globals = functions[0].__globals__
        self._places = [
            _named(x, cells, globals) if isinstance(x, str) else x
            for x in dict.fromkeys([*inputs, *outputs])
        ]
        self._cells = {name: _named(name, cells, globals) for name in cells}
        self.names = [place.text for place in self._places]
        self.inputs = {x for x in inputs if isinstance(x, str)}
        self.outputs = set(outputs)

    def get(self) -> list[Any]:
        return [place.get() for place in self._places]

    def set(self, values: Sequence[Any]) -> None:
        for place, value in zip(self._places, values):
            place.set(value)

    def value_of(self, name: str) -> Any:
        return self._cells[name].get()

    def saved(self) -> tuple[list[Any], list[Any]]:
        """For `restore`: the names that matter afterwards, and all others that a block can see."""
        return self.get(), [cell.get() for cell in self._cells.values()]

    def restore(self, saved: tuple[list[Any], list[Any]]) -> None:
        for cell, value in zip(self._cells.values(), saved[1]):
            cell.set(value)
        self.set([list(x) if type(x) is list else x for x in saved[0]])  # `+=` changes a list


def is_graph_value(value: object) -> bool:
    """Whether control flow on it belongs in the graph that is being built."""
    return isinstance(value, TensorLike) and context.graph is not None


def may_vary(leaf: object) -> bool:
    """Whether a tensor can stand for it."""
    is_literal = isinstance(leaf, int | float | complex | str | bytes | np.ndarray | np.generic)
    return is_literal or is_tensor(leaf) or isinstance(leaf, nest.Composite)


def is_same(first: object, second: object) -> bool:
    is_plain = type(first) is type(second) and isinstance(first, int | float | str)
    return first is second or (is_plain and first == second)


def filler(like: Any) -> Any:
    """A value of the same kind, for a path on which none is ever used."""

    def zeros(x: Any) -> Any:
        if not isinstance(x, Tensor):
            return x
        sizes = [size or 0 for size in x.spec.shape or ()]
        return wrap(x.dtype, np.full(sizes, b"" if x.dtype is dtypes.string else 0, x.dtype.numpy))

    return nest.map_structure(zeros, like, expand_composites=True)


def complaint(kind: type[Exception], name: str, why: str) -> Exception:
    file, line, _ = user_source()
    subject = "The return value" if name == RESULT else name if " " in name else repr(name)
    return kind(f'{subject} {why}.\n  The statement is at File "{file}", line {line}')


def _escaped(message: str) -> str:
    return message.replace("{", "{" * 4).replace("}", "}" * 4)  # it is formatted twice


def _check_now(failure: np.ndarray, message: str) -> tuple[()]:
    check_array(failure, 1, _escaped(message))
    return ()


# A failure is an index of 1 where only 0 is allowed, so a check needs no kernel of its own.
CHECK = Op(
    "Check",
    infer=lambda failure, message: (),
    python=_check_now,
    lower=lambda failure, message: checked(failure, 1, _escaped(message)),
    effect=True,
)


def check(condition: Tensor, message: str) -> None:
    """Make a run fail, unless the condition holds."""
    apply(CHECK, select(condition, 0, 1), message=message)
