"""The callbacks that steer training: they stop it, change its rate, or save its best model."""

import math
import os
import re
import warnings
from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np

from ..config import one_of
from .base import Callback
from .logs import Logs

# The words in a name that leave no doubt. The first kind wins, as in "accuracy_loss".
_LOWER_IS_BETTER = {"loss", "error", "crossentropy", "mae", "mse", "rmse", "perplexity"}
_HIGHER_IS_BETTER = {"acc", "accuracy", "auc", "precision", "recall", "f1"}


class Monitoring(Callback):
    """Follows one entry of the logs, and remembers its best value."""

    def __init__(self, monitor: str, mode: str, verbose: int, min_delta: float = 0) -> None:
        self.monitor, self.verbose, self.min_delta = monitor, verbose, abs(min_delta)
        self.mode = one_of(mode, ("auto", "min", "max"), "mode")
        self.best: float | None = None

    def _higher_is_better(self) -> bool:
        if self.mode != "auto":
            return self.mode == "max"
        name = self.monitor.removeprefix("val_")
        metrics = {metric.name: metric for metric in getattr(self.model, "metrics", ())}
        metrics |= getattr(getattr(self.model, "compiled_metrics", None), "by_name", {})
        if (known := getattr(metrics.get(name), "higher_is_better", None)) is not None:
            return known
        words = set(re.split(r"[\W_]", name.lower()))
        if not words & (_LOWER_IS_BETTER | _HIGHER_IS_BETTER):
            raise ValueError(
                f"{type(self).__name__} cannot tell whether a higher or a lower `{self.monitor}` "
                "is better. Give it mode='max' or mode='min'."
            )
        return not words & _LOWER_IS_BETTER

    def _beats(self, value: float, other: float | None) -> bool:
        sign = 1 if self._higher_is_better() else -1
        if other is None or math.isnan(value):
            return not math.isnan(value)
        return sign * (value - other) > self.min_delta

    def _value(self, logs: Any) -> float | None:
        value = (logs or {}).get(self.monitor)
        if value is None:
            warnings.warn(
                f"{type(self).__name__} monitors `{self.monitor}`, which is not available. "
                f"The logs have: {', '.join(logs or ())}",
                stacklevel=3,
            )
        return value

    def _say(self, epoch: int, news: str) -> None:
        if self.verbose:
            print(f"Epoch {epoch + 1}: {news}")


class EarlyStopping(Monitoring):
    """Stops training once `monitor` has not improved by `min_delta` for `patience` epochs.

    `mode` is "min" or "max". It may stay "auto" for a loss or a built-in metric.
    """

    def __init__(
        self,
        monitor: str = "val_loss",
        min_delta: float = 0,
        patience: int = 0,
        verbose: int = 0,
        mode: str = "auto",
        baseline: float | None = None,
        restore_best_weights: bool = False,
        start_from_epoch: int = 0,
    ) -> None:
        super().__init__(monitor, mode, verbose, min_delta)
        self.patience, self.baseline, self.start_from_epoch = patience, baseline, start_from_epoch
        self.restore_best_weights = restore_best_weights
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.wait = self.stopped_epoch = self.best_epoch = 0
        self.best = self.best_weights = None

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        value = self._value(logs)
        if value is None or epoch < self.start_from_epoch:
            return
        self.wait += 1
        if self._beats(value, self.best):
            self.best, self.best_epoch = value, epoch
            if self.restore_best_weights:
                self.best_weights = self.model.get_weights()
            if self._beats(value, self.baseline):
                self.wait = 0
        elif self.wait >= self.patience and epoch > 0:
            self.stopped_epoch, self.model.stop_training = epoch, True

    def on_train_end(self, logs: Any = None) -> None:
        if self.stopped_epoch:
            self._say(self.stopped_epoch, "early stopping")
        if self.best_weights is not None:
            self._say(self.best_epoch, "restoring the weights of this epoch, which was the best")
            self.model.set_weights(self.best_weights)


