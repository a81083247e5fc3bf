"""Every op against NumPy, every gradient against finite differences, and graphs against eager."""

import functools
import importlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitf as tf
from minitf.compiler.ir import OPS
from minitf.ops.elementwise import unary

from .records import SIZES, record

TESTS = Path(__file__).parent
RECORDS = {
    name: entry
    for path in sorted(TESTS.glob("records_*.py"))
    for name, entry in importlib.import_module(f".{path.stem}", __package__).RECORDS.items()
}
SMALLEST = ({letter: span[0] + 1 for letter, span in SIZES.items()}, 0)
MIDDLING = {letter: span[0] + 2 for letter, span in SIZES.items()}

few_examples = settings(max_examples=4, deadline=None, database=None, derandomize=True)
draws = st.tuples(
    st.fixed_dictionaries({letter: st.integers(*span) for letter, span in SIZES.items()}),
    st.integers(0, 2**32),
)


def operands_for(entry, draw, floats):
    sizes, seed = draw
    generator = np.random.default_rng(seed)
    arrays = [
        np.asarray(make(generator, [sizes.get(axis) or int(axis) for axis in shape], sizes))
        for shape, make, _ in entry.operands
    ]
    return [x.astype(floats) if x.dtype.kind == "f" else x for x in arrays]


def assert_close(got, want, tolerance):
    for actual, expected in zip(tf.nest.flatten(got), tf.nest.flatten(want), strict=True):
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert actual.shape == expected.shape
        assert (actual.dtype.kind == "f") == (expected.dtype.kind == "f")
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(actual, expected)


def scalar_of(results):
    """One number that depends on every float result, each with a weight of its own."""
    terms = []
    for y in tf.nest.flatten(results):
        if y.dtype.is_floating:
            weights = tf.sin(tf.cast(tf.range(tf.size(y)) + len(terms) + 1, y.dtype))
            terms.append(tf.cast(tf.reduce_sum(tf.reshape(y, [-1]) * weights), tf.float64))
    return tf.add_n(terms)


def differentiated(function):
    """The function that gives the gradients of `scalar_of(function(...))` by its float operands."""

    def gradients(*operands):
        floats = [x for x in operands if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            total = scalar_of(function(*operands))
        found = tape.gradient(total, floats, unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in found]

    return gradients


def squared(function):
    """Without this, the gradient rule of a linear op would never be differentiated itself."""
    return lambda *operands: [y * y for y in function(*operands)]


def floats_of(function):
    return lambda *xs: [y for y in tf.nest.flatten(function(*xs)) if y.dtype.is_floating]


def slopes(entry, arrays, seed):
    """For the first and then the second derivative: the slope by the gradients, the slopes by
    finite differences to the left and to the right, and their tolerance.

    All are along one random direction, which tests every entry of every gradient at once.
    """
    generator = np.random.default_rng(seed + 1)
    directions = [generator.normal(size=x.shape) if x.dtype.kind == "f" else None for x in arrays]
    first, tensors = floats_of(entry.function), list(map(tf.constant, arrays))
    # Some ops compute in float32 whatever they are given, and that needs a longer step.
    is_narrow = any(y.dtype is tf.float32 for y in first(*tensors))
    step, tolerance = (3e-3, 2e-2) if is_narrow else (1e-6, 1e-5)

    def moved(function, distance):
        points = [x if d is None else x + distance * d for x, d in zip(arrays, directions)]
        return float(scalar_of(function(*map(tf.constant, points))))

    for function in (first, differentiated(squared(first))):
        gradients, slope = differentiated(function)(*tensors), 0.0
        for gradient, d in zip(gradients, [d for d in directions if d is not None], strict=True):
            assert gradient.shape == np.shape(d)
            slope += np.sum(gradient.numpy() * d)
        before, here, after = (moved(function, distance) for distance in (-step, 0, step))
        yield slope, (here - before) / step, (after - here) / step, tolerance


def check_gradients(entry, draw):
    arrays = operands_for(entry, draw, np.float64)
    for slope, left, right, tolerance in slopes(entry, arrays, draw[1]):
        assert slope == pytest.approx((left + right) / 2, rel=tolerance, abs=tolerance / 10)


@functools.cache
def is_differentiable(name):
    entry = RECORDS[name]
    arrays = operands_for(entry, SMALLEST, np.float32)
    takes_floats = any(x.dtype.kind == "f" for x in arrays)
    return takes_floats and bool(floats_of(entry.function)(*map(tf.constant, arrays)))


def with_gradients(name):
    function = RECORDS[name].function
    gradients = differentiated(function) if is_differentiable(name) else lambda *operands: []
    return lambda *operands: [tf.nest.flatten(function(*operands)), gradients(*operands)]


def placeholders_for(entry, arrays):
    shapes = [[None if axis in SIZES else int(axis) for axis in x.shape] for x in entry.operands]
    return [tf.compat.v1.placeholder(x.dtype, shape) for x, shape in zip(arrays, shapes)]


@pytest.mark.parametrize("name", [name for name, entry in RECORDS.items() if entry.reference])
@few_examples
@given(draws)
def test_values_are_numpys(name, draw):
    entry = RECORDS[name]
    arrays = operands_for(entry, draw, np.float32)
    exact = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays]
    assert_close(entry.function(*map(tf.constant, arrays)), entry.reference(*exact), 2e-5)


