"""One pass of a step over a feed. Callbacks see each batch only if one of them asks to."""

import collections
import warnings
from collections.abc import Callable, Iterator
from typing import Any

from ..callbacks import CallbackList
from ..callbacks.logs import Logs
from .feeds import Batch, Feed
from .outputs import Outputs
from .progress import Progress

STOP_FLAGS = {"train": "stop_training", "test": "stop_evaluating", "predict": "stop_predicting"}


def _announced(
    batches: Iterator[Batch], promised: int, callbacks: CallbackList, mode: str
) -> Iterator[Batch]:
    """Callbacks hear of a batch before it is read, as long as there is known to be one."""
    for number in range(promised):
        callbacks.call(f"on_{mode}_batch_begin", number, Logs())
        if (batch := next(batches, None)) is None:
            return
        yield batch
    for number, batch in enumerate(batches, promised):
        callbacks.call(f"on_{mode}_batch_begin", number, Logs())
        yield batch


def run_epoch(
    model: Any,
    mode: str,
    feed: Feed,
    limit: int | None,
    callbacks: CallbackList,
    progress: Progress,
    outputs: Outputs | None = None,
) -> collections.deque[Any]:
    """Returns what the last step returned, if any; or adds what each returns to `outputs`."""
    results: collections.deque[Any] = collections.deque(maxlen=1)

    def logs() -> Logs:
        return Logs() if mode == "predict" else model._logs_after(results[-1])

    def watched(batch: Batch) -> Any:
        result = model._step(mode, feed.layout).run(batch)  # a callback may have frozen a layer
        told = Logs(outputs=result) if mode == "predict" else model._logs_after(result)
        callbacks.call(f"on_{mode}_batch_end", count - 1, told)
        return result

    run: Callable[[Batch], Any]

    def first(batch: Batch) -> Any:
        """Only a batch tells its layout. The others go straight to the step."""
        nonlocal run
        run = model._step(mode, feed.layout).run
        return run(batch)

    is_watched = callbacks._watches_batches(mode)
    batches, run, keep = feed.epoch(limit), first, results.append
    if is_watched:
        promised = min(limit or feed.steps, feed.steps) if feed.steps else limit or 0
        batches, run = _announced(batches, promised, callbacks, mode), watched
    count = next_look = next_draw = 0
    try:
        for count, batch in enumerate(batches, 1):
            if outputs:
                outputs.add(run, batch)
            else:
                keep(run(batch))
            if count >= next_look:
                if count >= next_draw:
                    next_draw = progress.update(count, logs)
                if getattr(model, STOP_FLAGS[mode]):
                    break
                next_look = 0 if is_watched else next_draw
        else:
            if count < (limit or 1):
                warnings.warn(
                    f"Your input ran out of data after {count} batches. It must last for all the "
                    "steps of all the epochs: a dataset can `.repeat()`.",
                    stacklevel=4,
                )
    finally:
        progress.count = count
        progress.close()
    feed.end_epoch(count)
    if limit is None:
        feed.steps = feed.steps or count
        feed.restart()
    return results
