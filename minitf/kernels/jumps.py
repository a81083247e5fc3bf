"""The calls that steer a table: jumps, and the pause that hands a step to Python."""

from collections.abc import Callable, Sequence
from typing import Any

from .runtime.calls import Buffer, Call, Label, Operand, constant
from .runtime.entry import PAUSE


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
