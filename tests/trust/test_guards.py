"""No kernel touches memory that is not its own, at any remainder of its tiles and vectors.

Each test runs between guard bytes, and its values are judged by the reference as well.
"""

import functools
import itertools
import math
import os
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import ir
from minitf.kernels import copy
from minitf.kernels.runtime.calls import temporary
from minitf.kernels.runtime.lanes import lanes_of
from minitf.kernels.tuned import few_channels, winograd
from minitf.ops.image.resizing import Resampling
from minitf.ops.image.warping import warp
from minitf.ops.math.standardizing import affine, mean_and_variance

from . import guards, modes
from . import reference as ref
from .programs import ULPS, differing

LANES = lanes_of(np.dtype(np.float32))
EDGES = [1, 2, 3, LANES - 1, LANES, LANES + 1, 2 * LANES + 3, 4 * LANES, 4 * LANES + 5]
PAGES = os.environ.get("GUARD_PAGES")  # set for the runs in a process of their own, below


@pytest.fixture(autouse=True)
def checked():
    with guards.guarded(PAGES) as calls:
        yield calls


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def assert_matches(results, expected, what):
    for number, (actual, value) in enumerate(zip(results, expected, strict=True)):
        allowed = 0.0 if value.error is None else ULPS * float(ref.Value.limits.eps) * value.error
        assert actual.shape == value.shape
        assert not differing(actual.numpy(), value.array, allowed).any(), f"{what}, {number}"


def check(function, reference, *arrays, weigh=lambda seed: seed):
    """The function and its gradients, as one plan."""
    ref.Value.limits = np.finfo(arrays[0].dtype)
    operands = list(map(ref.exact, arrays))
    with np.errstate(all="ignore"):
        y = reference(*operands)
        seed = weigh(noise(*y.shape, dtype=arrays[0].dtype))
        expected = [y, *[ref.gradient(y, x, ref.exact(seed)) for x in operands]]

    @tf.function
    def with_gradients(seed, *xs):
        with tf.GradientTape() as tape:
            tape.watch(xs)
            y = function(*xs)
        return y, *map(tf.convert_to_tensor, tape.gradient(y, xs, seed))

    assert_matches(with_gradients(seed, *arrays), expected, [x.shape for x in arrays])


def test_matmul_at_every_remainder_of_a_tile():
    ref.Value.limits = np.finfo(np.float32)
    shapes = [(m, 3 + n % 19, n) for n in range(1, 8 * LANES + 2) for m in (1 + n % 17, 1 + n % 7)]
    shapes += [(m, k, n) for m in range(1, 18) for k, n in ((m + 15, 1), (1, 10), (5, 4 * LANES))]
    shapes += [(9, 1100, 70), (531, 7, 19), (7, 300, 131), (200, 9, 1), (1, 40, 333)]
    for (m, k, n), flips in zip(shapes, itertools.cycle([(0, 0), (0, 1), (1, 0), (1, 1), (0, 0)])):
        a, b = noise(m, k), noise(k, n)
        result = tf.matmul(a.T if flips[0] else a, b.T if flips[1] else b, *flips)
        assert_matches([result], [ref.matmul(ref.exact(a), ref.exact(b))], (m, k, n, flips))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_dense_layers_and_their_gradients(dtype):
    for batch, n in itertools.product([1, 7, 50, 210], [1, 10, LANES + 1, 4 * LANES + 5]):
        x, w, b = noise(batch, 19, dtype=dtype), noise(19, n, dtype=dtype), noise(n, dtype=dtype)
        check(
            lambda x, w, b: tf.tanh(x @ w + b),
            lambda x, w, b: ref.tanh(ref.matmul(x, w) + b),
            x,
            w,
            b,
        )
    check(tf.matmul, ref.matmul, noise(3, 1, 5, 7, dtype=dtype), noise(2, 7, 9, dtype=dtype))


@pytest.mark.parametrize("rows", [1, 3, LANES + 1, 224])
def test_rows_of_every_length(rows):
    """Elementwise ops with broadcasting, reductions, softmax, transposes and gathers."""
    picks = np.arange(rows + 2) * 7 % rows

    def function(x, row):
        y = tf.nn.log_softmax(x * row) - tf.reduce_sum(x, 0) * tf.reduce_max(x, 1, keepdims=True)
        return tf.transpose(tf.concat([tf.gather(y, picks), x[::-1]], 0))

    def reference(x, row):
        y = ref.log_softmax(x * row, -1) - ref.total(x, (0,)) * ref.extreme(x, (1,), True)
        parts = [ref.moved(y, lambda a: a[picks]), ref.moved(x, np.flipud)]
        return ref.swap(ref.joined(parts, np.concatenate))

    for length in range(1, 2 * LANES + 2) if rows == 3 else EDGES:
        x = noise(rows, length)
        check(function, reference, x, noise(length))
        for axis in (0, 1):
            np.testing.assert_array_equal(tf.argmax(x, axis), x.argmax(axis))


