"""What a `for` in a graph can go through: a tensor's rows, a range, a dataset, and zips of them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from ..base import dtypes
from ..core.context import context
from ..core.convert import alike, as_tensor
from ..core.tensor import Tensor
from .arithmetic import maximum, minimum, sign
from .block_state import is_graph_value
from .creation import RANGE
from .joining import size_along
from .logic import cast, logical_and


class Steps(NamedTuple):
    """`fetch` takes the count of turns so far, and gives whether there is an item, and the item."""

    length: Any  # a number or a tensor; or None if only `fetch` can tell, as for a dataset
    fetch: Callable[[Tensor], tuple[Any, Any]]


class Iteration:
    """What `range`, `zip` or `enumerate` gives for tensors. Python can go through it too."""

    def __init__(self, steps: Callable[[], Steps], in_python: Callable[[], Iterable[Any]]) -> None:
        self.steps = steps
        self._in_python = in_python

    def __iter__(self) -> Iterator[Any]:
        return iter(self._in_python())

    def __reversed__(self) -> Iterator[Any]:
        return reversed(list(self))


def is_graph_iterable(value: object) -> bool:
    is_special = isinstance(value, Iteration) or hasattr(type(value), "_traced_steps")
    return is_graph_value(value) or (is_special and context.graph is not None)


def steps_of(iterable: Any) -> Steps | None:
    """None for what is Python's to go through."""
    if not is_graph_iterable(iterable):
        return None
    if isinstance(iterable, Iteration):
        return iterable.steps()
    if not is_graph_value(iterable):
        fetch = iterable._traced_steps()
        return Steps(None, lambda count: fetch())
    rows = as_tensor(iterable)
    if rows.ndim == 0:
        raise TypeError("A scalar tensor cannot be iterated over. To count, use tf.range")
    if rows.array is None and rows.node.op is RANGE and rows.dtype.is_integer:
        bounds = (rows.node.attrs[name] for name in ("start", "limit", "delta"))
        return counting(*bounds, dtype=rows.dtype)  # with no need for the tensor itself
    return Steps(size_along(rows, 0), lambda count: (True, rows[count]))


def counting(start: Any, limit: Any, delta: Any = 1, *, dtype: Any = None) -> Steps:
    is_plain = type(start) is int and type(delta) is int and (start, delta) == (0, 1)
    first, limit, step = alike(start, limit, delta, hint=dtype)
    if is_plain:
        return Steps(limit, lambda count: (True, cast(count, limit.dtype)))
    length = maximum((limit - first + step - sign(step)) // step, 0)
    return Steps(length, lambda count: (True, first + cast(count, first.dtype) * step))


def numbered(iterable: Any, start: Any = 0) -> Steps:
    steps: Any = steps_of(iterable)

    def fetch(count: Tensor) -> tuple[Any, Any]:
        has_item, item = steps.fetch(count)
        number = cast(count, dtypes.int64) if steps.length is None else count
        return has_item, (number + start, item)

    return Steps(steps.length, fetch)


def zipped(iterables: Sequence[Any]) -> Steps:
    each: list[Any] = list(map(steps_of, iterables))
    length = None
    for known in (steps.length for steps in each if steps.length is not None):
        length = known if length is None else minimum(length, cast(known, as_tensor(length).dtype))

    def fetch(count: Tensor) -> tuple[Any, Any]:
        has_all: Any = True
        items = []
        for has_item, item in (steps.fetch(count) for steps in each):
            has_all = has_item if has_all is True else logical_and(has_all, has_item)
            items.append(item)
        return has_all, tuple(items)

    return Steps(length, fetch)
