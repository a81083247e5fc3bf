"""A mistake should name its cause, its fix, and the user's line."""

import inspect
import traceback
import warnings

import numpy as np
import pytest

import minitf as tf
import minitf.v1 as v1
from minitf.compiler import settings


def this_line():
    return inspect.currentframe().f_back.f_lineno


def through_eager(f, *arguments):
    return f(*map(tf.constant, arguments))


def through_function(f, *arguments):
    return tf.function(f)(*map(tf.constant, arguments))


def through_session(f, *arguments):
    with v1.Graph().as_default(), v1.Session() as session:
        inputs = [v1.placeholder(tf.float32) for _ in arguments]
        return session.run(f(*inputs), dict(zip(inputs, arguments)))


every_mode = pytest.mark.parametrize("mode", [through_eager, through_function, through_session])


def test_a_dtype_error_names_the_operands_and_the_cast():
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        tf.constant([1, 2]) + tf.constant(1.0)
    assert "Add(int32[2], float32[])" in str(caught.value)
    assert "tf.cast(x, tf.float32)" in str(caught.value)


@every_mode
def test_a_shape_error_names_the_operands_the_transpose_and_the_line(mode):
    product, line = lambda a, b: tf.matmul(a, b), this_line()
    with pytest.raises(tf.errors.InvalidArgumentError) as caught:
        mode(product, [[1.0, 2.0, 3.0]] * 2, [[1.0, 2.0, 3.0]] * 4)
    message = str(caught.value)
    assert "MatMul(float32[2, 3], float32[4, 3])" in message
    assert "transpose_b=True" in message
    assert mode is through_eager or f'test_errors.py", line {line}' in message
    files = [frame.filename for frame in traceback.extract_tb(caught.tb)]
    assert __file__ in files[-3:]


@pytest.fixture
def checking():
    tf.debugging.enable_check_numerics()
    yield
    tf.debugging.disable_check_numerics()


@every_mode
def test_the_op_that_made_a_nan_is_named(mode, checking):
    model, line = lambda x: tf.exp(tf.math.log(x)) + 1, this_line()
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"(?s)Log\(.*NaN.*line {line}"):
        mode(model, [1.0, -1.0])


@every_mode
def test_an_infinity_made_going_backward_names_the_forward_line(mode, checking):
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.sqrt(x)
        return tape.gradient(y, x)

    line = this_line() - 3
    with pytest.raises(tf.errors.InvalidArgumentError, match=rf"gradient of the Sqrt.*line {line}"):
        mode(slope, [0.0])


def test_checking_reaches_plans_made_before_and_leaves_nothing_behind():
    f, x = tf.function(tf.math.log), tf.constant(-1.0)
    f(x)
    tf.debugging.enable_check_numerics()
    try:
        with pytest.raises(tf.errors.InvalidArgumentError):
            f(x)
    finally:
        tf.debugging.disable_check_numerics()
    assert tf.math.is_nan(f(x))
    assert f.trace_for(x)[0].program.plans.latest.__name__ == "plan"


@pytest.mark.parametrize(
    ("mode", "loss"),
    [
        (through_eager, lambda y, p: tf.reduce_mean(tf.square(y - p))),
        (through_function, lambda y, p: tf.reduce_mean(tf.square(p - y))),
        (through_session, lambda y, p: tf.reduce_sum(tf.abs(y - p))),
    ],
)
def test_a_row_minus_a_column_on_the_way_to_a_loss_warns_once(mode, loss):
    settings.forget_plans()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for size in (5, 5, 6):
            mode(loss, [1.0] * size, [[1.0]] * size)
    assert [(w.filename, "(5,) and (5, 1)" in str(w.message)) for w in said] == [(__file__, True)]


def test_pairwise_differences_do_not_warn():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        x = tf.range(11.0)
        assert tf.reduce_min(tf.abs(x - x[:, None]), axis=1).shape == [11]


def test_retracing_names_the_argument_that_changed():
    f = tf.function(lambda x, rate: x * rate)
    with pytest.warns(UserWarning, match="`rate` was 4 and is now 5") as said:
        for rate in range(9):
            f(tf.constant(1), rate)
    assert [w.filename for w in said] == [__file__]


def test_a_bad_label_is_refused_even_if_the_loss_is_not_fetched():
    with v1.Graph().as_default(), v1.Session() as session:
        labels, logits = v1.placeholder(tf.int32, [None]), v1.Variable([[0.0, 0.0]])
        loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
        train = v1.train.GradientDescentOptimizer(1.0).minimize(loss)
        session.run(logits.initializer)
        with pytest.raises(tf.errors.InvalidArgumentError, match="label value of 2"):
            session.run(train, {labels: [2]})
        assert session.run(logits).tolist() == [[0, 0]]


def test_an_unfed_placeholder_says_where_it_was_made():
    with v1.Graph().as_default(), v1.Session() as session:
        stale, line = v1.placeholder(tf.float32), this_line()
        fresh = v1.placeholder(tf.float32)
        with pytest.raises(tf.errors.InvalidArgumentError, match=f"must feed.*line {line}"):
            session.run(stale * 2, {fresh: 1})


@pytest.mark.parametrize("use", ["__call__", "predict", "fit"])
def test_a_keras_traceback_keeps_the_users_frames_and_few_others(use):
    class Mistaken(tf.keras.Model):
        def call(self, x):
            return x @ tf.ones([7, 2])

    model, x = Mistaken(), np.ones((5, 4), np.float32)
    model.compile("sgd", "mse")
    with pytest.raises(ValueError, match="In layer .*MatMul") as caught:
        getattr(model, use)(*[x] * (1 + (use == "fit")))
    frames = traceback.extract_tb(caught.tb)
    assert len(frames) <= 3
    assert (frames[-1].filename, frames[-1].name) == (__file__, "call")
