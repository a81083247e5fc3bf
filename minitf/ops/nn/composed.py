"""Gradients that are too rarely wanted to deserve kernels: those of fused gradients."""

from collections.abc import Callable, Sequence
from typing import Any

from ...compiler.ir import Node
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ..shape import identity


def gradient_through(function: Callable[..., Sequence[Tensor]]) -> Callable[..., list[Any]]:
    """The gradient rule of an op that computes the same as this function of ordinary ops."""

    def gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
        inputs = [identity(x) for x in node.inputs]
        with GradientTape() as tape:
            tape.watch(inputs)
            results = function(*inputs, **node.attrs)
            weighed = [y * g for y, g in zip(results, gradients) if g is not None]
        return tape.gradient(weighed, inputs)

    return gradient
