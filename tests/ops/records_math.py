"""Records of arithmetic, logic, reductions, segments and linear algebra."""

import math
import operator

import numpy as np

import minitf as tf

from .records import changed, positive, real, record, regular, truth, unit, whole

tm, tl, nl = tf.math, tf.linalg, np.linalg


def each(function):
    return np.vectorize(function, otypes=[float])


def slope(function, step=1e-5):
    return lambda x: (function(x + step) - function(x - step)) / (2 * step)


def transposed(x):
    return np.swapaxes(x, -1, -2)


def by_segment(reduce, empty, count=None):
    def reference(x, ids):
        groups = [x[ids == number] for number in range(count or ids.max() + 1)]
        return np.array([reduce(g, 0) if len(g) else np.full(x.shape[1:], empty) for g in groups])

    return reference


def unsorted(function):
    return lambda x, ids: function(x, ids, 3)


def every_segment(shape):
    """Ids from -1 to 2, in which 0, 1 and 2 all occur."""
    return changed(whole(shape, -1, 3), lambda ids: np.append(ids[3:], np.int32([2, 0, 1])))


def gram(x):
    return tf.matmul(x, x, transpose_b=True)


def svd_again(x):
    """The singular values, and a product of the vectors that their signs cannot change."""
    s, u, v = tl.svd(x)
    return s, tf.matmul(u, v, transpose_b=True)


def numpy_svd_again(x):
    u, s, vt = nl.svd(x, full_matrices=False)
    return s, u @ vt


def up_to_sign(values, vectors):
    return values, vectors * vectors


rising = changed(whole("N", 0, 4), np.sort)

