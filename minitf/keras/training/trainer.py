"""`fit`, `evaluate` and `predict`: a feed of batches, a step that is a native plan, a loop."""

import contextlib
import functools
from collections.abc import Callable, Container
from typing import Any, TypeVar, cast

import numpy as np

from ...base import nest
from ...core.apply import MISTAKES
from ...core.context import context, without_our_frames
from ..callbacks import CallbackList, History
from ..callbacks.logs import Logs
from . import feeds
from .compiled import Compilable
from .feeds import Feed, Layout
from .loop import run_epoch
from .outputs import Outputs
from .progress import Progress

Method = TypeVar("Method", bound=Callable[..., Any])

LOADER_HINTS = ("workers", "use_multiprocessing", "max_queue_size")  # they cannot change a result


def _outside_graphs(method: Method) -> Method:
    """These methods run now, even in a 1.x program that is building a graph."""
    trains = method.__name__ in ("fit", "train_on_batch")

    @functools.wraps(method)
    def run(self: Any, *args: Any, **kwargs: Any) -> Any:
        if context.graph is not None and context.graph.is_function:
            raise RuntimeError(
                f"{method.__name__}() cannot be used inside tf.function. Call the model: model(x)."
            )
        for hint in LOADER_HINTS:
            kwargs.pop(hint, None)
        compiled = self._as_compiled() if trains else contextlib.nullcontext()
        try:
            with context.using(graph=None, tapes=()), compiled:
                return method(self, *args, **kwargs)
        except MISTAKES as error:
            raise without_our_frames(error) from error.__cause__

    return cast(Method, run)


def _values(logs: Logs, return_dict: bool) -> Any:
    values = list(logs.values())
    return _by_name(logs) if return_dict else values[0] if len(values) == 1 else values


def _by_name(logs: Logs, prefix: str = "") -> Logs:
    return Logs({prefix + name: logs[name] for name in sorted(logs)})


def _limit(steps: Any, argument: str) -> int | None:
    """Programs write `len(x) / batch_size`, and Keras runs whole steps until that is reached."""
    if isinstance(steps, float | np.floating):
        steps = int(np.ceil(steps))
    return None if steps is None else feeds.positive(steps, argument)


