"""contrib's shortcuts for training: a whole step in one call, and a bag of hyperparameters."""

import json
import re
from collections.abc import Callable
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from .. import train_optimizers as optimizers
from ..command_line import truth
from ..graph import GraphKeys, get_collection
from ..schedules import get_global_step, get_or_create_global_step

__all__ = ["HParams", "create_train_op"]

_OPTIMIZERS: dict[str, Callable[..., optimizers.Optimizer]] = {
    "Adagrad": optimizers.AdagradOptimizer,
    "Adam": optimizers.AdamOptimizer,
    "Ftrl": optimizers.FtrlOptimizer,
    "Momentum": lambda rate: optimizers.MomentumOptimizer(rate, 0.9),
    "RMSProp": optimizers.RMSPropOptimizer,
    "SGD": optimizers.GradientDescentOptimizer,
}
_GRAPHS_OWN = object()


def _step(
    loss: Tensor,
    optimizer: Any,
    global_step: Any,
    update_ops: Any,
    variables: Any,
    clip: Callable[[list[Any]], Any] | None,
) -> Tensor:
    """The loss, as a tensor that also takes a step when it is fetched."""
    updates = get_collection(GraphKeys.UPDATE_OPS) if update_ops is None else update_ops
    pairs = [pair for pair in optimizer.compute_gradients(loss, variables) if pair[0] is not None]
    if clip and pairs:
        gradients, trained = zip(*pairs)
        pairs = list(zip(clip(list(gradients)), trained))
    with tf.control_dependencies([*updates, optimizer.apply_gradients(pairs, global_step)]):
        return tf.identity(loss, "train_op")


def create_train_op(
    total_loss: Tensor,
    optimizer: Any,
    global_step: Any = _GRAPHS_OWN,
    update_ops: Any = None,
    variables_to_train: Any = None,
    *,
    clip_gradient_norm: float = 0,
) -> Tensor:
    """The loss, as a tensor that also takes a training step and runs UPDATE_OPS."""

    def clip(gradients: list[Any]) -> list[Any]:
        return [tf.clip_by_norm(gradient, clip_gradient_norm) for gradient in gradients]

    step = get_or_create_global_step() if global_step is _GRAPHS_OWN else global_step
    clipping = clip if clip_gradient_norm > 0 else None
    return _step(total_loss, optimizer, step, update_ops, variables_to_train, clipping)


def optimize_loss(
    loss: Tensor,
    global_step: Any,
    learning_rate: Any,
    optimizer: Any,
    *,
    clip_gradients: float | None = None,
    learning_rate_decay_fn: Callable[[Any, Any], Any] | None = None,
    update_ops: Any = None,
    variables: Any = None,
) -> Tensor:
    """`optimizer` is one, or its name, or a class or function that makes one from the rate."""

    def clip(gradients: list[Any]) -> list[Any]:
        return tf.clip_by_global_norm(gradients, clip_gradients)[0]

    step = get_global_step() if global_step is None else global_step
    if learning_rate_decay_fn is not None:
        learning_rate = learning_rate_decay_fn(learning_rate, step)
    if isinstance(optimizer, str) and optimizer not in _OPTIMIZERS:
        raise ValueError(f"The optimizer is one of {', '.join(_OPTIMIZERS)}, not {optimizer!r}")
    if not isinstance(optimizer, optimizers.Optimizer):
        make = _OPTIMIZERS.get(optimizer, optimizer)
        optimizer = make() if learning_rate is None else make(learning_rate)
    return _step(loss, optimizer, step, update_ops, variables, clip if clip_gradients else None)


class HParams:
    """Hyperparameters as attributes."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def add_hparam(self, name: str, value: Any) -> None:
        """Add a hyperparameter under a new name."""
        if name in self:
            raise ValueError(f"There is already a hyperparameter called {name!r}")
        setattr(self, name, value)

    def set_hparam(self, name: str, value: Any) -> None:
        """Change a hyperparameter that exists."""
        if name not in self:
            raise ValueError(f"There is no hyperparameter called {name!r}")
        setattr(self, name, value)

    def override_from_dict(self, values_dict: dict[str, Any]) -> "HParams":
        """Change several hyperparameters that exist."""
        for name, value in values_dict.items():
            self.set_hparam(name, value)
        return self

    def parse(self, values: str) -> "HParams":
        """Take new values from text such as "rate=0.1,sizes=[64,32]"."""
        for setting in filter(None, re.split(r",\s*(?![^\[]*\])", values)):
            name, _, text = (part.strip() for part in setting.partition("="))
            old = self.get(name, text)
            is_list = isinstance(old, list | tuple)
            kind = type(old[0] if is_list else old)
            words = text.strip("[]").split(",") if is_list else [text]
            new = [(truth if kind is bool else kind)(word.strip()) for word in words]
            self.set_hparam(name, new if is_list else new[0])
        return self

    def values(self) -> dict[str, Any]:
        """The hyperparameters as a dict."""
        return dict(vars(self))

    def get(self, key: str, default: Any = None) -> Any:
        """One hyperparameter, or `default`."""
        return vars(self).get(key, default)

    def to_json(self, **options: Any) -> str:
        """The hyperparameters as JSON text."""
        return json.dumps(vars(self), **options)

    def __contains__(self, key: str) -> bool:
        return key in vars(self)

    def __repr__(self) -> str:
        return f"HParams({sorted(vars(self).items())})"
