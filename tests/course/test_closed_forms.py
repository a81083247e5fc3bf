"""The course's three models against mathematics done here in NumPy, in float64."""

import runpy

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose

import minitf as tf
import minitf.v1 as tf1
from minitf.course import FULL_MNIST, chapters
from minitf.datasets import load_cars, mnist
from minitf.v2 import downloads

SPEED, DISTANCE = load_cars()
DESIGN = np.column_stack([np.ones(50), SPEED])
LEAST_SQUARES = np.linalg.solve(DESIGN.T @ DESIGN, DESIGN.T @ DISTANCE)

eager_and_traced = pytest.mark.parametrize(
    "mode", [lambda f: f, tf.function], ids=["eager", "traced"]
)


def chapter(name):
    plt.switch_backend("agg")
    try:
        return chapters.run_chapter(name)
    finally:
        plt.close("all")


def exact_path(updates, rate=0.001):
    """θ(t) = θ* + (I − ηH)^t (θ(0) − θ*), through the eigenvectors of H."""
    curvatures, directions = np.linalg.eigh(2 * DESIGN.T @ DESIGN / 50)
    start = directions.T @ (0.5 - LEAST_SQUARES)
    return LEAST_SQUARES + (start * (1 - rate * curvatures) ** np.c_[updates]) @ directions.T


def test_all_ten_numbers_of_the_cars_table():
    path = chapter("cars_regression")["path"]
    table = {
        901: "-2.4541 3.0516",
        4901: "-10.9563 3.5467",
        9901: "-15.2201 3.7950",
        19901: "-17.2798 3.9150",
        29901: "-17.5409 3.9302",
    }
    assert {updates: "{:.4f} {:.4f}".format(*path[updates]) for updates in table} == table
    assert_allclose(list(path.values()), exact_path(list(path)), atol=1e-3)


def cars_descent(mode, rate):
    b = tf.Variable([0.5, 0.5], dtype=tf.float64)
    optimizer = tf.optimizers.SGD(rate)

    @mode
    def update():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(b[0] + b[1] * SPEED - DISTANCE))
        optimizer.apply_gradients([(tape.gradient(loss, b), b)])
        return tf.identity(b)

    return update


@eager_and_traced
def test_every_step_of_descent_is_on_the_closed_form(mode):
    rate = 2**-10  # Exact in float32, which is how an optimizer keeps its rate.
    update = cars_descent(mode, rate)
    path = [update().numpy() for _ in range(300)]
    assert_allclose(path, exact_path(range(1, 301), rate), atol=1e-11)


def test_descent_ends_at_least_squares():
    update = cars_descent(tf.function, 0.0037)
    for _ in range(25_000):
        b = update()
    assert_allclose(b, [-17.579095, 3.932409], atol=1e-6)
    assert_allclose(b, LEAST_SQUARES, atol=1e-6)


def test_the_blogs_step_1000():
    names = chapter("seventeen_points")
    found = [names["W"].numpy(), names["b"].numpy(), names["mean_square"]().numpy()]
    assert_allclose(found, [0.209258, 1.099238, 0.082516], atol=2e-6, rtol=0)


@pytest.fixture(scope="module")
def softmax_example():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MINITF_OFFLINE", "1")
        return runpy.run_path(str(chapters.EXAMPLES / "softmax_mnist.py"))


@eager_and_traced
def test_the_softmax_gradient_is_the_analytic_one(softmax_example, mode):
    (images, labels), _ = mnist.load_sample()
    pixels, labels = images[:256].reshape(256, 784), labels[:256]
    random = np.random.default_rng(0)
    W, b = (tf.Variable(random.normal(0, 0.1, s).astype(np.float32)) for s in [(784, 10), 10])

    @mode
    def loss_and_gradients():
        with tf.GradientTape() as tape:
            p = softmax_example["probabilities"](pixels, W, b)
            loss = softmax_example["cross_entropy"](p, labels)
        return loss, tape.gradient(loss, [W, b])

    loss, (dW, db) = loss_and_gradients()
    x = pixels / 255
    P = np.exp(x @ W.numpy() + b.numpy())
    P /= P.sum(axis=1, keepdims=True)
    Y = np.eye(10)[labels]
    assert_allclose(loss, -np.sum(Y * np.log(P)), rtol=1e-6)
    assert_allclose(dW, x.T @ (P - Y), atol=5e-5)
    assert_allclose(db, (P - Y).sum(axis=0), atol=5e-5)


@pytest.mark.skipif(
    not downloads.cached_path("mnist.npz").exists(), reason="MNIST is not in the cache"
)
def test_the_stable_rate_reaches_91_percent_on_all_of_mnist(softmax_example):
    if len(softmax_example["x_train"]) < FULL_MNIST:
        pytest.skip("the cache holds only a part of MNIST")
    _, digits = softmax_example["train"](0.001)
    assert np.mean(digits.numpy() == softmax_example["y_test"]) >= 0.91
    assert digits.numpy()[:5].tolist() == [7, 2, 1, 0, 4]


def backpropagate(W1, b1, W2, b2):
    hidden = 1 / (1 + np.exp(-(W1 * SPEED + b1)))
    error = W2 @ hidden + b2 - DISTANCE
    inner = W2.T @ error * hidden * (1 - hidden)
    return [inner @ SPEED[:, None], inner.sum(1, keepdims=True), error @ hidden.T, error.sum()]


def adam_by_hand(start, steps, rate=0.1):
    weights = [w.copy() for w in start]
    means, squares = ([np.zeros_like(w) for w in start] for _ in range(2))
    for t in range(1, steps + 1):
        for w, m, v, g in zip(weights, means, squares, backpropagate(*weights)):
            m += (1 - 0.9) * (g - m)
            v += (1 - 0.999) * (g * g - v)
            w -= rate * np.sqrt(1 - 0.999**t) / (1 - 0.9**t) * m / (np.sqrt(v) + 1e-8)
    return weights


@pytest.mark.parametrize(
    "dtype, steps, tolerance", [(np.float64, 200, 1e-8), (np.float32, 10, 1e-3)]
)
def test_the_sigmoid_network_follows_backpropagation_and_adam_by_hand(dtype, steps, tolerance):
    random = np.random.default_rng(0)
    start = [random.normal(0, 0.3, shape) for shape in [(10, 1), (10, 1), (1, 10), (1, 1)]]
    with tf1.Graph().as_default(), tf1.Session() as session:
        x, y = tf1.placeholder(dtype, [1, None]), tf1.placeholder(dtype, [1, None])
        W1, b1, W2, b2 = weights = [tf1.Variable(w.astype(dtype)) for w in start]
        loss = tf1.nn.l2_loss(tf1.matmul(W2, tf1.sigmoid(tf1.matmul(W1, x) + b1)) + b2 - y)
        gradients = tf1.gradients(loss, weights)
        train = tf1.train.AdamOptimizer(0.1).minimize(loss)
        feeds = {x: [SPEED], y: [DISTANCE]}
        session.run(tf1.global_variables_initializer())

        for found, expected in zip(session.run(gradients, feeds), backpropagate(*start)):
            assert_allclose(found, expected, rtol=tolerance)
        for _ in range(steps):
            session.run(train, feeds)
        for found, expected in zip(session.run(weights), adam_by_hand(start, steps)):
            assert_allclose(found, expected, atol=tolerance)
