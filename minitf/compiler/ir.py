"""What a graph is made of: values, the nodes that compute them, and the ops that nodes apply."""

from __future__ import annotations

import dataclasses
import math
import operator
import weakref
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.dtypes import DType, variant
from ..base.errors import InvalidArgumentError, OpError, ResourceExhaustedError, ShapeError
from ..base.literals import canonical
from ..base.shapes import Shape, common, compatible
from ..kernels.runtime.entry import Holder

MAX_ELEMENTS = 2**40


class Spec:
    """A dtype and a shape. Equal specs are one object, so they are cheap to use as keys."""

    __slots__ = ("dtype", "shape", "known", "size", "is_native", "__weakref__")
    _existing: Any = weakref.WeakValueDictionary()
    dtype: DType
    shape: Shape
    known: bool  # whether every size is
    size: Any  # the number of values, if known
    is_native: bool  # whether kernels can work on it

    def __new__(cls, dtype: DType, shape: Shape) -> Spec:
        spec = cls._existing.get((dtype, shape))
        if spec is None:
            spec = object.__new__(cls)
            spec.dtype = dtype
            spec.shape = shape
            spec.known = shape is not None and None not in shape
            spec.size = math.prod(shape) if spec.known else None
            spec.is_native = spec.known and dtype.has_kernels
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


VARIANT = Spec(variant, ())  # any Python object, such as a list of tensors


class ListSpec(Spec):
    """What planning has found out about a list of tensors: that its rows are all alike."""

    __slots__ = ("length", "row")
    length: int | None
    row: Spec | None  # None while nothing has been written

    def __new__(cls, length: int | None, row: Spec | None) -> Spec:  # type: ignore[misc]
        """It is a plain VARIANT, unless each row takes a known number of bytes."""
        if row is not None and not (row.is_native and getattr(row, "length", 0) is not None):
            return VARIANT
        spec = object.__new__(cls)
        spec.dtype, spec.shape, spec.size = variant, (), 1
        spec.known = spec.is_native = True
        spec.length = length
        spec.row = row
        return cls._existing.setdefault((length, row), spec)

    def __repr__(self) -> str:
        return f"list of {'?' if self.length is None else self.length} {self.row or 'blanks'}"


def either(first: Spec, second: Spec) -> Spec:
    """What is known of a value that may be of either spec. They have one dtype."""
    if not (isinstance(first, ListSpec) and isinstance(second, ListSpec)):
        return Spec(first.dtype, common(first.shape, second.shape))
    if first.row and second.row and first.row is not second.row:
        return VARIANT
    return ListSpec(
        first.length if first.length == second.length else None, first.row or second.row
    )


class Value(Holder):
    """An edge of a graph: a node's output, an input, a variable, or a constant with its array."""

    __slots__ = ("spec", "node")
    is_variable = False
    graph: Any = None  # the one that it belongs to, if it is symbolic

    def __init__(self, spec: Spec, array: Any = None, node: Any = None) -> None:
        self.spec = spec
        self.array = array
        self.node = node

    @property
    def is_constant(self) -> bool:
        """Whether it has its array, and keeps it."""
        return self.array is not None and not self.is_variable


class _VariableParameter(Value):
    __slots__ = ()
    is_variable = True


def parameter(spec: Spec, is_variable: bool = False) -> Value:
    """A new input for a graph. One that is a variable stands for whichever a run is given."""
    return _VariableParameter(spec) if is_variable else Value(spec)


# Shapes and kernel calls that planning has worked out, by all that they depend on.
Memo = dict[Hashable, Any]

OPS: dict[str, Op] = {}
# For some ops: from the inputs' specs, the attributes and the node's line, to perhaps a warning.
advisers: dict[Op, Callable[..., None]] = {}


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
    # From (a node, the Rewriter) to values to use instead, or None: all plans depend on this rule.
    specialise: Callable[..., Sequence[Value] | None] | None = None
    # From eager tensors to results, by way of other ops, so that a tape sees inside this one.
    interpret: Callable[..., Sequence[Any]] | None = None
    formula: Callable[..., Any] | None = None  # an elementwise op's kernel, over vectors
    cost: float = 1  # about how many instructions that takes
    writes: int = 0  # this many of its first inputs are variables that it changes
    overwrites: bool = False  # ...without reading them, so they need no value beforehand
    effect: bool = False  # it does more than compute, so it is never dropped, merged or folded
    moves_values: bool = False  # it only rearranges, so it can be run on partly known shapes
    is_elementwise: bool = False  # its operands broadcast, and each value is computed alone
    is_shape: bool = False  # its result is its input's shape
    is_read: bool = False  # its result is the value of the variable that is its input
    in_place: bool = False  # `lower` finds its first input's values in the result, to change them
    lowers_dynamic: bool = False  # `lower` can take a dynamic attribute, as a buffer
    lowers_wanted: bool = False  # `lower` may be told which results are `wanted`, and skip the rest
    is_uneven: bool = False  # it is for ragged or sparse values, whose number is seldom the same
    is_steady: bool = False  # its result is a size, which is seldom different on a loop's next turn

    def __post_init__(self) -> None:
        self.effect = self.effect or self.writes > 0
        if OPS.setdefault(self.name, self) is not self:
            raise ValueError(f"There is an op called {self.name!r} already. Choose another name.")

    @property
    def may_be_native(self) -> bool:
        return self.lower is not None or isinstance(self, ControlOp)

    def __repr__(self) -> str:
        return self.name

    def __deepcopy__(self, memo: Any) -> Op:
        return self


