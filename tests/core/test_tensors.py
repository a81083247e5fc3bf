import copy
import pickle
import tracemalloc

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


def test_texts_are_not_padded_to_the_longest():
    texts = [f"a short review {n}" for n in range(20000)] + ["word " * 1000]
    tracemalloc.start()
    try:
        assert tf.constant([texts]).shape == [1, 20001]
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()
    with pytest.raises(ValueError, match="differ in length"):
        tf.constant([["a"], ["b", "c"]])


@pytest.mark.parametrize("is_sparse", [False, True])
def test_slots_that_a_variable_has_outgrown_are_refused(is_sparse):
    v, optimizer = tf.Variable(tf.ones(2), shape=[None]), tf.optimizers.Adagrad(0.1)
    optimizer.apply_gradients([(tf.ones(2), v)])
    v.assign(tf.ones(1000))
    gradient = tf.IndexedSlices(tf.ones(1), [999], [1000]) if is_sparse else tf.ones(1000)
    with pytest.raises(tf.errors.InvalidArgumentError, match="slots"):
        optimizer.apply_gradients([(gradient, v)])
    assert v.numpy().tolist() == [1] * 1000


def test_references_devices_and_complex_numbers():
    x = tf.constant(1 + 2j)
    assert {x.ref(): 1}[x.ref()] == 1 and x.ref().deref() is x and "Reference" in repr(x.ref())
    assert round(tf.Variable(0.256), 2) == 0.26
    assert complex(x) == 1 + 2j and x.device.endswith("CPU:0")


def test_shapes_and_specs_behave_as_values():
    shape = tf.TensorShape([None, 2])
    shape.assert_has_rank(2)
    with pytest.raises(ValueError, match="incompatible"):
        shape.assert_has_rank(1)
    assert [1] + shape == [1, None, 2] and shape and not tf.TensorShape(None)
    assert len({shape, tf.TensorShape([None, 2]), tf.TensorSpec(shape), tf.TensorSpec(shape)}) == 2
    assert tf.float32.is_compatible_with("float32") and not tf.float32.is_compatible_with(tf.int32)


def test_a_module_finds_its_parts_and_names_its_nodes():
    class Outer(tf.Module):
        @tf.Module.with_name_scope
        def __call__(self, x):
            return tf.add(x, 1, name="sum")

    outer, inner = Outer(), tf.Module("inner")
    inner.count, outer.parts = (
        tf.Variable(0, trainable=False),
        {"b": [inner], "a": tf.Variable(1.0)},
    )
    assert [int(v) for v in outer.variables] == [1, 0] and outer.submodules == (inner,)
    assert outer.non_trainable_variables[0] is inner.count
    with tf.Graph().as_default():
        assert outer(1).name == "outer/sum:0"


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda n: tf.range(n), [0, 1, 2]),
        (lambda n: tf.ones([n - 1], tf.int32), [1, 1]),
        (lambda n: tf.one_hot(0, n, dtype=tf.int32), [1, 0, 0]),
        (lambda n: tf.reshape(tf.range(6), [n, -1])[:, 0], [0, 2, 4]),
        (lambda n: tf.range(6)[:n], [0, 1, 2]),
        (lambda n: tf.tile([7], [n]), [7, 7, 7]),
    ],
)
def test_a_constant_that_is_fed_is_honoured_as_a_size(build, expected):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        n = tf.constant(2)
        result = build(n)
        assert result.shape.is_fully_defined()
        assert session.run(result, {n: 3}).tolist() == expected


def test_a_constant_that_decided_the_form_of_a_graph_cannot_be_fed():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        axis = tf.constant(0)
        joined = tf.concat([[[1]], [[2]]], axis)
        with pytest.raises(ValueError, match="may not be fed"):
            session.run(joined, {axis: 1})
