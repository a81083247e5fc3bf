import numpy as np
import pytest

import minitf as tf
from minitf.core import planned_backward as backward
from minitf.core import tape
from minitf.core.context import context

OFTEN = backward.WALKS_BEFORE_PLANNING + 3


def gradients(loss, sources):
    with tf.GradientTape() as recorder:
        value = loss()
    return recorder.gradient(value, sources)


def test_a_tape_that_repeats_is_no_longer_walked_and_gives_the_same_bits(monkeypatch):
    rng = np.random.default_rng(0)
    w, b, unused = (tf.Variable(rng.normal(size=s).astype("f4")) for s in [(9, 13), (13,), ()])
    x = tf.constant(rng.normal(size=(21, 9)).astype("f4"))

    def run():
        found = gradients(lambda: tf.reduce_mean(tf.tanh(x @ w + b) ** 2), [w, unused, b])
        return [g if g is None else g.numpy().tobytes() for g in found]

    first = run()
    assert all(run() == first for _ in range(OFTEN))
    monkeypatch.setattr(tape, "backpropagate", None)
    assert run() == first
    assert first[1] is None


def test_a_planned_walk_follows_new_values_and_new_wiring():
    a, b = tf.Variable(2.0), tf.Variable(3.0)

    def slopes(scale):
        return [float(g) for g in gradients(lambda: a * b * scale, [a, b])]

    assert all(slopes(scale) == [3 * scale, 2 * scale] for scale in range(OFTEN))
    assert [float(g) for g in gradients(lambda: a * b * 5, [b, a])] == [10, 15]
    assert float(gradients(lambda: a * a * 5, [a, b])[0]) == 20


def test_an_embedding_gradient_stays_sparse():
    table = tf.Variable(tf.ones([100, 2]))
    for _ in range(OFTEN):
        gradient = gradients(lambda: tf.gather(table, [3, 3]), table)
        assert gradient.indices.numpy().tolist() == [3, 3]


def test_a_custom_gradient_runs_its_python_every_time():
    v, factor = tf.Variable(1.0), [0.0]

    def scale(gradient):
        return gradient * factor[0]

    scaled = tf.custom_gradient(lambda x: (x * 1, scale))
    for factor[0] in range(OFTEN):
        assert float(gradients(lambda: scaled(v * 1), v)) == factor[0]


def test_sources_keep_their_structure_and_unconnected_ones_can_be_zero():
    a, b = tf.Variable(2.0), tf.Variable([1.0, 1.0])
    with tf.GradientTape(persistent=True) as recorder:
        y = a * a
    assert recorder.gradient(y, {"b": b}) == {"b": None}
    found = recorder.gradient(y, (a, [b]), unconnected_gradients="zero")
    assert [float(found[0]), found[1][0].numpy().tolist()] == [4, [0, 0]]
    with pytest.raises(ValueError, match="tf.Variable"):
        recorder.gradient(y, np.ones(2))


def test_jacobians():
    x, w = tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.Variable([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]])
    with tf.GradientTape(persistent=True) as recorder:
        recorder.watch(x)
        y = x @ w
    exact = np.einsum("ik,jl->ijkl", x, np.eye(3))
    np.testing.assert_array_equal(recorder.jacobian(y, w), exact)
    np.testing.assert_array_equal(recorder.batch_jacobian(y, x), [w.numpy().T] * 2)


@pytest.mark.parametrize(
    ("x", "slopes"), [([np.inf, 2], [2, np.inf]), ([1e30, 1e30], [1e30, 1e30]), ([0, 3], [3, 0])]
)
def test_the_gradient_of_a_product_never_divides(x, slopes):
    v = tf.Variable(x, dtype=tf.float32)
    np.testing.assert_array_equal(gradients(lambda: tf.reduce_prod(v), v), np.float32(slopes))


def test_a_variable_can_be_the_target():
    v = tf.Variable([2.0, 3.0])
    with tf.GradientTape() as recorder:
        pass
    assert recorder.gradient(v, v).numpy().tolist() == [1, 1]


def test_what_runs_while_recording_is_stopped_is_a_constant():
    v = tf.Variable(3.0)
    with tf.GradientTape() as recorder:
        with recorder.stop_recording():
            factor = v * v
        product = factor * v
    assert float(recorder.gradient(product, v)) == 9


def test_a_jacobian_needs_no_known_sizes():
    @tf.function(input_signature=[tf.TensorSpec([None])])
    def slopes(x):
        unused = x + 1
        with tf.GradientTape() as recorder:
            recorder.watch([x, unused])
            y = x[:2] * x[0]
        return recorder.jacobian(y, [x, unused])

    by_x, by_unused = slopes([3, 5, 7])
    assert by_x.numpy().tolist() == [[6, 0, 0], [5, 3, 0]] and by_unused is None


def test_a_batch_jacobian_needs_no_known_batch_size():
    @tf.function(input_signature=[tf.TensorSpec([None, 2])])
    def slopes(x):
        with tf.GradientTape() as recorder:
            recorder.watch(x)
            y = x * x
        return recorder.batch_jacobian(y, x)

    assert slopes([[1, 2]]).numpy().tolist() == [[[2, 0], [0, 4]]]


@pytest.mark.parametrize(
    ("loss", "cause"),
    [
        (lambda w: tf.constant((w * 2).numpy()), "NumPy"),
        (lambda w: tf.cast(tf.cast(w, tf.int32), tf.float32), "Cast, which gave int32"),
        (lambda w: tf.cast(tf.argmax([w, 0]), tf.float32), "ArgMax"),
        (lambda w: tf.constant(1.0), "never saw them"),
    ],
)
def test_no_gradients_names_the_actual_cause(loss, cause):
    w = tf.Variable(1.0)
    with pytest.raises(ValueError, match=cause):
        tf.optimizers.SGD().apply_gradients([(gradients(lambda: loss(w), w), w)])


def test_a_tape_that_was_never_closed_stops_recording_once_it_is_forgotten():
    tf.GradientTape().__enter__()
    with tf.GradientTape() as outer, tf.GradientTape() as inner:
        assert context.tapes == (outer, inner)
    assert context.tapes == ()
