"""The switches that change how plans are made."""

import contextlib
from collections.abc import Callable, Iterator

from ..kernels import tuned
from .plan_cache import forget_plans

PASSES = (
    "fold_constants",
    "simplify",
    "merge_common",
    "prune",
    "merge_chains",
    "fuse",
    "reuse_buffers",
)
OPTIONAL = (*PASSES, *tuned.NAMES)

disabled: frozenset[str] = frozenset()
# While this is set, every node runs on its own, and it is called with the node and its results.
watcher: Callable[..., None] | None = None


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
