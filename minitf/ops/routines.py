"""A routine is what a node runs in Python, if it runs other ops: a branch, a loop, a py_function.

Besides its results, the node has a last output, the *record* of its run. The gradient is a node
too, which works backward from that record.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import UnimplementedError
from ..compiler.ir import VARIANT, Node, Op, Spec
from ..compiler.lists import boxed
from ..core.apply import apply
from ..core.autodiff import backpropagate, carries_gradient
from ..core.context import context
from ..core.convert import as_tensor
from ..core.tape import GradientTape
from ..core.tensor import Tensor, wrap
from .shape import identity

Arrays = Sequence[Any]  # an operand that is a variable is given as itself


def zeros_for(operand: Any) -> np.ndarray:
    return np.zeros_like(getattr(operand, "array", operand))


class Record(NamedTuple):
    operands: Arrays
    results: Arrays
    kept: Any  # whatever `forward` left for `backward`


class Routine:
    """Only `replay` is needed: the rest follows from it, with a tape."""

    is_pure = False  # whether running it again would give the same and change nothing
    is_differentiated = False

    def __init__(self, inputs: Sequence[Any], specs: Sequence[Spec]) -> None:
        self.inputs, self.specs = inputs, specs

    def __repr__(self) -> str:
        return type(self).__name__

    def replay(self, *operands: Any) -> Sequence[Tensor]:
        """Run as eager ops, on tensors and variables."""
        raise NotImplementedError

    def connected(self) -> Sequence[bool]:
        """For each input, whether a gradient can reach it."""
        return [True] * len(self.inputs)

    def _tensors(self, operands: Arrays) -> list[Any]:
        return [y if x.is_variable else wrap(x.dtype, y) for x, y in zip(self.inputs, operands)]

    def run(self, operands: Arrays) -> Arrays:
        return [x.array for x in self.replay(*self._tensors(operands))]

    def forward(self, operands: Arrays) -> tuple[Arrays, Any]:
        taped = _Taped(self, self._tensors(operands))
        return [x.array for x in taped.outputs], taped

    def backward(self, record: Record, seeds: Arrays, wanted: Sequence[bool]) -> Arrays:
        """For each input its gradient, or None."""
        tensors = [wrap(spec.dtype, seed) for spec, seed in zip(self.specs, seeds)]
        return [x if x is None else x.array for x in record.kept.gradients(tensors, wanted)]


class _Taped:
    """One eager run of a routine, under a tape."""

    def __init__(self, routine: Routine, operands: Sequence[Any]) -> None:
        # One tensor may be two operands, and each must get its own share.
        self._sources = [x if x.is_variable else identity(x) for x in operands]
        with GradientTape(watch_accessed_variables=False) as self._tape:
            self._tape.watch([x for x in self._sources if carries_gradient(x.spec)])
            self.outputs = routine.replay(*self._sources)

    def gradients(self, seeds: Sequence[Tensor], wanted: Sequence[bool]) -> list[Any]:
        sources = [x if want else None for x, want in zip(self._sources, wanted)]
        found = backpropagate(self._tape.nodes, self.outputs, sources, seeds)
        return [x if x is None else as_tensor(x) for x in found]


class Gradient(Routine):
    """Its inputs are the forward node's record, that node's inputs, and the seeds that exist."""

    def __init__(self, node: Node, seeds: Sequence[Any], wanted: Sequence[bool]) -> None:
        given = [seed for seed in seeds if seed is not None]
        specs = [x.spec for x, want in zip(node.inputs, wanted) if want]
        super().__init__([node.outputs[-1], *node.inputs, *given], specs)
        self._of: Routine = node.attrs["routine"]
        self._has_seed, self._wanted = [seed is not None for seed in seeds], wanted
        self.is_pure = self._of.is_pure

    def run(self, operands: Arrays) -> Arrays:
        record = operands[0].item()
        given = iter(operands[1 + len(self._wanted) :])
        seeds = [
            next(given) if has else zeros_for(x) for has, x in zip(self._has_seed, record.results)
        ]
        found = self._of.backward(record, seeds, self._wanted)
        triples = zip(found, record.operands, self._wanted)
        return [zeros_for(x) if g is None else g for g, x, want in triples if want]

    def replay(self, *operands: Any) -> Sequence[Tensor]:
        inputs, given = operands[1 : 1 + len(self._wanted)], iter(operands[1 + len(self._wanted) :])
        taped = _Taped(self._of, inputs)
        seeds = [next(given) if has else _zeros(x) for has, x in zip(self._has_seed, taped.outputs)]
        triples = zip(taped.gradients(seeds, self._wanted), inputs, self._wanted)
        return [_zeros(x) if g is None else g for g, x, want in triples if want]

    def connected(self) -> Sequence[bool]:
        if not self.is_pure:
            raise UnimplementedError(
                f"A second derivative runs the {self._of!r} again, which minitf cannot do for one "
                "that draws random numbers, assigns variables or calls Python"
            )
        return [False, *super().connected()[1:]]

    def forward(self, operands: Arrays) -> tuple[Arrays, Any]:
        return self.run(operands), None  # a second derivative is rare, so it does its own work

    def backward(self, record: Record, seeds: Arrays, wanted: Sequence[bool]) -> Arrays:
        _, taped = super().forward(record.operands)
        return super().backward(record._replace(kept=taped), seeds, wanted)


def _zeros(x: Any) -> Tensor:
    return wrap(x.dtype, zeros_for(x))


def _step(*operands: Any, routine: Routine) -> tuple[np.ndarray, ...]:
    # A node that is replayed eagerly may be on a tape that has yet to ask for its gradient.
    is_kept = routine.is_differentiated or context.replaying is not None
    with context.using(graph=None, tapes=(), replaying=None):
        results, kept = routine.forward(operands) if is_kept else (routine.run(operands), None)
    return *results, boxed(Record(operands, results, kept))


def _gradient(node: Node, gradients: Sequence[Any], wanted: Sequence[bool]) -> list[Any]:
    routine = node.attrs["routine"]
    routine.is_differentiated = True
    triples = zip(node.inputs, wanted, routine.connected())
    wanted = [want and reached and carries_gradient(x.spec) for x, want, reached in triples]
    found = iter(call(_GRADIENT, Gradient(node, gradients[:-1], wanted)) if any(wanted) else ())
    return [next(found) if want else None for want in wanted]


def routine_op(name: str) -> Op:
    def infer(*operands: Spec, routine: Routine) -> tuple[Spec, ...]:
        return *routine.specs, VARIANT

    return Op(name, infer, _step, gradient=_gradient, effect=True)


_GRADIENT = routine_op("RoutineGrad")


def call(
    op: Op, routine: Routine, after: Sequence[Node] = (), name: str | None = None
) -> list[Tensor]:
    """Add the routine's node, to run after those nodes, and return its results."""
    with context.graph.control_dependencies(after) if after else contextlib.nullcontext():
        return list(apply(op, *routine.inputs, routine=routine, name=name)[:-1])
