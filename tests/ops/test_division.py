"""Quotients and remainders: their signs, their extremes, and divisors of zero."""

import numpy as np
import pytest

import minitf as tf


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int32", "int64"])
def test_integers_divide_as_in_python_and_wrap_at_the_minimum(dtype):
    info = np.iinfo(dtype)
    values = [n for n in (info.min, -7, -2, -1, 0, 1, 2, 7, info.max) if n >= info.min]
    x, y = np.array(values, dtype)[:, None], np.array([n for n in values if n], dtype)
    for op, exact in ((tf.math.floordiv, np.floor_divide), (tf.math.floormod, np.mod)):
        want = exact(x.astype(object), y.astype(object)) % 2**info.bits
        np.testing.assert_array_equal(op(x, y), want.astype(f"uint{info.bits}").view(dtype))


def test_floats_divide_as_in_numpy():
    x = np.float32([-7.5, -2, 0, 0.1, 1e30, np.inf, np.nan])[:, None]
    y = np.float32([-2, -0.3, 0, 2, np.inf])
    with np.errstate(all="ignore"):
        np.testing.assert_array_equal(tf.math.floormod(x, y), np.mod(x, y))
        np.testing.assert_array_equal(tf.math.floordiv(x, y), np.floor(x / y))


def test_a_divisor_of_zero_stops_the_run_before_any_later_update():
    total = tf.Variable([5, 5])
    step = tf.function(lambda y: total.assign_add(7 % y))
    for divide in (step, lambda y: 7 // y, tf.function(lambda y: y // 0)):
        with pytest.raises(tf.errors.InvalidArgumentError, match="Integer division by zero"):
            divide(tf.constant([2, 0]))
    assert total.numpy().tolist() == [5, 5]
    assert step(tf.constant([2, 4])).numpy().tolist() == [6, 8]
