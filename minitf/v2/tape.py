"""`tf.GradientTape`: the engine's tape, with Jacobians, and with a plan for a walk that repeats."""

import math
from typing import Any

import numpy as np

from ..base import nest
from ..compiler import settings
from ..core import tape as core
from ..core.autodiff import or_zeros
from ..core.context import context
from ..core.convert import as_tensor, shape_of, static_now
from ..core.tape import tensors_in
from ..ops.joining import concat, stack
from ..ops.shape import reshape, shape
from .backward import planned_gradients


class GradientTape(core.GradientTape):
    def walk(self, targets: list[Any], sources: list[Any], seeds: Any) -> list[Any]:
        # A tape that is open around a tf.function sees only its calls, unless it is asked inside.
        if context.graph is not None and self in getattr(context.graph, "outer_tapes", ()):
            inner = core.GradientTape(watch_accessed_variables=self._watches_variables)
            inner.watch(list(self._watched.values()))
            for node in (*self.nodes, *context.graph.nodes):
                inner.record(node.op, node.inputs, node.attrs, node.outputs)
            return inner.walk(targets, sources, seeds)
        return super().walk(targets, sources, seeds)

    def _backpropagate(self, targets: list[Any], sources: list[Any], seeds: Any) -> list[Any]:
        if seeds is None and not (context.tapes or context.graph or settings.watcher):
            gradients = planned_gradients(self._entries, targets, sources)
            if gradients is not None:
                return gradients
        return super()._backpropagate(targets, sources, seeds)

    def jacobian(
        self,
        target: Any,
        sources: Any,
        unconnected_gradients: Any = "none",
        parallel_iterations: Any = None,
        experimental_use_pfor: bool = True,
    ) -> Any:
        blocks = self._blocks(target, tensors_in(sources), 0, unconnected_gradients)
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
        if min(target.ndim, source.ndim) < 2 or not target.shape[:1].is_compatible_with(
            source.shape[:1]
        ):
            raise ValueError(f"{target.spec} and {source.spec} must be batches of one length")
        return self._blocks(target, [source], 1, unconnected_gradients)[0]

    def _blocks(self, target: Any, sources: list[Any], axis: int, unconnected: Any) -> Any:
        """For each source, the gradients of the target's values from `axis` on: a walk for each."""
        target = target if hasattr(target, "spec") else as_tensor(target)
        sizes = static_now(shape_of(target), "a Jacobian")
        count, rows = math.prod(sizes[axis:]), []
        for index in range(count):
            seed = np.broadcast_to((np.arange(count) == index).reshape(sizes[axis:]), sizes)
            row = self.walk([target], sources, [as_tensor(seed, target.dtype)])
            rows.append(or_zeros(row, sources, unconnected))
        self.finish()
        return [
            None
            if column[0] is None
            else reshape(
                stack(column, axis), concat([np.array(sizes, np.int32), shape(x)[axis:]], 0)
            )
            for x, column in zip(sources, zip(*rows))
        ]
