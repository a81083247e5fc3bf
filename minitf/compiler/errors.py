"""The errors that a run raises, where no shape rule could have."""

from typing import Any

from ..base.errors import FailedPreconditionError, OpError
from .ir import Op, Source, Spec, blame


def uninitialised(variable: Any) -> OpError:
    return FailedPreconditionError(
        f"Attempting to use uninitialized value {variable.name}. "
        "Run its initializer in this session first."
    )


class Complaint:
    """What a checking kernel calls with the bad value. It raises, naming the op."""

    blame: tuple[Op, list[Spec], Source | None]

    def __init__(self, error: type[OpError], message: str) -> None:
        self.error = error
        self.message = message

    def __call__(self, value: int) -> None:
        raise blame(self.error(self.message.format(value)), *self.blame)
