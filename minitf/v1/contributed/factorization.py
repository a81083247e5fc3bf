"""`tf.contrib.factorization.KMeans`: Lloyd's algorithm, or its mini-batch form, as a graph."""

from typing import Any

import minitf as tf

from ...core.context import context
from ...core.convert import static_now
from ...core.tensor import Tensor
from ...ops.joining import size_along
from ..graph import get_default_graph
from ..variables import Variable

RANDOM_INIT, SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE = "random", "squared_euclidean", "cosine"


class KMeans:
    """k-means clustering of `inputs` (points, features). `training_graph` builds its nodes."""

    def __init__(
        self,
        inputs: Any,
        num_clusters: int,
        initial_clusters: Any = RANDOM_INIT,
        distance_metric: str = SQUARED_EUCLIDEAN_DISTANCE,
        use_mini_batch: bool = False,
        random_seed: int = 0,
    ) -> None:
        if isinstance(initial_clusters, str) and initial_clusters != RANDOM_INIT:
            raise NotImplementedError(
                f"KMeans starts from random points or given centres, not {initial_clusters!r}"
            )
        if distance_metric not in (SQUARED_EUCLIDEAN_DISTANCE, COSINE_DISTANCE):
            raise ValueError(f"Unsupported distance metric {distance_metric!r}")
        self._inputs, self._count = inputs, static_now(num_clusters, "num_clusters")
        self._start, self._seed = initial_clusters, random_seed
        self._is_cosine, self._is_mini_batch = distance_metric == COSINE_DISTANCE, use_mini_batch

    def _scaled(self, points: Any) -> Tensor:
        """Between points of length 1, the cosine distance is half the squared one."""
        return tf.nn.l2_normalize(points, 1) if self._is_cosine else tf.convert_to_tensor(points)

    def _first_centres(self, points: Tensor) -> Tensor:
        if isinstance(self._start, str):
            total = tf.cast(size_along(points, 0), tf.int64)  # int32 would draw other rows
            rows = tf.random.uniform([self._count], 0, total, tf.int64, self._seed)
            return tf.gather(points, rows)
        start = self._start(points, self._count) if callable(self._start) else self._start
        return self._scaled(tf.convert_to_tensor(start, points.dtype))

    def training_graph(self) -> tuple[Any, ...]:
        """The distances, the nearest centres and their distances, each in a list or tuple of one;
        whether the centres are set; the op that sets them; and the op that improves them."""
        inputs = self._inputs if isinstance(self._inputs, list) else [self._inputs]
        with context.using(graph=getattr(inputs[0], "graph", None) or get_default_graph()):
            points = self._scaled(tf.concat(inputs, 0))
            zeros = tf.zeros([self._count, points.spec.shape[1]], points.dtype)
            centres, is_set = Variable(zeros, name="clusters"), Variable(False, name="initialized")
            start = tf.group(centres.assign(self._first_centres(points)), is_set.assign(True))

            targets = self._scaled(centres)
            lengths = tf.reduce_sum(points**2, 1, keepdims=True) + tf.reduce_sum(targets**2, 1)
            distances = lengths - 2 * tf.matmul(points, targets, transpose_b=True)
            distances = distances / 2 if self._is_cosine else distances
            nearest = tf.argmin(distances, 1)
            found = (distances, nearest, tf.maximum(tf.reduce_min(distances, 1), 0))
            parts = (tf.split(x, [size_along(part, 0) for part in inputs]) for x in found)
            return *parts, is_set, start, self._improve(centres, points, nearest)

    def _improve(self, centres: Variable, points: Tensor, nearest: Tensor) -> Any:
        members = tf.one_hot(nearest, self._count, dtype=points.dtype)
        sums = tf.matmul(members, points, transpose_a=True)
        counts = tf.reduce_sum(members, 0)[:, None]
        if not self._is_mini_batch:
            return tf.group(centres.assign(self._scaled(tf.math.divide_no_nan(sums, counts))))
        # Each centre is the mean of all the points that it has ever had, and of where it began.
        seen = Variable(tf.ones([self._count, 1], points.dtype), False, name="counts")
        return tf.group(centres.assign_add((sums - counts * centres) / seen.assign_add(counts)))
