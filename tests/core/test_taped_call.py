"""A traced function under an eager tape: its two plans give what a replay of its nodes gives."""

import numpy as np
import pytest

import minitf as tf
from minitf.core.taped_call import CALL

TABLE = np.arange(12.0).reshape(4, 3) / 10


def gradients(persistent, pick):
    table, scale, calls = tf.Variable(TABLE), tf.Variable(np.float64(2)), tf.Variable(0)
    watched = tf.constant([0.5, 1.0, 1.5], tf.float64)

    @tf.function
    def model(x, turns):
        calls.assign_add(1)
        for i in tf.range(turns):
            x = tf.tanh(x * watched) + i.dtype.size * scale
        scale.assign_add(1.0)
        return x * scale, tf.gather(table, [1, 1]), tf.sqrt(x * 0), turns

    x = tf.constant([0.1, 0.2, 0.3], tf.float64)
    with tf.GradientTape(persistent) as tape:
        tape.watch([x, watched])
        results = model(x, tf.constant(3))
        loss = sum(tf.reduce_sum(results[n] ** 2) for n in pick)
    assert any(node.op is CALL for node in tape.nodes) != persistent
    table.assign(table * 0)
    scale.assign(0.0)
    found = tape.gradient(loss, [x, watched, table, scale])
    assert calls == 1
    return found


@pytest.mark.parametrize("pick", [[0], [1], [0, 1]])
def test_the_fast_path_agrees_with_the_replay(pick):
    for fast, plain in zip(gradients(False, pick), gradients(True, pick), strict=True):
        assert type(fast) is type(plain)
        if plain is not None:
            np.testing.assert_allclose(fast, plain, rtol=1e-12)


def test_a_gradient_that_cannot_be_traced_matters_only_if_it_is_asked_for():
    w = tf.Variable(3.0)

    @tf.function
    def slope_and_square():
        with tf.GradientTape() as inner:
            y = tf.py_function(lambda x: x * x, [w], tf.float32)
        return inner.gradient(y, w), w * w

    with tf.GradientTape() as tape:
        slope, square = slope_and_square()
    assert (slope, tape.gradient(square, w)) == (6, 6)


def test_a_tape_that_holds_a_call_can_be_explained():
    w = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        loss = tf.function(lambda x: tf.tanh(w * x))(tf.constant([1.0, 2.0]))
    assert "TanhGrad" in str(tf.explain(tape, loss, [w]).gradient)
