"""The training workloads, each written once against the layers of `adapters.Layers`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from .adapters import Layers, Tensor

Weights = Sequence[Tensor]

# Ezekiel's 1930 stopping distances, R's `cars`.
CARS = np.loadtxt(
    [
        "4 4 7 7 8 9 10 10 10 11 11 12 12 12 12 13 13 13 13 14 14 14 14 15 15 15 16 16 17 17 17"
        " 18 18 18 18 19 19 19 20 20 20 20 20 22 23 24 24 24 24 25",
        "2 10 4 22 16 10 18 26 34 17 28 14 20 24 28 26 34 34 46 26 36 60 80 20 26 54 32 40 32 40"
        " 50 42 56 76 84 36 46 68 32 48 52 56 64 66 54 70 92 93 120 85",
    ],
    dtype=np.float32,
)


@dataclass
class Workload:
    name: str
    loss: Callable[[Layers, Weights, Tensor, Tensor], Tensor]
    weights: list[np.ndarray]
    x: np.ndarray
    y: np.ndarray
    optimizer: str = "Adam"
    rate: float = 0.001
    flops: float = 0


def pixels(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Like MNIST's: in [0, 1), and four in five are blank."""
    return rng.random(shape, np.float32) * (rng.random(shape, np.float32) < 0.2)


def labels(rng: np.random.Generator, batch: int, classes: int) -> np.ndarray:
    return rng.integers(classes, size=batch, dtype=np.int32)


def glorot(rng: np.random.Generator, *shape: int) -> np.ndarray:
    limit = np.sqrt(6 / (np.prod(shape[:-2]) * sum(shape[-2:])))
    return rng.uniform(-limit, limit, shape).astype(np.float32)


def layer_weights(rng: np.random.Generator, *shapes: tuple[int, ...]) -> list[np.ndarray]:
    """A kernel of each shape, each followed by its bias."""
    return [w for shape in shapes for w in (glorot(rng, *shape), np.zeros(shape[-1], np.float32))]


def dense_stack(nn: Layers, weights: Weights, x: Tensor, activation: str) -> Tensor:
    for w, b in zip(weights[:-2:2], weights[1:-2:2]):
        x = getattr(nn, activation)(nn.dense(x, w, b))
    return nn.dense(x, *weights[-2:])


def dashed(widths: Sequence[int]) -> str:
    return "-".join(map(str, widths))


def linreg() -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        return nn.mean_squared_error(nn.line(x, *weights), y)

    start = [np.array(0.5, np.float32), np.array(0.5, np.float32)]
    return Workload("linreg: cars, SGD", loss, start, CARS[0], CARS[1], optimizer="SGD")


def sigmoid_network(rng: np.random.Generator) -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        hidden = nn.sigmoid(nn.dense_on_columns(x, *weights[:2]))
        return nn.l2_loss(nn.dense_on_columns(hidden, *weights[2:]), y)

    shapes = [(10, 1), (10, 1), (1, 10), (1, 1)]
    start = [rng.standard_normal(shape, np.float32) for shape in shapes]
    return Workload("sigmoid: 1-10-1 on cars, Adam", loss, start, CARS[:1], CARS[1:], rate=0.1)


def softmax(rng: np.random.Generator) -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        return nn.clipped_cross_entropy(nn.dense(x, *weights), y)

    start = [np.ones((784, 10), np.float32), np.zeros(10, np.float32)]
    x, y = pixels(rng, 256, 784), labels(rng, 256, 10)
    return Workload("softmax: 784-10, batch 256, SGD", loss, start, x, y, optimizer="SGD")


def perceptron(
    rng: np.random.Generator,
    title: str,
    widths: Sequence[int],
    batch: int,
    activation: str = "relu",
    optimizer: str = "Adam",
) -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        return nn.cross_entropy(dense_stack(nn, weights, x, activation), y)

    name = f"{title}: {dashed(widths)} {activation}, batch {batch}, {optimizer}"
    x, y = pixels(rng, batch, widths[0]), labels(rng, batch, widths[-1])
    # Three products a layer, except that the input needs no gradient.
    sizes = [inputs * outputs for inputs, outputs in pairwise(widths)]
    flops = 2 * batch * (3 * sum(sizes) - sizes[0])
    rate = 0.001 if optimizer == "Adam" else 0.05
    return Workload(name, loss, layer_weights(rng, *pairwise(widths)), x, y, optimizer, rate, flops)


def without_zeros(rng: np.random.Generator, work: Workload) -> Workload:
    """The same on normal noise, where minitf cannot pass over blank pixels."""
    x = rng.standard_normal(work.x.shape, np.float32)
    return replace(work, name=work.name.replace(":", ", dense inputs:"), x=x)


