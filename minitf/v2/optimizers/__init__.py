"""`tf.optimizers`, which is also `tf.keras.optimizers`.

The formulas, which both eras share, are in ops/optimizer_rules.py.

updater     slots, and one step over all the variables
optimizer   TensorFlow 2's base class
keras2      what it offers to subclasses that were written for Keras 2
classes     SGD, Adam and the rest
schedules   learning rates that change with the step
averages    ExponentialMovingAverage
"""

from types import SimpleNamespace
from typing import Any

from . import schedules
from .classes import SGD, Adadelta, Adagrad, Adam, Adamax, AdamW, Ftrl, Nadam, RMSprop
from .optimizer import Optimizer

__all__ = ["Optimizer", "deserialize", "get", "schedules", "serialize"]

_CLASSES = [SGD, Adadelta, Adagrad, Adam, Adamax, AdamW, Ftrl, Nadam, RMSprop]
_BY_NAME = {kind.__name__.lower(): kind for kind in _CLASSES}

# TensorFlow 2.9 to 2.15 kept two generations of these classes side by side.
legacy = experimental = SimpleNamespace(
    Optimizer=Optimizer, **{kind.__name__: kind for kind in _CLASSES}
)


def LossScaleOptimizer(
    inner_optimizer: Optimizer,
    initial_scale: float | None = None,
    dynamic_growth_steps: int | None = None,
    dynamic: bool = True,
    name: str | None = None,
) -> Optimizer:
    """The inner optimizer itself: mixed precision is computed in float32, which needs no scale."""
    return inner_optimizer


def serialize(optimizer: Optimizer) -> dict[str, Any]:
    """An optimizer's class and settings, as a dict that JSON can hold."""
    return schedules.described(optimizer, "keras.optimizers")


def deserialize(config: dict[str, Any], custom_objects: dict[str, Any] | None = None) -> Optimizer:
    """A new optimizer, from what `serialize` gave."""
    name = config["class_name"]
    kind = (custom_objects or {}).get(name) or _BY_NAME.get(name.lower())
    if kind is None:
        known = ", ".join(_BY_NAME)
        raise ValueError(f"No optimizer is called {name!r}. There are {known}, and custom_objects")
    return kind.from_config(config.get("config", {}), custom_objects)


def get(identifier: Any) -> Any:
    """The optimizer for a name, a serialized optimizer, or an optimizer of either era."""
    if isinstance(identifier, str):
        identifier = {"class_name": identifier}
    if isinstance(identifier, dict):
        return deserialize(identifier)
    if isinstance(identifier, type) and issubclass(identifier, Optimizer):
        return identifier()
    if identifier is None or hasattr(identifier, "apply_gradients"):
        return identifier
    raise ValueError(f"Could not interpret optimizer identifier: {identifier!r}")
