"""Large elementwise ops that share a kernel give the bits that they give one by one."""

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import chains

ROWS = chains.LEAST_SIZE // 50 + 1
rng = np.random.default_rng(0)
x, y = rng.standard_normal((2, ROWS, 50), np.float32)
x[0, :4] = np.nan, np.inf, -np.inf, -0.0
row, column = rng.standard_normal(50, np.float32), rng.standard_normal((ROWS, 1), np.float32)


def used_twice(x, y):
    z = x * y
    return tf.nn.relu(z + 1), tf.reduce_max(z, 0)


def deep(x, y):
    for _ in range(40):
        x = x * x - y
    return x


def wide(x, y):
    for number in range(2, 14):
        x = x * number
    return x + y


CASES = {  # and how many chains each has
    "bias and relu": (lambda x, y: tf.nn.relu(x + row), 1),
    "broadcasts": (lambda x, y: (x - column) * (row * 2) + y / 3, 1),
    "a mask": (lambda x, y: tf.where((x > 0) & (y < x), x * y, -y), 1),
    "a value that two nodes use": (used_twice, 1),
    "a value that is returned": (lambda x, y: (z := x * y, z + 1), 0),
    "small": (lambda x, y: tf.nn.relu(x[:100] + row), 0),
    "integers": (lambda x, y: tf.cast(y, tf.int32) * 3 + 1, 0),
    "many operands": (wide, 2),
    "deep": (deep, None),
}


@pytest.mark.parametrize("name", CASES)
def test_a_chain_changes_no_bit(name):
    function, count = CASES[name]
    operands = tf.constant(x), tf.constant(y)
    found = str(tf.explain(function, *operands).plan).count("map chain")
    assert found > 0 if count is None else found == count
    results = (tf.nest.flatten(f(*operands)) for f in (function, tf.function(function)))
    for eager, traced in zip(*results, strict=True):
        np.testing.assert_array_equal(traced, eager)


def test_a_chain_uses_the_value_that_a_variable_had_when_it_was_read():
    variable = tf.Variable(y)

    @tf.function
    def step():
        doubled = variable * 2
        variable.assign_add(x)
        return doubled + 1

    np.testing.assert_array_equal(step(), y * 2 + 1)


def test_a_chain_after_a_size_that_only_the_run_tells():
    def function(x, y):
        size = tf.size(tf.where(x > 0))
        return tf.reduce_sum(tf.ones([size])) * x + y

    operands = tf.constant(x), tf.constant(y)
    np.testing.assert_array_equal(tf.function(function)(*operands), function(*operands))
