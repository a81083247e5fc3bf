"""A callback is told when training, an epoch or a batch begins and ends."""

import functools
from collections.abc import Callable
from typing import Any

from ...base import nest
from .logs import Logs


class Callback:
    """The base of callbacks. Override the hooks that you need; `self.model` is the model.

    `logs` is a dict of the metrics so far, and epochs and batches are numbered from 0.
    """

    model: Any = None
    params: dict[str, Any] | None = None

    def set_model(self, model: Any) -> None:
        """Told the model, before any hook."""
        self.model = model

    def set_params(self, params: dict[str, Any]) -> None:
        """Told the run's "epochs", "steps" and "verbose", before any hook."""
        self.params = params

    def on_train_begin(self, logs: Any = None) -> None:
        """Called when `fit` starts."""

    def on_train_end(self, logs: Any = None) -> None:
        """Called when `fit` ends, with the last epoch's logs."""

    def on_test_begin(self, logs: Any = None) -> None:
        """Called when `evaluate` or a validation starts."""

    def on_test_end(self, logs: Any = None) -> None:
        """Called when `evaluate` or a validation ends."""

    def on_predict_begin(self, logs: Any = None) -> None:
        """Called when `predict` starts."""

    def on_predict_end(self, logs: Any = None) -> None:
        """Called when `predict` ends."""

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        """Called before an epoch of `fit` reads its first batch."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        """Called after an epoch and its validation, whose entries start with "val_"."""

    def on_batch_begin(self, batch: int, logs: Any = None) -> None:
        """The older name of `on_train_batch_begin`."""

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        """The older name of `on_train_batch_end`."""

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Called before each step of `fit`."""
        self.on_batch_begin(batch, logs)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        """Called after each step of `fit`."""
        self.on_batch_end(batch, logs)

    def on_test_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Called before each step of `evaluate` or a validation."""

    def on_test_batch_end(self, batch: int, logs: Any = None) -> None:
        """Called after each step of `evaluate` or a validation."""

    def on_predict_batch_begin(self, batch: int, logs: Any = None) -> None:
        """Called before each step of `predict`."""

    def on_predict_batch_end(self, batch: int, logs: Any = None) -> None:
        """Called after each step of `predict`, whose results are `logs["outputs"]`."""

    def _watches_batches(self, mode: str) -> bool:
        """Whether it has a hook for batches. If no callback has, their logs are never read."""
        stems = [f"on_{mode}_batch"] + ["on_batch"] * (mode == "train")
        return any(
            getattr(getattr(self, name), "__func__", None) is not getattr(Callback, name)
            for stem in stems
            for name in (f"{stem}_begin", f"{stem}_end")
        )


HOOKS = [name for name in vars(Callback) if name.startswith("on_")]


class History(Callback):
    """What `fit` returns. `history` maps each metric's name to its values, one for each epoch."""

    def __init__(self) -> None:
        self.history = Logs()
        self.epoch: list[int] = []

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self.epoch.append(epoch)
        for name, value in (logs or {}).items():
            self.history.setdefault(name, []).append(value)


class LambdaCallback(Callback):
    """A callback made of functions, each passed under the name of its hook."""

    def __init__(self, on_epoch_begin: Any = None, on_epoch_end: Any = None, **hooks: Any) -> None:
        hooks |= {"on_epoch_begin": on_epoch_begin, "on_epoch_end": on_epoch_end}
        vars(self).update({name: hook for name, hook in hooks.items() if hook is not None})


class CallbackList(Callback):
    """Passes each hook on to several callbacks, in order."""

    def __init__(
        self, callbacks: Any = None, add_history: bool = False, model: Any = None, **params: Any
    ) -> None:
        self.callbacks: list[Callback] = []
        self.model, self.params = model, params
        self._watching: dict[str, bool] = {}
        for callback in nest.flatten(callbacks or []) + [History()] * add_history:
            self.append(callback)

    def append(self, callback: Callback) -> None:
        """Add a callback at the end."""
        if not isinstance(callback, Callback):
            raise TypeError(f"`callbacks` must be Callback objects, not {callback!r:.60}")
        self.callbacks.append(callback)
        self._watching.clear()
        callback.set_params(self.params or {})
        if self.model is not None:
            callback.set_model(self.model)

    def set_model(self, model: Any) -> None:
        self.model = model
        self.call("set_model", model)

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params
        self.call("set_params", params)

    def call(self, hook: str, *arguments: Any) -> None:
        """Call the hook of this name on each callback."""
        for callback in self.callbacks:
            getattr(callback, hook)(*arguments)

    def _watches_batches(self, mode: str) -> bool:
        if mode not in self._watching:
            self._watching[mode] = any(x._watches_batches(mode) for x in self.callbacks)
        return self._watching[mode]


def _passing_on(hook: str) -> Callable[..., None]:
    counts = "epoch" in hook or "batch" in hook

    @functools.wraps(getattr(Callback, hook))
    def pass_on(self: CallbackList, *args: Any, logs: Any = None) -> None:
        self.call(hook, *(*args, logs or Logs())[: 1 + counts])

    return pass_on


for _hook in HOOKS:
    setattr(CallbackList, _hook, _passing_on(_hook))
