"""Lowering a node, and a fast path beside it: equal nodes differ only in their storages.

The layers of a model are often alike, and a variable's update is the same for every batch size.
So the calls of one are copied for the others, within a plan and from one plan to the next.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from ..kernels.runtime.calls import Buffer, Call, Storage
from .ir import Memo, Node


def lower(node: Node, outputs: list[Buffer], inputs: list[Buffer], attrs: dict[str, Any]) -> Any:
    """What the op's own rule gives for these buffers."""
    return node.op.lower(*outputs, *inputs, **attrs)  # type: ignore[misc]


class Lowering(NamedTuple):
    calls: Sequence[Call]
    given: Sequence[Storage]
    temporaries: set[Storage]


def lower_once(
    memo: Memo, node: Node, outputs: list[Buffer], inputs: list[Buffer], attrs: dict[str, Any]
) -> Any:
    """As `lower`, for a static node on plain tensors."""
    storages: list[Storage] = []
    parts: list[Any] = [node.op, *attrs.items()]
    for value, (_, _, storage, offset, shifts) in zip(node.inputs, inputs):
        if shifts or (storage.array is not None and storage.nbytes > 8):
            return lower(node, outputs, inputs, attrs)
        storages.append(storage)
        content = storage.nbytes if storage.array is None else storage.array.tobytes()
        parts += value.spec, offset, content, storages.index(storage)
    for buffer in outputs:
        storages.append(buffer.storage)
        parts.append(storages.index(buffer.storage))
    if known := memo.get(key := tuple(parts)):
        moves = dict(zip(known.given, storages))
        for storage in known.temporaries:
            moves[storage] = Storage(storage.nbytes)
        return [call.moved(moves) for call in known.calls]
    calls = lower(node, outputs, inputs, attrs)
    if type(calls) is list and all(map(_is_plain, calls)):
        own = {x for call in calls for x in call.uses if x.array is None}.difference(storages)
        memo[key] = Lowering(calls.copy(), storages, own)
    return calls


def _is_plain(call: Call) -> bool:
    """Whether it refers to nothing but its storages, as a check or a jump does."""
    return type(call) is Call and not (call.error or call.target or call.shifts)
