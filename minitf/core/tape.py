"""`tf.GradientTape`: a list of the nodes that eager code ran, kept for the backward walk."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Self

from ..base import nest
from ..compiler import settings
from ..compiler.ir import Node, Op
from .autodiff import backpropagate, or_zeros
from .context import context, user_source
from .convert import as_tensor
from .tensor import Tensor, TensorLike
from .variable import Variable

Entry = tuple[Op, Sequence[Any], dict[str, Any], Sequence[Any], Any]  # the arguments of a Node


class GradientTape:
    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self.persistent, self._watches_variables = persistent, watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        self._entries: list[Entry] = []
        self._watched: dict[int, Any] = {}  # holding them keeps their ids from being reused
        self._tracked: set[int] = set()  # the watched, and whatever was computed from them
        self._spent = False

    @property
    def nodes(self) -> list[Node]:
        return [Node(*entry) for entry in self._entries]

    def __enter__(self) -> Self:
        tapes = context.tapes
        if self in tapes:
            raise ValueError("This tape is already recording")
        context.tapes = (*tapes, self)
        return self

    def __exit__(self, *exception: Any) -> None:
        context.tapes = self._others()

    def _others(self) -> tuple[GradientTape, ...]:
        tapes = context.tapes
        at = tapes.index(self) if self in tapes else len(tapes)
        return tapes[:at] + tapes[at + 1 :]

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        with context.using(tapes=self._others()):
            yield

    def watch(self, tensor: Any) -> None:
        for x in tensors_in(tensor):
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
            needs_line = settings.watcher or (outputs and outputs[0].array is None)
            self._entries.append(
                (op, inputs, attrs, outputs, user_source() if needs_line else None)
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
        if target is None:
            raise TypeError("The target of a gradient is None: does the loss function return it?")
        targets = [target] if type(target) is Tensor else nest.flatten(target)
        targets = [x if isinstance(x, TensorLike) else as_tensor(x) for x in targets]
        seeds = output_gradients
        if seeds is not None:
            pairs = zip(
                nest.flatten(seeds) if nest.is_nested(target) else [seeds], targets, strict=True
            )
            seeds = [None if seed is None else as_tensor(seed, x.dtype) for seed, x in pairs]
        is_flat = type(sources) is list and all(map(TensorLike.__instancecheck__, sources))
        flat_sources = sources if is_flat else tensors_in(sources)
        gradients = or_zeros(
            self.walk(targets, flat_sources, seeds), flat_sources, unconnected_gradients
        )
        self.finish()
        return gradients if is_flat else nest.pack_sequence_as(sources, gradients)

    def walk(self, targets: list[Any], sources: list[Any], seeds: Any) -> list[Any]:
        if self._spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients. "
                "Make it with persistent=True."
            )
        if context.tapes and not self.persistent:
            self.__exit__()
        seen = [x for x in sources if id(x) in self._tracked]
        gradients = self._backpropagate(targets, seen, seeds)
        if len(seen) == len(sources):
            return gradients
        found = dict(zip(map(id, seen), gradients))
        return [found.get(id(x)) for x in sources]

    def _backpropagate(self, targets: list[Any], sources: list[Any], seeds: Any) -> list[Any]:
        return backpropagate(self.nodes, targets, sources, seeds)

    def finish(self) -> None:
        if not self.persistent:  # let go of the tensors, so that variables can update in place
            self._entries, self._tracked, self._spent = [], set(), True


def tensors_in(structure: Any) -> list[Any]:
    flat = nest.flatten(structure)
    for x in flat:
        if not isinstance(x, TensorLike):
            raise ValueError(
                f"A tape works on tensors and variables, not {x!r:.60}. "
                "Make it a tf.Variable, or convert it with tf.constant before it is used."
            )
    return flat
