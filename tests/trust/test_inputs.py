"""Arrays in any layout give the results of plain ones, and no user's array is changed later."""

import contextlib

import numpy as np
import pandas as pd
import pytest

import minitf as tf
from minitf.v1.compat import v1

PLAIN = np.random.default_rng(0).standard_normal((19, 5)).astype(np.float32)


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(bytearray(b"\0" + array.tobytes()), array.dtype, offset=1).reshape(
        array.shape
    )


def in_records(array):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


LAYOUTS = {
    "strided": lambda x: np.repeat(x, 3, -1)[..., ::3],
    "reversed": lambda x: np.flip(np.flip(x).copy()),
    "column-major": np.asfortranarray,
    "read-only": read_only,
    "unaligned": unaligned,
    "a field of records": in_records,
    "big-endian": lambda x: x.astype(x.dtype.newbyteorder(">")),
    "a dtype of its own": lambda x: x.astype(np.dtype(x.dtype, metadata={"unit": "m"})),
    "a subclass": lambda x: x.view(np.recarray),
    "pandas": lambda x: pd.DataFrame(x) if x.ndim == 2 else pd.Series(x, index=x + 100),
}


def model(x):
    return tf.matmul(tf.tanh(x), x, transpose_b=True) + tf.reduce_sum(x)


def session_of(function, plain, shape):
    with v1.Graph().as_default():
        fed = v1.placeholder(plain.dtype, shape)
        result, session = function(fed), v1.Session()
    return lambda x: session.run(result, {fed: x})


def assigned(function, plain):
    variable = tf.Variable(np.zeros_like(plain))
    return lambda x: function(variable.assign(x))


def from_py_function(function, plain):
    def deferred(x):
        return tf.function(
            lambda: function(tf.numpy_function(lambda: np.asarray(x), [], plain.dtype))
        )()

    return deferred


def batched(function, plain):
    return lambda x: function(next(iter(tf.data.Dataset.from_tensor_slices(x).batch(len(x)))))


MODES = {
    "eager": lambda function, plain: function,
    "function": lambda function, plain: tf.function(function),
    "signature": lambda function, plain: tf.function(function, [tf.TensorSpec(None, plain.dtype)]),
    "constant": lambda function, plain: lambda x: tf.function(lambda: function(tf.constant(x)))(),
    "session": lambda function, plain: session_of(function, plain, plain.shape),
    "session, unknown sizes": lambda function, plain: session_of(function, plain, None),
    "variable": lambda function, plain: lambda x: function(tf.Variable(x)),
    "assign": assigned,
    "numpy_function": from_py_function,
    "dataset": batched,
}


@pytest.mark.parametrize("mode", MODES)
def test_every_layout_gives_the_results_of_a_plain_array(mode):
    picks = np.int64([3, 0, 18, 3])
    for function, plain in [(model, PLAIN), (lambda picks: tf.gather(PLAIN, picks), picks)]:
        call, expected = MODES[mode](function, plain), function(plain).numpy()
        for name, lay_out in LAYOUTS.items():
            call(plain), call(plain)  # so that the next call meets the quickest way in first
            given = lay_out(plain)
            np.testing.assert_array_equal(call(given), expected, name, strict=True)
            np.testing.assert_array_equal(given, plain)


def test_keras_takes_every_layout():
    network = tf.keras.Sequential([tf.keras.Input((5,)), tf.keras.layers.Dense(5)])
    network.compile("sgd", "mse")
    start = network.get_weights()

    def outcome(x):
        network.set_weights(start)
        network.fit(x, x, batch_size=8, shuffle=False, verbose=0)
        return network.predict(x, verbose=0)

    expected = outcome(PLAIN)
    for name, lay_out in LAYOUTS.items():
        np.testing.assert_array_equal(outcome(lay_out(PLAIN)), expected, name)


def test_a_bool_array_may_hold_any_byte():
    odd = np.uint8([0, 1, 2, 255]).view(bool)
    for call in (lambda x: tf.cast(x, tf.int32), tf.function(lambda x: tf.cast(x, tf.int32))):
        np.testing.assert_array_equal([call(odd), call(odd)], [[0, 1, 1, 1]] * 2)


