"""The circular and hyperbolic functions, against NumPy in a wider type."""

import re

import numpy as np
import pytest

import minitf as tf

CIRCULAR = ["sin", "cos", "tan", "asin", "acos", "atan"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", [*CIRCULAR, "sinh", "cosh", "asinh", "acosh", "atanh"])
def test_each_is_within_three_ulp_over_the_whole_range(name, dtype):
    info = np.finfo(dtype)
    anything = np.geomspace(info.tiny * 4, info.max / 2, 20_000)
    zeros = np.unique(np.geomspace(1, 2**26, 9_000).round()) * np.pi / 2  # of sin or cos
    near_one = 1 + np.arange(-99, 99) * float(info.epsneg)
    even = np.linspace(0, 1, 20_000), np.linspace(0, 90, 9_000)
    x = np.concatenate([anything, zeros, near_one, *even, [np.inf, np.nan]]).astype(dtype)
    x = np.concatenate([x, -x])
    got, reference = getattr(tf.math, name)(x).numpy(), getattr(np, re.sub("^a", "arc", name))
    with np.errstate(all="ignore"):
        exact = reference(x.astype(np.longdouble))
        rounded = exact.astype(dtype)
    usual = np.isfinite(rounded) & (rounded != 0)
    # On Windows and Apple a long double is a float64, so the reference is rounded too.
    allowed = 3 + (np.finfo(np.longdouble).nmant == info.nmant)
    assert (np.abs(got[usual] - exact[usual]) / np.spacing(np.abs(rounded[usual]))).max() < allowed
    assert list(map(str, got[~usual])) == list(map(str, rounded[~usual]))  # a zero has a sign


def test_a_vast_angle_leaves_its_neighbours_as_they_are():
    x = np.linspace(0, 9, 64, dtype=np.float32)
    mixed = np.where(np.arange(64) % 2, np.float32(1e30), x)
    np.testing.assert_array_equal(tf.sin(mixed)[::2], tf.sin(x)[::2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_atan2_has_the_special_values_of_c(dtype):
    values = np.array([0, 1e-9, 0.4, 0.42, 1, 3, 1e20, np.inf, np.nan], dtype)
    largest = np.finfo(dtype).max * np.array([0.7, 1], dtype)
    y, x = np.meshgrid(*[np.concatenate([values, -values, largest])] * 2)
    got, exact = tf.atan2(y, x).numpy(), np.arctan2(y, x, dtype=np.float64)
    np.testing.assert_allclose(got, exact, rtol=2 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)
    np.testing.assert_array_equal(np.signbit(got[exact == 0]), np.signbit(exact[exact == 0]))


def test_erfinv_is_within_three_ulp():
    sizes = np.geomspace(1e-7, 1, 3000)
    x = np.concatenate([sizes, sizes - 1, np.linspace(-1, 1, 3000)[1:]]).astype(np.float32)
    x = x[(abs(x) < 1) & (x != 0)]
    exact = tf.math.erfinv(x.astype(np.float64)).numpy()
    assert (abs(tf.math.erfinv(x).numpy() - exact) / np.spacing(abs(np.float32(exact)))).max() < 3
    ends = tf.math.erfinv([0, 1, -1, 2, np.nan])
    np.testing.assert_array_equal(ends, [0, np.inf, -np.inf, np.nan, np.nan])