RECORDS = {
    # Elementwise
    "add": record(tf.add, np.add, "m1w", "nw"),
    "subtract": record(tf.subtract, np.subtract, "mw", "m1"),
    "multiply": record(tf.multiply, np.multiply, "mw", ""),
    "divide": record(tf.divide, np.divide, "mw", positive("w")),
    "divide integers": record(tf.divide, np.divide, whole("w"), whole("w", 1)),
    "divide_no_nan": record(tm.divide_no_nan, np.divide, "w", positive("w")),
    "floordiv": record(operator.floordiv, operator.floordiv, whole("w"), whole("w", 1)),
    "floormod": record(operator.mod, np.mod, "w", positive("w")),
    "truncatemod": record(tf.truncatemod, np.fmod, whole("w"), whole("w", 1)),
    "pow": record(tf.pow, np.power, positive("w"), "w"),
    "pow integers": record(tf.pow, np.power, whole("w"), whole("w", 0, 4)),
    "squared_difference": record(tm.squared_difference, lambda x, y: (x - y) ** 2, "mw", "w"),
    "maximum": record(tf.maximum, np.maximum, "mw", "w"),
    "minimum": record(tf.minimum, np.minimum, "mw", "w"),
    "clip_by_value": record(lambda x: tf.clip_by_value(x, -1, 1), lambda x: x.clip(-1, 1), "w"),
    "add_n": record(lambda *xs: tf.add_n(xs), lambda *xs: sum(xs), "w", "w", "w"),
    "atan2": record(tf.atan2, np.arctan2, "w", positive("w")),
    "xlogy": record(tm.xlogy, lambda x, y: x * np.log(y), "w", positive("w")),
    "negative": record(tf.negative, np.negative, "w"),
    "abs": record(tf.abs, np.abs, "w"),
    "sign": record(tf.sign, np.sign, "w"),
    "square": record(tf.square, np.square, "w"),
    "floor": record(tf.floor, np.floor, "w"),
    "ceil": record(tm.ceil, np.ceil, "w"),
    "round": record(tf.round, np.round, "w"),
    "reciprocal": record(tm.reciprocal, np.reciprocal, positive("w")),
    "sqrt": record(tf.sqrt, np.sqrt, positive("w")),
    "rsqrt": record(tm.rsqrt, lambda x: x**-0.5, positive("w")),
    "exp": record(tf.exp, np.exp, "w"),
    "expm1": record(tm.expm1, np.expm1, "w"),
    "log": record(tm.log, np.log, positive("w")),
    "log1p": record(tm.log1p, np.log1p, positive("w")),
    "sigmoid": record(tf.sigmoid, lambda x: 1 / (1 + np.exp(-x)), "w"),
    "tanh": record(tf.tanh, np.tanh, "w"),
    "sin": record(tf.sin, np.sin, "w"),
    "cos": record(tf.cos, np.cos, "w"),
    "tan": record(tf.tan, np.tan, unit("w")),
    "asin": record(tf.asin, np.arcsin, unit("w")),
    "acos": record(tf.acos, np.arccos, unit("w")),
    "atan": record(tf.atan, np.arctan, "w"),
    "sinh": record(tf.sinh, np.sinh, "w"),
    "cosh": record(tf.cosh, np.cosh, "w"),
    "asinh": record(tf.asinh, np.arcsinh, "w"),
    "acosh": record(tf.acosh, np.arccosh, real("w", 1.2, 5)),
    "atanh": record(tf.atanh, np.arctanh, unit("w")),
    "erf": record(tm.erf, each(math.erf), real("w", -4, 4)),
    "erfc": record(tm.erfc, each(math.erfc), real("w", -4, 4)),
    "erfinv": record(lambda x: tm.erf(tm.erfinv(x)), np.copy, unit("n")),
    "lgamma": record(tm.lgamma, each(math.lgamma), positive("n")),
    "digamma": record(tm.digamma, slope(each(math.lgamma)), real("n", -0.8, -0.2)),
    # Logic and representation
    "comparisons": record(
        lambda x, y: [x < y, x <= y, x > y, x >= y, tf.equal(x, y), tf.not_equal(x, y)],
        lambda x, y: [x < y, x <= y, x > y, x >= y, x == y, x != y],
        whole("mw"),
        whole("w"),
    ),
    "logic": record(
        lambda x, y: [
            tf.logical_and(x, y),
            tf.logical_or(x, y),
            tm.logical_xor(x, tf.logical_not(y)),
        ],
        lambda x, y: [x & y, x | y, x ^ ~y],
        truth("w"),
        truth("w"),
    ),
    "bits": record(
        lambda x, y: [
            x & y,
            x | y,
            x ^ ~y,
            tf.bitwise.left_shift(x, y),
            tf.bitwise.right_shift(x, y),
        ],
        lambda x, y: [x & y, x | y, x ^ ~y, x << y, x >> y],
        whole("w"),
        whole("w", 0),
    ),
    "special values": record(
        lambda x: [tm.is_nan(x), tm.is_inf(x), tm.is_finite(x)],
        lambda x: [np.isnan(x), np.isinf(x), np.isfinite(x)],
        changed(whole("w", 0, 4), np.array([np.nan, np.inf, -np.inf, 1]).take),
    ),
    "select": record(tf.where, np.where, truth("m1"), "mw", "w"),
    "cast": record(lambda x: tf.cast(x * 9, tf.int32), lambda x: (x * 9).astype(int), "w"),
    "bitcast": record(
        lambda x: tf.bitcast(x, tf.uint8), lambda x: x[:, None].view("u1"), whole("n")
    ),
    "complex": record(
        lambda x, y: [tm.real(tf.complex(x, y)), tm.imag(tm.conj(tf.complex(x, y)))],
        lambda x, y: [x, -y],
        "n",
        "n",
    ),
    # Reductions
    "reduce_sum": record(lambda x: tf.reduce_sum(x, [0, -1]), lambda x: x.sum((0, -1)), "mnw"),
    "reduce_mean": record(
        lambda x: tf.reduce_mean(x, 1, True), lambda x: x.mean(1)[:, None], "mnw"
    ),
    "reduce_mean integers": record(tf.reduce_mean, lambda x: int(x.mean()), whole("w")),
    "reduce_prod": record(lambda x: tf.reduce_prod(x, 1), lambda x: x.prod(1), "mn"),
    "reduce_max": record(lambda x: tf.reduce_max(x, 0), lambda x: x.max(0), "mw"),
    "reduce_min": record(tf.reduce_min, np.min, "mw"),
    "reduce_all": record(lambda x: tf.reduce_all(x, 1), lambda x: x.all(1), truth("wn")),
    "reduce_any": record(lambda x: tf.reduce_any(x, 0), lambda x: x.any(0), truth("nw")),
    "argmax": record(lambda x: tf.argmax(x, 1), lambda x: x.argmax(1), "mw"),
    "argmin": record(tf.argmin, lambda x: x.argmin(0), whole("wn")),
    "reduce_std": record(lambda x: tm.reduce_std(x, 1), lambda x: x.std(1), "mN"),
    "logsumexp": record(
        lambda x: tf.reduce_logsumexp(x, 1), lambda x: np.log(np.exp(x).sum(1)), "mw"
    ),
    "count_nonzero": record(tm.count_nonzero, np.count_nonzero, whole("mw", 0, 2)),
    "norm": record(lambda x: tf.norm(x, 3, 1), lambda x: nl.norm(x, 3, 1), "mN"),
    "spectral norm": record(
        lambda x: tf.norm(x, 2, [0, 1]), lambda x: nl.norm(x, 2), regular("mn")
    ),
    "clip_by_norm": record(
        lambda x: tf.clip_by_norm(x, 2), lambda x: x / max(nl.norm(x) / 2, 1), "mn"
    ),
    "global_norm": record(lambda *xs: tl.global_norm(xs), lambda x, y: math.hypot(*x, y), "n", ""),
    "cumsum": record(lambda x: tf.cumsum(x, 1, exclusive=True), lambda x: x.cumsum(1) - x, "mn"),
    "cumprod": record(
        lambda x: tm.cumprod(x, reverse=True), lambda x: x[::-1].cumprod(0)[::-1], "mn"
    ),
    # Segments
    "segment_sum": record(tm.segment_sum, by_segment(np.sum, 0.0), "Nn", rising),
    "segment_mean": record(tm.segment_mean, by_segment(np.mean, 0.0), "Nn", rising),
    "segment_max": record(tm.segment_max, by_segment(np.max, 0.0), "Nn", rising),
    "segment_prod": record(tm.segment_prod, by_segment(np.prod, 1.0), "Nn", rising),
    "unsorted_segment_sum": record(
        unsorted(tm.unsorted_segment_sum), by_segment(np.sum, 0.0, 3), "Nn", whole("N", -1, 3)
    ),
    "unsorted_segment_min": record(
        unsorted(tm.unsorted_segment_min), by_segment(np.min, None, 3), "Nn", every_segment("N")
    ),
    "bincount": record(tm.bincount, np.bincount, whole("w", 0), "w"),
    "confusion_matrix": record(
        lambda x, y: tm.confusion_matrix(x, y, 3),
        lambda x, y: np.bincount(3 * x + y, minlength=9).reshape(3, 3),
        whole("w", 0, 3),
        whole("w", 0, 3),
    ),
    # Products
    "matmul": record(tf.matmul, np.matmul, "mk", "kw"),
    "matmul transposed": record(
        lambda a, b: tf.matmul(a, b, True, True), lambda a, b: a.T @ b.T, "km", "wk"
    ),
    "matmul stacks": record(tf.matmul, np.matmul, "b1mk", "jkn"),
    "matmul stack by matrix": record(tf.matmul, np.matmul, "bmk", "kn"),
    "matmul integers": record(tf.matmul, np.matmul, whole("mk"), whole("kn")),
    "matvec": record(tl.matvec, np.matmul, "bmk", "k"),
    "tensordot": record(lambda a, b: tf.tensordot(a, b, 2), np.tensordot, "mjk", "jkn"),
    **{
        f"einsum {equation}": record(
            lambda *xs, equation=equation: tf.einsum(equation, *xs),
            lambda *xs, equation=equation: np.einsum(equation, *xs),
            *equation.partition("->")[0].replace("...", "b").split(","),
        )
        for equation in ("iij->j", "...mk,nk->...nm", "bi,ijk,bj->kb", "ij,k")
    },
    # Matrices
    "diag": record(lambda x: tl.diag(x, k=-1), lambda x: np.diag(x, -1), "n"),
    "diag_part": record(tl.diag_part, lambda x: x.diagonal(0, 1, 2), "bmn"),
    "band_part": record(lambda x: tl.band_part(x, -1, 1), lambda x: np.tril(x, 1), "bmn"),
    "trace": record(tl.trace, np.trace, "nn"),
    "eye": record(lambda x: tf.eye(tf.size(x), 2), lambda x: np.eye(x.size, 2), "n"),
    "cross": record(tl.cross, np.cross, "n3", "n3"),
    "inv": record(tl.inv, nl.inv, regular("bnn")),
    "det": record(tl.det, nl.det, regular("bnn")),
    "slogdet": record(lambda x: tuple(tl.slogdet(x)), nl.slogdet, regular("bnn")),
    "solve": record(tl.solve, nl.solve, regular("nn"), "bnk"),
    "triangular_solve": record(
        tl.triangular_solve, lambda a, b: nl.solve(np.tril(a), b), real("nn", 1, 2), "nk"
    ),
    "cholesky": record(
        lambda x: tl.cholesky(gram(x)), lambda x: nl.cholesky(x @ transposed(x)), regular("bnn")
    ),
    "eigh": record(
        lambda x: up_to_sign(*tl.eigh(gram(x))),
        lambda x: up_to_sign(*nl.eigh(x @ x.T)),
        regular("nn"),
    ),
    "eigvals": record(
        lambda x: tm.real(tl.eigvals(gram(tf.cast(x, tf.float64)))),
        lambda x: nl.eigvalsh(x @ x.T),
        whole("nn"),
    ),
    "svd": record(svd_again, numpy_svd_again, regular("bmn")),
    "qr": record(tl.qr, nl.qr, changed(real("mn"), lambda x: x + 9 * np.eye(*x.shape))),
    "pinv": record(tl.pinv, nl.pinv, regular("mn")),
    "lstsq": record(tl.lstsq, lambda a, b: nl.pinv(a) @ b, regular("mn"), "mk"),
}
