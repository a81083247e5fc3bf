"""What an iterator must remember, besides a count, to find its place again in another process.

A restored iterator starts afresh and skips. It meets the same elements if each shuffle and cache
starts from the state that it had the first time, so the states that others left are noted here.
"""

from __future__ import annotations

import secrets
from typing import Any

State = dict[str, Any]  # of a stage, between passes


class History:
    def __init__(self, record: State | None = None, parent: History | None = None) -> None:
        """`record` is plain data, for a checkpoint. One that has entries is to be replayed."""
        self.record = record or {"seed": secrets.randbits(62), "passes": 0, "notes": {}}
        self._root: History = parent._root if parent else self
        self._passes = 0  # of all stages together
        self._passes_replayed = self.record["passes"]
        self._mark = object()
        self._is_skipping = False

    @property
    def is_skipping(self) -> bool:
        """Whether elements are being passed over, so that most need never be computed."""
        return self._root._is_skipping

    @is_skipping.setter
    def is_skipping(self, value: bool) -> None:
        self._root._is_skipping = value

    def fresh_seeds(self) -> list[int]:
        """For a pass that was given none."""
        return [self.record["seed"], self._passes]

    def begin_pass(self, state: State) -> None:
        """Note `state["kept"]` if another reader left it; or, in a replay, put it back."""
        self._passes += 1
        notes, key = self.record["notes"], str(self._passes)
        is_foreign = state.get("reader") is not self._mark
        if self._passes > self._passes_replayed:
            self.record["passes"] = self._passes
            if is_foreign and "kept" in state:
                notes[key] = state["kept"]
        elif key in notes or is_foreign:
            state.clear()
            if key in notes:
                state["kept"] = notes[key]
        state["reader"] = self._mark

    def of_cache(self, state: State) -> History:
        """One for the pass that fills a cache, which all that read the cache later will need."""
        key = str(self._passes)
        is_replayed = key in self.record["notes"] and self._passes <= self._passes_replayed
        history = History(state["kept"] if is_replayed else None, self)
        state["kept"] = self.record["notes"][key] = history.record
        return history
