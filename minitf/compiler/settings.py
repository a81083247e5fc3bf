"""The switches that change how plans are made, and the bounded store of the plans made so far."""

import contextlib
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ..kernels import tuned

PASSES = ("fold_constants", "simplify", "merge_common", "prune", "fuse", "reuse_buffers")
OPTIONAL = (*PASSES, *tuned.NAMES)
MAX_PLAN_BYTES = 64 << 20

disabled: frozenset[str] = frozenset()
# While this is set, every node runs on its own, and it is called with the node and its results.
watcher: Callable[..., None] | None = None


class Plans(dict[Any, Any]):
    """Plans by what they were made for. Past MAX_PLAN_BYTES in all, the oldest are dropped."""

    _ledger: deque[tuple[weakref.ref[Any], Any, int]] = deque()
    total_bytes = 0
    made = 0

    def __init__(self) -> None:
        self.forget_latest()

    def forget_latest(self) -> None:
        # The plan to try first. Like any native entry, it returns None if the operands do not fit.
        self.latest: Callable[..., Any] = lambda *operands: None

    def remember(self, key: Any, plan: Any, nbytes: int) -> None:
        Plans._trim(MAX_PLAN_BYTES - nbytes)
        self[key] = plan
        Plans._ledger.append((weakref.ref(self), key, nbytes))
        Plans.total_bytes += nbytes
        Plans.made += 1

    @staticmethod
    def _trim(limit: int) -> None:
        with contextlib.suppress(IndexError):
            while Plans.total_bytes > limit:
                owner, key, nbytes = Plans._ledger.popleft()
                Plans.total_bytes -= nbytes
                if (plans := owner()) is not None:
                    plans.pop(key, None)
                    plans.forget_latest()


def forget_plans() -> None:
    Plans._trim(-1)


@contextlib.contextmanager
def switched_off(*passes: str) -> Iterator[None]:
    """Plan without these passes, or without any that can be left out if none is named."""
    global disabled
    if unknown := set(passes) - set(OPTIONAL):
        raise ValueError(f"No pass is called {unknown.pop()!r}; there are {', '.join(OPTIONAL)}")
    before, disabled = disabled, frozenset(passes or OPTIONAL)
    tuned.switched_off = disabled
    forget_plans()
    try:
        yield
    finally:
        disabled = tuned.switched_off = before
        forget_plans()
