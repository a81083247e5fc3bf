"""Records of activations, losses, convolutions, pooling and images."""

import colorsys
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import minitf as tf

from .records import below, changed, positive, real, record, unit, whole

nn = tf.nn


def softmax(x, axis=-1):
    return np.exp(x) / np.exp(x).sum(axis, keepdims=True)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(x))


def windows(x, size, stride=1, same=False, fill=0.0):
    """Every window of a batch of images, as (batch, row, column, channel, height, width)."""
    if same:
        missing = [max((-(-n // stride) - 1) * stride + size - n, 0) for n in x.shape[1:3]]
        margins = [(0, 0), *((n // 2, n - n // 2) for n in missing), (0, 0)]
        x = np.pad(x, margins, constant_values=fill)
    return sliding_window_view(x, (size, size), (1, 2))[:, ::stride, ::stride]


def convolve(x, filters, **how):
    return np.einsum("bijchw,hwco->bijo", windows(x, len(filters), **how), filters)


def convolve_apart(x, filters):
    y = np.einsum("bijchw,hwcm->bijcm", windows(x, 2, stride=2, same=True), filters)
    return y.reshape(*y.shape[:3], -1)


def convolve_transposed(x, filters):
    """With a stride as long as the filters, each pixel becomes a block of its own."""
    return np.einsum("bijc,hwoc->bihjwo", x, filters).reshape(len(x), 4, 6, -1)


def local_response(x):
    squares = np.pad(x * x, [(0, 0)] * 3 + [(1, 1)])
    return x / np.sqrt(1 + sliding_window_view(squares, 3, -1).sum(-1))


def bilinear(x, size):
    for axis, new in enumerate(size):
        old = x.shape[axis]
        places = (np.arange(new) + 0.5) * old / new - 0.5
        x = np.apply_along_axis(
            lambda row, at: np.interp(at, range(len(row)), row), axis, x, places
        )
    return x


def by_pixel(function):
    return lambda x: np.array([function(*pixel) for pixel in x])


def standardised(x):
    return (x - x.mean()) / max(x.std(), x.size**-0.5)


def nce(weights, biases, labels, x):
    logits = x @ weights.T + biases - np.log(0.5)
    true = np.take_along_axis(logits, labels, 1)[:, 0]
    return -np.log(sigmoid(true)) - np.log(sigmoid(-logits[:, [2, 0]])).sum(1)


SAMPLED = ([2, 0], 0.5, 0.5)

RECORDS = {
    # Activations
    "relu": record(nn.relu, lambda x: x.clip(0), "mw"),
    "relu6": record(nn.relu6, lambda x: x.clip(0, 6), real("w", -4, 10)),
    "leaky_relu": record(nn.leaky_relu, lambda x, alpha: np.maximum(x, alpha * x), "w", unit("")),
    "elu": record(nn.elu, elu, "w"),
    "selu": record(nn.selu, lambda x: 1.050701 * elu(x, 1.673263), "w"),
    "softplus": record(nn.softplus, lambda x: np.log(1 + np.exp(x)), real("w", -9, 9)),
    "softsign": record(nn.softsign, lambda x: x / (1 + abs(x)), "w"),
    "silu": record(nn.silu, lambda x: x * sigmoid(x), "w"),
    "gelu": record(nn.gelu, lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2, "w"),
    "softmax": record(nn.softmax, softmax, "mw"),
    "log_softmax": record(lambda x: nn.log_softmax(x, 0), lambda x: np.log(softmax(x, 0)), "wn"),
    # Losses and normalisation
    "softmax cross-entropy": record(
        lambda z, x: nn.softmax_cross_entropy_with_logits(nn.softmax(z), x),
        lambda z, x: -(softmax(z) * np.log(softmax(x))).sum(1),
        "mw",
        "mw",
    ),
    "sparse cross-entropy": record(
        nn.sparse_softmax_cross_entropy_with_logits,
        lambda i, x: -np.log(softmax(x))[range(len(i)), i],
        below("w", "m"),
        "mw",
    ),
    "sigmoid cross-entropy": record(
        nn.sigmoid_cross_entropy_with_logits,
        lambda z, x: -z * np.log(sigmoid(x)) - (1 - z) * np.log(sigmoid(-x)),
        unit("mw"),
        "mw",
    ),
    "nce_loss": record(
        lambda *xs: nn.nce_loss(*xs, 2, 3, sampled_values=SAMPLED),
        nce,
        "3k",
        "3",
        whole("m1", 0, 3),
        "mk",
    ),
    "l2_loss": record(nn.l2_loss, lambda x: (x * x).sum() / 2, "mn"),
    "bias_add": record(nn.bias_add, np.add, "mnw", "w"),
    "embedding_lookup": record(nn.embedding_lookup, lambda x, i: x[i], "nw", below("n", "jk")),
    "moments": record(lambda x: nn.moments(x, [0]), lambda x: (x.mean(0), x.var(0)), "Nw"),
    "batch_normalization": record(
        lambda *xs: nn.batch_normalization(*xs, 0.1),
        lambda x, mean, variance, offset, scale: (
            (x - mean) / np.sqrt(variance + 0.1) * scale + offset
        ),
        "mw",
        "w",
        positive("w"),
        "w",
        "w",
    ),
    "l2_normalize": record(nn.l2_normalize, lambda x: x / np.linalg.norm(x), "N"),
    "lrn": record(lambda x: nn.lrn(x, 1), local_response, "1mnN"),
    # Convolution and pooling
    "conv2d": record(lambda x, w: nn.conv2d(x, w, 1, "VALID"), convolve, "bHWk", "33kn"),
    "conv2d strided": record(
        lambda x, w: nn.conv2d(x, w, 2, "SAME"),
        lambda x, w: convolve(x, w, stride=2, same=True),
        "bHWk",
        "33kn",
    ),
    "conv1d": record(
        lambda x, w: nn.conv1d(x, w, 1, "VALID"),
        lambda x, w: x[:, :-1] @ w[0] + x[:, 1:] @ w[1],
        "bWk",
        "2kn",
    ),
    "conv2d_transpose": record(
        lambda x, w: nn.conv2d_transpose(x, w, [tf.shape(x)[0], 4, 6, 2], 2),
        convolve_transposed,
        "b23k",
        "222k",
    ),
    "conv3d": record(
        lambda x, w: nn.conv3d(x, w, 1, "VALID")[:, 0],
        lambda x, w: convolve(x[:, 0], w[0]) + convolve(x[:, 1], w[1]),
        "b2HWk",
        "222kn",
    ),
    "depthwise_conv2d": record(
        lambda x, w: nn.depthwise_conv2d(x, w, 2, "SAME"), convolve_apart, "bHWk", "22kn"
    ),
    "max_pool": record(
        lambda x: nn.max_pool(x, 3, 2, "SAME"),
        lambda x: windows(x, 3, 2, True, -np.inf).max((4, 5)),
        "bHWk",
    ),
    "avg_pool": record(
        lambda x: nn.avg_pool(x, 3, 2, "SAME"),
        lambda x: np.nanmean(windows(x, 3, 2, True, np.nan), (4, 5)),
        "bHWk",
    ),
    "max_pool3d": record(
        lambda x: nn.max_pool3d(x, 2, 1, "VALID")[:, 0],
        lambda x: windows(x.max(1), 2).max((4, 5)),
        "b2HWk",
    ),
    "blocks": record(lambda x: nn.depth_to_space(nn.space_to_depth(x, 2), 2), np.copy, "b24k"),
    # Images
    "resize": record(lambda x: tf.image.resize(x, [4, 7]), lambda x: bilinear(x, [4, 7]), "HWk"),
    "resize nearest": record(
        lambda x: tf.image.resize(x, 2 * tf.shape(x)[1:3], "nearest"),
        lambda x: x.repeat(2, 1).repeat(2, 2),
        "bmnk",
    ),
    "standardization": record(tf.image.per_image_standardization, standardised, "HWk"),
    "rot90": record(tf.image.rot90, np.rot90, "mnk"),
    "crop or pad": record(
        lambda x: tf.image.resize_with_crop_or_pad(x, 1, 4),
        lambda x: np.pad(x[(len(x) - 1) // 2][None], [(0, 0), (1, 1), (0, 0)]),
        "H2k",
    ),
    "rgb_to_hsv": record(tf.image.rgb_to_hsv, by_pixel(colorsys.rgb_to_hsv), unit("n3")),
    "hsv_to_rgb": record(tf.image.hsv_to_rgb, by_pixel(colorsys.hsv_to_rgb), unit("n3")),
    "non_max_suppression": record(
        lambda boxes, scores: tf.image.non_max_suppression(boxes, scores, 3, 1.0),
        lambda boxes, scores: np.argsort(-scores)[:3],
        "N4",
        "N",
    ),
    "png": record(
        lambda x: tf.io.decode_png(tf.io.encode_png(x)),
        np.copy,
        changed(whole("HWk", 0, 256), np.uint8),
    ),
    "check_numerics": record(lambda x: tf.debugging.check_numerics(x, "x"), np.copy, "n"),
}