def test_narrow_dtypes_and_random_numbers_of_every_length():
    for length in range(1, 4 * LANES + 2):
        x = noise(length)
        positive = tf.constant(x) > 0
        assert int(tf.reduce_sum(tf.cast(positive, tf.uint8))) == (x > 0).sum()
        np.testing.assert_array_equal(tf.stack([positive, positive], 1)[:, 1], x > 0)
        for draw in (tf.random.uniform, tf.random.normal, tf.random.truncated_normal):
            assert np.isfinite(draw([length])).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_mirroring_pixels_of_a_few_channels(dtype):
    for channels in range(2, 6):
        x = abs(noise(2, 3, 5, channels) * 50).astype(dtype)
        np.testing.assert_array_equal(tf.reverse(x, [2]), x[:, :, ::-1])


def test_a_large_scatter_is_shared_out_by_columns():
    for width in (16, 48, 50):
        rows, picks = np.round(noise(4100, width)), np.arange(4100) * 7 % 31
        expected = [rows[picks == pick].sum(0) for pick in range(31)]
        np.testing.assert_array_equal(tf.math.unsorted_segment_sum(rows, picks, 31), expected)


def test_long_reductions():
    for shape, axis in [((8192 * 2 + 5,), 0), ((1031, 3), 0), ((2, 4099, 2), 1)]:
        check(
            lambda x, axis=axis: tf.reduce_sum(x, axis),
            lambda x, axis=axis: ref.total(x, (axis,), keepdims=False),
            noise(*shape),
        )


WINDOWS = [  # size, strides, dilations, padding
    ((3, 3), (1, 1), (1, 1), "SAME"),
    ((2, 3), (2, 3), (1, 1), "SAME"),
    ((3, 2), (2, 1), (1, 1), "VALID"),
    ((2, 2), (2, 2), (1, 1), "VALID"),
    ((1, 1), (2, 2), (1, 1), "VALID"),
    ((3, 2), (1, 1), (2, 3), "SAME"),
    ((3, 3), (1, 1), (1, 1), "VALID"),
]


def check_convolution(x, filters, strides, dilations, padding, **options):
    check(
        lambda x, w: tf.nn.conv2d(x, w, strides, padding, dilations=dilations),
        lambda x, w: ref.convolve(x, w, strides, dilations, padding),
        x,
        filters,
        **options,
    )


@pytest.mark.parametrize(("size", "strides", "dilations", "padding"), WINDOWS)
def test_convolution_and_pooling(size, strides, dilations, padding):
    for batch, height in (1, 24), (1, 26), (2, 24):  # in bands
        x = noise(batch, height, 5, 3)
        check_convolution(x, noise(*size, 3, 4), strides, dilations, padding)
    for number, (channels, count) in enumerate(zip(EDGES, EDGES[3:] + EDGES[:3])):
        x = noise(1 + number % 3, 5 + number % 2, 4 + number, channels)
        check_convolution(x, noise(*size, channels, count), strides, dilations, padding)
        for name in ("max_pool", "avg_pool"):
            check(
                lambda x, name=name: getattr(tf.nn, name)(x, size, strides, padding),
                lambda x, name=name: getattr(ref, name)(x, size, strides, padding),
                np.round(x * 2),  # with ties
            )


@pytest.mark.parametrize(("size", "strides", "dilations", "padding"), WINDOWS)
def test_a_convolution_whose_gradient_is_mostly_zero(size, strides, dilations, padding, checked):
    def thinned(seed):  # one image stays dense, and one is all zeros
        shares = np.resize([0.2, 1.0, 0.0, 0.1], len(seed)).reshape(-1, 1, 1, 1)
        return seed * (np.random.default_rng(0).random(seed.shape) < shares)

    for images, count in [((4, 7, 6, 16), 16), ((5, 6, 5, 48), 32), ((3, 24, 23, 32), 16)]:
        filters = noise(*size, images[3], count)
        check_convolution(noise(*images), filters, strides, dilations, padding, weigh=thinned)
    assert size == (1, 1) or any("sparse" in call.name for call in checked)


