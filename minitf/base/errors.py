"""`tf.errors`: the classes that programs catch."""

from typing import Any


class OpError(Exception):
    """The base class of the errors that ops raise. Its text is also in `message`."""

    def __init__(self, *arguments: Any) -> None:
        # TensorFlow's own constructor takes (node_def, op, message).
        self.message = str(arguments[-1]) if arguments else ""
        super().__init__(self.message)


class InvalidArgumentError(OpError):
    """An op was given operands that it cannot work on."""


class FailedPreconditionError(OpError):
    """Something was used before it was set up: a variable, an iterator."""


class OutOfRangeError(OpError):
    """An iterator has no more elements."""


class NotFoundError(OpError):
    """A file or an entry in it does not exist."""


class DataLossError(OpError):
    """A file is damaged."""


class ResourceExhaustedError(OpError):
    """There is not enough memory or disk."""


class AlreadyExistsError(OpError):
    """A file or resource exists already."""


class CancelledError(OpError):
    """An operation was cancelled."""


class DeadlineExceededError(OpError):
    """A wait ran out of time, or could never end."""


class InternalError(OpError):
    """minitf broke one of its own rules."""


class UnknownError(OpError):
    """A Python function that ran as an op failed."""


class UnimplementedError(OpError, NotImplementedError):
    """TensorFlow does this and minitf does not."""


# For one and the same mistake TensorFlow raises InvalidArgumentError in eager code, and ValueError
# or TypeError while building a graph. These are both, so either handler works.


class ShapeError(InvalidArgumentError, ValueError):
    """The operands' shapes, or an axis or index, do not fit the op."""


class DTypeError(InvalidArgumentError, TypeError):
    """The operands' dtypes do not fit the op."""


class OperatorNotAllowedInGraphError(TypeError):
    """Python needed the value of a tensor that has none yet."""
