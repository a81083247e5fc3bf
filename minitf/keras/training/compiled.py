"""`compile`, and one step of training, testing or predicting, which a subclass may override."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

from ...base import nest
from ...core.context import context
from ...core.tape import GradientTape
from ...core.tensor import Tensor
from ...ops.autograph import converted
from ...ops.joining import size_along
from ...ops.reductions import reduce_sum
from .. import losses, masking, optimizers
from ..callbacks.logs import Logs, as_logs
from ..metrics.base import Mean, Metric
from ..serialization import serialize
from .feeds import Layout, unpack_x_y_sample_weight
from .objective import CompiledLoss, CompiledMetrics, Outputs
from .steps import Step, Steps

# Arguments of `compile` that tune TensorFlow's own machinery, and cannot change a result.
HINTS = {"steps_per_execution", "jit_compile", "auto_scale_loss", "experimental_run_tf_function"}
HINTS |= {"sample_weight_mode", "experimental_steps_per_execution"}


def _kinds(argument: Any) -> set[str]:
    """Whether an argument of `compile` holds numbers, other things, both or neither."""
    leaves = [leaf for leaf in nest.flatten(argument) if leaf is not None]
    return {
        "numbers" if isinstance(x, Real) or hasattr(x, "__array__") else "others" for x in leaves
    }


def _freeze(layers: list[Any], choices: list[bool]) -> None:
    for layer, is_frozen in zip(layers, choices):
        layer._set_own_trainable(not is_frozen)
    masking.note_change()


class Training:
    """All that training adds to a model, in one object that is not searched for weights."""

    def __init__(self) -> None:
        self.steps = Steps()
        self.arguments: dict[str, Any] | None = None  # of `compile`
        self.loss: CompiledLoss | None = None
        self.loss_tracker: Mean | None = None
        self.metrics: CompiledMetrics | None = None
        self.frozen: list[bool] = []  # for each layer, as of `compile`
        self.is_frozen_for_another = False


class Compilable:
    optimizer: Any = None
    run_eagerly = False

    # What the model that inherits this provides.
    __call__: Any
    call: Any
    losses: Any
    trainable: Any
    trainable_variables: Any
    _declared_inputs: Any
    _flatten_layers: Any
    _prepare: Any
    _wiring: Any

    @functools.cached_property
    def _training(self) -> Training:
        return Training()

    def compile(
        self,
        optimizer: Any = "rmsprop",
        loss: Any = None,
        metrics: Any = None,
        loss_weights: Any = None,
        weighted_metrics: Any = None,
        run_eagerly: bool | None = False,
        **hints: Any,
    ) -> None:
        """Choose how the model is trained. Each choice is an object, a function or a name such
        as "adam", "mse" or "accuracy".

        With several outputs, `loss`, `loss_weights` and `metrics` may be lists, or dicts by the
        outputs' names. `run_eagerly=True` runs each step as plain Python, for debugging.

        >>> model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile("adam", "mse", metrics=["mae"])
        >>> model.evaluate(np.ones((1, 1)), np.array([3.0]), verbose=0)
        [9.0, 3.0]
        """
        if unknown := hints.keys() - HINTS:
            raise TypeError(f"compile() has no argument {unknown.pop()!r}")
        if _kinds(metrics) == {"numbers"} or "others" in _kinds(loss_weights):
            metrics, loss_weights = loss_weights, metrics  # Keras 3 has them in the other order
        training = Training()
        with context.using(graph=None):
            optimizer = (
                optimizer if hasattr(optimizer, "apply_gradients") else optimizers.get(optimizer)
            )
            training.loss = None if loss is None else CompiledLoss(loss, loss_weights)
            training.loss_tracker = Mean("loss")
            training.metrics = CompiledMetrics(self, training.loss, metrics, weighted_metrics)
        training.arguments = {
            "loss": loss,
            "loss_weights": loss_weights,
            "metrics": metrics,
            "weighted_metrics": weighted_metrics,
        }
        if loss is not None or not hasattr(self, "loss") or self._training.loss:
            self.loss = loss  # but a subclass may keep a loss of its own under this name
        self._training, self.optimizer = training, optimizer
        self.run_eagerly = bool(run_eagerly)
        training.frozen = [not layer.trainable for layer in self._flatten_layers()]
        for part in self._flatten_layers()[1:]:
            if isinstance(part, Compilable) and part.compiled and not part.trainable:
                part._training.is_frozen_for_another = not part._training.frozen[0]

    @contextlib.contextmanager
    def _as_compiled(self) -> Iterator[None]:
        """Keras 2's GANs compile a discriminator, freeze it within a second model, and still train
        it by its own `fit`, since that Keras fixed what is trainable at `compile`."""
        if self.trainable or not self._training.is_frozen_for_another:
            yield
            return
        layers = self._flatten_layers()
        before = [not layer.trainable for layer in layers]
        _freeze(layers, self._training.frozen)
        try:
            yield
        finally:
            _freeze(layers, before)

    @property
    def compiled(self) -> bool:
        """Whether `compile` has been called."""
        return self._training.arguments is not None

    def get_compile_config(self) -> dict[str, Any] | None:
        """The arguments of `compile`, in a form that JSON can hold."""
        if self._training.arguments is None:
            return None
        others = {"optimizer": self.optimizer, "run_eagerly": self.run_eagerly}
        return serialize(others | self._training.arguments)

    def compile_from_config(self, config: dict[str, Any]) -> None:
        """Compile with what `get_compile_config` gave."""
        Compilable.compile(self, **config)
        if isinstance(self.loss, dict) and "class_name" in self.loss:
            self.loss = losses.get(self.loss)

    @property
    def metrics(self) -> list[Metric]:
        """The loss, the compiled metrics, and any metric that is an attribute of a layer."""
        training = self._training
        found = [training.loss_tracker, *(training.loss.trackers.values() if training.loss else ())]
        found += [training.metrics] if training.metrics and training.metrics.is_wanted else []
        found += training.steps.own_metrics(self)
        return [metric for metric in found if metric is not None]

    @property
    def metrics_names(self) -> list[str]:
        """In the order of the values that `evaluate` returns."""
        return list(self.get_metrics_result())

    def reset_metrics(self) -> None:
        """Make every metric forget what it has seen, as each epoch does."""
        for metric in self.metrics:
            metric.reset_state()

    def get_metrics_result(self) -> dict[str, Any]:
        """The metrics' present values, by name."""
        results = {metric.name: converted(metric.result)() for metric in self.metrics}
        return results if context.graph and context.graph.is_function else as_logs(results)

    def _outputs_of(self, y_pred: Any) -> Outputs:
        return Outputs.of(self, y_pred)

    def _summed_loss(self, y: Any, y_pred: Any, sample_weight: Any, penalties: Any) -> Tensor:
        loss = self._training.loss
        terms = loss(self._outputs_of(y_pred), y, sample_weight) if loss else []
        terms += [reduce_sum(penalty) for penalty in penalties]
        if not terms:
            raise ValueError("There is no loss to compute. Give `compile` a `loss`.")
        return sum(terms[1:], terms[0])

    def compute_loss(
        self,
        x: Any = None,
        y: Any = None,
        y_pred: Any = None,
        sample_weight: Any = None,
        training: bool = True,
    ) -> Tensor:
        """The number that training lowers: the compiled loss plus `losses`. A subclass may
        override it."""
        return self._summed_loss(y, y_pred, sample_weight, self.losses)

    def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
        """Update the compiled metrics with a batch, and return all the metrics' values."""
        self.compiled_metrics.update_state(y, y_pred, sample_weight)
        return self.get_metrics_result()

    def compiled_loss(
        self, y: Any, y_pred: Any, sample_weight: Any = None, regularization_losses: Any = None
    ) -> Tensor:
        """Keras 2's form of `compute_loss`, which also logs the loss."""
        loss = self._summed_loss(y, y_pred, sample_weight, regularization_losses or ())
        self._track(loss, y_pred)
        return loss

    @property
    def compiled_metrics(self) -> Any:
        """The metrics that `compile` was given, as one metric."""
        return self._training.metrics

    def _track(self, loss: Tensor, batch: Any) -> None:
        assert self._training.loss_tracker is not None
        self._training.loss_tracker.update_state(loss, size_along(nest.flatten(batch)[0], 0))

    def _forward(self, data: Any, training: bool) -> tuple[Tensor, tuple[Any, ...]]:
        """The loss, and the arguments for `compute_metrics`."""
        x, y, weight = unpack_x_y_sample_weight(data)
        y_pred = converted(self)(x, training=training)
        arguments = {"x": x, "y": y, "y_pred": y_pred, "sample_weight": weight}
        if "training" in inspect.signature(self.compute_loss).parameters:
            arguments["training"] = training
        loss = converted(self.compute_loss)(**arguments)
        self._track(loss, x)
        return loss, (x, y, y_pred, weight)

    def train_step(self, data: Any) -> Any:
        """One step of `fit` on a batch `(x, y)`; returns the logs. Override it to train in
        another way."""
        with GradientTape() as tape:
            loss, seen = self._forward(data, training=True)
        if weights := self.trainable_variables:
            pairs = list(zip(tape.gradient(loss, weights), weights))
            converted(self.optimizer.apply_gradients)(pairs)
        else:
            warnings.warn("The model does not have any trainable weights.", stacklevel=2)
        return converted(self.compute_metrics)(*seen)

    def test_step(self, data: Any) -> Any:
        """One step of `evaluate` on a batch `(x, y)`; returns the logs."""
        return converted(self.compute_metrics)(*self._forward(data, training=False)[1])

    def predict_step(self, data: Any) -> Any:
        """One step of `predict`; returns the outputs for a batch."""
        return converted(self)(unpack_x_y_sample_weight(data)[0], training=False)

    def _overrides(self, *methods: str) -> bool:
        return any(
            getattr(getattr(self, name), "__func__", None) is not getattr(Compilable, name)
            for name in methods
        )

    def _is_standard(self, mode: str) -> bool:
        """Whether the step is known to give `x` to the model and `y` to the compiled loss."""
        return mode != "predict" and not self._overrides(f"{mode}_step", "compute_loss")

    def _check_labels(self, y: Any) -> None:
        """A model with symbolic outputs knows its classes. Any other leaves this to its loss."""
        is_wired = self._wiring and self.call.__module__.startswith("minitf.")
        if self._training.loss and is_wired and y is not None:
            outputs = self._wiring.outputs
            self._training.loss.check_labels(self._outputs_of(outputs), y)

    def _step(self, mode: str, layout: Layout) -> Step:
        steps = self._training.steps.current(self)
        if (mode, layout.key) not in steps or steps[mode, layout.key].is_stale:
            method, is_standard = getattr(self, f"{mode}_step"), self._is_standard(mode)
            # Our own steps return only what the metrics hold, which can be read when it is wanted.
            returns = mode == "predict" or self._overrides(f"{mode}_step", "compute_metrics")
            optimizer = self.optimizer if mode == "train" else None
            if is_standard and self._wiring and not getattr(optimizer, "built", True):
                self.optimizer.build(self.trainable_variables)  # which saves a second trace

            def body(data: Any) -> Any:
                if is_standard:
                    self._check_labels(unpack_x_y_sample_weight(data)[1])
                result = converted(method)(data)
                return result if returns else None

            eagerly = self._training.steps.are_eager(self)
            traced = functools.partial(self._training.steps.carry_over, self, steps)
            steps[mode, layout.key] = Step(body, layout, eagerly, optimizer, traced)
        return steps[mode, layout.key]

    def _logs_after(self, returned: Any) -> Logs:
        """The metrics so far, or what a custom step returned if that has other entries."""
        logs = as_logs(self.get_metrics_result())
        if returned is None:
            return logs
        if not isinstance(returned, Mapping):
            raise TypeError(f"A model's step must return a dict of logs, not {returned!r:.60}")
        own = as_logs(returned)
        return logs if own.keys() == logs.keys() else own
