"""Ops that need sums along the last axis: layer normalisation, and the gradient of a softmax.

Each is a few formulas, written with operators alone. So the same lines serve vectors in a kernel,
NumPy's arrays, and tensors on a tape, which gives the higher derivatives.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...compiler.ir import Node, Op, Spec, as_tuple
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.primitives import unbroadcast
from ...core.tensor import Tensor
from ...kernels.elementwise import Formula
from ...kernels.functions import sqrt
from ...kernels.runtime.calls import Buffer, Call
from ...kernels.runtime.lanes import Number, Vector
from ...kernels.tuned.row_sums import with_row_sums
from ..reductions import reduce_sum
from .composed import gradient_through


def _row_op(name: str, formulas: tuple[Formula, ...], results: int, gradient: Any = None) -> Op:
    """Each formula takes the inputs, then the sums of those before it. The last gives results."""

    def infer(*specs: Spec) -> Spec | tuple[Spec, ...]:
        shape = rules.broadcast(*[x.shape for x in specs])
        spec = Spec(rules.common_dtype(specs, rules.FLOATS), shape)
        return spec if results == 1 else (spec,) * results

    def evaluate(total: Callable[..., Any], *known: Any) -> Sequence[Any]:
        for formula in formulas[:-1]:
            known += (total(formula(*known), -1, keepdims=True),)
        return as_tuple(formulas[-1](*known))

    def in_numpy(*arrays: np.ndarray) -> Sequence[np.ndarray]:
        return evaluate(np.sum, *[x.astype(np.promote_types(x.dtype, np.float32)) for x in arrays])

    def lower(*buffers: Buffer) -> list[Call]:
        return with_row_sums(formulas, buffers[:results], buffers[results:])

    gradient = gradient or gradient_through(functools.partial(evaluate, reduce_sum))
    return Op(name, infer, in_numpy, lower, gradient)


SOFTMAX_GRADIENT = _row_op("SoftmaxGrad", (lambda g, y: g * y, lambda g, y, s: (g - s) * y), 1)

# Layer normalisation and its gradient both take x, gamma, one more operand, epsilon and 1 / width.


def _itself(x: Number, *others: Number) -> Number:
    return x


def _squared_distance(x: Number, *others: Number) -> Number:
    *_, part, total = others
    return (x - total * part) * (x - total * part)


def _standardised(
    x: Number, epsilon: Number, part: Number, total: Number, squares: Number
) -> tuple[Number, Number]:
    """With a mean of 0 and a variance of 1; and the factor that made it so."""
    variance = squares * part + epsilon
    factor = 1 / sqrt(variance) if isinstance(variance, Vector) else variance**-0.5
    return (x - total * part) * factor, factor


def _normalised(x: Number, gamma: Number, beta: Number, *known: Number) -> Number:
    return _standardised(x, *known)[0] * gamma + beta


def _pull(x: Number, gamma: Number, g: Number, *known: Number) -> Number:
    return g * gamma


def _stretch(x: Number, gamma: Number, g: Number, *known: Number) -> Number:
    _, part, total, _, _ = known
    return g * gamma * (x - total * part)


def _shares(x: Number, gamma: Number, g: Number, *known: Number) -> tuple[Number, Number]:
    """To x goes the gradient, less what would only move the row's mean or change its variance."""
    _, part, _, _, pull, stretch = known
    standard, factor = _standardised(x, *known[:4])
    return (g * gamma - pull * part - standard * (stretch * part * factor)) * factor, g * standard


def _gradient(node: Node, gradients: Sequence[Tensor], wanted: Sequence[bool]) -> list[Any]:
    (x, gamma, beta, *scalars), (g,) = node.inputs, gradients
    to_x, to_gamma = apply(LAYER_NORM_GRADIENT, x, gamma, g, *scalars)
    return [to_x, unbroadcast(to_gamma, gamma), unbroadcast(g, beta), None, None]


_MOMENTS = _itself, _squared_distance
LAYER_NORM = _row_op("LayerNorm", (*_MOMENTS, _normalised), 1, _gradient)
LAYER_NORM_GRADIENT = _row_op("LayerNormGrad", (*_MOMENTS, _pull, _stretch, _shares), 2)


def layer_norm(x: Tensor, gamma: Any, beta: Any, epsilon: float) -> Tensor:
    """Along the last axis, whose size is known. `gamma` and `beta` may be None."""
    width = x.spec.shape[-1]
    gamma = np.ones(width) if gamma is None else gamma
    beta = np.zeros(width) if beta is None else beta
    others = [as_tensor(each, x.dtype) for each in (gamma, beta, epsilon, 1 / width)]
    return apply(LAYER_NORM, x, *others)
