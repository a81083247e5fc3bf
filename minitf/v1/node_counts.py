"""How many nodes TensorFlow 1.15 would have in a graph, which is the seed of its next random op.

With the same count, `set_random_seed` gives TensorFlow's first weights. The counts here were
measured for what models are usually built from. After anything else the count is a guess, and the
numbers are as random and as repeatable, but minitf's own.
"""

import contextlib
import functools
import inspect
import math
from collections.abc import Callable, Iterator
from typing import Any

from ..base.dtypes import as_dtype
from ..core.context import context
from ..core.convert import is_tensor
from ..core.graph import Operation
from ..v2 import initializers

# Where it is not one node and one for each constant: mostly attributes that are operands there.
_EXTRA = {"Gather": 2, "Split": 2, "StridedSlice": 3}
_EXTRA |= dict.fromkeys(["Const", "LeakyRelu", "ReadVariable"], -1)
_EXTRA |= dict.fromkeys(["ArgMax", "Concat", "ExpandDims", "Max", "Mean", "Sum", "Transpose"], 1)
_EXTRA |= dict.fromkeys(["HistogramSummary", "ImageSummary", "ScalarSummary", "Square"], 1)


class NodeCount:
    def __init__(self) -> None:
        self.count = 0
        self.is_paused = False

    def add(self, nodes: int) -> None:
        self.count += 0 if self.is_paused else nodes

    def add_node(self, node: Operation) -> None:
        constants = sum(x.is_constant for x in node.inputs)
        if node.type == "Reshape":
            constants += not is_tensor(node.attrs["shape"])
        is_called = node.type == "Square" and "Square" in node.name  # and not `x ** 2`
        self.add(1 + constants + _EXTRA.get(node.type, 0) - is_called)


def count_nodes(nodes: int) -> None:
    if counter := getattr(context.graph, "node_count", None):
        counter.add(nodes)


@contextlib.contextmanager
def counted_as(nodes: int, before_draw: int = 0) -> Iterator[None]:
    """Whatever the block builds stands for this many nodes, some of them before its random op."""
    counter = getattr(context.graph, "node_count", None)
    if counter is None or counter.is_paused:
        yield
        return
    counter.add(before_draw)
    counter.is_paused = True
    try:
        yield
    finally:
        counter.is_paused = False
        counter.add(nodes - before_draw)


def _constants(*operands: Any) -> int:
    """The nodes that make tensors of these. A list with a tensor in it is packed."""
    lists = [x for x in operands if isinstance(x, list | tuple) and any(map(is_tensor, x))]
    return sum(not is_tensor(x) for x in operands) + sum(_constants(*x) for x in lists)


def _drawn(after: int, *operands: Any) -> tuple[int, int]:
    return _constants(*operands) + after, _constants(*operands)


def _normal(shape: Any, mean: Any, stddev: Any, **rest: Any) -> tuple[int, int]:
    return _drawn(3, shape, mean, stddev)


def _uniform(shape: Any, minval: Any, maxval: Any, dtype: Any, **rest: Any) -> tuple[int, int]:
    return _drawn(1 if as_dtype(dtype).is_integer else 4, shape, minval, maxval)


def _filled(shape: Any, **rest: Any) -> tuple[int, int]:
    is_known = isinstance(shape, list | tuple) and all(isinstance(n, int) for n in shape)
    is_small = is_known and math.prod(shape) < 1000  # a larger one is filled, and not a constant
    return (1 if is_small else 2 + _constants(shape)), 0


def _dropout(keep_prob: Any, rate: Any, **rest: Any) -> tuple[int, int]:
    before = 5 if is_tensor(keep_prob) else 3 + _constants(rate)
    return before + 12, before


_COUNTS: dict[str, Callable[..., tuple[int, int]]] = {
    "nn.dropout": _dropout,
    "one_hot": lambda indices, **rest: (4 + _constants(indices), 0),
    "ones": _filled,
    "random.normal": _normal,
    "random.truncated_normal": _normal,
    "random.uniform": _uniform,
    "zeros": _filled,
    "zeros_like": lambda **arguments: (1, 0),
}


def counted(function: Callable[..., Any], path: str) -> Callable[..., Any]:
    """The function at `tf.<path>`, which stands for as many nodes as TensorFlow's makes."""
    if path not in _COUNTS:
        return function
    signature = inspect.signature(function)

    @functools.wraps(function)
    def counting(*args: Any, **kwargs: Any) -> Any:
        if context.graph is None:
            return function(*args, **kwargs)
        arguments = signature.bind(*args, **kwargs)
        arguments.apply_defaults()
        with counted_as(*_COUNTS[path](**arguments.arguments)):
            return function(*args, **kwargs)

    return counting


def counted_initializer(initializer: Any, shape: Any) -> contextlib.AbstractContextManager[None]:
    if isinstance(initializer, initializers.Zeros | initializers.Ones):
        return counted_as(*_filled(shape))
    if isinstance(initializer, initializers.RandomUniform):
        return counted_as(7, 3)
    if isinstance(initializer, initializers.RandomNormal | initializers.VarianceScaling):
        return counted_as(7 if getattr(initializer, "distribution", "") == "uniform" else 6, 3)
    return contextlib.nullcontext()
