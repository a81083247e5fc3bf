"""What a graph is made of: values, the nodes that compute them, and the ops that nodes apply."""

from __future__ import annotations

import dataclasses
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.dtypes import DType
from ..base.errors import InvalidArgumentError, OpError, ResourceExhaustedError, ShapeError
from ..base.literals import canonical
from ..base.shapes import Shape, compatible
from ..kernels.runtime.entry import Holder

MAX_ELEMENTS = 2**40


class Spec:
    """A dtype and a shape. Equal specs are one object, so they are cheap to use as keys."""

    __slots__ = ("dtype", "shape", "known", "size", "__weakref__")
    _existing: Any = weakref.WeakValueDictionary()
    dtype: DType
    shape: Shape
    known: bool  # whether every size is
    size: Any  # the number of values, if known

    def __new__(cls, dtype: DType, shape: Shape) -> Spec:
        spec = cls._existing.get((dtype, shape))
        if spec is None:
            spec = object.__new__(cls)
            spec.dtype, spec.shape = dtype, shape
            spec.known = shape is not None and None not in shape
            spec.size = math.prod(shape) if spec.known else None
            # NumPy cannot even describe an empty array whose other sizes are vast.
            if spec.known and (spec.size or math.prod(filter(None, shape))) > MAX_ELEMENTS:
                raise ResourceExhaustedError(f"There is no memory for a tensor of {spec}")
            spec = cls._existing.setdefault((dtype, shape), spec)
        return spec

    def __reduce__(self) -> tuple[Any, ...]:
        return Spec, (self.dtype, self.shape)

    def __repr__(self) -> str:
        sizes = ["..."] if self.shape is None else self.shape
        return f"{self.dtype.name}[{', '.join('?' if n is None else str(n) for n in sizes)}]"


class Value(Holder):
    """An edge of a graph: a node's output, an input, a variable, or a constant with its array."""

    __slots__ = ("spec", "node")
    is_variable = False
    graph: Any = None  # the one that it belongs to, if it is symbolic

    def __init__(self, spec: Spec, array: Any = None, node: Any = None) -> None:
        self.spec, self.array, self.node = spec, array, node

    @property
    def is_constant(self) -> bool:
        return self.array is not None and not self.is_variable


OPS: dict[str, Op] = {}


@dataclasses.dataclass(eq=False, repr=False)
class Op:
    """What the engine knows of an operation. Each rule takes the inputs, then the attributes."""

    name: str
    # From specs to the result's spec, or a tuple of them. Raises if the operands do not fit.
    infer: Callable[..., Any]
    # From arrays to arrays, on NumPy. It runs whatever `lower` does not.
    python: Callable[..., Any] | None = None
    # From buffers, the results' first, to kernel calls; or to a view of an input; or to None.
    lower: Callable[..., Any] | None = None
    # From (node, its outputs' gradients, which inputs want one) to its inputs' gradients.
    gradient: Callable[..., Sequence[Any]] | None = None
    # From (a function that adds a node, the input values) to a cheaper equal value, or None.
    simplify: Callable[..., Value | None] | None = None
    # From the inputs' specs, the attributes and the line that made the node, to perhaps a warning.
    advise: Callable[..., None] | None = None
    # From eager tensors to results, by way of other ops, so that a tape sees inside this one.
    interpret: Callable[..., Sequence[Any]] | None = None
    formula: Callable[..., Any] | None = None  # an elementwise op's kernel, over vectors
    writes: int = 0  # this many of its first inputs are variables that it changes
    overwrites: bool = False  # ...without reading them, so they need no value beforehand
    effect: bool = False  # it does more than compute, so it is never dropped, merged or folded
    moves_values: bool = False  # it only rearranges, so it can be run on partly known shapes
    is_elementwise: bool = False  # its operands broadcast, and each value is computed alone
    is_shape: bool = False  # its result is its input's shape

    def __post_init__(self) -> None:
        self.effect = self.effect or self.writes > 0
        if OPS.setdefault(self.name, self) is not self:
            raise ValueError(f"There is an op called {self.name!r} already. Choose another name.")

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Op:
        return self


class Node:
    """One use of an op.

    Attributes are what decides shapes and kernels: axes, strides, the shape to reshape to. One
    that the graph itself computes is *late*: it is a Value until planning or running reveals it.
    """

    __slots__ = ("op", "inputs", "attrs", "outputs", "source")

    def __init__(
        self,
        op: Op,
        inputs: Sequence[Any],
        attrs: dict[str, Any],
        outputs: Sequence[Any] = (),
        source: Source | None = None,
    ) -> None:
        self.op, self.inputs, self.attrs, self.outputs = op, inputs, attrs, outputs
        self.source = source

    @property
    def operands(self) -> Sequence[Any]:
        """The inputs and the late attributes."""
        return [*self.inputs, *(attr for attr in self.attrs.values() if isinstance(attr, Value))]

    @property
    def is_static(self) -> bool:
        """Whether all that decides its kernels is known: every shape, and every attribute."""
        return all(x.spec.known for x in self.inputs) and len(self.operands) == len(self.inputs)


class Source(NamedTuple):
    """Where a node came from."""

    file: str
    line: int
    gradient_of: str | None = None  # for a backward node, the op that it differentiates

    def __str__(self) -> str:
        made = f"the gradient of the {self.gradient_of} made" if self.gradient_of else "made"
        return f'{made} at File "{self.file}", line {self.line}'


class Subgraph(NamedTuple):
    """A graph as the compiler sees it: nodes in the order they run."""

    inputs: Sequence[Value]
    nodes: Sequence[Node]
    outputs: Sequence[Value]


def as_attribute(array: np.ndarray) -> Any:
    """The value of a late attribute: a number, or nested tuples of numbers."""
    return tuple(map(as_attribute, map(np.asarray, array))) if array.ndim else array.item()


def blame(error: OpError, op: Op, specs: Sequence[Spec], source: Source | None) -> OpError:
    """The error again, now naming the op, its operands and the line that made it."""
    place = f"\n  The node was {source}" if source else ""
    return type(error)(f"{op.name}({', '.join(map(repr, specs))}): {error}{place}")


def infer(op: Op, specs: Sequence[Spec], attrs: dict[str, Any], source: Source | None) -> Any:
    if op.advise:
        op.advise(specs, attrs, source)
    try:
        return op.infer(*specs, **attrs)
    except (InvalidArgumentError, ResourceExhaustedError) as error:
        raise blame(error, op, specs, source) from None


def as_tuple(results: Any) -> tuple[Any, ...]:
    """An op gives one result as it is, and any other number as a tuple."""
    return results if type(results) is tuple else (results,)


def checked_result(spec: Spec, result: Any) -> np.ndarray:
    array = canonical(result, spec.dtype)
    if array.shape != spec.shape and not compatible(array.shape, spec.shape):
        raise ShapeError(f"a result has shape {array.shape}, where {spec} was declared")
    return array
