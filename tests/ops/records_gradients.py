"""Records of the other differentiable functions, whose values the conformance cases hold."""

import numpy as np

import minitf as tf

from .records import below, changed, positive, real, record, regular, truth, unit, whole
from .records_math import every_segment, gram, rising

tm, tl, nn, image = tf.math, tf.linalg, tf.nn, tf.image
SAMPLED = ([2, 0], 0.5, 0.5)
BOXES = [[0.1, 0.2, 0.8, 0.9]]


def gradients(function, *operands):
    return record(function, None, *operands)


def complex_formula(x, y):
    z = tf.complex(x, y)
    w = tf.exp(z) * tm.conj(z) / (z + 5) + tf.cast(x, z.dtype)
    return tf.abs(w + 9), tm.angle(w + 9), tm.imag(w[:, None] @ w[None])


def on_ragged(values):
    x = tf.RaggedTensor.from_row_lengths(values, [2, 0, 3])
    scaled = x * tf.reduce_sum(x, 1, keepdims=True)
    return scaled.to_tensor(values[0]), tf.reduce_prod(x, 0), tf.concat([x, x[:, 1:]], 1).values


def on_sparse(values, dense):
    x, sparse = tf.SparseTensor([[0, 0], [0, 1], [2, 1]], values, [3, 2]), tf.sparse
    ids = x.with_values([1, 0, 1])
    return (
        sparse.sparse_dense_matmul(x, dense),
        sparse.to_dense(sparse.add(sparse.softmax(x), x * dense[:, 0])),
        nn.embedding_lookup_sparse(dense, ids, x.with_values(tf.exp(values)), "sqrtn"),
    )


