"""Keras models of the kinds that courses teach, in shapes drawn at random.

Each is written once, against the `keras` module of whichever library is being timed.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from .adapters import Shape, Tensor


class Network(NamedTuple):
    family: str
    sizes: str  # what was drawn, for the tables
    layers: Callable[[ModuleType, Tensor], Tensor]  # from `keras` and the input to the output
    input_shape: Shape
    batch: int
    words: int = 0  # if the inputs are word numbers, how many there are
    loss: str = "sparse_categorical_crossentropy"
    is_random: bool = False  # in training, so that two libraries cannot be compared there
    trains: bool = True

    @property
    def name(self) -> str:
        return f"{self.family}: {self.sizes}, batch {self.batch}"

    def inputs(self, rng: np.random.Generator, rows: int) -> np.ndarray:
        """Pixels have no zeros. Sentences are padded with zeros, from half their length on."""
        if not self.words:
            return rng.random((rows, *self.input_shape), np.float32) + 0.01
        (steps,) = self.input_shape
        words = rng.integers(1, self.words, (rows, steps), np.int32)
        return words * (np.arange(steps) < rng.integers(steps // 2, steps + 1, (rows, 1)))


class Draw:
    def __init__(self, seed: int, family: int) -> None:
        self.rng = np.random.default_rng([seed, family])

    def __call__(self, low: int, high: int, step: int = 1) -> int:
        return low + step * int(self.rng.integers((high - low) // step + 1))


def chain(x: Tensor, *layers: Any) -> Tensor:
    for layer in layers:
        x = layer(x)
    return x


def classified(keras: ModuleType, x: Tensor, classes: int = 10) -> Tensor:
    return keras.layers.Dense(classes, activation="softmax")(x)


def small_cnn(keras: ModuleType, x: Tensor, width: int, stages: int) -> Tensor:
    for stage in range(stages):
        x = keras.layers.Conv2D(width * min(2**stage, 4), 3, activation="relu")(x)
        x = keras.layers.MaxPooling2D()(x)
    return classified(keras, keras.layers.Flatten()(x))


def normalised(keras: ModuleType, x: Tensor, filters: int, strides: int = 1) -> Tensor:
    x = keras.layers.Conv2D(filters, 3, strides, "same", use_bias=False)(x)
    return keras.layers.BatchNormalization()(x)


def on_images(
    family: str, layers: Callable[..., Tensor], side: int, width: int, batch: int, **more: Any
) -> Network:
    sizes = f"{width} channels on {side}x{side}"
    return Network(
        family, sizes, lambda *given: layers(*given, width), (side, side, 3), batch, **more
    )


def separable(draw: Draw) -> Network:
    def layers(keras: ModuleType, x: Tensor, width: int) -> Tensor:
        x = keras.layers.Conv2D(width, 3, activation="relu")(x)
        for filters in width, 2 * width:
            x = keras.layers.SeparableConv2D(filters, 3, padding="same", activation="relu")(x)
            x = keras.layers.DepthwiseConv2D(3, 2, "same", activation="relu")(x)
        return classified(keras, keras.layers.GlobalAveragePooling2D()(x))

    return on_images("separable", layers, draw(28, 48), draw(24, 64, 8), draw(32, 64, 8))


def augmented(draw: Draw) -> Network:
    def layers(keras: ModuleType, x: Tensor, width: int) -> Tensor:
        x = keras.layers.RandomFlip("horizontal")(x)
        x = chain(x, keras.layers.RandomRotation(0.1), keras.layers.RandomZoom(0.2))
        return small_cnn(keras, x, width, 2)

    sizes = draw(28, 64), draw(8, 24, 8), draw(32, 64, 8)
    return on_images("augmented", layers, *sizes, is_random=True)


def vgg(draw: Draw) -> Network:
    def layers(keras: ModuleType, x: Tensor, width: int) -> Tensor:
        for filters in width, 2 * width:
            for _ in range(2):
                x = keras.layers.ReLU()(normalised(keras, x, filters))
            x = keras.layers.MaxPooling2D()(x)
        return classified(keras, keras.layers.Flatten()(x))

    return on_images("vgg", layers, draw(24, 36, 4), draw(24, 48, 8), draw(32, 64, 8))


def residual(draw: Draw) -> Network:
    def layers(keras: ModuleType, x: Tensor, width: int) -> Tensor:
        for filters, strides in (width, 1), (2 * width, 2), (4 * width, 2):
            x = keras.layers.ReLU()(normalised(keras, x, filters, strides))
            branch = normalised(keras, keras.layers.ReLU()(normalised(keras, x, filters)), filters)
            x = keras.layers.ReLU()(keras.layers.Add()([x, branch]))
        return classified(keras, keras.layers.GlobalAveragePooling2D()(x))

    return on_images("residual", layers, draw(24, 36, 4), draw(16, 32, 8), draw(32, 64, 8))


def photographs(draw: Draw) -> Network:
    def layers(keras: ModuleType, x: Tensor, width: int) -> Tensor:
        return small_cnn(keras, x, width, 4)

    return on_images("photographs", layers, draw(140, 160), draw(16, 32, 16), draw(16, 32, 4))


def decoder(draw: Draw) -> Network:
    side, width, window = draw(6, 8), draw(24, 48, 8), draw(3, 4)

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        x = keras.layers.Dense(side * side * width, activation="relu")(x)
        x = keras.layers.Reshape((side, side, width))(x)
        for filters in 2 * width, width:
            x = keras.layers.Conv2DTranspose(filters, window, 2, "same", activation="relu")(x)
        return keras.layers.Conv2DTranspose(1, 3, padding="same", activation="sigmoid")(x)

    sizes = f"{window}x{window}, {width} channels to {4 * side}x{4 * side}"
    return Network("decoder", sizes, layers, (16,), draw(32, 96, 8), loss="mse")


def transformer(draw: Draw) -> Network:
    steps, heads, size = draw(48, 128), draw(2, 4), draw(16, 32, 8)
    width = heads * size

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        x = keras.layers.Embedding(5000, width)(x)
        for _ in range(2):
            attended = keras.layers.MultiHeadAttention(heads, size)(x, x)
            x = keras.layers.LayerNormalization()(keras.layers.Add()([x, attended]))
            mixed = chain(x, keras.layers.Dense(2 * width, "relu"), keras.layers.Dense(width))
            x = keras.layers.LayerNormalization()(keras.layers.Add()([x, mixed]))
        return classified(keras, keras.layers.GlobalAveragePooling1D()(x))

    sizes = f"{heads} heads of {size} on {steps} words"
    return Network("transformer", sizes, layers, (steps,), draw(24, 48, 8), words=5000)


def bidirectional(draw: Draw) -> Network:
    steps, units = draw(40, 120), draw(32, 96, 8)

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        x = keras.layers.Embedding(5000, 64, mask_zero=True)(x)
        return classified(keras, keras.layers.Bidirectional(keras.layers.LSTM(units))(x))

    sizes = f"masked LSTMs of {units} on {steps} words"
    return Network("bidirectional", sizes, layers, (steps,), draw(32, 64, 8), words=5000)


def text_convolution(draw: Draw) -> Network:
    steps, width, window = draw(150, 400), draw(64, 128, 16), draw(3, 7, 2)

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        x = keras.layers.Embedding(10_000, width)(x)
        x = keras.layers.Conv1D(width, window, activation="relu")(x)
        return classified(keras, keras.layers.GlobalMaxPooling1D()(x))

    sizes = f"{width} filters of {window} on {steps} words"
    return Network("text convolution", sizes, layers, (steps,), draw(32, 64, 8), words=10_000)


def next_word(draw: Draw) -> Network:
    words, width = draw(12_000, 18_000, 500), draw(48, 128, 16)

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        x = chain(x, keras.layers.Embedding(words, width), keras.layers.GlobalAveragePooling1D())
        return classified(keras, x, words)

    return Network("next word", f"{words:,} of {width}", layers, (8,), draw(64, 128, 16), words)


def regularised(draw: Draw) -> Network:
    inputs, width = draw(100, 800), draw(128, 512, 8)

    def layers(keras: ModuleType, x: Tensor) -> Tensor:
        for units in width, width // 2:
            x = chain(x, keras.layers.Dense(units), keras.layers.BatchNormalization())
            x = chain(x, keras.layers.ReLU(), keras.layers.Dropout(0.3))
        return classified(keras, x)

    sizes = f"{inputs}-{width}-{width // 2} with batch norm and dropout"
    return Network("dense", sizes, layers, (inputs,), draw(64, 256, 8), is_random=True)


def application(name: str) -> Callable[[Draw], Network]:
    def network(draw: Draw) -> Network:
        def layers(keras: ModuleType, x: Tensor) -> Tensor:
            make = getattr(keras.applications, name)
            base = make(include_top=False, weights=None, input_shape=shape, pooling="avg")
            return classified(keras, base(x))

        side = draw(96, 160, 32)
        shape = side, side, 3
        return Network(name, f"{side}x{side}", layers, shape, draw(8, 16, 4), trains=False)

    return network


FAMILIES = [separable, augmented, vgg, residual, photographs, decoder, transformer, bidirectional]
FAMILIES += text_convolution, next_word, regularised
FAMILIES += map(application, ["MobileNetV2", "ResNet50", "VGG16"])


def networks(seed: int) -> list[Network]:
    return [family(Draw(seed, number)) for number, family in enumerate(FAMILIES)]
