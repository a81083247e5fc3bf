"""Ops at the edges: corners, half floats, operands of the wrong size, and hints about mistakes."""

import tracemalloc

import numpy as np
import pytest

import minitf as tf


def slope(function, x, order=1):
    x = tf.convert_to_tensor(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        y = function(x) if order == 1 else slope(function, x, order - 1)
    return tape.gradient(y, x, unconnected_gradients="zero")


@pytest.mark.parametrize("run", [slope, tf.function(slope)])
def test_every_derivative_of_a_cube_at_zero(run):
    zero = tf.constant(0.0)
    assert [float(run(lambda x: x**3, zero, n)) for n in (1, 2, 3, 4)] == [0, 0, 6, 0]


def test_a_row_of_zeros_has_no_slope_and_does_not_spoil_the_others():
    rows = np.float32([[0, 0], [3, 4], [1e-25, 0]])
    np.testing.assert_allclose(slope(lambda x: tf.norm(x, axis=1), rows)[:2], [[0, 0], [0.6, 0.8]])
    assert float(slope(lambda w: tf.norm(w * rows, axis=1), 1.0)) == pytest.approx(5)


def test_a_constant_of_a_tensor_passes_its_gradient_on():
    assert slope(lambda x: tf.constant(x + x), 1.0) == 2


def test_a_singular_matrix_has_cofactors_for_a_gradient():
    got = slope(tf.linalg.det, [[1.0, 2.0], [3.0, 6.0]])
    np.testing.assert_allclose(got, [[6, -3], [-2, 1]], atol=1e-5)


ONES, FIRST = np.ones((5000, 2), np.float16), np.zeros(5000, np.int32)
HALF_SUMS = {
    "reduce_sum": lambda: tf.reduce_sum(ONES, 0),
    "add_n": lambda: tf.add_n([ONES[0] * 2048] + [ONES[0]] * 952) + 2000,
    "segment_sum": lambda: tf.math.segment_sum(ONES, FIRST),
    "segment_mean": lambda: tf.math.segment_mean(ONES * 5000, FIRST),
    "scatter_nd": lambda: tf.scatter_nd(FIRST[:, None], ONES, [1, 2]),
    "scatter_add": lambda: tf.Variable(ONES[:1] * 0).scatter_add(tf.IndexedSlices(ONES, FIRST)),
    "bincount": lambda: tf.math.bincount(FIRST, ONES[:, 0]),
    "norm": lambda: tf.norm(ONES[:2500] * 100, axis=0),
    "global_norm": lambda: tf.linalg.global_norm([ONES[:1250] * 100]),
    "reduce_std": lambda: tf.math.reduce_std(np.float16([-5000, 5000])),
    "moments": lambda: tf.nn.moments(np.float16([-500, 500] + [0] * 98), [0])[1],
    "the gradient of a broadcast": lambda: slope(lambda bias: ONES + bias, ONES[0]),
    "the gradient of a gather": lambda: slope(lambda x: tf.gather(x, FIRST), ONES[:1]),
}


@pytest.mark.parametrize("name", HALF_SUMS)
def test_half_floats_are_summed_in_float32(name):
    total = np.asarray(HALF_SUMS[name]())
    assert total.dtype == np.float16
    np.testing.assert_allclose(total, 5000, rtol=2e-3)


@pytest.mark.parametrize("run", [lambda f: f, tf.function])
def test_writes_check_a_variable_that_has_changed_its_size(run):
    v = tf.Variable(tf.ones([4, 3]), shape=[None, None])
    rows = tf.IndexedSlices(tf.ones([1, 3]), [3])
    writes = [
        run(lambda: v.scatter_add(rows)),
        run(lambda: v.scatter_nd_update([[3, 2]], [1.0])),
        run(lambda: v[1:].assign(tf.ones([3, 3]))),
        run(lambda: v.assign_add(tf.ones([4, 3]))),
    ]
    for write in writes:
        for smaller in ([2, 3], [4, 2]):
            v.assign(tf.ones([4, 3]))
            write()
            v.assign(tf.zeros(smaller))
            with pytest.raises(tf.errors.InvalidArgumentError):
                write()
            assert not v.numpy().any()


@pytest.mark.parametrize("state", [np.int64([1]), np.int32([1, 2, 3])])
def test_a_generator_checks_the_size_of_its_state(state):
    with pytest.raises(ValueError, match="three 64-bit integers"):
        tf.random.Generator(state=tf.Variable(state)).normal([2])


def test_the_nan_finder_points_to_logits():
    tf.debugging.enable_check_numerics()
    try:
        with pytest.raises(tf.errors.InvalidArgumentError, match="from the logits"):
            tf.math.log(tf.nn.softmax([200.0, 0.0]))
    finally:
        tf.debugging.disable_check_numerics()


@pytest.mark.filterwarnings("error")
def test_a_cross_entropy_of_a_row_and_a_column_warns_and_an_outer_product_does_not():
    tf.reduce_sum(tf.ones([131]) * tf.ones([131, 1]))
    y, p = tf.ones([137]), tf.fill([137, 1], 0.5)
    with pytest.warns(UserWarning, match="every prediction with every target"):
        tf.reduce_mean(y * tf.math.log(p) + (1 - y) * tf.math.log(1 - p))


def test_print_appends_to_a_file(tmp_path):
    say = tf.function(lambda x: tf.print("x:", x, output_stream=f"file://{tmp_path}/log"))
    say(tf.constant([1, 2])), say(tf.constant([3, 4]))
    assert (tmp_path / "log").read_text(encoding="utf-8") == "x: [1 2]\nx: [3 4]\n"


def test_one_long_string_does_not_widen_the_others():
    texts = tf.constant([f"word {n}" for n in range(5000)] + ["é" * 10000])
    strings = tf.strings
    tracemalloc.start()
    try:
        words = strings.split(strings.lower(strings.regex_replace(texts + texts, "o", "0")))
        strings.unicode_split(words, "UTF-8"), strings.to_hash_bucket_fast(words, 9)
        tf.unique(words.values), tf.where(texts == "", texts, strings.reduce_join(words, 1))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 20e6  # padded to the longest, they would take 100 MB
