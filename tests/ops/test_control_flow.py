"""Branches and loops. The answers of TensorFlow itself are in conformance/*_control.jsonl."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.compiler.segment import Segment
from minitf.core.trace import Trace
from minitf.ops.functional.vectorizing import over_batches

ROWS = tf.TensorSpec([None, 2], tf.float64)
MATRIX = np.array([[0.5, -0.3], [0.2, 0.8]])


def recurrence(x):
    return tf.scan(lambda h, row: tf.tanh(tf.linalg.matvec(MATRIX, h) + row), x, reverse=True)


def branching_rows(x):
    return tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: row * x[0], lambda: tf.exp(row)), x)


def nested_loops(x):
    def power(row):
        def is_small(y):
            return tf.reduce_sum(y) < 20

        return tf.while_loop(is_small, lambda y: [y * (row * row + 1.5)], [tf.exp(row)])[0]

    return tf.foldl(lambda total, row: total + tf.sqrt(power(row)), x, x[0])


def reading_back(x):
    def turn(i, array):
        return i + 1, array.write(i, tf.sin(array.read(i - 1)) * x[i] + array.read(0))

    count = tf.shape(x)[0]
    start = tf.TensorArray(tf.float64, count).write(0, x[0])
    return tf.while_loop(lambda i, _: i < count, turn, (1, start))[1].stack()


def value_and_gradient(function, x):
    x = tf.convert_to_tensor(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x)
        loss = y * y
    return y, tf.convert_to_tensor(tape.gradient(loss, x))


def in_session(function, x):
    with v1.Graph().as_default(), v1.Session() as session:
        fed = v1.placeholder(v1.float64, [None, 2])
        y = function(fed)
        return session.run([y, *v1.gradients(y * y, fed)], {fed: x})


PROGRAMS = [recurrence, branching_rows, nested_loops, reading_back]


@pytest.mark.parametrize("count", [1, 5])
@pytest.mark.parametrize("function", PROGRAMS)
def test_every_mode_gives_the_eager_value_and_gradient(function, count):
    x = np.random.default_rng(0).normal(size=(count, 2))
    expected = value_and_gradient(function, x)
    for found in (
        value_and_gradient(tf.function(function), x),
        value_and_gradient(tf.function(function, [ROWS]), x),
        tf.function(lambda x: value_and_gradient(function, x), [ROWS])(x),
        in_session(function, x),
    ):
        for got, want in zip(found, expected):
            np.testing.assert_allclose(got, want, rtol=1e-10)


@pytest.mark.parametrize("function", PROGRAMS)
def test_second_derivatives_are_the_eager_ones(function):
    def second(x):
        return value_and_gradient(lambda x: value_and_gradient(function, x)[1], x)[1]

    x = np.random.default_rng(1).normal(size=(3, 2))
    np.testing.assert_allclose(tf.function(second, [ROWS])(x), second(x), rtol=1e-9)


def test_a_gradient_sees_the_mask_and_the_variable_of_the_forward_pass():
    scale, turns = tf.Variable(1.0), tf.Variable(0)

    def turn(i, y):
        turns.assign_add(1)
        scale.assign_add(1.0)
        return i + 1, tf.nn.dropout(y, 0.25) * scale

    @tf.function
    def step(x, count):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.while_loop(lambda i, _: i < count, turn, (0, x))[1]
        return y, tape.gradient(y, x)

    y, gradient = step(tf.ones([200]), tf.constant(3))
    np.testing.assert_allclose(gradient, y, rtol=1e-6)
    assert turns == 3


def test_branches_and_loops_stay_in_one_native_plan():
    @tf.function
    def step(x):
        x = tf.cond(tf.shape(x)[0] > 2, lambda: x * 2, lambda: -x)
        x = tf.while_loop(lambda i, x: i < 4, lambda i, x: (i + 1, x + 1), (0, x))[1]
        return tf.scan(tf.add, tf.map_fn(tf.square, x))

    x = tf.constant([0.0, 1.0, 2.0])
    assert step(x).numpy().tolist() == [16, 52, 116]
    assert [type(plan) for plan in step.trace_for(x)[0].program.plans.values()] == [Segment]


def test_a_tape_sees_through_branches_and_a_custom_gradient():
    @tf.custom_gradient
    def tripled_gradient(x):
        return x + 0, lambda g: 3 * g * x

    @tf.function
    def gradient(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.cond(x > 0, lambda: x * x, lambda: x) + tripled_gradient(x)
            y = 2 * y if y > 1 else y
        return tape.gradient(y, x)

    assert [gradient(tf.constant(3.0)) for _ in range(2)] == [30, 30]


def test_a_custom_gradient_is_called_on_every_eager_step():
    calls = []

    class Model:
        @tf.custom_gradient
        def clip(self, x):
            return x, lambda g: g * len(calls.append(1) or calls)

    assert [value_and_gradient(Model().clip, 0.5)[1] for _ in range(20)] == list(range(1, 21))


@given(st.lists(st.integers(0, 600), min_size=1, max_size=8))
def test_a_write_in_a_graph_leaves_the_earlier_array_as_it_was(places):
    def stacks():
        arrays = [tf.TensorArray(tf.int32, 601, element_shape=[])]
        for value, place in enumerate(places, 1):
            arrays.append(arrays[-1].write(place, value))
        return [array.gather(places) for array in arrays[1:]]

    expected = np.zeros(601, int)
    for value, (place, found) in enumerate(zip(places, tf.function(stacks)()), 1):
        expected[place] = value
        np.testing.assert_array_equal(found, expected[places])


@pytest.mark.parametrize(
    "function",
    [
        lambda x, i: x * tf.cast(i, tf.float64) + np.ones((4, 1, 1)),
        lambda x, i: tf.reduce_max(x, -1, keepdims=True) - tf.reduce_mean(x),
        lambda x, i: tf.squeeze(tf.expand_dims(tf.squeeze(x), 1)),
        lambda x, i: tf.transpose(x[None], [2, 0, -2])[::-1, 0],
        lambda x, i: tf.stack([x[0], np.ones(3)], -1),
        lambda x, i: tf.concat(tf.split(x, 3, 1) + tf.unstack(x[None, :, :1]), 0),
        lambda x, i: tf.gather(x, i, axis=1) + tf.gather(MATRIX, i) + tf.gather(x, 1)[:2],
        lambda x, i: tf.nn.softmax(MATRIX @ x, 0) * tf.one_hot(tf.argmax(x[0]), 3, dtype="float64"),
        lambda x, i: tf.broadcast_to(tf.reshape(x, [tf.size(x)]), [2, 6]),
        lambda x, i: tf.shape(x),
    ],
)
def test_a_function_over_batches_does_what_it_does_to_each_row(function):
    rows, indices = tf.constant(np.random.default_rng(0).normal(size=(5, 2, 3))), tf.range(5) % 2
    batched = over_batches(Trace(function, [rows[0].spec, indices[0].spec]))
    expected = [function(x, i) for x, i in zip(rows, indices)]
    np.testing.assert_allclose(batched(rows, indices)[0], expected, rtol=1e-12)


def test_print_runs_on_every_call_in_tensorflows_format(capsys):
    show = tf.function(lambda x: tf.print("x:", x, {"n": tf.range(10)}, output_stream=sys.stdout))
    show(tf.constant([[1, 1 / 3], [1e10, 2.5]]))
    show(tf.constant(0.1, tf.float64))
    tf.print(tf.constant("a"), [tf.constant("b")], tf.constant([True]), sep="|", end="")
    tf.print(tf.constant("alone"))
    tail = " {'n': [0 1 2 ... 7 8 9]}\n"
    out = f"x: [[1 0.333333343]\n [1e+10 2.5]]{tail}x: 0.1{tail}"
    assert tuple(capsys.readouterr()) == (out, '"a"|["b"]|[1]alone\n')


def test_py_function_is_called_once_a_run_even_with_a_gradient():
    calls = []

    @tf.py_function(Tout=tf.float32)
    def cube(x):
        calls.append(float(x))
        return x**3

    assert value_and_gradient(tf.function(cube), 2.0) == (8, 192)
    assert calls == [2]