def test_a_product_whose_first_operand_is_mostly_zero(checked):
    ref.Value.limits = np.finfo(np.float32)
    shapes = [(129 + n % 19, 60 + n % 70, n) for n in range(141, 16 * LANES + 20, 13)]
    shapes += [(17, 700, 131), (70, 784, 3 * LANES + 1), (61, 4000, 67)]
    for (m, k, n), flips in zip(shapes, itertools.cycle([(0, 0), (0, 1), (1, 0), (1, 1), (0, 0)])):
        a, b = noise(m, k) * (noise(k, m).T > 1), noise(k, n)
        result = tf.matmul(a.T if flips[0] else a, b.T if flips[1] else b, *flips)
        assert_matches([result], [ref.matmul(ref.exact(a), ref.exact(b))], (m, k, n, flips))
    assert any("sparse_matmul" in call.name for call in checked)


@pytest.mark.parametrize(("size", "strides", "dilations", "padding"), WINDOWS)
def test_a_convolution_of_few_channels(size, strides, dilations, padding):
    with mock.patch.object(few_channels, "LEAST_WORK", 0):
        for width, (channels, count) in zip(range(8, 14), itertools.product([1, 3], [1, 2, 5])):
            filters = noise(*size, channels, count)
            check_convolution(noise(2, 6, width, channels), filters, strides, dilations, padding)
        for count in (1, 3):
            check_convolution(
                noise(2, 6, 7, 61), noise(*size, 61, count), strides, dilations, padding
            )


@pytest.mark.parametrize(
    ("size", "strides", "padding"),
    [
        ((3, 3), (1, 1), "SAME"),
        ((5, 5), (1, 1), "VALID"),
        ((1, 7), (1, 1), "SAME"),
        ((4, 4), (2, 2), "SAME"),
        ((3, 5), (2, 2), "VALID"),
    ],
)
def test_a_convolution_with_fewer_multiplications(size, strides, padding, checked):
    shapes = [
        ((3, 9, 12, 20), 13),
        ((2, 13, 11, 67), 70),
        ((4, 6, 7, 16), 16),
        ((1, 21, 7, 16), 16),
    ]
    with mock.patch.multiple(winograd, LEAST_WORK=0, LEAST_GAIN=0.1):
        for images, count in shapes[:: 1 if size == (3, 3) else 3]:
            x = noise(*images)
            x[0, 1:6, 2:9] = 0  # where the reference allows no error at all
            check_convolution(x, noise(*size, images[3], count), strides, (1, 1), padding)
    assert "winograd or matmul" in {call.name for call in checked}


@pytest.mark.parametrize(("size", "strides", "dilations", "padding"), WINDOWS)
def test_depthwise_convolution(size, strides, dilations, padding):
    def reference(x, filters):
        patches = ref.take(x, ref.windows(x, size, strides, dilations, padding))
        weights = ref.reshape(filters, (size[0] * size[1], *filters.shape[2:]))
        sums = ref.total(ref.reshape(patches, (*patches.shape, 1)) * weights, (3,), keepdims=False)
        return ref.reshape(sums, (*sums.shape[:3], sums.shape[3] * sums.shape[4]))

    for number, channels in enumerate(EDGES):
        check(
            lambda x, w: tf.nn.depthwise_conv2d(x, w, [1, *strides, 1], padding, None, dilations),
            reference,
            noise(1 + number % 3, 24 if number % 6 == 0 else 5 + number % 2, 4 + number, channels),
            noise(*size, channels, 2 if number % 4 == 1 else 1),
        )


@pytest.mark.parametrize("strides", [1, 2])
@pytest.mark.parametrize(("convolve", "count"), [(tf.nn.conv2d, 5), (tf.nn.depthwise_conv2d, 1)])
def test_an_infinite_filter_spoils_only_the_gradients_that_it_reaches(convolve, count, strides):
    x, filters = tf.Variable(noise(2, 7, 7, 3)), noise(3, 3, 3, count)

    def gradient_with(weight):
        filters[0, 0, 1, 0] = weight
        with tf.GradientTape() as tape:
            y = convolve(x, filters, [1, strides, strides, 1], "VALID")
        return tape.gradient(y, x).numpy()

    expected = gradient_with(0)
    expected[:, :5:strides, :5:strides, 1] = np.inf
    np.testing.assert_allclose(gradient_with(np.inf), expected, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.uint8])