class ModelCheckpoint(Monitoring):
    """Saves the model after each epoch; with `save_best_only`, only when `monitor` has improved.

    `filepath` may name the epoch and entries of the logs: "{epoch:02d}-{val_loss:.2f}.keras".
    `mode` is "min" or "max". It may stay "auto" for a loss or a built-in metric.
    """

    def __init__(
        self,
        filepath: Any,
        monitor: str = "val_loss",
        verbose: int = 0,
        save_best_only: bool = False,
        save_weights_only: bool = False,
        mode: str = "auto",
        save_freq: int | str = "epoch",
        initial_value_threshold: float | None = None,
        period: int = 1,
    ) -> None:
        super().__init__(monitor, mode, verbose)
        if save_freq != "epoch" and not (isinstance(save_freq, int) and save_freq > 0):
            raise ValueError(f"save_freq is 'epoch' or a number of batches, not {save_freq!r}")
        self.filepath, self.best = os.fspath(filepath), initial_value_threshold
        self.save_best_only, self.save_weights_only = save_best_only, save_weights_only
        self.save_freq, self.period = save_freq, period
        self._epoch = self._since_saving = 0
        if save_freq != "epoch":
            vars(self)["on_batch_end"] = self._after_batch  # only now do batches cost anything

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch

    def _after_batch(self, batch: int, logs: Any = None) -> None:
        self._save_every(self.save_freq, logs, batch=batch + 1)

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        self._epoch = epoch
        if self.save_freq == "epoch":
            self._save_every(self.period, logs)

    def _save_every(self, period: Any, logs: Any, **fields: int) -> None:
        self._since_saving = (self._since_saving + 1) % period
        if self._since_saving:
            return
        value = self._value(logs) if self.save_best_only else None
        if value is not None and not self._beats(value, self.best):
            self._say(self._epoch, f"{self.monitor} did not improve from {self.best}")
            return
        try:
            path = self.filepath.format_map(Logs(logs or {}, epoch=self._epoch + 1, **fields))
        except KeyError as error:
            raise KeyError(f"{self.filepath!r} names {error}, which is not in the logs") from None
        self._say(self._epoch, f"saving model to {path}")
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        (self.model.save_weights if self.save_weights_only else self.model.save)(path)
        self.best = self.best if value is None else value


class TerminateOnNaN(Callback):
    """Stops training at the first batch whose loss is not finite."""

    def on_batch_end(self, batch: int, logs: Any = None) -> None:
        if not math.isfinite((logs or {}).get("loss", 0)):
            print(f"Batch {batch}: Invalid loss, terminating training")
            self.model.stop_training = True


class LearningRateScheduler(Callback):
    """Sets each epoch's learning rate to `schedule(epoch)`, or `schedule(epoch, present_rate)`."""

    def __init__(self, schedule: Callable[..., Any], verbose: int = 0) -> None:
        self.schedule, self.verbose = schedule, verbose

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        arguments = [epoch, float(self.model.optimizer.learning_rate)]
        try:
            signature(self.schedule).bind(*arguments)
        except TypeError:
            arguments.pop()
        self.model.optimizer.learning_rate = rate = float(self.schedule(*arguments))
        if self.verbose:
            print(f"Epoch {epoch + 1}: LearningRateScheduler setting learning rate to {rate}.")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs is not None:
            logs["learning_rate"] = float(self.model.optimizer.learning_rate)


class ReduceLROnPlateau(Monitoring):
    """Multiplies the learning rate by `factor` once `monitor` has not improved for `patience`
    epochs."""

    def __init__(
        self,
        monitor: str = "val_loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 0,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0.0,
    ) -> None:
        super().__init__(monitor, mode, verbose, min_delta)
        if factor >= 1:
            raise ValueError(f"ReduceLROnPlateau needs a factor below 1, not {factor}")
        self.factor, self.patience, self.cooldown, self.min_lr = factor, patience, cooldown, min_lr
        self.on_train_begin()

    def on_train_begin(self, logs: Any = None) -> None:
        self.best, self.wait, self.cooldown_counter = None, 0, 0

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        rate = logs["learning_rate"] = float(self.model.optimizer.learning_rate)
        if (value := self._value(logs)) is None:
            return
        if self.cooldown_counter:
            self.cooldown_counter, self.wait = self.cooldown_counter - 1, 0
        if self._beats(value, self.best):
            self.best, self.wait = value, 0
        elif not self.cooldown_counter:
            self.wait += 1
            if self.wait >= self.patience and rate > np.float32(self.min_lr):
                self.model.optimizer.learning_rate = rate = max(rate * self.factor, self.min_lr)
                self._say(epoch, f"ReduceLROnPlateau reducing learning rate to {rate}.")
                self.cooldown_counter, self.wait = self.cooldown, 0
