"""Random numbers. The values are held to TensorFlow's in conformance/v2_random.jsonl."""

import hypothesis
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.compiler import settings
from minitf.compiler.segment import Segment
from minitf.kernels.random import philox

DRAWS = [tf.random.uniform, tf.random.normal, tf.random.truncated_normal]


@pytest.fixture(autouse=True)
def seeded():
    tf.random.set_seed(1)
    yield
    tf.random.set_seed(None)


def test_philox_gives_the_answers_published_with_random123():
    ones = 2**64 - 1
    assert philox(0, 0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]
    assert philox(ones, ones, ones) == [0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD]


@hypothesis.settings(max_examples=30)
@given(st.lists(st.integers(0, 2**62), min_size=3, max_size=3), st.integers(0, 150))
def test_the_kernel_makes_the_blocks_that_python_does(state, size):
    words = tf.random.Generator(state=state).uniform_full_int([size], tf.uint32)
    blocks = [philox(state[0] + count, *state[1:]) for count in range(-(-size // 4))]
    assert words.numpy().tolist() == sum(blocks, [])[:size]


@pytest.mark.parametrize("dtype", [tf.float32, tf.float64])
@pytest.mark.parametrize("draw", DRAWS)
def test_values_do_not_depend_on_size_blocks_or_threads(draw, dtype):
    def first_call(size):
        return tf.function(lambda: 2 * draw([size], dtype=dtype, seed=3))().numpy()

    large = first_call(100_000)
    with settings.switched_off():
        np.testing.assert_array_equal(first_call(100_000), large)
    for size in (1, 67, 99_999):
        np.testing.assert_array_equal(first_call(size), large[:size])


@pytest.mark.parametrize(
    "draw, mean, variance",
    [
        (lambda n: tf.random.uniform([n], 2, 5), 3.5, 0.75),
        (lambda n: tf.random.uniform([n], -2, 4, tf.int64), 0.5, 35 / 12),
        (lambda n: tf.random.normal([n], 1, 3), 1, 9),
        (lambda n: tf.random.truncated_normal([n]), 0, 0.7737),
        (lambda n: tf.random.gamma([n], 3.0, 2.0), 1.5, 0.75),
        (lambda n: tf.random.poisson([n], 4.0), 4, 4),
        (lambda n: tf.random.stateless_binomial([n], [1, 2], 10.0, 0.3), 3, 2.1),
        (lambda n: tf.random.categorical(np.log([[0.5, 0.3, 0.2]]), n), 0.7, 0.61),
        (lambda n: tf.nn.dropout(tf.ones([n]), 0.2), 1, 0.25),
    ],
)
def test_moments(draw, mean, variance):
    count = 100_000
    values = draw(count).numpy().astype(float)
    assert abs(values.mean() - mean) < 5 * (variance / count) ** 0.5
    assert values.var() == pytest.approx(variance, rel=0.05)


@given(st.integers(0, 100))
def test_shuffle_permutes(size):
    assert sorted(tf.random.shuffle(tf.range(size)).numpy()) == list(range(size))


def test_a_step_with_dropout_is_one_native_plan_with_a_new_mask_each_time():
    weights = tf.Variable(tf.ones([64]))

    @tf.function
    def step():
        with tf.GradientTape() as tape:
            kept = tf.nn.dropout(weights, 0.5)
        return kept, tape.gradient(kept, weights)

    (first, gradient), (second, _) = step(), step()
    np.testing.assert_array_equal(first, gradient)
    assert (first.numpy() != second.numpy()).any()
    assert [type(plan) for plan in step.trace_for()[0].program.plans.values()] == [Segment]


def test_an_op_without_seeds_differs_between_sessions():
    with v1.Graph().as_default():
        noise = v1.random_uniform([8])
        assert (v1.Session().run(noise) != v1.Session().run(noise)).any()


def test_a_graph_seed_repeats_every_session_and_keeps_ops_apart():
    with v1.Graph().as_default():
        v1.set_random_seed(7)
        flag = v1.placeholder_with_default(True, [])
        inner = v1.cond(flag, lambda: v1.random_uniform([4]), lambda: v1.zeros([4]))
        noises = [inner, v1.random_uniform([4])]
        first, second = v1.Session().run(noises), v1.Session().run(noises)
    np.testing.assert_array_equal(first, second)
    assert (first[0] != first[1]).all()


def test_an_empty_range_of_integers_is_refused_when_the_graph_runs():
    draw = tf.function(lambda high: tf.random.uniform([2], 0, high, tf.int32))
    with pytest.raises(tf.errors.InvalidArgumentError, match="minval < maxval"):
        draw(tf.constant(0))


def test_a_checkpoint_resumes_a_generator(tmp_path):
    generator = tf.random.Generator.from_seed(1)
    checkpoint = tf.train.Checkpoint(generator=generator)
    path = checkpoint.save(str(tmp_path / "state"))
    expected = generator.normal([3])
    checkpoint.restore(path)
    np.testing.assert_array_equal(generator.normal([3]), expected)
