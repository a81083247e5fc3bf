"""Faults that random programs or a reading of the engine found, each as its smallest program."""

import copy

import numpy as np
import pytest

import minitf as tf
from minitf.v1.compat import v1


def test_a_function_can_capture_the_result_of_any_eager_op():
    one = tf.constant([1.0])
    _, quick, read = one + one, one + one, tf.convert_to_tensor(tf.Variable([3.0]))
    assert tf.function(lambda x: x * quick * read)(one).numpy() == 6


def test_a_variable_and_a_tensor_can_share_an_op_whose_axis_is_late():
    x = tf.ones([2, 3])
    variable = tf.Variable(x)
    for operand in (x, variable, x):
        tf.reduce_sum(x, axis=1)
        total = tf.function(lambda axis, operand=operand: tf.reduce_sum(operand, axis))
        np.testing.assert_array_equal(total(tf.constant(1)), [3, 3])


def test_an_initializer_that_fails_leaves_its_variable_uninitialized():
    with v1.Graph().as_default(), v1.Session() as session:
        picks = v1.placeholder(tf.int32, [2])
        variable = v1.Variable(tf.gather([1.0, 2.0], picks))
        with pytest.raises(tf.errors.InvalidArgumentError):
            session.run(variable.initializer, {picks: [0, 5]})
        with pytest.raises(tf.errors.FailedPreconditionError):
            session.run(variable)


def test_a_result_has_its_real_shape_whatever_set_shape_claimed():
    def claim(x):
        y = x * 2
        y.set_shape([1000])
        return y

    for body in (claim, lambda x: [claim(x)]):
        (result,) = tf.nest.flatten(tf.function(body, [tf.TensorSpec([None])])(tf.ones(3)))
        assert result.shape == (3,)


def test_a_copy_of_an_object_with_a_traced_function_uses_its_own_variables():
    class Counter(tf.Module):
        def __init__(self):
            self.count, self.step = tf.Variable(0), tf.function(self.add_one)

        def add_one(self):
            self.count.assign_add(1)

    original = Counter()
    original.step()
    twin = copy.deepcopy(original)
    twin.step()
    assert (int(original.count), int(twin.count)) == (1, 2)


@pytest.mark.parametrize(
    ("factors", "others"),
    [([np.inf, 2], [2, np.inf]), ([1e30, 1e30], [1e30, 1e30]), ([1e-30, 1e-30], [1e-30, 1e-30])],
)
def test_the_gradient_of_a_product_is_finite_where_the_other_factors_are(factors, others):
    x = tf.Variable(factors, dtype=tf.float32)
    with tf.GradientTape() as tape:
        product = tf.reduce_prod(x)
    np.testing.assert_allclose(tape.gradient(product, x), others, rtol=1e-6)


def test_no_pixel_gets_the_gradient_of_a_maximum_that_is_nan():
    x = tf.Variable(np.float32([1, np.nan, 3, 2]).reshape(1, 4, 1))
    with tf.GradientTape() as tape:
        y = tf.nn.max_pool1d(x, 2, 2, "VALID")
    np.testing.assert_array_equal(np.ravel(y), [np.nan, 3])
    np.testing.assert_array_equal(np.ravel(tape.gradient(y, x)), [0, 0, 1, 0])


def test_a_product_of_constants_wraps_round_in_a_graph_as_it_does_eagerly():
    def product():
        return tf.reduce_prod(tf.constant([100, 100, 3], tf.int8)) + 1

    assert int(tf.function(product)()) == int(product()) == 30_001 % 256


def test_the_gradient_of_gathering_an_unknown_number_of_empty_rows():
    @tf.function
    def gradient(x, mask):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.boolean_mask(x, mask)
        return tf.convert_to_tensor(tape.gradient(y, x))

    assert gradient(tf.zeros([1, 1, 0]), tf.constant([False])).shape == [1, 1, 0]
