"""What `compile` was given, paired with the model's outputs once those are known."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...base import nest
from ...base.errors import ShapeError
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ...ops.autograph import converted
from ...ops.joining import size_along
from ...ops.logic import cast
from ...ops.nn.label_check import check_class_numbers
from .. import losses, metrics
from ..config import floatx
from ..losses.classes import LossFunctionWrapper
from ..losses.functions import logits_behind
from ..metrics.base import Mean, MeanMetricWrapper, Metric


class Outputs(NamedTuple):
    names: list[str]
    tensors: list[Tensor]

    @classmethod
    def of(cls, model: Any, y_pred: Any) -> "Outputs":
        tensors = nest.flatten(y_pred)
        names = (
            sorted(y_pred) if isinstance(y_pred, Mapping) else getattr(model, "output_names", None)
        )
        if names is None or len(names) != len(tensors):
            names = [f"output_{number + 1}" for number in range(len(tensors))]
        repeats = [names[:at].count(name) for at, name in enumerate(names)]  # of a nested model
        return cls([f"{name}_{n}" if n else name for name, n in zip(names, repeats)], tensors)


def _per_output(given: Any, names: list[str], argument: str) -> list[Any]:
    """One entry for each output, from a dict by name, a list in order, or one for them all."""
    if isinstance(given, Mapping):
        if unknown := given.keys() - set(names):
            if len(given) == len(names) == 1:
                return list(given.values())
            raise ValueError(f"`{argument}` has the key {unknown.pop()!r}; the outputs are {names}")
        return [given.get(name) for name in names]
    if not isinstance(given, list | tuple):
        return [given] * len(names)
    if len(given) != len(names):
        raise ValueError(f"`{argument}` has {len(given)} entries, but the outputs are {names}")
    return list(given)


def _labels_per_output(y: Any, names: list[str]) -> list[Any]:
    if isinstance(y, list | tuple) and any(map(nest.is_nested, y)):
        y = nest.flatten(y)
    return _per_output(y, names, "y")


def _mapped(function: Any, given: Any) -> Any:
    """Apply to the entries of lists and dicts, among which a serialized object counts as one."""
    if isinstance(given, Mapping) and "class_name" not in given:
        return {key: _mapped(function, entry) for key, entry in given.items()}
    if isinstance(given, list | tuple):
        return [_mapped(function, entry) for entry in given]
    return None if given is None else function(given)


def _as_loss(identifier: Any) -> losses.Loss:
    loss = losses.get(identifier)
    if loss is losses.sparse_categorical_crossentropy:  # whose class leaves the labels integers
        return losses.SparseCategoricalCrossentropy()
    return loss if isinstance(loss, losses.Loss) else LossFunctionWrapper(loss)


class CompiledLoss:
    """The weighted sum of the outputs' losses."""

    def __init__(self, loss: Any, weights: Any) -> None:
        self._losses = _mapped(_as_loss, loss)
        self._weights = weights.tolist() if isinstance(weights, np.ndarray) else weights
        self.trackers: dict[str, Mean] = {}  # of each output's own loss, if there are several

    def __call__(self, outputs: Outputs, y: Any, sample_weight: Any) -> list[Tensor]:
        names, terms = outputs.names, []
        for name, y_pred, y_true, loss, factor, weight in zip(
            *outputs,
            _labels_per_output(y, names),
            _per_output(self._losses, names, "loss"),
            _per_output(self._weights, names, "loss_weights"),
            _per_output(sample_weight, names, "sample_weight"),
        ):
            if loss is None:
                continue
            if y_true is None:
                raise ValueError(f"The loss of the output {name!r} needs labels, but `y` has none")
            try:
                value = cast(converted(loss)(y_true, y_pred, weight), floatx())
            except ShapeError as error:
                raise ShapeError(
                    f"`y` of shape {y_true.shape} and the output {name!r} of shape {y_pred.shape} "
                    f"do not fit the loss {loss.name}: {error}"
                ) from None
            if len(names) > 1:
                tracker = self.trackers.setdefault(name, Mean(f"{name}_loss"))
                tracker.update_state(value, size_along(y_pred, 0))
            terms.append(value if factor is None else value * factor)
        return terms

    def _each(self, outputs: Outputs) -> list[tuple[Any, dict[str, Any]]]:
        """The function and the options of each output's loss."""
        each = _per_output(self._losses, outputs.names, "loss")
        return [(getattr(loss, "fn", None), getattr(loss, "options", {})) for loss in each]

    def are_logits(self, outputs: Outputs) -> list[bool]:
        """For each output, whether its loss says that it is logits."""
        return [bool(options.get("from_logits")) for _, options in self._each(outputs)]

    def check_labels(self, outputs: Outputs, y: Any) -> None:
        """Refuse class numbers that the outputs, which may be symbolic, have no score for."""
        labels = _labels_per_output(y, outputs.names)
        for name, y_pred, y_true, (fn, options) in zip(*outputs, labels, self._each(outputs)):
            is_sparse = fn is losses.sparse_categorical_crossentropy
            is_checked = is_sparse and options.get("ignore_class") is None and y_true is not None
            if is_checked and (classes := y_pred.shape[options.get("axis", -1)]):
                check_class_numbers(as_tensor(y_true), classes, f"the output {name!r}")


