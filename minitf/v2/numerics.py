"""`tf.debugging.enable_check_numerics`: find the op that first makes a NaN or an infinity.

While it is on, graphs run one node at a time, with a look at each result. Switching it on or off
drops the plans made so far, so that no check is left in them.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..base.errors import InvalidArgumentError
from ..compiler import settings
from ..compiler.ir import Node, blame
from ..compiler.node import actual_spec

_OVERFLOW = "A value was too large: scale the inputs, or lower the learning rate"
_ZERO_DIVISOR = "The divisor may be 0: add a small number to it, or use tf.math.divide_no_nan"
# The usual cause, by the op that makes the first NaN or infinity.
ADVICE = {
    "Log": "It was given 0 or less. If that is a probability from a softmax or a sigmoid, compute "
    "the loss from the logits: tf.nn.softmax_cross_entropy_with_logits, or from_logits=True",
    "Exp": "It overflowed. tf.nn.softmax and tf.reduce_logsumexp take logits of any size",
    "Sqrt": "It was given a negative number, perhaps by rounding: use tf.maximum(x, 0)",
    "RealDiv": _ZERO_DIVISOR,
    "Rsqrt": _ZERO_DIVISOR,
    "Square": _OVERFLOW,
    "SquaredDifference": _OVERFLOW,
    "MatMul": _OVERFLOW,
}


def _any(test: np.ufunc, values: Sequence[Any]) -> bool:
    arrays = (getattr(value, "array", value) for value in values)
    return any(
        array is not None and array.dtype.kind == "f" and test(array).any() for array in arrays
    )


def _check(node: Node, operands: Sequence[Any], results: Sequence[np.ndarray]) -> None:
    written, read = operands[: node.op.writes], operands[node.op.writes :]
    if _any(np.isnan, [*results, *written]):
        inherited = _any(np.isnan, read)
        found = "it was given a NaN, so look at the data" if inherited else "it made a NaN"
    elif _any(np.isinf, [*results, *written]) and not _any(np.isinf, read):
        found = "it made an infinity"  # one that the program wrote, as in a mask, may pass
    else:
        return
    if node.op.name in ADVICE and found.startswith("it made"):
        found += f". {ADVICE[node.op.name]}"
    specs = list(map(actual_spec, node.inputs, operands))
    raise blame(
        InvalidArgumentError(f"Detected Infinity or NaN: {found}"), node.op, specs, node.source
    )


def enable_check_numerics(stack_height_limit: int = 30, path_length_limit: int = 50) -> None:
    """From now on, raise an error at the first op that makes a NaN or an infinity. The limits
    shorten TensorFlow's stack listing; minitf names a single line."""
    settings.watcher = _check
    settings.forget_plans()


def disable_check_numerics() -> None:
    """Stop looking for NaNs, and run at full speed again."""
    settings.watcher = None
    settings.forget_plans()
