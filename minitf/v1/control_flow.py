"""Control flow, Python functions and printing, as 1.x spelled them."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ..core.convert import as_tensor
from ..core.tensor import Tensor
from ..ops.control import unpacked
from ..ops.debugging.printing import format_value

__all__ = ["Print", "case", "cond", "py_func", "while_loop"]


def _unwrapped(result: Any, strict: bool) -> Any:
    """Unless `strict`, a list of one result stands for that result."""
    return result if strict else unpacked(result)


def cond(
    pred: Any,
    true_fn: Any = None,
    false_fn: Any = None,
    strict: bool = False,
    name: str | None = None,
) -> Any:
    """As `tf.cond`. Unless `strict`, a list of one result stands for that result."""
    if not (callable(true_fn) and callable(false_fn)):
        raise TypeError("cond needs a true_fn and a false_fn that can be called")
    return tf.cond(
        pred, lambda: _unwrapped(true_fn(), strict), lambda: _unwrapped(false_fn(), strict), name
    )


def smart_cond(pred: Any, true_fn: Any = None, false_fn: Any = None, name: Any = None) -> Any:
    """If the choice is known already, only that branch is built."""
    known = tf.get_static_value(pred) if tf.is_tensor(pred) else pred
    if known is None:
        return cond(pred, true_fn, false_fn, name=name)
    return true_fn() if known else false_fn()


def with_dependencies(dependencies: Any, output_tensor: Any, name: str | None = None) -> Tensor:
    """`output_tensor`, once the dependencies have run."""
    with tf.control_dependencies(dependencies):
        return tf.identity(output_tensor, name)


def case(
    pred_fn_pairs: Any,
    default: Any = None,
    exclusive: bool = False,
    strict: bool = False,
    name: str = "case",
) -> Any:
    """As `tf.case`: the result of the function beside the first true condition."""
    return tf.case(pred_fn_pairs, default, exclusive, strict, name)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    shape_invariants: Any = None,
    parallel_iterations: int = 10,
    back_prop: bool = True,
    swap_memory: bool = False,
    name: str | None = None,
    maximum_iterations: Any = None,
    return_same_structure: bool = False,
) -> Any:
    """As `tf.while_loop`. A lone loop variable is returned without its list, unless asked."""
    options = shape_invariants, parallel_iterations, back_prop, swap_memory, maximum_iterations
    return _unwrapped(tf.while_loop(cond, body, loop_vars, *options, name), return_same_structure)


def py_func(
    func: Callable[..., Any],
    inp: Sequence[Any],
    Tout: Any,
    stateful: bool = True,
    name: str | None = None,
) -> Any:
    """A node that calls `func` on NumPy arrays. `Tout` has the dtypes of its results."""
    return tf.numpy_function(func, inp, Tout, name=name)


def _abridged(array: np.ndarray, count: int) -> str:
    """The first `count` values, in brackets that show the rows they are in."""
    words = [format_value(x, quoted=False) for x in array.flat[:count]]
    size = array.size

    def rows(words: list[str], shape: tuple[int, ...], size: int) -> str:
        if len(shape) <= 1:
            return " ".join(words) + "..." * (len(words) < size)
        step = size // shape[0]
        starts = range(0, len(words), step)
        return "".join(f"[{rows(words[n : n + step], shape[1:], step)}]" for n in starts)

    cut = "..." * (array.ndim > 1 and len(words) < size)
    return f"[{rows(words, array.shape, size) if size else ''}{cut}]"


def Print(
    input_: Any,
    data: Sequence[Any],
    message: str | None = None,
    first_n: int | None = None,
    summarize: int | None = None,
    name: str | None = None,
) -> Tensor:
    """`input_`, which prints `data` to standard error whenever it is computed."""
    remaining = -1 if first_n is None else first_n

    def show(*arrays: Any) -> bool:
        nonlocal remaining
        if remaining:
            remaining -= 1
            limit = 3 if summarize is None else sys.maxsize if summarize < 0 else summarize
            parts = [_abridged(np.asarray(array), limit) for array in arrays]
            print(message or "", *parts, sep="", file=sys.stderr)
        return True

    with tf.control_dependencies([py_func(show, list(map(as_tensor, data)), tf.bool)]):
        return tf.identity(input_, name or "Print")
