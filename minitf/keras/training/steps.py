"""A step is a model's `train_step`, `test_step` or `predict_step`, traced for each batch shape.

It is `tf.function` less what a training loop can do without: arrays go straight into the plan,
and arrays come straight out.
"""

import itertools
import threading
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from ...base import dtypes, nest
from ...compiler.ir import Spec
from ...core.context import context
from ...core.convert import as_tensor, is_tensor
from ...core.function import MAX_TRACES, Function
from ...core.tensor import Tensor
from ...core.trace import Trace
from ...ops.logic import cast
from .. import masking
from ..config import floatx
from ..metrics.base import Metric, metrics_among
from .feeds import Batch, Layout

MAX_STATES = 16  # of frozenness, whose steps one model keeps

# A model's first call builds it, so threads take turns at tracing. Running needs no lock.
tracing = threading.RLock()


def spec_of(leaf: Any) -> Spec:
    return leaf.spec if isinstance(leaf, Tensor) else Spec(dtypes.as_dtype(leaf.dtype), leaf.shape)


def as_data(layout: Layout, tensors: Any) -> Any:
    """A batch as a model's step takes it."""
    return layout.nested(cast(x, floatx()) if x.dtype.is_floating else x for x in tensors)


def _as_numpy(results: Any) -> Any:
    return nest.map_structure(lambda x: np.asarray(as_tensor(x)) if is_tensor(x) else x, results)


class Step:
    """`prepare` is told of each new shape of batch before `body` meets it."""

    def __init__(
        self,
        body: Callable[[Any], Any],
        layout: Layout,
        prepare: Callable[[Layout, Batch], Any],
        eagerly: bool,
        optimizer: Any = None,
    ) -> None:
        self._body, self._layout, self._prepare, self._eagerly = body, layout, prepare, eagerly
        self._traces: dict[tuple[Spec, ...], Trace] = {}
        self._latest: Trace | None = None
        self._optimizer = optimizer
        self._revision = self._present_revision()

    def _present_revision(self) -> int:
        return getattr(self._optimizer, "revision", 0)

    @property
    def is_stale(self) -> bool:
        """Whether a setting of the optimizer, which a trace has built in, has changed since."""
        return self._revision != self._present_revision()

    def run(self, batch: Batch) -> Any:
        """What the body returns, with arrays in place of its tensors."""
        trace = self._latest
        try:
            arrays = trace and trace.program.plans.latest(*(trace.captures + batch))
        except MemoryError:
            arrays = None
        if trace is None or arrays is None:
            return self._run_new_shape(batch)
        return self._results(trace, arrays) if arrays else None

    @staticmethod
    def _results(trace: Trace, arrays: Any) -> Any:
        return arrays[0] if isinstance(trace.returned, Tensor) else trace.pack(list(arrays))

    def _on_tensors(self, *tensors: Tensor) -> Any:
        return self._body(as_data(self._layout, tensors))

    def _run_new_shape(self, batch: Batch) -> Any:
        specs = tuple(map(spec_of, batch))
        trace = self._traces.get(specs)
        if trace is None:
            with tracing:
                self._prepare(self._layout, batch)
                trace = None if self._eagerly else self._trace(specs, batch)
                self._revision = self._present_revision()
        if trace is None:
            return _as_numpy(self._on_tensors(*map(as_tensor, batch)))
        if trace.went_eager_for:
            return _as_numpy(trace.returned)
        self._latest = trace
        return self._results(trace, trace.program.run(*trace.captures, *batch))

    def _trace(self, specs: tuple[Spec, ...], batch: Batch) -> Trace:
        if specs in self._traces:  # another thread got there first
            return self._traces[specs]
        tensors = list(map(as_tensor, batch))
        for _ in range(2):  # a trace that made variables may hold code meant to run only once
            made = context.variables_made
            trace = Trace(self._on_tensors, specs, tensors)
            if trace.went_eager_for:
                self._eagerly = True
                warnings.warn(
                    f"The model uses a tensor's value for {trace.went_eager_for}, so minitf runs "
                    "it eagerly. The results are the same; tf.cond would keep it compiled.",
                    stacklevel=2,
                )
                return trace
            if context.variables_made == made:
                if len(self._traces) >= MAX_TRACES:
                    del self._traces[next(iter(self._traces))]
                self._traces[specs] = trace
                return trace
        raise ValueError("The model makes new weights on every call. Make layers in __init__.")


class Steps:
    """A model's steps, kept apart by all that a trace has built in: which layers it has, which are
    frozen, and its optimizer. A GAN that freezes a part in turn reuses both."""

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

    def own_metrics(self, model: Any) -> list[Metric]:
        """Those that are attributes of the model or its layers."""
        attributes = itertools.chain(*[vars(layer).values() for layer in self.layers(model)])
        return list(dict.fromkeys(metrics_among(attributes)))

    def current(self, model: Any) -> dict[Any, Any]:
        state = (
            *[(layer, layer.trainable) for layer in self.layers(model)],
            *[weight.trainable for weight in self._weights],
            model.optimizer,
            model.run_eagerly or Function.run_eagerly,
        )
        if (steps := self._by_state.get(state)) is None:
            if len(self._by_state) >= MAX_STATES:
                self._by_state.clear()
            steps = self._by_state.setdefault(state, {})
        return steps
