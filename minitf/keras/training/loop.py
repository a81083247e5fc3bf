"""One pass of a step over a feed. Callbacks see each batch only if one of them asks to."""

import collections
import warnings
from typing import Any

from ..callbacks import CallbackList
from .feeds import Batch, Feed
from .logs import Logs
from .progress import Progress

STOP_FLAGS = {"train": "stop_training", "test": "stop_evaluating", "predict": "stop_predicting"}


def run_epoch(
    model: Any,
    mode: str,
    feed: Feed,
    limit: int | None,
    callbacks: CallbackList,
    progress: Progress,
) -> collections.deque[Any]:
    """Returns what the steps returned: all of it to `predict`, else the last."""
    results: collections.deque[Any] = collections.deque(maxlen=None if mode == "predict" else 1)

    def logs() -> Logs:
        return Logs() if mode == "predict" else model._logs_after(results[-1])

    def watched(batch: Batch) -> Any:
        callbacks.call(f"on_{mode}_batch_begin", count - 1, Logs())
        result = model._step(mode, feed.layout).run(batch)  # a callback may have frozen a layer
        told = Logs(outputs=result) if mode == "predict" else model._logs_after(result)
        callbacks.call(f"on_{mode}_batch_end", count - 1, told)
        return result

    is_watched = callbacks._watches_batches(mode)
    run, keep = watched if is_watched else model._step(mode, feed.layout).run, results.append
    count = next_look = next_draw = 0
    try:
        for count, batch in enumerate(feed.epoch(limit), 1):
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
    if limit is None:
        feed.steps = feed.steps or count
        feed.restart()
    feed.end_epoch()
    return results
