import gc
import weakref

import numpy as np
import pytest

import minitf as tf


def test_one_trace_for_each_kind_of_arguments():
    f = tf.function(lambda x, n=1: x * n)
    calls = [([1.0], 1), ([2.0], 1), ([1.0, 2.0], 1), ([1.0], 2), ([3.0], 1)]
    assert [float(f(tf.constant(x), n)[0]) for x, n in calls] == [1, 2, 1, 2, 3]
    assert f.experimental_get_tracing_count() == 3


def test_the_quick_path_does_not_mistake_one_kind_for_another():
    f = tf.function(lambda x: x + x)
    for value in (np.ones(2, "f4"), np.ones(2, "i4"), np.ones(4, "f4")[::2], np.ones(2, ">f4")):
        assert f(value).numpy().tolist() == f(tf.constant(value)).numpy().tolist() == [2, 2]
    assert f(tf.Variable([2.0, 3.0])).numpy().tolist() == [4, 6]


def test_results_are_not_overwritten_by_later_calls():
    v = tf.Variable([0.0])
    f = tf.function(lambda x: (v.assign_add(x), x, x * 2))
    argument = np.ones(1, np.float32)
    results = [f(argument) for _ in range(3)]
    argument[0] = 9
    assert [[float(x[0]) for x in result] for result in results] == [[n, 1, 2] for n in (1, 2, 3)]


def test_every_gradient_reads_the_variables_from_before_the_step():
    a, b = tf.Variable(2.0), tf.Variable(3.0)

    @tf.function
    def swap():
        old_a, old_b = a.read_value(), b.read_value()
        a.assign(old_b)
        b.assign(old_a)
        return old_a * old_b + a

    assert [float(swap()), float(a), float(b)] == [9, 3, 2]


def test_a_tape_sees_into_a_function():
    v = tf.Variable(3.0)
    cube = tf.function(lambda: v * v * v)
    with tf.GradientTape() as outer:
        with tf.GradientTape() as inner:
            y = cube()
        slope = inner.gradient(y, v)
    assert [float(slope), float(outer.gradient(slope, v))] == [27, 18]


def test_a_function_can_ask_the_tape_that_is_open_around_it():
    v = tf.Variable(2.0)
    slope = tf.function(lambda x: tape.gradient(v * v * x, v))
    with tf.GradientTape() as tape:
        assert [float(slope(tf.constant(x))) for x in (3.0, 5.0)] == [12, 20]


def test_variables_may_be_made_on_the_first_call_from_its_arguments():
    state = []

    @tf.function
    def accumulate(x):
        if not state:
            state.append(tf.Variable(x * 10))
        return state[0].assign_add(x)

    assert [float(accumulate(tf.constant(1.0))) for _ in range(2)] == [11, 12]


def test_a_method_has_traces_of_its_own_and_lets_its_object_die():
    class Scale:
        def __init__(self, factor):
            self.factor = tf.Variable(factor)

        @tf.function
        def __call__(self, x):
            return x * self.factor

    first = Scale(2.0)
    assert [float(first(1.0)), float(Scale(3.0)(1.0))] == [2, 3]
    reference = weakref.ref(first.factor)
    del first
    gc.collect()
    assert reference() is None


def test_a_signature_refuses_what_does_not_fit():
    f = tf.function(lambda x: x + 1, input_signature=[tf.TensorSpec([None, 2])])
    assert f([[1, 2]]).numpy().tolist() == [[2, 3]]
    with pytest.raises(TypeError, match="does not fit"):
        f(tf.ones([2, 3]))
    assert f.get_concrete_function()(tf.ones([3, 2])).shape == [3, 2]


def test_a_concrete_function_shows_its_variables_and_its_graph():
    w, count = tf.Variable(2.0), tf.Variable(0.0, trainable=False)
    concrete = tf.function(lambda x: x * w + count).get_concrete_function(tf.TensorSpec([]))
    assert list(map(id, concrete.variables)) == [id(w), id(count)]
    assert list(map(id, concrete.trainable_variables)) == [id(w)]
    assert "Mul" in [node.type for node in concrete.graph.get_operations()]


def test_a_tensor_that_escapes_says_where_it_was_made():
    kept = []
    tf.function(lambda x: kept.append(x * 2))(tf.constant(1.0))
    with pytest.raises(TypeError, match=r"out of scope.*test_function\.py"):
        kept[0] + 1


def test_shapes_may_depend_on_values_many_times_over():
    @tf.function
    def shrink(x, n):
        for _ in range(300):
            x = x[n:] + 1
        return x

    assert shrink(tf.zeros([302]), tf.constant(1)).numpy().tolist() == [300, 300]
    assert shrink(tf.zeros([302]), tf.constant(0)).shape == [302]
