"""Conversion, control flow, and writing into parts of a tensor."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ...core.context import context
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..config import one_of
from ..symbolic import is_symbolic
from .arguments import sizes_of
from .promotion import converted, dtype_named
from .tables import described, offered


def convert_to_tensor(x: Any, dtype: Any = None, sparse: Any = None, ragged: Any = None) -> Any:
    """x as a tensor, cast to `dtype`. A sparse or ragged one stays so unless its flag is False."""
    if hasattr(x, "dense_shape") and not isinstance(x, tf.IndexedSlices):
        x = tf.sparse.to_dense(x) if sparse is False else x
    elif hasattr(x, "to_tensor"):
        x = x.to_tensor() if ragged is False else x
    else:
        return converted(x, dtype)
    return x if dtype is None else tf.cast(x, dtype_named(dtype))


def convert_to_numpy(x: Any) -> np.ndarray:
    """The values as a NumPy array of their own."""
    return np.array(convert_to_tensor(x, sparse=False, ragged=False) if tf.is_tensor(x) else x)


cast = described(lambda x, dtype: convert_to_tensor(x, dtype_named(dtype)), "x in another dtype.")
dtype = described(lambda x: tf.as_dtype(x.dtype).name, "The name of x's dtype.")


def saturate_cast(x: Any, dtype: Any) -> Tensor:
    """x in another dtype, clipped to what that can hold."""
    return tf.saturate_cast(x, dtype_named(dtype))


def shape(x: Any) -> tuple[Any, ...]:
    """The sizes as a tuple. One that only a run can tell is a tensor, or None between layers."""
    return tuple(x.shape) if is_symbolic(x) and context.graph is not x.graph else sizes_of(x)


def stop_gradient(variable: Any) -> Tensor:
    """The same values, which gradients treat as constants."""
    return tf.stop_gradient(variable)


def grad(f: Callable[..., Any], argnums: Any = 0) -> Callable[..., Any]:
    """A function that gives the gradient of f by the arguments in these positions."""

    def gradient(*args: Any, **kwargs: Any) -> Any:
        given = list(args)
        with tf.GradientTape() as tape:
            for n in tf.nest.flatten(argnums):
                given[n] = tf.nest.map_structure(tf.identity, given[n])
                tape.watch(given[n])
            result = f(*given, **kwargs)
        sources = tf.nest.map_structure(given.__getitem__, argnums)
        return tape.gradient(result, sources, unconnected_gradients="zero")

    return gradient


def switch(index: Any, branches: Sequence[Callable[..., Any]], *operands: Any) -> Any:
    """branches[index](*operands), with the index clipped to those that there are."""
    index = tf.clip_by_value(converted(index, tf.int32), 0, len(branches) - 1)
    return tf.switch_case(index, [functools.partial(branch, *operands) for branch in branches])


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Any,
    maximum_iterations: Any = None,
) -> Any:
    """The loop's variables, after `body` has replaced them for as long as `cond` held."""
    several = isinstance(loop_vars, tuple | list)

    def turn(*values: Any) -> tuple[Any, ...]:
        return tuple(body(*values)) if several else (body(*values),)

    start = tf.nest.map_structure(as_tensor, tuple(loop_vars) if several else (loop_vars,))
    end = tf.while_loop(cond, turn, start, maximum_iterations=maximum_iterations)
    return tuple(end) if several else end[0]


def fori_loop(lower: Any, upper: Any, body_fun: Callable[..., Any], init_val: Any) -> Any:
    """The value after `value = body_fun(i, value)` for each i from `lower` up to `upper`."""
    start = lower, init_val
    return while_loop(lambda i, _: i < upper, lambda i, x: (i + 1, body_fun(i, x)), start)[1]


def _slices(xs: Any, index: Any) -> Any:
    return tf.nest.map_structure(lambda x: x if x is None else as_tensor(x)[index], xs)


def map(f: Callable[[Any], Any], xs: Any) -> Any:
    """The results of f on each slice along the first axis, stacked."""
    return scan(lambda _, x: (0, f(x)), 0, xs)[1]