def test_order_and_running_sums_of_every_length(dtype):
    for length in [*EDGES, 300, 17_000]:
        x = abs(noise(3, length) * 20).astype(dtype) - dtype(9)  # with ties
        np.testing.assert_array_equal(tf.argsort(x), np.argsort(x, kind="stable"))
        descending = np.argsort(-x.astype(float), kind="stable")
        for k in {1, min(5, length), min(100, length), length}:
            np.testing.assert_array_equal(tf.math.top_k(x, k).indices, descending[:, :k])
        for axis, exclusive in itertools.product([0, 1], [False, True]):
            for values in (np.round(x), np.round(x).T):
                forward = np.cumsum(values, axis, dtype) - values * exclusive
                np.testing.assert_array_equal(tf.cumsum(values, axis, exclusive), forward)
                backward = tf.cumsum(np.flip(values, axis), axis, exclusive, reverse=True)
                np.testing.assert_array_equal(np.flip(backward, axis), forward)


def test_a_broadcast_that_is_reduced_as_it_is_computed(checked):
    for a, b, axis in [
        ((37, 1, 16), (70, 16), 2),
        ((69, 1, 131), (5, 131), 2),
        ((3, 9, 1, 20), (3, 1, 67, 20), 3),
        ((70, 33, 1), (70, 1, 19), 0),
    ]:
        check(
            lambda a, b, axis=axis: (
                tf.reduce_sum(abs(a - b), axis, True) + tf.reduce_max(a * b, axis, True)
            ),
            lambda a, b, axis=axis: (
                ref.total(ref.absolute(a - b), (axis,)) + ref.extreme(a * b, (axis,), True)
            ),
            noise(*a),
            noise(*b),
        )
    assert sum("reduce_broadcast" in call.name for call in checked) >= 8


@pytest.mark.parametrize(
    ("shape", "axes"), [((5, 7), (1,)), ((3, 4, 5), (0, 2)), ((9, 30, 25, 20), (0, 1, 2))]
)
def test_moments_and_standardizing(shape, axes):
    def standardized(x):
        mean, variance = mean_and_variance(x, axes, keepdims=True)
        return affine(x, mean, variance, mean)

    def reference(x):
        count = float(math.prod(shape[axis] for axis in axes))
        mean = ref.total(x, axes) / count
        return (x - mean) * (ref.total((x - mean) * (x - mean), axes) / count) + mean

    check(standardized, reference, noise(*shape) + 3 * noise(shape[0], *[1] * (len(shape) - 1)))


def assert_gradient_is_the_transpose(linear, x):
    x = tf.Variable(x)
    with tf.GradientTape() as tape:
        y = linear(x)
    seed = noise(*y.shape)
    assert np.vdot(tape.gradient(y, x, seed), x) == pytest.approx(np.vdot(seed, y), abs=1e-3)


@pytest.mark.parametrize("channels", [1, 3, LANES + 1])
def test_resizing(channels):
    x = abs(noise(2, 9, 20, channels) * 50).astype(np.uint8)
    for size, method in itertools.product([(4, 33), (21, 7)], ["bilinear", "lanczos3"]):
        exact = x
        for axis, new in zip((1, 2), size):
            sources, weights = Resampling(method).table(x.shape[axis], new)
            taken = np.moveaxis(exact, axis, -1)[..., sources.astype(int)]
            exact = np.moveaxis((taken * weights).sum(-1), -1, axis)
        np.testing.assert_allclose(tf.image.resize(x, size, method), exact, atol=1e-4)
        np.testing.assert_allclose(tf.image.resize(x[1], size, method), exact[1], atol=1e-4)
        resize = functools.partial(tf.image.resize, size=size, method=method)
        assert_gradient_is_the_transpose(resize, noise(*x.shape))


