"""One short record an op: the op, the same thing in NumPy, and the form of its operands.

test_records.py draws operands from a record and checks values, gradients and execution modes.
Whatever takes floats and gives floats has its first and second derivatives checked.
The records themselves are in the files named records_*.py.

A shape is a string with a character for each axis. A digit is that size. A letter is a size that
hypothesis draws, and that a graph is not told: see SIZES.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

# Small letters are small. Capitals have room for a window, and w spans several vector registers.
SIZES = {"w": (1, 40), **dict.fromkeys("bijkmn", (1, 4)), **dict.fromkeys("HWN", (3, 6))}


class Operand(NamedTuple):
    shape: str
    make: Callable[..., np.ndarray]  # from (generator, shape, sizes); floats come as float64
    has_zero: bool = False  # whether any floats will do, so that zeros and ties may be put in


class Record(NamedTuple):
    function: Callable[..., Any]
    reference: Callable[..., Any] | None  # None if the conformance cases hold its values
    operands: list[Operand]


def record(function, reference, *operands):
    """An operand that is only a shape is `real`."""
    return Record(function, reference, [real(x) if type(x) is str else x for x in operands])


def real(shape, low=-2.0, high=2.0):
    """Random floats. Ties and kinks have no chance to speak of at the checks' tiny steps."""
    return Operand(
        shape, lambda generator, shape, sizes: generator.uniform(low, high, shape), low < 0 < high
    )


def positive(shape):
    return real(shape, 0.3, 3.0)


def unit(shape):
    return real(shape, 0.05, 0.95)


def whole(shape, low=-9, high=9):
    return Operand(shape, lambda generator, shape, _: generator.integers(low, high, shape, "int32"))


def truth(shape):
    return Operand(shape, lambda generator, shape, sizes: generator.random(shape) < 0.5)


def below(letter, shape):
    """Indices into an axis of that size."""
    return Operand(shape, lambda rng, shape, sizes: rng.integers(0, sizes[letter], shape, "int32"))


def changed(operand, change):
    return Operand(operand.shape, lambda *arguments: change(operand.make(*arguments)))


def regular(shape):
    """Matrices whose singular values are well away from zero and from each other."""

    def spread(x):
        left, values, right = np.linalg.svd(x, full_matrices=False)
        return left * np.arange(values.shape[-1], 0, -1) @ right

    return changed(real(shape), spread)