BY_SHAPE = {
    "accuracy": "accuracy",
    "acc": "accuracy",
    "crossentropy": "crossentropy",
    "ce": "crossentropy",
}


def _as_metric(identifier: Any, y_true: Tensor, y_pred: Tensor, are_logits: bool) -> Metric:
    """A metric that was given only by name suits itself to the labels, and to logits."""
    name = identifier if isinstance(identifier, str) else None
    if name in BY_SHAPE:
        is_sparse = y_true.ndim < y_pred.ndim or y_true.spec.shape[-1] == 1
        is_binary = y_pred.ndim < 2 or y_pred.spec.shape[-1] == 1
        kind = "binary" if is_binary else "sparse_categorical" if is_sparse else "categorical"
        identifier = f"{kind}_{BY_SHAPE[name]}"
    metric = metrics.get(identifier)
    metric = metric if isinstance(metric, Metric) else MeanMetricWrapper(metric)
    metric.name = name or metric.name
    are_logits = are_logits and logits_behind(y_pred, "sigmoid") is None
    if name and are_logits and isinstance(metric, MeanMetricWrapper):
        if identifier == "binary_accuracy":
            metric.options["threshold"] = 0.0
        elif BY_SHAPE.get(name) == "crossentropy":
            metric.options["from_logits"] = True
    return metric


def _checked_metric(identifier: Any) -> Any:
    """Names are looked up now, to fail early. Those of our own stay names, to be logged by them."""
    if isinstance(identifier, str) and identifier in BY_SHAPE:
        return identifier
    metric = metrics.get(identifier)
    is_own = isinstance(identifier, str) and metric.__module__.startswith("minitf.")
    return identifier if is_own else metric


def _metrics_per_output(given: Any, names: list[str], argument: str) -> list[list[Any]]:
    if isinstance(given, Mapping) or (len(names) > 1 and len(given) == len(names)):
        each = _per_output(given, names, argument)
    else:  # the same for every output, each with state of its own
        each = [given] + [_mapped(_fresh, given) for _ in names[1:]]
    return [[x for x in nest.flatten(entry) if x is not None] for entry in each]


def _fresh(metric: Any) -> Any:
    return metric.from_config(metric.get_config()) if isinstance(metric, Metric) else metric


class CompiledMetrics(Metric):
    """All the metrics given to `compile`, as one whose result is a dict."""

    def __init__(self, model: Any, loss: CompiledLoss | None, plain: Any, weighted: Any) -> None:
        super().__init__("compile_metrics")
        self._outputs_of, self._loss = model._outputs_of, loss
        self._given = [_mapped(_checked_metric, x or []) for x in (plain, weighted)]
        self._given = [x if nest.is_nested(x) else [x] for x in self._given]
        self.is_wanted = any(self._given)
        self._members: dict[str, tuple[int, bool, Metric]] = {}  # output, is weighted, metric

    @property
    def by_name(self) -> dict[str, Metric]:
        """Its members, by their names in the logs."""
        return {name: metric for name, (_, _, metric) in self._members.items()}

    @property
    def metrics(self) -> list[Metric]:
        """Its members, which are known once it has seen a batch."""
        return list(self.by_name.values())

    @property
    def variables(self) -> list[Any]:
        return [variable for metric in self.metrics for variable in metric.variables]

    def __getattr__(self, name: str) -> Any:
        """Keras 2 listed the members themselves in `model.metrics`, so an only one answers."""
        members = vars(self).get("_members", {})
        if len(members) != 1 or name.startswith("_"):
            raise AttributeError(f"The compiled metrics have no {name!r}: see their `metrics`")
        return getattr(self.metrics[0], name)

    def _build(self, outputs: Outputs, labels: list[Any]) -> None:
        names = outputs.names
        are_logits = self._loss.are_logits(outputs) if self._loss else [False] * len(names)
        members: dict[str, tuple[int, bool, Metric]] = {}
        for is_weighted, argument in (False, "metrics"), (True, "weighted_metrics"):
            each = _metrics_per_output(self._given[is_weighted], names, argument)
            for number in sorted(range(len(names)), key=names.__getitem__):  # as Keras 3 lists them
                for identifier in each[number] if labels[number] is not None else ():
                    y_true, y_pred = labels[number], outputs.tensors[number]
                    metric = _as_metric(identifier, y_true, y_pred, are_logits[number])
                    name = f"{names[number]}_{metric.name}" if len(names) > 1 else metric.name
                    if name in members:
                        name = f"weighted_{name}" if is_weighted else f"{name}_{len(members)}"
                    members[name] = number, is_weighted, metric
        self._members = members

    def update_state(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> None:
        if not self.is_wanted:
            return
        outputs = self._outputs_of(y_pred)
        labels = _labels_per_output(y_true, outputs.names)
        weights = _per_output(sample_weight, outputs.names, "sample_weight")
        if not self._members:
            self._build(outputs, labels)
        for number, is_weighted, metric in self._members.values():
            options = {"sample_weight": weights[number]} if is_weighted else {}
            converted(metric.update_state)(labels[number], outputs.tensors[number], **options)

    def result(self) -> dict[str, Any]:
        return {name: converted(metric.result)() for name, metric in self.by_name.items()}

    def reset_state(self) -> None:
        for metric in self.metrics or nest.flatten(self._given):  # they may have been used before
            if isinstance(metric, Metric):
                metric.reset_state()