@pytest.mark.parametrize(
    ("fill_mode", "interpolation", "padding"),
    [
        ("reflect", "bilinear", "symmetric"),
        ("constant", "bilinear", "constant"),
        ("nearest", "nearest", "edge"),
    ],
)
def test_warping(fill_mode, interpolation, padding):
    matrices = tf.constant([[[1, 0, -2], [0, 1, 3.25]], [[-1, 0, 0], [0, -1, 0]]])
    how = {"fill_mode": fill_mode, "interpolation": interpolation}
    for width, channels in [(5, 1), (LANES + 3, 3), (7, LANES + 1)]:
        x = noise(2, 6, width, channels)
        warped = warp(tf.constant(x), matrices, **how)
        padded = np.pad(x[0], [(2, 0), (0, 4), (0, 0)], padding)[:6]
        share = 0.25 if interpolation == "bilinear" else 0
        moved = (1 - share) * padded[:, 3:-1] + share * padded[:, 4:]
        np.testing.assert_allclose(warped, [moved, x[1, ::-1, ::-1]], atol=1e-6)
        turned = functools.partial(warp, matrices=tf.constant(noise(2, 2, 3)), **how)
        assert_gradient_is_the_transpose(turned, x)
        for wild in (np.nan, np.inf, -1e30):  # no place can lead outside the image
            warp(tf.constant(x), matrices * wild, **how)


def test_zeros_in_a_gradient_do_not_hide_an_infinity():
    x, filters = tf.Variable(noise(2, 6, 6, 16)), tf.Variable(noise(3, 3, 16, 16))
    x[0, 3, 3, 0].assign(np.inf), filters[1, 1, 2, 0].assign(np.inf)
    with tf.GradientTape() as tape:
        y = tf.nn.conv2d(x, filters, 1, "VALID")
    to_x, to_filters = tape.gradient(y, [x, filters], tf.zeros_like(y))
    assert np.isnan(to_x[:, 1:5, 1:5, 2]).all() and np.isnan(to_filters[:2, :2, 0]).all()


@pytest.mark.parametrize("stress", [(1, 256), (3, 2048)])
def test_a_small_network_in_blocks(stress):
    def network(x, filters, w):
        pooled = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(x, filters, 1, "SAME")), 2, 2, "SAME")
        return tf.nn.log_softmax(tf.reshape(pooled, [len(x), -1]) @ w)

    def reference(x, filters, w):
        pooled = ref.max_pool(
            ref.relu(ref.convolve(x, filters, (1, 1), (1, 1), "SAME")), (2, 2), (2, 2), "SAME"
        )
        return ref.log_softmax(ref.matmul(ref.reshape(pooled, (x.shape[0], -1)), w), -1)

    with modes.stressed(*stress):
        for batch, channels, count in [(6, 1, 5), (7, 3, 16), (8, 16, 32)]:
            # Whole numbers convolve exactly, so that both sides find the same maxima.
            x, filters = (
                np.round(noise(batch, 6, 5, channels)),
                np.round(noise(3, 3, channels, count)),
            )
            check(network, reference, x, filters, noise(9 * count, 10) / 100)


@pytest.mark.parametrize("name", ["SGD", "Adam", "RMSprop", "Adagrad"])
def test_optimizer_updates(name, checked):
    for length in EDGES:
        dense, sparse = tf.Variable(noise(3, length)), tf.Variable(noise(3, length))
        rows = tf.IndexedSlices(noise(3, length), [2, 0, 1], [3, length])
        optimizer = getattr(tf.optimizers, name)()
        optimizer.apply_gradients([(tf.convert_to_tensor(rows), dense), (rows, sparse)])
        np.testing.assert_allclose(sparse, dense, rtol=1e-6)
    assert checked


@pytest.mark.skipif(os.name != "posix" or bool(PAGES), reason="needs mprotect")
@pytest.mark.parametrize("side", ["before", "after"])
def test_no_kernel_reads_outside_its_buffers(side):
    """Such a read would end the process, so the tests above run again in one of their own."""
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "-x", __file__]
    environment, root = {**os.environ, "GUARD_PAGES": side}, Path(__file__).parents[2]
    result = subprocess.run(command, env=environment, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[:2000]


def negate_with(lower):
    with mock.patch.object(ir.OPS["Neg"], "lower", lower):
        return tf.negative(noise(5))


@pytest.mark.skipif(bool(PAGES), reason="these faults would meet a guard page")
def test_the_guards_catch_planted_faults():
    def one_value_too_far(out, x):
        spare = temporary(x.dtype, [5])  # in the arena, where the real run does no harm
        return copy.copy(spare.view([5], 1), x) + copy.copy(out, x)

    def never_written(out, x):
        return copy.copy(out, temporary(x.dtype, [5]))

    for lower, complaint in [(one_value_too_far, "wrote after"), (never_written, "other values")]:
        with guards.guarded(), pytest.raises(AssertionError, match=complaint):
            negate_with(lower)
