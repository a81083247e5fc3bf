"""`tf.GradientTape`: a list of the nodes that eager code ran, kept for the backward walk."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from .. import nest
from ..compiler import settings
from ..compiler.ir import OPS, Node, Op
from .apply import apply
from .autodiff import backpropagate, or_zeros
from .context import context, user_source
from .convert import as_tensor, shape_of, static_now
from .tensor import TensorLike
from .variable import Variable


class GradientTape:
    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self.persistent, self._watches_variables = persistent, watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        self.nodes: list[Node] = []
        self._watched: dict[int, Any] = {}  # holding them keeps their ids from being reused
        self._tracked: set[int] = set()  # the watched, and whatever was computed from them
        self._spent = False

    def __enter__(self) -> GradientTape:
        if self in context.tapes:
            raise ValueError("This tape is already recording")
        context.tapes += (self,)
        return self

    def __exit__(self, *exception: Any) -> None:
        context.tapes = self._others()

    def _others(self) -> tuple[GradientTape, ...]:
        return tuple([tape for tape in context.tapes if tape is not self])

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        with context.using(tapes=self._others()):
            yield

    def watch(self, tensor: Any) -> None:
        for x in _tensors(tensor, "watch"):
            self._watched[id(x)] = x
            self._tracked.add(id(x))

    def watched_variables(self) -> tuple[Variable, ...]:
        return tuple(x for x in self._watched.values() if x.is_variable)

    def record(self, op: Op, inputs: Sequence[Any], attrs: dict[str, Any], outputs: Any) -> None:
        tracked, matters = self._tracked, False
        for x in inputs:
            if id(x) in tracked:
                matters = True
            elif x.is_variable and x.trainable and self._watches_variables and outputs:
                self._watched[id(x)], matters = x, True
                tracked.add(id(x))
        if matters:
            is_traced = settings.watcher or (outputs and outputs[0].array is None)
            self.nodes.append(
                Node(op, inputs, attrs, outputs, user_source() if is_traced else None)
            )
            for output in outputs:
                tracked.add(id(output))

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: Any = "none",
    ) -> Any:
        with self._walking():
            targets, flat_sources = self._targets(target), _tensors(sources, "differentiate by")
            seeds = output_gradients
            if seeds is not None:
                seeds = nest.flatten(seeds) if nest.is_nested(target) else [seeds]
                seeds = [
                    s if s is None else as_tensor(s, t.dtype)
                    for s, t in zip(seeds, targets, strict=True)
                ]
            gradients = self._walk(targets, flat_sources, seeds)
        gradients = or_zeros(gradients, flat_sources, unconnected_gradients)
        if (
            type(sources) is list
            and len(sources) == len(gradients)
            and not any(map(nest.is_nested, sources))
        ):
            return gradients
        return nest.pack_sequence_as(sources, gradients)

    def _targets(self, target: Any) -> list[Any]:
        if target is None:
            raise TypeError("The target of a gradient is None: does the loss function return it?")
        targets = [target] if isinstance(target, TensorLike) else nest.flatten(target)
        return [x if isinstance(x, Variable) else as_tensor(x) for x in targets]

    def _walk(self, targets: list[Any], sources: list[Any], seeds: Any) -> list[Any]:
        seen = [x if id(x) in self._tracked else None for x in sources]
        return backpropagate(self.nodes[:], targets, seen, seeds)

    @contextlib.contextmanager
    def _walking(self) -> Iterator[None]:
        if self._spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients. "
                "Make it with persistent=True."
            )
        if not self.persistent and context.tapes:
            self.__exit__()
        yield
        if not self.persistent:  # let go of the tensors, so that variables can update in place
            self.nodes, self._tracked, self._spent = [], set(), True

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: Any = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The gradient of each of the target's values: one backward walk for each."""
        flat_sources = _tensors(sources, "differentiate by")
        blocks = self._rows(target, flat_sources, 0, unconnected_gradients)
        return nest.pack_sequence_as(sources, blocks)

    def batch_jacobian(
        self,
        target: Any,
        source: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: Any = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        """The Jacobian of each row of the target by the same row of the source."""
        if min(target.ndim, source.ndim) < 2 or len(target) != len(source):
            raise ValueError(f"{target.spec} and {source.spec} must be batches of one length")
        return self._rows(target, [source], 1, unconnected_gradients)[0]

    def _rows(self, target: Any, sources: list[Any], axis: int, unconnected: Any) -> list[Any]:
        (target,) = self._targets(target)
        shape = static_now(shape_of(target), "a Jacobian")
        count = int(np.prod(shape[axis:]))
        with self._walking():
            rows = []
            for index in range(count):
                seed = np.broadcast_to((np.arange(count) == index).reshape(shape[axis:]), shape)
                row = self._walk([target], sources, [as_tensor(seed, target.dtype)])
                rows.append(or_zeros(row, sources, unconnected))
        return [
            None
            if column[0] is None
            else apply(
                OPS["Reshape"],
                apply(OPS["Pack"], *map(as_tensor, column), axis=axis),
                shape=shape + x.spec.shape[axis:],
            )
            for x, column in zip(sources, zip(*rows))
        ]


def _tensors(structure: Any, purpose: str) -> list[Any]:
    flat = nest.flatten(structure)
    for x in flat:
        if not isinstance(x, TensorLike):
            raise ValueError(
                f"A tape can only {purpose} tensors and variables, not {x!r:.60}. "
                "Make it a tf.Variable, or convert it with tf.constant before it is used."
            )
    return flat
