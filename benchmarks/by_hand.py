"""Backpropagation written out in NumPy: the rival when no other library is installed.

Every model is a chain, so each layer only has to leave behind the step that takes a gradient back
through it. A loss returns its gradient, as training never needs its value.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy import ndarray
from numpy.lib.stride_tricks import sliding_window_view

from .adapters import CLIP, Layers, Shape, pooling_windows

Backward = Callable[[ndarray], ndarray]


def patches(x: ndarray, window: int) -> ndarray:
    """A row for each pixel, holding its zero-padded neighbourhood in HWC order."""
    margin = (window // 2, window // 2)
    padded = np.pad(x, [(0, 0), margin, margin, (0, 0)])
    windows = sliding_window_view(padded, (window, window), (1, 2)).transpose(0, 1, 2, 4, 5, 3)
    return windows.reshape(-1, window * window * x.shape[3])


def softmax(logits: ndarray) -> ndarray:
    powers = np.exp(logits - logits.max(1, keepdims=True))
    return powers / powers.sum(1, keepdims=True)


class NumpyLayers(Layers):
    """Good for one forward pass and one call of `gradients`."""

    def __init__(self) -> None:
        self.chain: list[Backward] = []
        self.totals: dict[int, ndarray] = {}

    def gradients(self, gradient: ndarray, weights: Sequence[ndarray]) -> list[ndarray]:
        while self.chain:
            gradient = self.chain.pop()(gradient)
        return [self.totals[id(w)] for w in weights]

    def _link(self, output: ndarray, backward: Backward) -> ndarray:
        self.chain.append(backward)
        return output

    def _weighted(
        self, output: ndarray, to_input: Backward, *to_weights: tuple[ndarray, Backward]
    ) -> ndarray:
        def backward(g: ndarray) -> ndarray:
            for w, to_weight in to_weights:
                earlier = self.totals.get(id(w))
                self.totals[id(w)] = to_weight(g) if earlier is None else earlier + to_weight(g)
            return to_input(g) if self.chain else g  # the data needs no gradient

        return self._link(output, backward)

    def zeros(self, shape: Shape) -> ndarray:
        return np.zeros(shape, np.float32)

    def reshape(self, x: ndarray, shape: Shape) -> ndarray:
        return self._link(x.reshape(shape), lambda g: g.reshape(x.shape))

    def join(self, inputs: ndarray, state: ndarray) -> ndarray:
        return self._link(np.concatenate([inputs, state], 1), lambda g: g[:, inputs.shape[1] :])

    def relu(self, x: ndarray) -> ndarray:
        return self._link(np.maximum(x, 0), lambda g: g * (x > 0))

    def sigmoid(self, x: ndarray) -> ndarray:
        y = 0.5 + 0.5 * np.tanh(0.5 * x)
        return self._link(y, lambda g: g * y * (1 - y))

    def tanh(self, x: ndarray) -> ndarray:
        y = np.tanh(x)
        return self._link(y, lambda g: g * (1 - y * y))

    def line(self, x: ndarray, w: ndarray, b: ndarray) -> ndarray:
        return self._weighted(w * x + b, lambda g: g * w, (w, x.dot), (b, np.sum))

    def dense(self, x: ndarray, w: ndarray, b: ndarray) -> ndarray:
        return self._weighted(x @ w + b, lambda g: g @ w.T, (w, x.T.dot), (b, lambda g: g.sum(0)))

    def dense_on_columns(self, x: ndarray, w: ndarray, b: ndarray) -> ndarray:
        to_weights = (w, lambda g: g @ x.T), (b, lambda g: g.sum(1, keepdims=True))
        return self._weighted(w @ x + b, w.T.dot, *to_weights)

    def conv(self, x: ndarray, w: ndarray, b: ndarray) -> ndarray:
        window, _, inputs, outputs = w.shape
        rows = patches(x, window)

        def to_input(g: ndarray) -> ndarray:
            flipped = w[::-1, ::-1].swapaxes(2, 3).reshape(-1, inputs)
            return (patches(g, window) @ flipped).reshape(x.shape)

        def to_filters(g: ndarray) -> ndarray:
            return (rows.T @ g.reshape(-1, outputs)).reshape(w.shape)

        y = (rows @ w.reshape(-1, outputs) + b).reshape(*x.shape[:3], outputs)
        return self._weighted(y, to_input, (w, to_filters), (b, lambda g: g.sum((0, 1, 2))))

    def max_pool(self, x: ndarray) -> ndarray:
        windows = x.reshape(pooling_windows(x.shape))
        peaks = windows.max((2, 4), keepdims=True)

        def backward(g: ndarray) -> ndarray:
            winners = (windows == peaks).astype(g.dtype)
            shares = g.reshape(peaks.shape) / winners.sum((2, 4), keepdims=True)
            return (winners * shares).reshape(x.shape)

        return self._link(peaks.squeeze((2, 4)), backward)

    def mean_squared_error(self, output: ndarray, y: ndarray) -> ndarray:
        return (output - y) * (2 / y.size)

    def l2_loss(self, output: ndarray, y: ndarray) -> ndarray:
        return output - y

    def cross_entropy(self, logits: ndarray, y: ndarray) -> ndarray:
        gradient = softmax(logits)
        gradient[np.arange(len(y)), y] -= 1
        return gradient / len(y)

    def clipped_cross_entropy(self, logits: ndarray, y: ndarray) -> ndarray:
        gradient, right = softmax(logits), (np.arange(len(y)), y)
        unclipped = gradient[right] >= CLIP
        gradient[right] -= 1
        return gradient * unclipped[:, None]