@dataclasses.dataclass(eq=False, repr=False, kw_only=True)
class ControlOp(Op):
    """An op whose attributes hold subgraphs: a branch or a loop."""

    # From (a node, which of its outputs are needed) to the node without all that is not.
    trim: Callable[[Node, Sequence[bool]], Node]
    # From (a segment, a node) to its results' buffers, after adding its calls and jumps.
    emit: Callable[..., Sequence[Any]]
    # From a node to the Python function that runs it where shapes do not hold still.
    interpreter: Callable[[Node], Callable[..., Sequence[np.ndarray]]]
    effect: bool = True  # for all that can be told from outside; see Node.has_effect


_is_known = operator.attrgetter("spec.known")


class Node:
    """One use of an op.

    Attributes are what decides shapes and kernels: axes, strides, the shape to reshape to. One
    that the graph itself computes is *dynamic*: it is a Value until planning or running reveals it.
    """

    __slots__ = ("op", "inputs", "attrs", "operands", "outputs", "source")

    def __init__(
        self,
        op: Op,
        inputs: Sequence[Any],
        attrs: dict[str, Any],
        outputs: Sequence[Any] = (),
        source: Source | None = None,
    ) -> None:
        self.op = op
        self.inputs = inputs
        self.attrs = attrs
        self.outputs = outputs
        self.source = source
        self.operands = inputs  # ...and the dynamic attributes, if there are any
        for attr in attrs.values():
            if isinstance(attr, Value):
                self.operands = [*self.operands, attr]

    @property
    def is_static(self) -> bool:
        """Whether all that decides its kernels is known: every shape, and every attribute."""
        return all(map(_is_known, self.inputs)) and self.operands is self.inputs

    @property
    def subgraphs(self) -> Sequence[Subgraph]:
        """The graphs among its attributes, such as a loop's condition and body."""
        attrs = self.attrs.get("branches") or self.attrs.values()
        return [attr for attr in attrs if type(attr) is Subgraph]

    @property
    def has_effect(self) -> bool:
        """Whether it does more than compute. A branch or a loop does if a node inside does."""
        if type(self.op) is not ControlOp:
            return self.op.effect
        return any(node.has_effect for graph in self.subgraphs for node in graph.nodes)

    def written(self) -> Sequence[Value] | None:
        """The variables that it may change; None if it runs code that may change any."""
        if type(self.op) is not ControlOp:
            if self.op.writes or not self.op.effect:
                return self.inputs[: self.op.writes]
            return None if self.outputs else [x for x in self.inputs if x.is_variable]
        found = []
        for graph in self.subgraphs:
            if (inside := graph.written()) is None:
                return None
            pairs = zip(reversed(graph.inputs), reversed(self.inputs))
            found += [operand for x, operand in pairs if id(x) in inside]
        return found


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

    # As an attribute it is a key, and is equal only to itself.
    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other

    def __repr__(self) -> str:
        return f"<graph of {len(self.nodes)} nodes>"

    def written(self) -> set[int] | None:
        """The ids of the variables that its nodes may change; None if they may change any."""
        lists = [node.written() for node in self.nodes if node.op.effect]
        return None if None in lists else {id(x) for variables in lists for x in variables or ()}

    def used_inputs(self) -> set[int]:
        """The positions of the inputs that a node uses, or that are outputs."""
        used = {id(x) for node in self.nodes for x in node.operands}
        used.update(map(id, self.outputs))
        return {position for position, x in enumerate(self.inputs) if id(x) in used}


def as_attribute(array: np.ndarray) -> Any:
    """The value of a dynamic attribute: a number, or nested tuples of numbers."""
    if array.ndim > 1:
        return tuple(map(as_attribute, array))
    return tuple(array.tolist()) if array.ndim else array.item()


def blame(error: OpError, op: Op, specs: Sequence[Spec], source: Source | None) -> OpError:
    """The error again, now naming the op, its operands and the line that made it."""
    place = f"\n  The node was {source}" if source else ""
    return type(error)(f"{op.name}({', '.join(map(repr, specs))}): {error}{place}")


def infer(op: Op, specs: Sequence[Spec], attrs: dict[str, Any], source: Source | None) -> Any:
    if op in advisers:
        advisers[op](specs, attrs, source)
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
