import copy
import pickle

import numpy as np
import pandas as pd
import pytest

import minitf as tf


def test_scalars_print_as_in_tensorflow():
    x = tf.constant(0.1)
    assert str(x) == "tf.Tensor(0.1, shape=(), dtype=float32)"
    assert repr(x) == "<tf.Tensor: shape=(), dtype=float32, numpy=0.10000000149011612>"
    assert repr(tf.Variable([1, 2])) == (
        "<tf.Variable 'Variable:0' shape=(2,) dtype=int32, numpy=array([1, 2], dtype=int32)>"
    )


def test_a_tensor_is_cut_off_from_the_arrays_that_go_in_and_come_out():
    source = np.ones(3, np.float32)
    x = tf.constant(source)
    source[0] = x.numpy()[1] = np.asarray(x)[2] = 7
    assert x.numpy().tolist() == [1, 1, 1]


def test_a_series_is_copied_too():
    series = pd.Series([1.0, 2.0])
    x = tf.convert_to_tensor(series)
    series.iloc[0] = 9
    assert x.numpy().tolist() == [1, 2]


def test_equal_literals_are_separate_sources_for_a_tape():
    x = tf.convert_to_tensor(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = x * 2.0
    assert float(tape.gradient(y, x)) == 2


def test_negative_zero_keeps_its_sign():
    assert [float(1 / (tf.constant(1.0) * zero)) for zero in (0.0, -0.0)] == [np.inf, -np.inf]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_copies_compute_and_are_independent(clone):
    assert (clone(tf.constant([1.0, 2.0])) * 2).numpy().tolist() == [2, 4]
    v = tf.Variable([1.0])
    twin = clone(v)
    twin.assign_add([1.0])
    assert [v.numpy()[0], twin.numpy()[0]] == [1, 2]


@pytest.mark.parametrize("value", [[[1, 2], [3]], [1, None], None, [1, "a"], 2**70, object()])
def test_what_is_no_tensor_is_refused(value):
    with pytest.raises(ValueError):
        tf.constant(value)


def test_views_of_a_variable_do_not_see_its_updates():
    v = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
    views = [v[0], tf.reshape(v, [4])[:2], tf.identity(v)[0]]
    v.assign_add(tf.ones([2, 2]))
    assert [view.numpy().tolist() for view in views] == [[1, 2]] * 3


def test_a_variable_that_nothing_shares_is_updated_in_place():
    v = tf.Variable([1.0, 2.0])
    before = v.array.ctypes.data
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(v * v)
    v.assign_sub(tape.gradient(loss, v))
    assert v.array.ctypes.data == before
    assert v.numpy().tolist() == [-1, -2]


def test_a_variable_of_unknown_shape_can_be_resized_inside_a_function():
    v = tf.Variable([1.0], shape=[None])

    @tf.function
    def grow():
        v.assign(tf.concat([v, v], 0))
        return tf.reduce_sum(v)

    assert [float(grow()) for _ in range(3)] == [2, 4, 8]


def test_a_wrong_assignment_changes_nothing():
    v = tf.Variable([1.0, 2.0])
    for wrong in ([1.0], tf.constant([1, 2])):
        with pytest.raises(tf.errors.InvalidArgumentError, match="Assign"):
            v.assign(wrong)
    assert v.numpy().tolist() == [1, 2]
