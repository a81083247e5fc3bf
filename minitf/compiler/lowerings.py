"""Lowering a node, and a fast path beside it: equal nodes differ only in their storages.

The layers of a model are often alike, and a variable's update is the same for every batch size.
So the calls of one are copied for the others, within a plan and from one plan to the next.
"""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

from ..kernels.runtime.calls import Buffer, Call, Storage
from .ir import Op


def lower(op: Op, buffers: Sequence[Buffer], attrs: dict[str, Any]) -> Any:
    """What the op's own rule gives for these buffers: the results', then the inputs'."""
    return op.lower(*buffers, **attrs)  # type: ignore[misc]


class Lowering(NamedTuple):
    storages: Sequence[Storage]
    calls: Sequence[Call]


class Lowerings:
    """Those of one plan. It may start from those that the plan before has `used`."""

    def __init__(self, earlier: Mapping[Hashable, Lowering]) -> None:
        self._earlier = earlier
        self.used: dict[Hashable, Lowering] = {}

    def lower(self, op: Op, buffers: Sequence[Buffer], attrs: dict[str, Any]) -> Any:
        """As the plain `lower`."""
        storages = []
        parts: list[Hashable] = [op, *attrs.items()]
        for dtype, shape, storage, offset, shifts in buffers:
            if shifts or op.lowers_dynamic or (storage.array is not None and storage.nbytes > 8):
                return lower(op, buffers, attrs)
            storages.append(storage)
            value = None if storage.array is None else storage.array.tobytes()
            parts += dtype, shape, offset, storage.nbytes, value, storages.index(storage)
        key = tuple(parts)
        if known := self.used.get(key) or self._earlier.get(key):
            self.used[key] = known
            others = dict(zip(known.storages, storages))
            return [call.moved(others) for call in known.calls]
        calls = lower(op, buffers, attrs)
        if type(calls) is list and all(map(_is_plain, calls)):
            self.used[key] = Lowering(storages, calls.copy())
        return calls


def _is_plain(call: Call) -> bool:
    """Whether it refers to nothing but its storages, as a check or a jump does."""
    is_shifted = len(call.operands) > len(call.pointers) and not call.fallbacks
    return type(call) is Call and not (call.error or call.target or is_shifted)