class Trainer(Compilable):
    history: History | None = None
    stop_training = stop_evaluating = stop_predicting = False

    def _expected(self) -> feeds.Expected:
        inputs, outputs = (
            getattr(self, name, None) or () for name in ("input_names", "output_names")
        )
        return feeds.Expected(len(inputs), len(outputs), self._training.steps.keeps_floats(self))

    def _check_compiled(self, method: str) -> None:
        if not self.compiled:
            raise ValueError(f"You must call `compile()` before `{method}()`")

    def _checked_feed(self, mode: str, data: Any, *args: Any) -> Feed:
        """Arrays can all be seen now, so a mistake in them is refused before any step."""
        feed = feeds.feed_of(data, self._expected(), *args)
        if isinstance(feed, feeds.ArrayFeed) and self._is_standard(mode):
            x, y, _ = feeds.unpack_x_y_sample_weight(feed.data)
            if mode == "test" and self._declared_inputs() is not None:
                self._prepare(nest.map_structure(lambda array: array[:1], x))
            self._check_labels(y)
        return feed

    @_outside_graphs
    def fit(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        epochs: int = 1,
        verbose: Any = "auto",
        callbacks: Any = None,
        validation_split: float = 0.0,
        validation_data: Any = None,
        shuffle: Any = True,
        class_weight: Any = None,
        sample_weight: Any = None,
        initial_epoch: int = 0,
        steps_per_epoch: int | None = None,
        validation_steps: int | None = None,
        validation_batch_size: int | None = None,
        validation_freq: int | Container[int] = 1,
        nb_epoch: int | None = None,
    ) -> History:
        """Train for some passes over the data, and return a `History` of the metrics by epoch.

        `x` and `y` are arrays with a row for each sample, which are shuffled and cut into batches
        of 32 by default. Or `x` alone is a dataset, generator or `Sequence` of batches `(x, y)`.
        `validation_data` takes the same forms; `validation_split` holds out that share from the end
        of the arrays.

        >>> model = tf.keras.Sequential([tf.keras.layers.Dense(1, kernel_initializer="zeros")])
        >>> model.compile(tf.keras.optimizers.SGD(0.125), "mse")
        >>> model.fit(np.ones((1, 1)), np.ones(1), epochs=3, verbose=0).history
        {'loss': [1.0, 0.25, 0.0625]}
        """
        self._check_compiled("fit")
        epochs = epochs if nb_epoch is None else nb_epoch
        limit = _limit(steps_per_epoch, "steps_per_epoch")
        validation_steps = _limit(validation_steps, "validation_steps")
        if not isinstance(validation_freq, Container):
            every = feeds.positive(validation_freq, "validation_freq")
            validation_freq = range(0, epochs + 1, every)
        data, held_out = (x, y, sample_weight), None
        if validation_split and validation_data is None:
            data, validation_data = feeds.split_off(data, self._expected(), validation_split)
        feed = self._checked_feed("train", data, batch_size, limit, shuffle, class_weight)
        if validation_data is not None:
            held_out = self._checked_feed(
                "test",
                feeds.unpack_x_y_sample_weight(validation_data),
                validation_batch_size or batch_size,
                validation_steps,
            )

        self.history, self.stop_training, logs = History(), False, Logs()
        history, steps = self.history, limit or feed.steps
        params = {"verbose": verbose, "epochs": epochs, "steps": steps}
        listeners = CallbackList(callbacks, model=self, **params)
        listeners.append(history)
        listeners.call("on_train_begin", Logs())
        for epoch in range(initial_epoch, epochs):
            if verbose:
                print(f"Epoch {epoch + 1}/{epochs}")
            self.reset_metrics()
            listeners.call("on_epoch_begin", epoch, Logs())
            progress = Progress(limit or feed.steps, verbose)
            results = run_epoch(self, "train", feed, limit, listeners, progress)
            if not results:  # a generator has nothing left
                break
            logs = _by_name(self._logs_after(results[-1]))
            if held_out is not None and epoch + 1 in validation_freq:
                logs |= _by_name(self._test(held_out, validation_steps, listeners, 0), "val_")
            progress.finish(logs)
            listeners.call("on_epoch_end", epoch, logs)
            if self.stop_training:
                break
        if getattr(self.optimizer, "use_ema", False) and history.epoch:
            self.optimizer.finalize_variable_values(self.trainable_variables)
        listeners.call("on_train_end", logs)
        return history

    def _test(self, feed: Feed, limit: int | None, listeners: CallbackList, verbose: Any) -> Logs:
        self.stop_evaluating = False
        listeners.call("on_test_begin", Logs())
        self.reset_metrics()
        progress = Progress(limit or feed.steps, verbose)
        results = run_epoch(self, "test", feed, limit, listeners, progress)
        feed.restart()
        logs = self._logs_after(results[-1]) if results else Logs()
        progress.finish(_by_name(logs))
        listeners.call("on_test_end", logs)
        return logs

    @_outside_graphs
    def evaluate(
        self,
        x: Any = None,
        y: Any = None,
        batch_size: int | None = None,
        verbose: Any = "auto",
        sample_weight: Any = None,
        steps: int | None = None,
        callbacks: Any = None,
        return_dict: bool = False,
    ) -> Any:
        """The loss on data in any form that `fit` takes; with metrics, a list of the loss and
        those."""
        self._check_compiled("evaluate")
        limit = _limit(steps, "steps")
        feed = self._checked_feed("test", (x, y, sample_weight), batch_size, limit)
        params = {"verbose": verbose, "epochs": 1, "steps": limit or feed.steps}
        listeners = CallbackList(callbacks, model=self, **params)
        return _values(self._test(feed, limit, listeners, verbose), return_dict)

    @_outside_graphs
    def predict(
        self,
        x: Any,
        batch_size: int | None = None,
        verbose: Any = "auto",
        steps: int | None = None,
        callbacks: Any = None,
    ) -> Any:
        """The outputs for all the samples of `x`, as NumPy arrays. They are computed in batches."""
        limit = _limit(steps, "steps")
        feed = feeds.feed_of((x, None, None), self._expected(), batch_size, limit)
        params = {"verbose": verbose, "epochs": 1, "steps": limit or feed.steps}
        listeners = CallbackList(callbacks, model=self, **params)
        if self.stop_predicting:
            self.stop_predicting = False
        listeners.call("on_predict_begin", Logs())
        progress = Progress(limit or feed.steps, verbose)
        outputs = Outputs(feed.steps and min(limit or feed.steps, feed.steps))
        run_epoch(self, "predict", feed, limit, listeners, progress, outputs)
        progress.finish({})
        listeners.call("on_predict_end", Logs())
        return outputs.joined()

    def _on_batch(self, mode: str, data: Any, class_weight: Any = None) -> Any:
        data = feeds.checked_arrays(data, self._expected(), class_weight)
        return self._step(mode, Layout(data)).run(feeds.flat(data))

    @_outside_graphs
    def train_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        class_weight: Any = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """One training step on this batch. Returns its loss and metrics, as `evaluate` does."""
        self._check_compiled("train_on_batch")
        if reset_metrics:
            self.reset_metrics()
        returned = self._on_batch("train", (x, y, sample_weight), class_weight)
        return _values(self._logs_after(returned), return_dict)

    @_outside_graphs
    def test_on_batch(
        self,
        x: Any,
        y: Any = None,
        sample_weight: Any = None,
        return_dict: bool = False,
        reset_metrics: bool = True,
    ) -> Any:
        """The loss and the metrics of one batch."""
        self._check_compiled("test_on_batch")
        if reset_metrics:
            self.reset_metrics()
        return _values(self._logs_after(self._on_batch("test", (x, y, sample_weight))), return_dict)

    @_outside_graphs
    def predict_on_batch(self, x: Any) -> Any:
        """The outputs for one batch, as NumPy arrays."""
        return self._on_batch("predict", (x,))

    # What Keras 2 had besides.

    def predict_proba(self, x: Any, batch_size: int | None = None, verbose: Any = 0) -> Any:
        """Keras 2's other name for `predict`."""
        return self.predict(x, batch_size, verbose)

    def predict_classes(self, x: Any, batch_size: int | None = None, verbose: Any = 0) -> Any:
        """The class with the highest score for each sample; for one output, whether it exceeds
        0.5."""
        scores = self.predict(x, batch_size, verbose)
        return scores.argmax(-1) if scores.shape[-1] > 1 else (scores > 0.5).astype(np.int32)

    def fit_generator(
        self, generator: Any, steps_per_epoch: int | None = None, epochs: int = 1, **options: Any
    ) -> History:
        """Keras 2's `fit` for generators."""
        return self.fit(generator, steps_per_epoch=steps_per_epoch, epochs=epochs, **options)

    def evaluate_generator(self, generator: Any, steps: int | None = None, **options: Any) -> Any:
        """Keras 2's `evaluate` for generators."""
        return self.evaluate(generator, steps=steps, **{"verbose": 0, **options})

    def predict_generator(self, generator: Any, steps: int | None = None, **options: Any) -> Any:
        """Keras 2's `predict` for generators."""
        return self.predict(generator, steps=steps, **{"verbose": 0, **options})
