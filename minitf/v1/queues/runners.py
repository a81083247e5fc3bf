"""What keeps queues filled, and what stops a program's threads together."""

from __future__ import annotations

import contextlib
import functools
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...base.errors import OutOfRangeError
from ..graph import GraphKeys, add_to_collection, get_default_graph
from .classes import QueueBase

__all__ = ["Coordinator", "QueueRunner", "add_queue_runner", "start_queue_runners"]


class Coordinator:
    """A stop signal that threads share, and the first error that any of them reported."""

    def __init__(self, clean_stop_exception_types: Iterable[type] | None = None) -> None:
        clean = clean_stop_exception_types
        self._clean = (OutOfRangeError,) if clean is None else tuple(clean)
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._error: BaseException | None = None
        self._threads: list[threading.Thread] = []
        self._at_stop: list[Callable[[], object]] = []
        self.joined = False

    def request_stop(self, ex: Any = None) -> None:
        """Ask every thread to stop. `ex`, an exception or `sys.exc_info()`, is for `join`."""
        error = ex[1] if isinstance(ex, tuple) else ex
        error = error if isinstance(error, BaseException) else None
        error = None if isinstance(error, self._clean) else error
        with self._lock:
            if self.joined and error is not None:
                raise error
            if not self._stop.is_set():
                self._error = error
                self._stop.set()
            actions, self._at_stop = self._at_stop, []
        for action in actions:
            action()

    def should_stop(self) -> bool:
        """Whether a stop has been requested."""
        return self._stop.is_set()

    def wait_for_stop(self, timeout: float | None = None) -> bool:
        """Wait until a stop is requested, or for `timeout` seconds. Returns `should_stop()`."""
        return self._stop.wait(timeout)

    def clear_stop(self) -> None:
        """Forget the stop and its error, to use the coordinator again."""
        with self._lock:
            self._error, self.joined = None, False
            self._stop.clear()

    @contextlib.contextmanager
    def stop_on_exception(self) -> Iterator[None]:
        """A block whose exception requests a stop, and is raised by `join` instead of here."""
        try:
            yield
        except BaseException as error:
            self.request_stop(error)

    def register_thread(self, thread: threading.Thread) -> None:
        """Have `join` wait for this thread too."""
        self._threads.append(thread)

    def join(
        self,
        threads: Iterable[threading.Thread] | None = None,
        stop_grace_period_secs: float = 120,
        ignore_live_threads: bool = False,
    ) -> None:
        """Wait for the threads to end, then raise the error that was reported, if any was."""
        alive, stopped = [*self._threads, *(threads or ())], None
        while alive := [thread for thread in alive if thread.is_alive()]:
            stopped = stopped or (time.monotonic() if self.should_stop() else None)
            if stopped and time.monotonic() > stopped + stop_grace_period_secs:
                break
            alive[0].join(0.05)
        self._threads, self.joined = [], True
        self.raise_requested_exception()
        if alive and not ignore_live_threads:
            names = ", ".join(thread.name for thread in alive)
            raise RuntimeError(f"The coordinator stopped with threads still running: {names}")

    def raise_requested_exception(self) -> None:
        """Raise the error that `request_stop` was given, if there was one."""
        if self._error is not None:
            raise self._error


class QueueRunner:
    """Ops that fill a queue. When each has raised OutOfRangeError, the queue is closed."""

    def __init__(
        self,
        queue: QueueBase,
        enqueue_ops: Iterable[Any],
        close_op: Any = None,
        cancel_op: Any = None,
        queue_closed_exception_types: tuple[type[BaseException], ...] | None = None,
    ) -> None:
        self.queue, self.enqueue_ops, self.name = queue, list(enqueue_ops), queue.name
        if not self.enqueue_ops:
            raise ValueError("A QueueRunner needs at least one enqueue op")
        queue._has_runner = True
        self.close_op = queue.close() if close_op is None else close_op
        self.cancel_op = queue.close(True) if cancel_op is None else cancel_op
        self.queue_closed_exception_types = queue_closed_exception_types or (OutOfRangeError,)

    def create_threads(
        self, sess: Any, coord: Coordinator | None = None, daemon: bool = False, start: bool = False
    ) -> list[threading.Thread]:
        """A thread for each op. It ends at once, having handed its op to the queue, which runs
        the op whenever a dequeue needs elements."""
        state = self.queue._state_in(sess)
        if any(getattr(turn, "args", [None])[0] is self for turn in state.runners):
            return []
        turns: list[Callable[[], None]] = []
        unfinished = set(range(len(self.enqueue_ops)))

        def take_turn(_: QueueRunner, number: int) -> None:
            try:
                sess.run(self.enqueue_ops[number])
            except self.queue_closed_exception_types:
                state.runners.remove(turns[number])
                unfinished.remove(number)
                if not unfinished:
                    sess.run(self.close_op)

        def cancel() -> None:
            if not sess._closed:
                sess.run(self.cancel_op)

        turns += [functools.partial(take_turn, self, number) for number in sorted(unfinished)]
        threads = [threading.Thread(target=state.runners.append, args=[turn]) for turn in turns]
        if coord is not None:
            coord._at_stop.append(cancel)
        for thread in threads if start else ():
            thread.start()
            thread.join()
        return threads


def add_queue_runner(qr: QueueRunner, collection: str = GraphKeys.QUEUE_RUNNERS) -> None:
    """List a runner in the default graph, for `start_queue_runners` to find."""
    add_to_collection(collection, qr)


def start_queue_runners(
    sess: Any = None,
    coord: Coordinator | None = None,
    daemon: bool = True,
    start: bool = True,
    collection: str = GraphKeys.QUEUE_RUNNERS,
) -> list[threading.Thread]:
    """Start every listed runner in a session. Returns threads for `Coordinator.join`."""
    sess = get_default_graph().session_for(sess)
    runners = sess.graph.get_collection(collection)
    if not runners:
        warnings.warn("The graph has no queue runners, so none was started", stacklevel=2)
    return [x for runner in runners for x in runner.create_threads(sess, coord, daemon, start)]
