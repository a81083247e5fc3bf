"""The kernels at the sizes where they change method: tile edges, cache blocks, chunks."""

import itertools
import os
import subprocess
import sys

import numpy as np
import pytest

import minitf as tf
from minitf.compiler import settings
from minitf.kernels.runtime import host, threads


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def assert_close(got, exact, scale):
    """Within a few roundings of float32 on terms whose sizes add up to `scale`."""
    assert got.shape == exact.shape
    assert (np.abs(got.numpy() - exact) <= 8 * np.finfo(np.float32).eps * scale).all()


FUNCTIONS = {
    tf.exp: np.exp,
    tf.math.expm1: np.expm1,
    tf.math.log: np.log,
    tf.math.log1p: np.log1p,
    tf.tanh: np.tanh,
    tf.sigmoid: lambda x: 1 / (1 + np.exp(-x)),
}


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda function: function.__name__)
def test_functions_are_within_three_ulp_over_the_whole_range(function, dtype):
    info = np.finfo(dtype)
    sizes = np.geomspace(info.tiny * 4, info.max / 2, 20_000)
    edges = [0, 1, np.inf, np.nan, info.max, np.log(info.max) - 0.01, np.log(info.max) + 0.01]
    x = np.concatenate([sizes, np.linspace(0, 90, 20_000), edges]).astype(dtype)
    x = np.concatenate([x, -x])
    got = function(x).numpy()
    with np.errstate(all="ignore"):
        exact = FUNCTIONS[function](x.astype(np.longdouble))
        rounded = exact.astype(dtype)
        normal = np.isfinite(rounded) & (np.abs(rounded) > 4 * info.tiny)
        # On Windows and Apple a long double is a float64, so the reference is rounded too.
        allowed = 3 + (np.finfo(np.longdouble).nmant == info.nmant)
        assert (np.abs(got - exact) / np.spacing(np.abs(rounded)))[normal].max() < allowed
    np.testing.assert_allclose(got[~normal], rounded[~normal], rtol=0, atol=4 * info.tiny)


def test_power_has_the_special_values_of_c():
    values = np.float32([0, -0.0, 1, -1, 2, -2, 0.5, -0.5, 3, -3, np.inf, -np.inf, np.nan])
    with np.errstate(all="ignore"):
        exact = np.power(values[:, None].astype(np.float64), values.astype(np.float64))
    np.testing.assert_allclose(tf.pow(values[:, None], values), exact, rtol=2e-7)


SIZES = [(1, 1, 1), (5, 3, 2), (50, 40, 1), (1, 300, 70), (9, 20, 33), (257, 1100, 10)]
SIZES += [(33, 700, 70), (600, 300, 130), (10, 500, 700), (1100, 5, 17), (13, 90, 160)]


@pytest.mark.parametrize(("m", "k", "n"), SIZES)
def test_matmul(m, k, n):
    a, b = noise(m, k), noise(k, n)
    exact, scale = a.astype(float) @ b, np.abs(a) @ np.abs(b)
    for flip_a, flip_b in itertools.product([False, True], repeat=2):
        assert_close(
            tf.matmul(a.T if flip_a else a, b.T if flip_b else b, flip_a, flip_b), exact, scale
        )


@pytest.mark.parametrize(
    ("shape", "axis"),
    [
        ((100_003,), 0),
        ((3001, 17), 0),
        ((3, 70_001, 2), 1),
        ((300, 3000), 0),
        ((300, 3000), 1),
        ((2, 131_072), 1),
        ((5000, 3), 0),
        ((5000, 3), 1),
    ],
)
def test_long_reductions(shape, axis):
    x = noise(*shape)
    assert_close(tf.reduce_sum(x, axis), x.sum(axis, float), np.abs(x).sum(axis))
    np.testing.assert_array_equal(tf.reduce_max(x, axis), x.max(axis))
    np.testing.assert_array_equal(tf.argmin(x, axis), x.argmin(axis))


def test_transposes():
    x = noise(3, 5, 37, 40)
    for order in itertools.permutations(range(4)):
        np.testing.assert_array_equal(tf.transpose(x, order), x.transpose(order))
    for x in (noise(301, 500), noise(2, 3, 2, 3, 2, 3)):
        np.testing.assert_array_equal(tf.transpose(x), x.T)


