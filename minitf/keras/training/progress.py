"""The progress of one epoch: a moving bar for a person who is waiting, then one plain line.

A small model's step takes less time than a look at the clock is worth, so `update` says how many
steps may pass before it wants to be called again.
"""

import sys
import time
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

REDRAW_SECONDS = 0.1


def _number(value: Any) -> str:
    value = value if isinstance(value, float) else float(np.mean(value))
    return f"{value:.4f}" if 1e-3 < abs(value) < 1e12 or value == 0 else f"{value:.4e}"


def describe(logs: Mapping[str, Any]) -> str:
    return "".join([f" - {name}: {_number(value)}" for name, value in logs.items()])


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


class Progress:
    """`verbose` is Keras's: 0 is silent, 2 prints only the line, and anything else is both."""

    def __init__(self, total: int | None, verbose: Any, unit: str = "step") -> None:
        self._total, self._verbose, self._unit = total, verbose, unit
        self._start = time.perf_counter()
        self._bar: Any = None
        self.count = 0

    def _is_watched(self) -> bool:
        is_live = sys.stdout.isatty() or "ipykernel" in sys.modules
        return is_live and self._verbose not in (0, 2)

    def update(self, count: int, logs: Callable[[], Mapping[str, Any]]) -> int:
        """Returns the count at which to call again."""
        elapsed = time.perf_counter() - self._start
        if elapsed > REDRAW_SECONDS and self._is_watched():
            if self._bar is None:
                from tqdm import tqdm  # a quick epoch never needs it

                self._bar = tqdm(
                    total=self._total, initial=count, unit=self._unit, file=sys.stdout, leave=False
                )
            self._bar.set_postfix_str(describe(logs())[3:], refresh=False)
            self._bar.update(count - self._bar.n)
        return count + 1 + int(count * min(REDRAW_SECONDS / max(elapsed, 1e-9), 4))

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def finish(self, logs: Mapping[str, Any]) -> None:
        self.close()
        if self._verbose:
            elapsed = time.perf_counter() - self._start
            speed = f"{elapsed:.0f}s - {_duration(elapsed / max(self.count, 1))}/{self._unit}"
            print(f"{self.count}/{self._total or self.count} - {speed}{describe(logs)}", flush=True)
