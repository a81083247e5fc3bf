"""Python's operators, for tensors and variables. Nowhere else is anything added to a class."""

from collections.abc import Callable
from typing import Any

from ..core.apply import apply
from ..core.convert import as_tensor
from ..core.tape import GradientTape
from ..core.tensor import Tensor, TensorLike
from . import arithmetic, assignment, logic
from .elementwise import pair
from .gathering import IndexedSlices
from .jacobian import batch_jacobian, jacobian
from .matmul import matmul


def attach(kind: type, name: str, member: object) -> None:
    """Give a class of the core a member that needs ops, which the core cannot import."""
    if vars(kind).get(name) is not None:
        raise ValueError(f"{kind.__name__} has a {name} already")
    setattr(kind, name, member)


def _attach_binary(symbol: str, function: Any, reflected: bool = True) -> None:
    op = getattr(function, "op", None)

    def forward(x: Any, y: Any) -> Tensor:
        if op is None:
            return function(x, y, name=symbol)
        if type(x) is Tensor is type(y):
            return apply(op, x, y)
        x, y = pair(x, y)
        return apply(op, x, y, name=symbol)

    for kind in (TensorLike, IndexedSlices):
        if f"__{symbol}__" not in vars(kind):
            attach(kind, f"__{symbol}__", forward)
        if reflected and f"__r{symbol}__" not in vars(kind):
            attach(kind, f"__r{symbol}__", lambda y, x: forward(x, y))


def _equality(compare: Callable[..., Tensor], if_same: bool) -> Callable[..., Any]:
    def method(x: TensorLike, y: Any) -> Any:
        # In a session's graph tensors are keys and list members, so they compare by identity.
        if y is None or (x.graph is not None and not x.graph.is_function):
            return (x is y) == if_same
        try:
            return compare(x, y)
        except ValueError:  # shapes that do not broadcast are simply not equal
            return as_tensor(not if_same)

    return method


for _symbol, _function in {
    "add": arithmetic.add,
    "sub": arithmetic.subtract,
    "mul": arithmetic.multiply,
    "truediv": arithmetic.divide,
    "floordiv": arithmetic.floordiv,
    "mod": arithmetic.floormod,
    "pow": arithmetic.pow,
    "matmul": matmul,
    "and": logic.bitwise_and,
    "or": logic.bitwise_or,
    "xor": logic.bitwise_xor,
}.items():
    _attach_binary(_symbol, _function)
for _symbol, _function in {
    "lt": logic.less,
    "le": logic.less_equal,
    "gt": logic.greater,
    "ge": logic.greater_equal,
}.items():
    _attach_binary(_symbol, _function, reflected=False)
for _symbol, _function in {
    "neg": arithmetic.negative,
    "abs": arithmetic.abs,
    "invert": logic.invert,
    "eq": _equality(logic.equal, True),
    "ne": _equality(logic.not_equal, False),
}.items():
    attach(TensorLike, f"__{_symbol}__", _function)
for _kind, _methods in assignment.METHODS.items():
    for _name, _method in _methods.items():
        attach(_kind, _name, _method)
attach(GradientTape, "jacobian", jacobian)
attach(GradientTape, "batch_jacobian", batch_jacobian)
