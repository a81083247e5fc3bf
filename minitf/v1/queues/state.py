"""What one session has in one queue.

A dequeue that lacks elements first has the queue's runners make some. If there are none, it waits
for the program's own threads, for as long as one of them could still serve it.
"""

from __future__ import annotations

import contextlib
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ...base.errors import CancelledError, DeadlineExceededError, OutOfRangeError

Element = tuple[Any, ...]
POLL, GRACE, LONG_WAIT = 0.05, 2.0, 10.0  # seconds

_waiting: set[threading.Thread] = set()  # on any queue


class _ThisThread(threading.local):
    deadline: float | None = None  # of the run in progress
    is_runner = False


this_thread = _ThisThread()


@contextlib.contextmanager
def time_limit(milliseconds: float) -> Iterator[None]:
    """A block whose waits give up after this long. With 0, any limit around it holds."""
    before = this_thread.deadline
    this_thread.deadline = before or (
        time.monotonic() + milliseconds / 1000 if milliseconds else None
    )
    try:
        yield
    finally:
        this_thread.deadline = before


class QueueState:
    def __init__(
        self,
        name: str,
        capacity: int,
        take: Callable[[deque[Element]], Element],
        reserve: int,  # how many elements a dequeue must leave behind, until the queue is closed
        bystanders: Iterable[threading.Thread],
        has_runner: bool,
    ) -> None:
        self.name, self.capacity = name, capacity
        self._take, self._reserve = take, reserve
        self._elements: deque[Element] = deque()
        self._pending: deque[Element] = deque()  # enqueued, but still waiting for room
        self._offered = self._admitted = 0
        self.is_closed = False
        self.runners: deque[Callable[[], object]] = deque()
        self._bystanders = set(bystanders)
        self._has_runner = has_runner
        self._changed, self._running = threading.Condition(), threading.Lock()

    def enqueue(self, elements: Iterable[Element]) -> None:
        with self._changed:
            if self.is_closed:
                raise CancelledError(f"The queue {self.name!r} is closed")
            self._bystanders.discard(threading.current_thread())
            before = len(self._pending)
            self._pending.extend(elements)
            count = len(self._pending) - before
            last = self._offered = self._offered + count
            self._admit()
            if this_thread.is_runner:  # the dequeue that it works for will make room
                return
            try:
                self._wait(lambda: self._admitted >= last or last > self._offered, "is full")
            except BaseException:
                if last == self._offered:
                    self._withdraw(min(count, len(self._pending)))
                raise
            if self._admitted < last:
                raise CancelledError(f"The queue {self.name!r} was closed during an enqueue")

    def _withdraw(self, count: int) -> None:
        for _ in range(count):
            self._pending.pop()
        self._offered -= count

    def _admit(self) -> None:
        while self._pending and len(self._elements) < self.capacity:
            self._elements.append(self._pending.popleft())
            self._admitted += 1
        self._changed.notify_all()

    def dequeue(self, count: int, allow_fewer: bool = False) -> list[Element]:
        taken: list[Element] = []
        try:
            while not self._take_some(taken, count):
                if not self._run_a_runner():
                    with self._changed:
                        self._wait(self._can_go_on, "has too few elements")
            if len(taken) < count and not (allow_fewer and taken):
                raise OutOfRangeError(
                    f"The queue {self.name!r} is closed and has insufficient elements "
                    f"(requested {count}, current size {len(taken)})"
                )
        except BaseException:
            with self._changed:
                self._elements.extendleft(reversed(taken))
            raise
        return taken

    def _take_some(self, taken: list[Element], count: int) -> bool:
        """Returns whether there is nothing more to wait for."""
        with self._changed:
            self._bystanders.discard(threading.current_thread())
            while len(taken) < count and self._has_one():
                taken.append(self._take(self._elements))
                self._admit()
            return len(taken) == count or self.is_closed

    def _has_one(self) -> bool:
        return len(self._elements) > (0 if self.is_closed else self._reserve)

    def _can_go_on(self) -> bool:
        has_idle_runner = bool(self.runners) and not self._running.locked()
        return self._has_one() or self.is_closed or has_idle_runner

    def _run_a_runner(self) -> bool:
        if not self._running.acquire(blocking=False):
            return False
        was_runner, this_thread.is_runner = this_thread.is_runner, True
        try:
            if not self.runners or self.is_closed:
                return False
            self.runners.rotate(-1)
            self.runners[-1]()
            return True
        finally:
            this_thread.is_runner = was_runner
            self._running.release()

    def size(self, fill: bool) -> int:
        """With `fill`, runners first get as far ahead as threads of their own would have."""
        for _ in range(self.capacity - len(self._elements) if fill else 0):
            if len(self._elements) >= self.capacity or not self._run_a_runner():
                break
        return len(self._elements)

    def close(self, cancel_pending: bool) -> None:
        with self._changed:
            self.is_closed = True
            self._withdraw(len(self._pending) if cancel_pending else 0)
            self._changed.notify_all()

    def _wait(self, is_over: Callable[[], bool], trouble: str) -> None:
        me, has_warned = threading.current_thread(), False
        start = hopeful = time.monotonic()
        _waiting.add(me)
        try:
            while not is_over():
                now = time.monotonic()
                if this_thread.deadline is not None and now > this_thread.deadline:
                    raise DeadlineExceededError(f"Timed out: the queue {self.name!r} {trouble}")
                others = {thread for thread in threading.enumerate() if thread.is_alive()} - {me}
                # What only a runner was meant to fill, no other thread is about to.
                is_unstarted = self._has_runner and not (self.runners or self._offered)
                if others - _waiting - self._bystanders and not is_unstarted:
                    hopeful = now
                # A thread that waits may be about to wake, and a bystander may yet join in.
                elif not others or now > hopeful + GRACE:
                    raise DeadlineExceededError(self._complaint(trouble, "no thread can"))
                if now > start + LONG_WAIT and not has_warned:
                    warnings.warn(
                        self._complaint(trouble, "no thread has yet come to"), stacklevel=1
                    )
                    has_warned = True
                self._changed.wait(POLL)
        finally:
            _waiting.discard(me)

    def _complaint(self, trouble: str, who: str) -> str:
        advice = "Dequeue from it first, or give it a larger capacity."
        if trouble != "is full":
            advice = "Call tf.train.start_queue_runners(sess), or enqueue more, or close the queue."
        return f"The queue {self.name!r} {trouble}, and {who} change that. {advice}"