def convolution(x, filters):
    height, width = filters.shape[:2]
    padding = [(0, 0), ((height - 1) // 2, height // 2), ((width - 1) // 2, width // 2), (0, 0)]
    patches = np.lib.stride_tricks.sliding_window_view(np.pad(x, padding), (height, width), (1, 2))
    return np.einsum("nhwcij,ijco->nhwo", patches.astype(float), filters, optimize=True)


@pytest.mark.parametrize(
    ("images", "filters"),
    [
        ((20, 28, 28, 1), (5, 5, 1, 16)),
        ((17, 14, 14, 16), (5, 5, 16, 32)),
        ((33, 12, 9, 3), (3, 2, 3, 4)),
        ((12, 20, 17, 32), (3, 2, 32, 16)),
        ((4, 8, 8, 40), (3, 3, 40, 70)),
        ((30, 12, 16, 2), (3, 3, 2, 1)),
        ((6, 15, 14, 16), (3, 3, 16, 80)),
    ],
)
@pytest.mark.parametrize("zeros", [False, True])
def test_convolution_and_its_gradients(images, filters, zeros):
    x, w = noise(*images), noise(*filters)
    weights = noise(*images[:3], filters[3])
    if zeros:  # mostly, and in all but the first images
        weights[2:][weights[2:] < 1] = 0

    @tf.function
    def all_three(x, w):
        with tf.GradientTape() as tape:
            tape.watch([x, w])
            y = tf.nn.conv2d(x, w, 1, "SAME")
        return y, *tape.gradient(y, [x, w], weights)

    y, to_x, to_w = all_three(x, w)
    exact = convolution(x, w)
    assert_close(y, exact, convolution(np.abs(x), np.abs(w)))
    # A convolution is linear, so each gradient is known by what it does to any direction.
    dx, dw = np.roll(x, 1), np.roll(w, 1)
    scale = 1e-5 * np.linalg.norm(exact)
    assert abs(np.vdot(to_x, dx.astype(float)) - np.vdot(convolution(dx, w), weights)) < scale
    assert abs(np.vdot(to_w, dw.astype(float)) - np.vdot(convolution(x, dw), weights)) < scale


def test_a_zero_gradient_that_meets_an_infinity_is_still_nan():
    x, w = noise(2, 9, 9, 16), noise(3, 3, 16, 16)
    x[1, 4, 4, 0] = w[1, 1, 2, 3] = np.inf
    x, w = tf.constant(x), tf.constant(w)
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        y = tf.nn.conv2d(x, w, 1, "SAME")
    to_x, to_w = tape.gradient(y, [x, w], tf.zeros_like(y))
    assert np.isnan(to_x).all(axis=(0, 1, 2)).nonzero()[0].tolist() == [2]
    assert np.isnan(to_w).all(axis=(0, 1, 3)).nonzero()[0].tolist() == [0]


def mostly_zero(*shape):
    return noise(*shape) * (np.random.default_rng(1).random(shape) < 0.2)


def kernels_of(function, *arguments):
    return str(tf.explain(function, *arguments).plan)


WITH_ZEROS = [(130, 784, 100), (33, 300, 257), (784, 50, 300), (300, 1031, 70), (70, 4000, 70)]


@pytest.mark.parametrize(("m", "k", "n"), WITH_ZEROS)
def test_passing_over_zeros_changes_no_bit_of_a_product(m, k, n):
    a, b = mostly_zero(m, k), noise(k, n)
    a[-3:] = 1  # and some rows have none
    for flip_a, flip_b in itertools.product([False, True], repeat=2):
        arguments = a.T if flip_a else a, b.T if flip_b else b, flip_a, flip_b
        assert "sparse_matmul" in kernels_of(tf.matmul, *arguments)
        got = tf.function(tf.matmul)(*arguments)
        assert_close(got, a.astype(float) @ b, np.abs(a) @ np.abs(b))
        with settings.switched_off("zero_skipping"):
            assert "sparse_matmul" not in kernels_of(tf.matmul, *arguments)
            assert tf.function(tf.matmul)(*arguments).numpy().tobytes() == got.numpy().tobytes()


@pytest.mark.parametrize(
    ("m", "k", "n"),
    [(32, 784, 128), (50, 3072, 200), (100, 6000, 30), (96, 1000, 48), (128, 2048, 128)],
)
def test_a_product_is_the_same_bits_however_the_threads_cut_it(m, k, n):
    a, b, results = mostly_zero(m, k), noise(k, n), set()
    a[m // 2 :] = noise(m - m // 2, k)
    try:
        for count in (1, 2, 3, 4):
            threads.set_count(count)
            both = tf.function(lambda: (tf.matmul(a, b), tf.matmul(a.T, b, transpose_a=True)))()
            results.add(b"".join(x.numpy().tobytes() for x in both))
    finally:
        threads.set_count(0)
    assert len(results) == 1


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_a_zero_in_a_product_does_not_hide_an_infinity_or_a_nan(bad):
    a, b = mostly_zero(200, 130), noise(130, 140)
    a[:, 129], a[7, 3], b[129, 139] = 0, bad, bad
    with np.errstate(invalid="ignore"):
        exact = np.einsum("ik,kj->ij", a, b)
    for flip in (False, True):
        got = tf.matmul(a, b.T if flip else b, transpose_b=flip).numpy()
        np.testing.assert_allclose(got, exact, atol=1e-4)


def test_an_infinity_in_an_image_of_few_channels_reaches_only_its_own_windows():
    x, w = noise(40, 16, 16, 3), noise(3, 3, 3, 2)
    x[5, 7, 8, 1] = np.inf
    assert "has_no_nan" in kernels_of(lambda x, w: tf.nn.conv2d(x, w, 1, "SAME"), x, w)
    got = tf.nn.conv2d(x, w, 1, "SAME").numpy()
    assert np.isinf(got[5, 6:9, 7:10]).all()
    assert np.isfinite(got).sum() == got.size - 18


def convolved_with_gradients(x, w, seed):
    with tf.GradientTape() as tape:
        tape.watch([x, w])
        y = tf.nn.conv2d(x, w, 1, "SAME")
    return y, *tape.gradient(y, [x, w], seed)


def convolution_case(images, count, make_seed=noise):
    arrays = noise(*images), noise(3, 3, images[3], count), make_seed(*images[:3], count)
    return convolved_with_gradients, arrays


def distances(a, b):
    return [tf.reduce_mean(tf.square(a[:, None] - b), -1)]


TUNED = {  # a kernel of each module, and work that it takes
    "broadcast_reduction": ("reduce_broadcast", distances, (noise(50, 9), noise(90, 9))),
    "few_channels": ("has_no_nan", *convolution_case((40, 16, 16, 3), 2)),
    "winograd": ("winograd", *convolution_case((12, 16, 15, 48), 64)),
    "zero_skipping": ("sparse", lambda a, b: [a @ b], (mostly_zero(130, 300), noise(300, 100))),
    "zero_skipping_convolution": ("sparse", *convolution_case((6, 9, 9, 16), 16, mostly_zero)),
}


@pytest.mark.parametrize("name", TUNED)
def test_results_agree_without_a_tuned_kernel(name):
    kernel, function, arrays = TUNED[name]
    assert kernel in kernels_of(function, *arrays)
    results = tf.function(function)(*arrays)
    with settings.switched_off(name):
        assert kernel not in kernels_of(function, *arrays)
        for result, plain in zip(results, tf.function(function)(*arrays), strict=True):
            np.testing.assert_allclose(result, plain, rtol=0, atol=4e-6 * np.abs(plain).max())


def test_fewer_multiplications_keep_a_bad_pixel_to_its_windows_on_any_number_of_threads():
    _, function, (x, w, seed) = TUNED["winograd"]
    spoilt, seed, results = x.copy(), seed.copy(), set()
    spoilt[1, 7, 8, 1], spoilt[5, 4, 4, 2], spoilt[9, 4, 5, 3] = np.inf, np.nan, 1e30
    seed[11, 8, 8, 0] = np.inf
    try:
        for count in (1, 2, 3):
            threads.set_count(count)
            y, to_x, to_w = map(np.asarray, tf.function(function)(spoilt, w, seed))
            results.add(b"".join(np.nan_to_num(each).tobytes() for each in (y, to_x, to_w)))
    finally:
        threads.set_count(0)
    assert len(results) == 1
    assert np.isinf(y[1, 6:9, 7:10]).all() and np.isnan(y[5, 3:6, 3:6]).all()
    assert np.isclose(y, convolution(x, w), atol=1e-3).sum() == y.size - 3 * 9 * 64
    assert np.isinf(to_x[11, 7:10, 7:10]).all() and np.isfinite(to_x).sum() == to_x.size - 9 * 48
    assert np.isfinite(to_w[:, :, 4:, 1:]).all() and np.isinf(to_w[:, :, 4:, 0]).all()


def test_a_gradient_from_a_max_pool_compiles_no_kernel_for_dense_gradients():
    def gradients(x, w):
        with tf.GradientTape() as tape:
            tape.watch([x, w])
            y = tf.nn.max_pool(tf.nn.relu(tf.nn.conv2d(x, w, 1, "SAME")), 2, 2, "SAME")
        return tape.gradient(y, [x, w])

    kernels = kernels_of(gradients, *TUNED["winograd"][2][:2])
    assert kernels.count("winograd") == 1 and kernels.count("sparse") == 2


def test_nan_is_last_in_either_order_and_zeros_are_equal():
    for copies in (1, 20):
        x = np.repeat(np.float32([np.nan, 0, -np.inf, -0.0, np.inf, -np.nan]), copies)
        assert (tf.argsort(x).numpy()[::copies] // copies).tolist() == [2, 1, 3, 4, 0, 5]
        order = tf.argsort(x, direction="DESCENDING").numpy()
        assert (order[::copies] // copies).tolist() == [4, 1, 3, 2, 0, 5]


CPUS = {"generic": "", "haswell": "+avx,+avx2,+fma"}


@pytest.mark.parametrize("cpu", CPUS)
def test_all_kernels_on_a_cpu_with_narrow_vectors(cpu):
    if cpu == "haswell" and not all(x in host.cpu().features for x in CPUS[cpu].split(",")):
        pytest.skip("this CPU could not run that code")
    selected = "not narrow_vectors and not float64"
    folder = os.path.dirname(__file__)
    command = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", folder, "-k", selected]
    environment = {**os.environ, "NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": CPUS[cpu]}
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_a_tap_that_meets_only_zeros_has_a_gradient_of_exactly_zero():
    """Adam takes a whole step on a gradient of any size, so rounding errors would show."""
    rng = np.random.default_rng(0)
    x = np.float32(rng.normal(size=(50, 14, 14, 18)))
    x[..., :9] *= rng.random((50, 14, 14, 9)) < 0.01
    g = np.float32(rng.normal(size=(50, 14, 14, 15)))
    g[..., :7] *= rng.random((50, 14, 14, 7)) < 0.01
    filters = tf.Variable(tf.zeros([3, 3, 18, 15]))

    def gradient():
        with tf.GradientTape() as tape:
            y = tf.nn.conv2d(x, filters, 1, "SAME")
        return tape.gradient(y, filters, g).numpy()

    with settings.switched_off("winograd"):
        plain = gradient()
    found = gradient()
    assert (plain == 0).sum() > 100 and (found != plain).any()
    assert not found[plain == 0].any()
    np.testing.assert_allclose(found, plain, atol=1e-5 * np.abs(plain).max())


@pytest.mark.parametrize(("size", "stride"), [(2, 2), (3, 2)])
def test_pooling_before_the_bias_and_relu_gives_the_same(size, stride):
    # Whole numbers, so that there are ties and no rounding.
    x, bias = np.round(noise(8, 33, 32, 20) * 2), np.round(noise(20))
    x[0, 0, 0, 0], x[1, 5, 5, 1] = np.nan, np.inf

    def pooled(x, bias):
        with tf.GradientTape() as tape:
            tape.watch([x, bias])
            y = tf.nn.max_pool(tf.nn.relu(x + bias), size, stride, "SAME")
        return y, *tape.gradient(y, [x, bias], np.round(noise(*y.shape) * 3))

    operands = tf.constant(x), tf.constant(bias)
    graph = str(tf.explain(pooled, *operands).passes["prune"])
    assert graph.count("Relu(") == 1 and graph.index("MaxPool(") < graph.index("Relu(")
    for traced, eager in zip(tf.function(pooled)(*operands), pooled(*operands), strict=True):
        np.testing.assert_array_equal(traced, eager)
