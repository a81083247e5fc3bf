"""`tf.bitwise`: the bits of integers."""
# ruff: noqa: F401

from ..ops.logic import bitwise_and, bitwise_or, bitwise_xor, invert
from ..ops.math.bits_and_complex import left_shift, right_shift