@pytest.mark.parametrize("name", RECORDS)
@settings(few_examples, max_examples=3)
@given(draws)
def test_gradients_are_finite_differences(name, draw):
    if is_differentiable(name):
        check_gradients(RECORDS[name], draw)


# From random floats to ones full of zeros and ties.
SPECIAL_POINTS = [np.zeros_like, np.round, lambda x: np.where(x > 1, x, 0), np.ones_like]


@pytest.mark.parametrize("name", RECORDS)
@pytest.mark.filterwarnings("ignore:invalid value", "ignore:overflow")
def test_gradients_at_zeros_and_ties(name):
    """Where a function is smooth its gradient is right, and at a corner it is at least finite."""
    entry = RECORDS[name]
    for seed, snap in enumerate(SPECIAL_POINTS if is_differentiable(name) else []):
        arrays = operands_for(entry, (MIDDLING, seed), np.float64)
        arrays = [
            snap(x) if operand.has_zero and x.dtype.kind == "f" else x
            for x, operand in zip(arrays, entry.operands)
        ]
        for slope, left, right, tolerance in slopes(entry, arrays, seed):
            if not abs(left) + abs(right) < 1e3:
                break  # a jump or a pole
            assert np.isfinite(slope), arrays
            margin = max(tolerance, 1e-3)
            if left != pytest.approx(right, rel=margin, abs=margin):
                break  # a corner, which has no second derivative
            assert slope == pytest.approx(left, rel=2 * margin, abs=2 * margin), arrays


@pytest.mark.parametrize("name", RECORDS)
@settings(few_examples, max_examples=2)
@given(draws)
def test_functions_and_sessions_give_eager_results(name, draw):
    entry, v1 = RECORDS[name], tf.compat.v1
    function, arrays = with_gradients(name), operands_for(entry, draw, np.float32)
    tensors = list(map(tf.constant, arrays))
    eager = function(*tensors)
    assert_close(tf.function(function)(*tensors), eager, 2e-5)
    with v1.Graph().as_default(), v1.Session() as session:
        fed = placeholders_for(entry, arrays)
        fetches = function(*fed)
        results = session.run(fetches, dict(zip(fed, arrays)))
    assert_close(results, eager, 2e-5)
    for fetch, result in zip(tf.nest.flatten(fetches), tf.nest.flatten(results)):
        assert fetch.shape.is_compatible_with(np.shape(result))


def test_a_gradient_that_is_slightly_wrong_is_noticed():
    try:
        wrong = unary("Planted", None, np.exp, lambda g, y, x: g * y * 1.0005)
        with pytest.raises(AssertionError):
            check_gradients(record(wrong, np.exp, "mn"), SMALLEST)
    finally:
        del OPS["Planted"]
