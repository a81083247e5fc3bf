"""Faults that random programs or a reading of the engine found, each as its smallest program."""

import numpy as np

import minitf as tf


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
