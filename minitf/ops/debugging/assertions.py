"""Checks that are ops: eager ones raise at once, and those in a graph when a run reaches them."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...base.help import documented
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply, graph_of, per_input
from ...core.context import context
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from .. import logic
from ..elementwise import pair
from ..shape import rank as rank_tensor

SHOWN = 3  # values of each tensor, unless `summarize` says otherwise


def run_effect(op: Op, *inputs: Tensor, name: str | None = None, **attrs: Any) -> Any:
    """Apply an op that has no result. In a graph this gives its node, to run or to depend on."""
    apply(op, *inputs, name=name, **attrs)
    graph = context.graph or graph_of(inputs)
    return None if graph is None else graph.nodes[-1]


def _assert_spec(condition: Spec, *data: Spec, shown: int) -> tuple[()]:
    rules.common_dtype([condition], rules.BOOLS)
    return ()


def _summary(array: np.ndarray, shown: int) -> str:
    values = array.ravel()[: None if shown < 0 else shown]
    words = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in values]
    text = " ".join(words + ["..."] * (len(values) < array.size))
    return f"[{text}]" if array.ndim else text


def _assert(condition: np.ndarray, *data: np.ndarray, shown: int) -> tuple[()]:
    if not condition.all():
        facts = " ".join(_summary(array, shown) for array in data)
        raise InvalidArgumentError(f"assertion failed: {facts}")
    return ()


ASSERT = Op("Assert", _assert_spec, _assert, effect=True)


def Assert(condition: Any, data: Sequence[Any], summarize: Any = None, name: Any = None) -> Any:
    """Raise InvalidArgumentError, showing `data`, unless the condition is true."""
    shown = SHOWN if summarize is None else int(summarize)
    return run_effect(ASSERT, as_tensor(condition), *map(as_tensor, data), shown=shown, name=name)


def _facts(message: Any, condition: str, **values: Tensor) -> list[Any]:
    shown = [part for name, x in values.items() for part in (f"{name} =", x)]
    return [*([message] if message else []), f"Condition {condition} did not hold:", *shown]


def _comparing(compare: Callable[..., Tensor], symbol: str) -> Callable[..., Any]:
    def check(x: Any, y: Any, message: Any = None, summarize: Any = None, name: Any = None) -> Any:
        x, y = pair(x, y)
        return Assert(compare(x, y), _facts(message, f"x {symbol} y", x=x, y=y), summarize, name)

    return check


assert_equal = documented(
    _comparing(logic.equal, "=="),
    "assert_equal",
    "Raise InvalidArgumentError unless x == y everywhere.",
)
assert_none_equal = documented(
    _comparing(logic.not_equal, "!="),
    "assert_none_equal",
    "Raise InvalidArgumentError unless x != y everywhere.",
)
assert_less = documented(
    _comparing(logic.less, "<"),
    "assert_less",
    "Raise InvalidArgumentError unless x < y everywhere.",
)
assert_less_equal = documented(
    _comparing(logic.less_equal, "<="),
    "assert_less_equal",
    "Raise InvalidArgumentError unless x <= y everywhere.",
)
assert_greater = documented(
    _comparing(logic.greater, ">"),
    "assert_greater",
    "Raise InvalidArgumentError unless x > y everywhere.",
)
assert_greater_equal = documented(
    _comparing(logic.greater_equal, ">="),
    "assert_greater_equal",
    "Raise InvalidArgumentError unless x >= y everywhere.",
)


def _with_zero(compare: Callable[..., Any]) -> Callable[..., Any]:
    def check(x: Any, message: Any = None, summarize: Any = None, name: Any = None) -> Any:
        return compare(as_tensor(x), 0, message, summarize, name)

    return check


assert_positive = documented(
    _with_zero(assert_greater),
    "assert_positive",
    "Raise InvalidArgumentError unless x > 0 everywhere.",
)
assert_non_negative = documented(
    _with_zero(assert_greater_equal),
    "assert_non_negative",
    "Raise InvalidArgumentError unless x >= 0 everywhere.",
)
assert_negative = documented(
    _with_zero(assert_less),
    "assert_negative",
    "Raise InvalidArgumentError unless x < 0 everywhere.",
)
assert_non_positive = documented(
    _with_zero(assert_less_equal),
    "assert_non_positive",
    "Raise InvalidArgumentError unless x <= 0 everywhere.",
)


def assert_near(
    x: Any,
    y: Any,
    rtol: Any = None,
    atol: Any = None,
    message: Any = None,
    summarize: Any = None,
    name: str | None = None,
) -> Any:
    """Raise InvalidArgumentError unless |x - y| <= atol + rtol |y| everywhere."""
    x, y = pair(x, y)
    rounding = 10 * float(np.finfo(x.dtype.numpy).eps)
    rtol, atol = (rounding if given is None else given for given in (rtol, atol))
    is_near = abs(x - y) <= atol + rtol * abs(y)
    return Assert(is_near, _facts(message, "x ~= y", x=x, y=y), summarize, name)


def _on_rank(holds: Callable[[Any, Any], Any], words: str) -> Callable[..., Any]:
    def check(x: Any, rank: Any, message: Any = None, name: str | None = None) -> Any:
        x = as_tensor(x)
        complaint = f"{message or ''} {x.spec} must have rank {words}{rank}".strip()
        if x.ndim is not None and type(rank) is int and not holds(x.ndim, rank):
            raise ValueError(complaint)
        return Assert(holds(rank_tensor(x), rank), [complaint], name=name)

    return check


assert_rank = documented(
    _on_rank(lambda a, b: a == b if type(a) is int else logic.equal(a, b), ""),
    "assert_rank",
    "Raise an error unless x has this many axes.",
)
assert_rank_at_least = documented(
    _on_rank(operator.ge, "at least "),
    "assert_rank_at_least",
    "Raise an error unless x has this many axes or more.",
)


def assert_type(tensor: Any, tf_type: Any, message: Any = None, name: str | None = None) -> None:
    """Raise TypeError unless the tensor has this dtype."""
    spec, wanted = as_tensor(tensor).spec, dtypes.as_dtype(tf_type)
    if spec.dtype is not wanted:
        raise TypeError(f"{message or ''} {spec} must be of type {wanted!r}".strip())


def _finite_spec(x: Spec, message: str) -> Spec:
    rules.common_dtype([x], "f")
    return x


def _finite(x: np.ndarray, message: str) -> np.ndarray:
    found = [word for word, test in (("Inf", np.isinf), ("NaN", np.isnan)) if test(x).any()]
    if found:
        raise InvalidArgumentError(f"{message} : Tensor had {' and '.join(found)} values")
    return x


CHECK_NUMERICS = Op(
    "CheckNumerics",
    _finite_spec,
    _finite,
    gradient=per_input(lambda g, y, x, message: check_numerics(g, f"The gradient of {message}")),
    effect=True,
)


def check_numerics(tensor: Any, message: str, name: str | None = None) -> Tensor:
    """The tensor; but raise InvalidArgumentError if it or its gradient has a NaN or an infinity."""
    return apply(CHECK_NUMERICS, as_tensor(tensor), message=str(message), name=name)


def assert_all_finite(x: Any, message: str, name: str | None = None) -> Tensor:
    """The same as `check_numerics`."""
    return check_numerics(x, message, name)
