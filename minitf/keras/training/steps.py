"""A step is a model's `train_step`, `test_step` or `predict_step`, traced for each batch shape.

It is `tf.function` less what a training loop can do without: arrays go straight into the plan,
and arrays come straight out.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...compiler.ir import Spec
from ...core.arguments import covering
from ...core.convert import as_tensor
from ...core.function import Function
from ...core.tensor import Tensor, TensorLike
from ...core.trace import Trace
from ...core.trace_cache import TraceCache
from ...v2.module import parts_in
from .. import masking
from ..metrics.base import Metric
from .feeds import Batch, Layout

MAX_STATES = 16  # of frozenness, whose steps one model keeps
MAX_EXACT_TRACES = 8  # of one step. Past that, the sizes that keep changing are traced as unknown.

# A model's first call builds it, so threads take turns at tracing. Running needs no lock.
tracing = threading.RLock()


def _spec_of_leaf(leaf: Any) -> Spec:
    return leaf.spec if isinstance(leaf, Tensor) else Spec(dtypes.as_dtype(leaf.dtype), leaf.shape)


def _as_numpy(results: Any) -> Any:
    return nest.map_structure(lambda x: np.asarray(x) if isinstance(x, TensorLike) else x, results)


class Step:
    """`body` takes a batch. `traced` is told of each trace, which may have built the model."""

    def __init__(
        self,
        body: Callable[[Any], Any],
        layout: Layout,
        eagerly: bool,
        optimizer: Any,
        traced: Callable[[], None],
    ) -> None:
        self._body, self._layout, self._eagerly = body, layout, eagerly
        self._traces: TraceCache[Trace] = TraceCache()
        self._latest: Trace | None = None
        self._seen: tuple[Spec, ...] = ()  # specs that cover the batches so far
        self._needs_sizes = False
        self._optimizer, self._traced = optimizer, traced
        self._revision = self._present_revision()

    def _present_revision(self) -> int:
        return getattr(self._optimizer, "revision", 0)

    @property
    def is_stale(self) -> bool:
        """Whether a setting of the optimizer, which a trace has built in, has changed since."""
        return self._revision != self._present_revision()

    def run(self, batch: Batch) -> Any:
        """What the body returns, with arrays in place of its tensors."""
        # The fast path: the latest plan checks its own operands, so their specs are not needed.
        trace = self._latest
        try:
            arrays = trace and trace.program.plans.latest(*(trace.captures + batch))
        except MemoryError:
            arrays = None
        if trace is None or arrays is None:
            if self._eagerly:
                return _as_numpy(self._on_tensors(*map(as_tensor, batch)))
            trace = self._latest = self._trace_for(batch)
            arrays = trace.program.run(*trace.captures, *batch)
        if not arrays:
            return trace.returned
        if isinstance(trace.returned, Tensor):
            return arrays[0]
        return _as_numpy(trace.results_from(arrays))

    def _on_tensors(self, *tensors: Tensor) -> Any:
        return self._body(self._layout.nested(tensors))

    def _trace_for(self, batch: Batch) -> Trace:
        specs = tuple(map(_spec_of_leaf, batch))
        if (trace := self._traces.get(specs)) is not None:
            return trace
        loose = covering(self._seen or specs, specs)
        if loose is None or any(spec.shape is None for spec in loose):  # layers need their ranks
            loose = specs
        self._seen = loose
        if len(self._traces) >= MAX_EXACT_TRACES and not self._needs_sizes:
            try:
                return self._traces.get(loose) or self._trace(loose, batch)
            except Exception:  # a program's own layer may compute with `x.shape`, in any way
                self._needs_sizes = True
        return self._trace(specs, batch)

    def _trace(self, specs: tuple[Spec, ...], batch: Batch) -> Trace:
        make = functools.partial(Trace, self._on_tensors, specs, list(map(as_tensor, batch)))
        with tracing:
            trace = self._traces.trace(specs, make, "The model")
            self._revision = self._present_revision()
            self._traced()
        return trace


class Steps:
    """A model's steps, kept apart by all that a trace has built in: which layers it has, which are
    frozen, their vocabularies, and its optimizer. A GAN that freezes a part in turn reuses both."""

    def __init__(self) -> None:
        self._by_state: dict[Any, dict[Any, Any]] = {}
        self._seen_changes = -1
        self._layers: list[Any] = []
        self._weights: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Steps, ()  # a copy of the model traces for itself

    def layers(self, model: Any) -> list[Any]:
        if self._seen_changes != masking.changes:
            with tracing:  # not while another thread builds the model
                changes = masking.changes if model.built else -1
                self._layers, self._weights = model._flatten_layers(), model.weights
                self._seen_changes = changes
        return self._layers

    def keeps_floats(self, model: Any) -> bool:
        """Whether some layer can use more of a float than `floatx` holds."""
        return any(layer.dtype == "float64" for layer in self.layers(model))

    def are_eager(self, model: Any) -> bool:
        is_asked = model.run_eagerly or Function.run_eagerly
        return is_asked or any(layer._record.is_dynamic for layer in self.layers(model))

    def own_metrics(self, model: Any) -> list[Metric]:
        """Those that are attributes of the model or its layers."""
        attributes = [value for layer in self.layers(model) for value in vars(layer).values()]
        return list(nest.unique(parts_in(attributes, Metric)))

    def _state(self, model: Any) -> tuple[Any, ...]:
        return (
            *[(x, x.trainable, getattr(x, "_revision", 0)) for x in self.layers(model)],
            *[weight.trainable for weight in self._weights],
            model.optimizer,
            model.run_eagerly or Function.run_eagerly,
        )

    def carry_over(self, model: Any, steps: dict[Any, Step]) -> None:
        """The steps that built the model go on serving it, now that it has its weights."""
        self._by_state.setdefault(self._state(model), steps)

    def current(self, model: Any) -> dict[Any, Step]:
        state = self._state(model)
        if (steps := self._by_state.get(state)) is None:
            if len(self._by_state) >= MAX_STATES:
                self._by_state.clear()
            steps = self._by_state.setdefault(state, {})
        return steps