def autoencoder(
    rng: np.random.Generator, title: str, widths: Sequence[int], batch: int
) -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        return nn.mean_squared_error(nn.sigmoid(dense_stack(nn, weights, x, "sigmoid")), y)

    name = f"{title}: {dashed(widths)} sigmoid, batch {batch}, Adam"
    x = pixels(rng, batch, widths[0])
    return Workload(name, loss, layer_weights(rng, *pairwise(widths)), x, x)


def unrolled_rnn(
    rng: np.random.Generator, steps: int, inputs: int, units: int, batch: int
) -> Workload:
    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        state = nn.zeros((batch, units))
        for step in range(steps):
            state = nn.tanh(nn.dense(nn.join(x[step], state), *weights[:2]))
        return nn.cross_entropy(nn.dense(state, *weights[2:]), y)

    name = f"unrolled rnn: {steps} steps of {inputs}, {units} units, batch {batch}, Adam"
    start = layer_weights(rng, (inputs + units, units), (units, 10))
    return Workload(name, loss, start, pixels(rng, steps, batch, inputs), labels(rng, batch, 10))


def convnet(
    rng: np.random.Generator,
    title: str,
    window: int,
    channels: Sequence[int],
    batch: int,
    side: int = 28,
) -> Workload:
    """Two of (convolution, relu, pooling), then a dense layer. `side` is a multiple of four."""

    def loss(nn: Layers, weights: Weights, x: Tensor, y: Tensor) -> Tensor:
        x = nn.max_pool(nn.relu(nn.conv(x, *weights[:2])))
        x = nn.max_pool(nn.relu(nn.conv(x, *weights[2:4])))
        return nn.cross_entropy(nn.dense(nn.reshape(x, (batch, features)), *weights[4:]), y)

    features = (side // 4) ** 2 * channels[-1]
    filters = [(window, window, *pair) for pair in pairwise(channels)]
    name = f"{title}: {window}x{window}, {dashed(channels)} on {side}x{side}, batch {batch}, Adam"
    x, y = pixels(rng, batch, side, side, channels[0]), labels(rng, batch, 10)
    return Workload(name, loss, layer_weights(rng, *filters, (features, 10)), x, y)


def workloads(seed: int) -> list[Workload]:
    """The same list for the same seed, which also draws the shapes of those named "random"."""
    rng = np.random.default_rng(seed)

    def draw(low: int, high: int) -> int:
        return int(rng.integers(low, high, endpoint=True))

    def random_perceptron(title: str, limit: int, activation: str, optimizer: str) -> Workload:
        widths = [*(draw(5, limit) for _ in range(draw(2, 4))), draw(2, 20)]
        return perceptron(rng, title, widths, draw(5, limit // 2), activation, optimizer)

    def narrow_autoencoder() -> Workload:
        widths = [draw(60, 400), draw(20, 60), draw(3, 12)]
        work = autoencoder(rng, "random autoencoder", widths + widths[1::-1], 2 * draw(15, 80) + 1)
        x = rng.random(work.x.shape, np.float32)
        return replace(work, x=x, y=x)

    def odd_channels() -> Workload:
        channels = [3, draw(12, 20), draw(12, 20)]
        work = convnet(rng, "random channels", 3, channels, draw(24, 70), side=4 * draw(5, 9))
        return without_zeros(rng, work)

    channels = [draw(1, 3), draw(2, 12), draw(4, 20)]
    return [
        linreg(),
        sigmoid_network(rng),
        softmax(rng),
        perceptron(rng, "mlp", [784, 256, 10], 128),
        convnet(rng, "cnn", 5, [1, 16, 32], 64),
        perceptron(rng, "odd sizes", [97, 53, 29, 7], 37),
        perceptron(rng, "narrow and deep", [*[16] * 8, 4], 32, "tanh"),
        autoencoder(rng, "autoencoder", [784, 128, 32, 128, 784], 100),
        unrolled_rnn(rng, steps=20, inputs=28, units=64, batch=32),
        convnet(rng, "few channels", 3, [1, 4, 8], 32),
        perceptron(rng, "wide", [1000, 1000, 1000, 10], 500, optimizer="SGD"),
        without_zeros(rng, perceptron(rng, "mlp", [784, 256, 10], 128)),
        without_zeros(rng, perceptron(rng, "wide", [1000, 1000, 1000, 10], 500, "tanh", "SGD")),
        random_perceptron("random small", 60, "tanh", "SGD"),
        random_perceptron("random medium", 400, "relu", "Adam"),
        convnet(rng, "random images", 3, channels, draw(8, 70), side=4 * draw(3, 8)),
        narrow_autoencoder(),
        odd_channels(),
    ]
