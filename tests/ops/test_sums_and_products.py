"""Long float16 sums, and the derivatives of products where factors are zero."""

import numpy as np
import pytest

import minitf as tf

ONES = np.ones((5000, 2), np.float16)
FLOAT16_SUMS = {
    "reduce_sum": (lambda x: tf.reduce_sum(x, 0), 5000),
    "reduce_mean": (lambda x: tf.reduce_mean(x * 100, 0), 100),
    "reduce_prod": (lambda x: tf.reduce_prod(tf.concat([x[:20] * 2, x[:20] / 2], 0), 0), 1),
    "cumsum": (lambda x: tf.cumsum(x)[-1], 5000),
    "matmul": (lambda x: tf.matmul(x, x, transpose_a=True), 5000),
    "avg_pool": (lambda x: tf.nn.avg_pool1d(x[None], 5000, 1, "VALID"), 1),
    "softmax": (lambda x: tf.nn.log_softmax(tf.tile(x, [16, 1]), 0), -np.log(80_000)),
}


@pytest.mark.parametrize("name", FLOAT16_SUMS)
def test_float16_is_summed_in_float32(name):
    function, expected = FLOAT16_SUMS[name]
    result = function(tf.constant(ONES))
    assert result.dtype == tf.float16
    np.testing.assert_allclose(result, expected, rtol=1e-3)


def test_the_gradient_of_a_mean_of_more_values_than_float16_can_count():
    x = tf.Variable(np.ones(100_000, np.float16))
    with tf.GradientTape() as tape:
        y = tf.reduce_mean(x) * 1000
    np.testing.assert_allclose(tape.gradient(y, x), 0.01, rtol=1e-3)


@pytest.mark.parametrize("product", [tf.reduce_prod, lambda x: tf.math.cumprod(x)[-1]])
def test_a_product_has_every_derivative_at_zeros(product):
    x = tf.Variable([0.0, 5.0, 0.0, 0.0, 7.0])

    def derivative(*factors):
        if not factors:
            return product(x)
        with tf.GradientTape() as tape:
            y = derivative(*factors[1:])
        return tape.gradient(y, x)[factors[0]]

    assert [float(derivative(*by)) for by in [(0,), (0, 2), (0, 2, 3), (3, 0, 1, 2)]] == [
        0,
        0,
        35,
        7,
    ]
