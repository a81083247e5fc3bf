"""The calls that steer a table: jumps, and the pause that hands a step to Python."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from .copy import copy
from .elementwise import elementwise
from .runtime.calls import Buffer, Call, Label, Operand, constant
from .runtime.entry import PAUSE
from .runtime.lanes import INT64


def _jump() -> Callable[..., int]:
    def kernel(_: int, arguments: Any) -> int:
        value, expected, if_equal = arguments[0]
        return 1 if (value[0] == expected) == (if_equal != 0) else 0

    return kernel


class Jump(Call):
    """Go to `target` if the scalar `value` is equal to `expected`, or else if it is not."""

    label = "Jump"

    def __init__(
        self,
        target: Label,
        value: Buffer | None = None,
        expected: int = True,
        if_equal: bool = True,
        toll: float = 1,
    ) -> None:
        value = constant(True) if value is None else value
        super().__init__((_jump,), 1, (value.read(), int(expected), int(if_equal)), 2)
        self.target = target
        self.toll = int(min(toll, PAUSE))


def pause(handler: Callable[..., None], operands: Sequence[Operand]) -> list[Call]:
    """Return to Python, which calls `handler`, and then go on. It may touch those operands."""
    call = Jump(after := Label(), toll=PAUSE)
    call.operands += operands
    call.on_pause = handler
    return [call, after]


def repeated(calls: Sequence[Call], counter: Buffer, turns: range) -> list[Call]:
    """A loop of known length, which never pauses. The calls may be shifted by the int64 counter."""
    advance = elementwise(operator.add, [counter], [counter, constant(turns.step, INT64)])
    back = Jump(top := Label(), counter, turns.stop, if_equal=False)
    back.cost = len(turns) * sum(call.cost for call in calls)  # for a loop around this one
    return [*copy(counter, constant(turns.start, INT64)), top, *calls, *advance, back]
