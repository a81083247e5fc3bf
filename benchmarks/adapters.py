"""The few layers and losses that the models need, as each library spells them best.

Images are NHWC and filters HWIO everywhere. Convolutions keep the size and pooling halves it.
"""

from abc import ABC, abstractmethod
from types import ModuleType
from typing import Any

Tensor = Any  # each library's own
Shape = tuple[int, ...]
CLIP = 1e-9


class Layers(ABC):
    """Operators serve every library. A subclass adds `relu`, `sigmoid`, `tanh` and the rest."""

    relu: Any
    sigmoid: Any
    tanh: Any
    zeros: Any
    reshape: Any

    def line(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return w * x + b

    def dense(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return x @ w + b

    def dense_on_columns(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return w @ x + b

    def mean_squared_error(self, output: Tensor, y: Tensor) -> Tensor:
        return ((output - y) ** 2).mean()

    def l2_loss(self, output: Tensor, y: Tensor) -> Tensor:
        return ((output - y) ** 2).sum() / 2

    @abstractmethod
    def join(self, inputs: Tensor, state: Tensor) -> Tensor:
        """The two side by side."""

    @abstractmethod
    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor: ...

    @abstractmethod
    def max_pool(self, x: Tensor) -> Tensor: ...

    @abstractmethod
    def cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        """The mean over the batch, for integer labels."""

    @abstractmethod
    def clipped_cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        """The course's loss: the sum over the batch of -log(clip(softmax))."""


class TensorFlowLayers(Layers):
    """For minitf and TensorFlow, in either era."""

    def __init__(self, tf: ModuleType) -> None:
        self.tf = tf
        self.relu, self.sigmoid, self.tanh = tf.nn.relu, tf.sigmoid, tf.tanh
        self.zeros, self.reshape = tf.zeros, tf.reshape

    def mean_squared_error(self, output: Tensor, y: Tensor) -> Tensor:
        return self.tf.reduce_mean(self.tf.square(output - y))

    def l2_loss(self, output: Tensor, y: Tensor) -> Tensor:
        return self.tf.nn.l2_loss(output - y)

    def join(self, inputs: Tensor, state: Tensor) -> Tensor:
        return self.tf.concat([inputs, state], 1)

    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.tf.nn.bias_add(self.tf.nn.conv2d(x, w, [1, 1, 1, 1], "SAME"), b)

    def max_pool(self, x: Tensor) -> Tensor:
        return self.tf.nn.max_pool(x, [1, 2, 2, 1], [1, 2, 2, 1], "SAME")

    def cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        losses = self.tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits)
        return self.tf.reduce_mean(losses)

    def clipped_cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        tf = self.tf
        probabilities = tf.clip_by_value(tf.nn.softmax(logits), CLIP, 1.0)
        return -tf.reduce_sum(tf.one_hot(y, logits.shape[1]) * tf.math.log(probabilities))


class TorchLayers(Layers):
    """NHWC seen through a permutation is PyTorch's channels-last layout, so nothing is copied."""

    def __init__(self, torch: ModuleType) -> None:
        self.torch, self.functional = torch, torch.nn.functional
        self.relu, self.sigmoid, self.tanh = torch.relu, torch.sigmoid, torch.tanh
        self.zeros, self.reshape = torch.zeros, torch.reshape

    def dense(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.torch.addmm(b, x, w)

    def dense_on_columns(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        return self.torch.addmm(b, w, x)

    def mean_squared_error(self, output: Tensor, y: Tensor) -> Tensor:
        return self.functional.mse_loss(output, y)

    def join(self, inputs: Tensor, state: Tensor) -> Tensor:
        return self.torch.cat([inputs, state], 1)

    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        x, filters = x.permute(0, 3, 1, 2), w.permute(3, 2, 0, 1)
        return self.torch.conv2d(x, filters, b, padding=len(w) // 2).permute(0, 2, 3, 1)

    def max_pool(self, x: Tensor) -> Tensor:
        return self.functional.max_pool2d(x.permute(0, 3, 1, 2), 2).permute(0, 2, 3, 1)

    def cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        return self.functional.cross_entropy(logits, y)

    def clipped_cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        logs = logits.softmax(1).clamp(CLIP, 1.0).log()
        return -(self.functional.one_hot(y, logits.shape[1]) * logs).sum()


class JaxLayers(Layers):
    def __init__(self, jax: ModuleType) -> None:
        self.jax = jax
        self.relu, self.sigmoid, self.tanh = jax.nn.relu, jax.nn.sigmoid, jax.numpy.tanh
        self.zeros, self.reshape = jax.numpy.zeros, jax.numpy.reshape

    def join(self, inputs: Tensor, state: Tensor) -> Tensor:
        return self.jax.numpy.concatenate([inputs, state], 1)

    def conv(self, x: Tensor, w: Tensor, b: Tensor) -> Tensor:
        layout = ("NHWC", "HWIO", "NHWC")
        return self.jax.lax.conv_general_dilated(x, w, (1, 1), "SAME", dimension_numbers=layout) + b

    def max_pool(self, x: Tensor) -> Tensor:
        # On a CPU this has a faster gradient than `lax.reduce_window`.
        return x.reshape(pooling_windows(x.shape)).max((2, 4))

    def cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        nn = self.jax.nn
        return -(nn.one_hot(y, logits.shape[1]) * nn.log_softmax(logits)).sum() / len(y)

    def clipped_cross_entropy(self, logits: Tensor, y: Tensor) -> Tensor:
        logs = self.jax.numpy.log(self.jax.nn.softmax(logits).clip(CLIP, 1.0))
        return -(self.jax.nn.one_hot(y, logits.shape[1]) * logs).sum()


def pooling_windows(shape: Shape) -> Shape:
    """The shape that puts each 2x2 window of a batch of images on axes 2 and 4."""
    batch, height, width, channels = shape
    return batch, height // 2, 2, width // 2, 2, channels
