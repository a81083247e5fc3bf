"""The factory for elementwise ops: a formula over vectors becomes an op with a kernel."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from ..base.dtypes import DType
from ..base.help import documented
from ..compiler.ir import Node, Op, Spec, Value
from ..core import rules
from ..core.apply import apply
from ..core.convert import Convertible, alike, as_tensor
from ..core.primitives import BROADCAST_TO, unbroadcast
from ..core.tensor import Tensor
from ..kernels.elementwise import Formula, elementwise
from ..kernels.runtime.calls import Buffer, Call

# From the result's gradient, the result and the operands to one operand's gradient.
Derivative = Callable[..., Tensor] | None
OnArrays = Callable[..., np.ndarray]


def elementwise_op(
    name: str,
    formula: Formula | None,
    python: OnArrays | None,
    derivatives: Sequence[Derivative] = (),
    *,
    kinds: str = rules.FLOATS,
    result: Callable[..., DType] | None = None,
    cost: float = 1,
    identity: Callable[..., Value | None] | None = None,
) -> Op:
    """An op on operands that broadcast against each other.

    `formula` is its kernel, and `python` serves the dtypes that have no kernels. The operands share
    a dtype of one of the `kinds`, unless `result` takes their specs and gives the dtype itself.
    `cost` is about the formula's number of instructions. `identity` is a rewrite, as `Op.simplify`.
    """

    def infer(*operands: Spec) -> Spec:
        dtype = result(*operands) if result else rules.common_dtype(operands, kinds)
        return Spec(dtype, rules.broadcast(*[x.shape for x in operands]))

    def gradient(node: Node, gradients: Sequence[Tensor], wanted: Sequence[bool]) -> list[Any]:
        inputs = node.inputs
        shares = []
        for derivative, x, want in zip(derivatives, inputs, wanted):
            share = (
                derivative(gradients[0], node.outputs[0], *inputs) if want and derivative else None
            )
            shares.append(share if share is None or len(inputs) == 1 else unbroadcast(share, x))
        return shares

    def simplify(emit: Callable[..., Value], *operands: Value) -> Value | None:
        # The kernel broadcasts as it reads, so nothing need be broadcast for it in memory.
        if BROADCAST_TO not in [x.node.op for x in operands if x.node]:
            return identity(emit, *operands) if identity else None
        small = [x.node.inputs[0] if x.node and x.node.op is BROADCAST_TO else x for x in operands]
        shape = infer(*[x.spec for x in operands]).shape
        return emit(BROADCAST_TO, emit(op, *small), shape=shape)

    def lower(out: Buffer, *operands: Buffer) -> list[Call] | None:
        return formula and elementwise(formula, [out], operands, cost)

    op = Op(name, infer, python, formula and lower, gradient if derivatives else None, simplify)
    op.is_elementwise = True
    op.formula = formula
    op.cost = cost
    return op


class Unary(Protocol):
    op: Op

    def __call__(self, x: Convertible, name: str | None = None) -> Tensor: ...


class Binary(Protocol):
    op: Op

    def __call__(self, x: Convertible, y: Convertible, name: str | None = None) -> Tensor: ...


def _public(function: Any, op: Op, called: str | None, doc: str | None) -> Any:
    function.op = op
    return documented(function, called or re.sub("(?<=[a-z])(?=[A-Z])", "_", op.name).lower(), doc)


def unary(
    name: str,
    formula: Formula | None,
    python: OnArrays | None,
    derivative: Derivative = None,
    *,
    called: str | None = None,
    doc: str | None = None,
    **options: Any,
) -> Unary:
    """The op's public function, which is `called` after the op unless it is told otherwise.

    The derivative takes (gradient, y, x).
    """
    op = elementwise_op(name, formula, python, [derivative] if derivative else (), **options)

    def function(x: Convertible, name: str | None = None) -> Tensor:
        return apply(op, as_tensor(x), name=name)

    return _public(function, op, called, doc)


def pair(x: Convertible, y: Convertible) -> Sequence[Tensor]:
    """`alike` for two operands, quick when one is a tensor already."""
    if type(x) is Tensor:
        return x, y if type(y) is Tensor else as_tensor(y, x.spec.dtype)
    if isinstance(x, Value):
        return as_tensor(x), as_tensor(y, x.spec.dtype)
    if isinstance(y, Value):
        return as_tensor(x, y.spec.dtype), as_tensor(y)
    return alike(x, y)


def binary(
    name: str,
    formula: Formula | None,
    python: OnArrays | None,
    *derivatives: Derivative,
    called: str | None = None,
    doc: str | None = None,
    **options: Any,
) -> Binary:
    """As `unary`, for two operands. Each derivative takes (gradient, z, x, y)."""
    options.setdefault("kinds", rules.NUMBERS)
    op = elementwise_op(name, formula, python, derivatives, **options)

    def function(x: Convertible, y: Convertible, name: str | None = None) -> Tensor:
        return apply(op, *pair(x, y), name=name)

    return _public(function, op, called, doc)


def is_number(x: Value, number: float) -> bool:
    """Whether `x` is a constant of that one value."""
    return x.is_constant and x.spec.size == 1 and x.array.item() == number