RECORDS = {
    # Arithmetic
    "small powers": gradients(lambda x: [x**0, x**1, x**3, x ** [0.0, 1.0, 2.0]], "m3"),
    "truncatemod floats": gradients(tf.truncatemod, "w", positive("w")),
    "no nan": gradients(lambda x, y: [tm.multiply_no_nan(x, y), tm.xlog1py(x, y * y)], "w", "w"),
    "quotients": gradients(lambda x, y: [tm.xdivy(x, y), tm.reciprocal_no_nan(y)], "w", unit("w")),
    "polyval": gradients(lambda a, x: tm.polyval([a, 2, tf.scalar_mul(3, a)], x), "w", "w"),
    "gamma family": gradients(lambda x: [tm.lbeta(x), tm.polygamma(1, x)], positive("mn")),
    "quantiles": gradients(lambda x: [tm.ndtri(x), tm.erfcinv(x)], unit("n")),
    "complex formula": gradients(complex_formula, real("n", -1, 1), "n"),
    "activations": gradients(lambda x: [tm.log_sigmoid(x), nn.gelu(x, True), nn.crelu(x)], "w"),
    # Norms and statistics
    "vector norms": gradients(lambda x: [tf.norm(x, n, 1) for n in (1, 2, 3.5, np.inf)], "mN"),
    "matrix norms": gradients(lambda x: [tf.norm(x, n, [0, 1]) for n in (1, "fro", np.inf)], "mn"),
    "normalize": gradients(tl.normalize, "N"),
    "reduce_variance": gradients(tm.reduce_variance, "mN"),
    "weighted_moments": gradients(lambda x, w: nn.weighted_moments(x, [0], w), "Nn", unit("N1")),
    "clip_by_global_norm": gradients(lambda *xs: tf.clip_by_global_norm(xs, 1.7), "n", "mk"),
    "clip_by_value limits": gradients(tf.clip_by_value, "w", real("w", -2, -1), unit("w")),
    # Picking and placing
    "strided_slice": gradients(lambda x: tf.strided_slice(x, [0], [3], [2]), "Nn"),
    "pad symmetric": gradients(lambda x: tf.pad(x, [[2, 1]], "SYMMETRIC"), "N"),
    "boolean_mask": gradients(lambda x, mask: tf.boolean_mask(x, mask, 1), "mn", truth("n")),
    "scatter_nd": gradients(lambda i, x: tf.scatter_nd(i, x, [4]), whole("j1", 0, 4), "j"),
    "scatter repeats": gradients(tf.tensor_scatter_nd_update, "2k", whole("N1", 0, 2), "Nk"),
    "scatter min": gradients(tf.tensor_scatter_nd_min, "nk", below("n", "j1"), "jk"),
    "segment_min": gradients(tm.segment_min, "Nn", rising),
    **{
        function.__name__: gradients(
            lambda x, ids, function=function: function(x, ids, 3), "Nn", every_segment("N")
        )
        for function in (
            tm.unsorted_segment_max,
            tm.unsorted_segment_mean,
            tm.unsorted_segment_prod,
            tm.unsorted_segment_sqrt_n,
        )
    },
    "segment_prod of one": gradients(tm.segment_prod, "Nw", whole("N", 0, 1)),
    "embedding max_norm": gradients(
        lambda x, i: nn.embedding_lookup(x, i, 1.3), "nN", below("n", "j")
    ),
    # Matrices
    "diagonals": gradients(
        lambda x, d: [tl.set_diag(x, d), tl.tensor_diag(d), tl.tensor_diag_part(x), tl.adjoint(x)],
        "nn",
        "n",
    ),
    "positive definite": gradients(
        lambda x: [tl.logdet(gram(x)), tl.eigvalsh(gram(x)), tl.cholesky_solve(x + 9, x)],
        regular("nn"),
    ),
    "pinv with tied singular values": gradients(
        tl.pinv, changed(real("mn"), lambda x: np.eye(*x.shape))
    ),
    "lstsq with a penalty": gradients(lambda a, b: tl.lstsq(a, b, 0.5), "mn", "mk"),
    # Losses
    "weighted cross-entropy": gradients(
        nn.weighted_cross_entropy_with_logits, unit("w"), "w", positive("")
    ),
    "log_poisson_loss": gradients(lambda z, x: nn.log_poisson_loss(z, x, True), positive("w"), "w"),
    "compute_average_loss": gradients(nn.compute_average_loss, "m", "m"),
    "sampled_softmax_loss": gradients(
        lambda *xs: nn.sampled_softmax_loss(*xs, 2, 3, sampled_values=SAMPLED),
        "3k",
        "3",
        whole("m1", 0, 3),
        "mk",
    ),
    # Convolution and pooling
    "separable_conv2d": gradients(
        lambda *xs: nn.separable_conv2d(*xs, [1] * 4, "SAME"), "1HW2", "2221", "112n"
    ),
    "atrous_conv2d": gradients(lambda x, w: nn.atrous_conv2d(x, w, 2, "SAME"), "1HWk", "22kn"),
    "atrous_conv2d_transpose": gradients(
        lambda x, w: nn.atrous_conv2d_transpose(x, w, [1, 4, 4, 2], 2, "SAME"), "144k", "222k"
    ),
    "conv1d_transpose": gradients(
        lambda x, w: nn.conv1d_transpose(x, w, [1, 6, 2], 2), "13k", "32k"
    ),
    "pools in 1d": gradients(
        lambda x: [nn.avg_pool1d(x, 2, 1, "SAME"), nn.max_pool1d(x, 2, 2, "VALID")], "bWk"
    ),
    "avg_pool3d": gradients(lambda x: nn.avg_pool3d(x, 2, 2, "SAME"), "13HWk"),
    "extract_patches": gradients(
        lambda x: image.extract_patches(x, [1, 2, 2, 1], [1] * 4, [1] * 4, "VALID"), "1HWk"
    ),
    # Images
    "colours": gradients(
        lambda x: [
            image.grayscale_to_rgb(image.rgb_to_grayscale(x)),
            image.yuv_to_rgb(image.rgb_to_yuv(x) ** 2),
            image.adjust_brightness(x, 0.1),
            image.adjust_contrast(x, 1.5),
            image.adjust_gamma(x, 1.5),
            image.adjust_hue(x, 0.1),
            image.adjust_saturation(x, 0.5),
        ],
        unit("mn3"),
    ),
    "neighbours": gradients(
        lambda x: [image.total_variation(x), image.image_gradients(x), image.sobel_edges(x)], "1HWk"
    ),
    "crops": gradients(
        lambda x: [image.central_crop(x, 0.5), image.crop_and_resize(x, BOXES, [0], [2, 3])], "1HWk"
    ),
    "resize_with_pad": gradients(lambda x: image.resize_with_pad(x, 4, 5, "bicubic"), "HWk"),
    "likeness": gradients(
        lambda a, b: [image.psnr(a, b, 1), image.ssim(a, b, 1, 2)], unit("HW1"), unit("HW1")
    ),
    # Signals, and the values of ragged and sparse tensors
    "fourier": gradients(
        lambda x: [
            tf.signal.irfft(tf.signal.rfft(x, [5]) ** 2, [5]),
            tf.signal.irfft(tf.signal.ifft(tf.signal.fft2d(tf.complex(x, x * x)) ** 2) / 99),
        ],
        "2N",
    ),
    "stft": gradients(
        lambda x: tf.signal.inverse_stft(tf.signal.stft(x, 4, 2, pad_end=True) ** 2, 4, 2), "bN"
    ),
    "ragged": gradients(on_ragged, "5n"),
    "sparse": gradients(on_sparse, "3", "2n"),
    # Random values, as functions of their parameters
    "reparameterised": gradients(
        lambda x, y: [
            tf.random.stateless_normal([3], [1, 2], x, y, x.dtype),
            tf.random.stateless_uniform([3], [1, 2], x, y, x.dtype),
        ],
        "3",
        "3",
    ),
}
