"""The store of the plans made so far, which is bounded in bytes across the whole process."""

from __future__ import annotations

import contextlib
import random
import weakref
from collections.abc import Callable, Hashable
from typing import Any, ClassVar

MAX_PLAN_BYTES = 64 << 20


def _fits_nothing(*operands: object) -> None:
    return None


class Plans(dict[Hashable, Any]):
    """Plans by what they were made for. Past MAX_PLAN_BYTES in all, some are dropped at random.

    If the oldest went first, a cycle over too many shapes would lose each just before its turn.
    """

    _ledger: ClassVar[list[tuple[weakref.ref[Plans], Hashable, int]]] = []
    _lottery = random.Random(0)
    total_bytes = 0
    made = 0

    # The plan to try first. Like any native entry, it returns None if the operands do not fit.
    latest: Callable[..., Any]

    def __init__(self) -> None:
        self.latest = _fits_nothing

    def remember(self, key: Hashable, plan: object, nbytes: int) -> None:
        if Plans.total_bytes + nbytes > MAX_PLAN_BYTES:
            Plans._trim(MAX_PLAN_BYTES - nbytes)
        self[key] = plan
        Plans._ledger.append((weakref.ref(self), key, nbytes))
        Plans.total_bytes += nbytes
        Plans.made += 1

    @staticmethod
    def is_crowded() -> bool:
        return Plans.total_bytes > MAX_PLAN_BYTES // 4

    @staticmethod
    def _trim(limit: int) -> None:
        ledger = Plans._ledger
        with contextlib.suppress(IndexError, ValueError):  # another thread may be trimming too
            while Plans.total_bytes > limit:
                # Of a few that are drawn, one whose program is gone costs nothing to drop.
                drawn = [Plans._lottery.randrange(len(ledger)) for _ in range(4)]
                owner, key, nbytes = ledger.pop(
                    min(drawn, key=lambda n: ledger[n][0]() is not None)
                )
                Plans.total_bytes -= nbytes
                if (plans := owner()) is not None:
                    plans.pop(key, None)
                    plans.latest = _fits_nothing


def forget_plans() -> None:
    Plans._trim(-1)