VIEWS = {
    "itself": lambda x: x,
    "identity": tf.identity,
    "reshape": lambda x: tf.reshape(x, [-1]),
    "slice": lambda x: x[1:],
    "sum": lambda x: x + 1,
    "python step": lambda x: tf.numpy_function(lambda array: array, [x], tf.float32),
    "branch": lambda x: tf.cond(tf.reduce_sum(x) > 0, lambda: x, lambda: x),
    "loop": lambda x: tf.while_loop(lambda x: tf.reduce_sum(x) > 1e30, lambda x: (x,), (x,))[0],
}


@pytest.mark.parametrize("size", [4, 20_000])  # the memory of a large result is recycled
@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("mode", [name for name in MODES if name != "dataset"])
def test_a_result_shares_nothing_with_an_input_or_a_later_result(mode, view, size):
    given = np.ones((size, 2), np.float32)
    call = MODES[mode](lambda x: VIEWS[view](tf.convert_to_tensor(x)), given)
    results = [call(given) for _ in range(3)]
    parts, expected = [np.asarray(call(given))[1:] for _ in range(2)], np.array(results[0])
    given[:] = 7
    later = np.asarray(call(given))
    later[:] = 9
    assert (given == 7).all()
    assert all(np.array_equal(result, expected) for result in results)
    assert all(np.array_equal(part, expected[1:]) for part in parts)


@pytest.mark.parametrize("view", VIEWS)
def test_a_variable_shares_nothing_with_what_went_in_or_came_out(view):
    first, second = np.ones((4, 2), np.float32), np.full((4, 2), 2, np.float32)
    variable = tf.Variable(first)
    read = tf.function(lambda: VIEWS[view](tf.convert_to_tensor(variable)))
    for reader in (read, read, read.python_function, variable.numpy):
        result = reader()
        expected = np.array(result)
        variable.assign_add(second)
        np.testing.assert_array_equal(result, expected)
    variable.assign(second).assign_add(first)
    variable.numpy()[:] = np.asarray(variable)[:] = 0
    assert (first == 1).all() and (second == 2).all() and (variable.numpy() == 3).all()


@pytest.mark.parametrize("view", VIEWS)
def test_a_session_keeps_its_variables_and_constants_to_itself(view):
    with v1.Graph().as_default(), v1.Session() as session:
        variable, fed = v1.Variable(tf.ones([4, 2])), v1.placeholder(tf.float32, [4, 2])
        fetches = [VIEWS[view](tf.identity(x)) for x in (variable, tf.ones([4, 2]))]
        fetches += variable, fetches[0]
        given = np.ones((4, 2), np.float32)
        session.run(variable.assign(fed), {fed: given})
        given[:] = 5
        expected = [array.copy() for array in session.run(fetches)]
        for array, wanted in zip(session.run(fetches), expected):
            np.testing.assert_array_equal(array, wanted)
            array[:] = 9
        kept = session.run(fetches)
        session.run(variable.assign_add(tf.ones([4, 2])))
        assert all(map(np.array_equal, kept, expected)) and (kept[2] == 1).all()


@pytest.mark.parametrize("wrap", [lambda function: function, tf.function])
def test_python_code_in_a_graph_shares_no_array_with_it(wrap):
    x, kept = tf.constant([1.0, 1.0]), np.zeros(2, np.float32)

    def scribble(array):
        kept[:] += array
        with contextlib.suppress(ValueError):  # it may be read-only instead of a copy
            array += 5
        return kept

    call = wrap(lambda x: [tf.numpy_function(scribble, [x], tf.float32) for _ in range(2)])
    results = [*call(x), *call(x)]
    assert [float(y[0]) for y in (x, *results)] == [1, 1, 2, 3, 4]


def test_a_dataset_shares_no_array_with_its_source():
    source = np.zeros((3, 2), np.float32)

    def reusing_its_array():
        for _ in range(3):
            source[:] += 1
            yield source

    sliced = tf.data.Dataset.from_tensor_slices(source)
    spec = tf.TensorSpec([3, 2])
    generated = list(tf.data.Dataset.from_generator(reusing_its_array, output_signature=spec))
    assert [float(x[0, 0]) for x in generated] == [1, 2, 3]
    for row in sliced.as_numpy_iterator():
        with contextlib.suppress(ValueError):
            row += 1
    assert not np.any(list(sliced))
