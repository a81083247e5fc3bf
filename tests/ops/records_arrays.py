"""Records of the ops that move values, and of strings."""

import numpy as np

import minitf as tf
from minitf.ops import scattering

from .records import Operand, below, changed, positive, record, truth, whole

MARGINS = [[1, 2], [0, 1]]


def both(function, *operands):
    """For what is written alike for tensors and for arrays."""
    return record(function, function, *operands)


def scattered(at):
    def reference(x, indices, updates):
        x = x.copy()
        at(x, tuple(indices.T), updates)
        return x

    return reference


def numpy_unique(x):
    values = list(dict.fromkeys(x))
    return np.array(values), np.array([values.index(each) for each in x])


def text(shape):
    words = np.array([b" 1.5", b"20 ", b"-3e1"], object)
    return changed(whole(shape, 0, 3), lambda picks: words[picks, ...])


def each(function):
    return np.vectorize(function, otypes=[object])


def permutation(shape):
    return Operand(shape, lambda rng, shape, sizes: rng.permutation(shape[0]).reshape(shape))


RECORDS = {
    # Shapes
    "identity": record(tf.identity, np.copy, "mn"),
    "stop_gradient": record(tf.stop_gradient, np.copy, whole("n")),
    "ensure_shape": record(lambda x: tf.ensure_shape(x, [None, 2]), np.copy, "m2"),
    "reshape": record(lambda x: tf.reshape(x, [2, -1]), lambda x: x.reshape(2, -1), "m2n"),
    "expand_dims": record(lambda x: tf.expand_dims(x, -2), lambda x: x[:, None], "mn"),
    "squeeze": record(lambda x: tf.squeeze(x, 1), lambda x: x[:, 0], "m1n"),
    "transpose": record(
        lambda x: tf.transpose(x, [2, 0, 1]), lambda x: x.transpose(2, 0, 1), "mnw"
    ),
    "transpose by a tensor": record(tf.transpose, np.transpose, "mnk", permutation("3")),
    "broadcast_to": record(
        lambda x, y: tf.broadcast_to(x, tf.shape(y)), lambda x, y: x + 0 * y, "m1", "kmw"
    ),
    "shape": record(
        lambda x: [tf.shape(x), tf.size(x), tf.rank(x)],
        lambda x: [np.array(x.shape), x.size, 2],
        "mn",
    ),
    "fill": record(
        lambda x, n: tf.fill([n, 2], x), lambda x, n: np.full([n, 2], x), "", whole("", 0)
    ),
    "range": record(tf.range, np.arange, whole("", -3, 0), whole("", 0), whole("", 1, 3)),
    "linspace": record(tf.linspace, np.linspace, "n", "n", whole("", 1)),
    "meshgrid": record(tf.meshgrid, np.meshgrid, "m", "n"),
    # Slicing and joining
    "slices": both(lambda x: x[1:, None, ..., ::-2], "Nmw"),
    "index": both(lambda x, i: x[:, i], "mn", below("n", "")),
    "slice": record(lambda x: tf.slice(x, [1, 0], [2, -1]), lambda x: x[1:3], "Nn"),
    "reverse": record(lambda x: tf.reverse(x, [0, -1]), np.flip, "mw"),
    "roll": record(lambda x, n: tf.roll(x, n, 1), lambda x, n: np.roll(x, n, 1), "mN", whole("")),
    "tile": record(lambda x: tf.tile(x, [2, 3]), lambda x: np.tile(x, [2, 3]), "mn"),
    "repeat": record(lambda x: tf.repeat(x, 2, 1), lambda x: x.repeat(2, 1), "mn"),
    "repeat by counts": record(
        lambda x, n: tf.repeat(x, n, 0), lambda x, n: x.repeat(n, 0), "Nn", whole("N", 0, 3)
    ),
    "pad": record(lambda x: tf.pad(x, MARGINS), lambda x: np.pad(x, MARGINS), "mn"),
    "pad by a tensor": record(
        lambda x, n: tf.pad(x, n, constant_values=7),
        lambda x, n: np.pad(x, n, constant_values=7),
        "mn",
        whole("22", 0, 3),
    ),
    "pad reflect": record(
        lambda x: tf.pad(x, MARGINS, "REFLECT"), lambda x: np.pad(x, MARGINS, "reflect"), "HW"
    ),
    "concat": record(lambda *xs: tf.concat(xs, 1), lambda *xs: np.concatenate(xs, 1), "mn", "mw"),
    "split": record(lambda x: tf.split(x, [1, -1], 1), lambda x: np.split(x, [1], 1), "mN"),
    "stack": record(lambda *xs: tf.stack(xs, 1), lambda *xs: np.stack(xs, 1), "mn", "mn"),
    "unstack": record(lambda x: tf.unstack(x, axis=1), lambda x: list(x.T), "m3"),
    "reverse_sequence": record(
        lambda x, lengths: tf.reverse_sequence(x, lengths, 1),
        lambda x, lengths: np.array([[*row[:n][::-1], *row[n:]] for row, n in zip(x, lengths)]),
        "mN",
        below("N", "m"),
    ),
    # Picking and placing
    "gather": record(tf.gather, lambda x, i: x[i], "nw", below("n", "jk")),
    "gather columns": record(
        lambda x, i: tf.gather(x, i, axis=1), lambda x, i: x[:, i], "mnk", below("n", "j")
    ),
    "gather by row": record(
        lambda x, i: tf.gather(x, i, batch_dims=1),
        lambda x, i: np.take_along_axis(x, i, 1),
        "mn",
        below("n", "mk"),
    ),
    "gather_nd": record(tf.gather_nd, lambda x, i: x[tuple(i.T)], "nnk", below("n", "j2")),
    "one_hot": record(lambda i: tf.one_hot(i, 9), lambda i: np.eye(9)[i], whole("mn", 0)),
    "sequence_mask": record(
        tf.sequence_mask, lambda n: np.arange(n.max()) < n[:, None], whole("m", 0)
    ),
    "scatter update": record(
        tf.tensor_scatter_nd_update,
        scattered(np.ndarray.__setitem__),
        "Nk",
        permutation("31"),
        "3k",
    ),
    "scatter add": record(
        tf.tensor_scatter_nd_add, scattered(np.add.at), "nnw", below("n", "j2"), "jw"
    ),
    "scatter sub": record(
        tf.tensor_scatter_nd_sub, scattered(np.subtract.at), "n", below("n", "j1"), "j"
    ),
    "scatter max": record(
        tf.tensor_scatter_nd_max, scattered(np.maximum.at), "nk", below("n", "j1"), "jk"
    ),
    "scatter divide": record(
        scattering.DIVIDE,
        lambda x, i, y: scattered(np.divide.at)(x, i[:, None], y),
        "nk",
        below("n", "j"),
        positive("jk"),
    ),
    "where": record(tf.where, np.argwhere, truth("mn")),
    "boolean mask": both(lambda x, mask: x[mask], "mnk", truth("mn")),
    "unique": record(tf.unique, numpy_unique, whole("w")),
    "dynamic_partition": record(
        lambda x, p: tf.dynamic_partition(x, p, 2),
        lambda x, p: [x[p == 0], x[p == 1]],
        "Nn",
        whole("N", 0, 2),
    ),
    "dynamic_stitch": record(
        lambda i, x: tf.dynamic_stitch([i], [x]),
        lambda i, x: x[i.argsort()],
        permutation("N"),
        "Nn",
    ),
    # Order
    "sort": record(lambda x: tf.sort(x, 0), lambda x: np.sort(x, 0), "mn"),
    "argsort": record(tf.argsort, lambda x: x.argsort(kind="stable"), whole("mw")),
    "top_k": record(
        lambda x: tf.math.top_k(x, 2), lambda x: (-np.sort(-x)[:, :2], np.argsort(-x)[:, :2]), "mN"
    ),
    "in_top_k": record(
        lambda i, x: tf.math.in_top_k(i, x, 2),
        lambda i, x: (np.argsort(-x)[:, :2] == i[:, None]).any(1),
        below("N", "m"),
        "mN",
    ),
    "searchsorted": record(
        tf.searchsorted, np.searchsorted, changed(whole("w"), np.sort), whole("n")
    ),
    "invert_permutation": record(tf.math.invert_permutation, np.argsort, permutation("N")),
    # Strings
    "upper": record(tf.strings.upper, each(bytes.upper), text("mn")),
    "strip": record(tf.strings.strip, each(bytes.strip), text("n")),
    "length": record(tf.strings.length, each(len), text("n")),
    "substr": record(lambda x: tf.strings.substr(x, 1, 2), each(lambda x: x[1:3]), text("n")),
    "join": record(lambda *xs: tf.strings.join(xs), np.add, text("n"), text("n")),
    "reduce_join": record(lambda x: tf.strings.reduce_join(x, 1), lambda x: x.sum(1), text("mn")),
    "split words": record(
        lambda x: tf.strings.split(x, "."),
        lambda x: np.array(x.item().split(b"."), object),
        text(""),
    ),
    "regex_replace": record(
        lambda x: tf.strings.regex_replace(x, r"\s", ""), each(bytes.strip), text("n")
    ),
    "regex_full_match": record(
        lambda x: tf.strings.regex_full_match(x, r"\d+ "), lambda x: x == b"20 ", text("n")
    ),
    "unicode_decode": record(
        lambda x: tf.strings.unicode_decode(x, "UTF-8"),
        lambda x: np.array([*x.item()]),
        text(""),
    ),
    "to_number": record(tf.strings.to_number, lambda x: x.astype(float), text("n")),
    "as_string": record(tf.as_string, each(lambda n: b"%d" % n), whole("n")),
    "decode_csv": record(
        lambda x: tf.io.decode_csv(x, [0.0]), lambda x: [x.astype(float)], text("n")
    ),
    "decode_raw": record(
        lambda x: tf.io.decode_raw(x, tf.uint8),
        lambda x: np.frombuffer(x.item(), "u1"),
        text(""),
    ),
}