def vectorized_map(function: Callable[[Any], Any], elements: Any) -> Any:
    """As `map`, but computed on all the slices at once where that is possible."""
    return tf.vectorized_map(function, elements)


def scan(
    f: Callable[[Any, Any], Any],
    init: Any,
    xs: Any = None,
    length: int | None = None,
    reverse: bool = False,
    unroll: Any = 1,
) -> tuple[Any, Any]:
    """`carry, y = f(carry, x)` for each slice of xs. Returns the last carry and the stacked y."""
    if xs is None and length is None:
        raise ValueError("keras.ops.scan needs xs, or else a length")
    count = sizes_of(tf.nest.flatten(xs)[0])[0] if length is None else length
    order = tf.range(count)[::-1] if reverse else tf.range(count)

    def turn(before: Any, index: Tensor) -> Any:
        carry, y = f(before[0], _slices(xs, index))
        return tf.nest.map_structure(as_tensor, (carry, carry if y is None else y))

    first = turn([tf.nest.map_structure(as_tensor, init)], order[0])  # which shows what a y is like
    steps = tf.nest.map_structure(lambda x: x[None], first)
    if tf.is_tensor(count) or count > 1:
        rest = tf.scan(turn, order[1:], first)
        steps = tf.nest.map_structure(lambda a, b: tf.concat([a, b], 0), steps, rest)
    return _slices(steps[0], -1), _slices(steps[1], np.s_[::-1]) if reverse else steps[1]


def associative_scan(
    f: Callable[[Any, Any], Any], elems: Any, reverse: bool = False, axis: int = 0
) -> Any:
    """The running results of an associative function, which is applied to many slices at once."""

    def part(xs: Any, key: Any) -> Any:
        return _slices(xs, (np.s_[:],) * (axis % len(sizes)) + (key,))

    sizes, order = sizes_of(tf.nest.flatten(elems)[0]), np.s_[:: -1 if reverse else 1]
    done = part(elems, order)
    for power in range(int(sizes[axis] - 1).bit_length()):
        reach = 2**power
        pairs = part(done, np.s_[:reach]), f(part(done, np.s_[:-reach]), part(done, np.s_[reach:]))
        joined = [tf.concat(pair, axis) for pair in zip(*[tf.nest.flatten(x) for x in pairs])]
        done = tf.nest.pack_sequence_as(elems, joined)
    return part(done, order)


def unstack(x: Any, num: int | None = None, axis: int = 0) -> list[Tensor]:
    """The slices along an axis."""
    return tf.unstack(x, num, axis)


def slice(inputs: Any, start_indices: Any, shape: Any) -> Tensor:
    """The block of this shape that starts at these indices."""
    return tf.slice(inputs, start_indices, shape)


def slice_update(inputs: Any, start_indices: Any, updates: Any) -> Tensor:
    """A copy of `inputs` with the block that starts at these indices replaced."""
    grid = tf.meshgrid(*[tf.range(size) for size in sizes_of(updates)], indexing="ij")
    return scatter_update(inputs, tf.stack(grid, -1) + converted(start_indices, tf.int32), updates)


def scatter(indices: Any, values: Any, shape: Any) -> Tensor:
    """Zeros of this shape, with the values added at their indices."""
    return tf.scatter_nd(indices, values, shape)


def scatter_update(inputs: Any, indices: Any, updates: Any, reduction: str | None = None) -> Tensor:
    """A copy of `inputs` with updates written at their indices, or combined by add, max or min."""
    reduction = one_of(reduction, (None, "add", "max", "min"), "reduction")
    write = getattr(tf, f"tensor_scatter_nd_{reduction or 'update'}")
    return write(inputs, indices, converted(updates, as_tensor(inputs).dtype))


cond, custom_gradient, is_tensor = tf.cond, tf.custom_gradient, tf.is_tensor

__all__ = [*offered(globals()), "cond", "custom_gradient", "is_tensor"]
