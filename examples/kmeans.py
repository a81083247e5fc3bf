"""K-means on iris, with silhouette width to choose k (2.x).

There is no gradient here. Give each flower to its nearest centre, move each centre to the mean of
its flowers, and repeat. The end depends on the start, so keep the best of many starts.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check
from minitf.datasets import load_iris

random = np.random.default_rng(0)
flowers = tf.constant(load_iris()[0])


def squared_distances(a, b):
    return tf.reduce_sum(tf.square(a[:, None] - b[None]), axis=2)


@tf.function
def improve(centres):
    """New centres, who belongs where (one-hot), and the inertia: the summed squared distances."""
    distances = squared_distances(flowers, centres)
    members = tf.one_hot(tf.argmin(distances, axis=1), centres.shape[0], dtype=tf.float64)
    sizes = tf.maximum(tf.reduce_sum(members, axis=0), 1)
    means = tf.matmul(members, flowers, transpose_a=True) / sizes[:, None]
    return means, members, tf.reduce_sum(members * distances)


def one_start(k):
    centres = tf.gather(flowers, random.choice(150, k, replace=False))
    for _ in range(30):
        centres, members, inertia = improve(centres)
    return float(inertia), members


def kmeans(k):
    return min((one_start(k) for _ in range(30)), key=lambda result: result[0])


def silhouette(members):
    """On average, how much nearer a flower is to its own cluster than to the next best."""
    totals = tf.matmul(tf.sqrt(squared_distances(flowers, flowers)), members)
    means = totals / (tf.reduce_sum(members, axis=0) - members)  # A flower does not count itself.
    own = tf.reduce_sum(members * means, axis=1)
    other = tf.reduce_min(tf.where(members > 0, tf.constant(np.inf, tf.float64), means), axis=1)
    return float(tf.reduce_mean((other - own) / tf.maximum(own, other)))


clusterings = {k: kmeans(k) for k in range(2, 7)}
widths = {k: silhouette(members) for k, (_, members) in clusterings.items()}
inertia, members = clusterings[3]
check("inertia at k = 3", inertia, 78.8514, within=5e-5)
check("sizes", sorted(members.numpy().sum(axis=0)), [38, 50, 62])
check("silhouette at k = 2, 3", [widths[2], widths[3]], [0.6810, 0.5528], "scikit-learn", 5e-5)
print(f"Silhouette width chooses k = {max(widths, key=widths.get)}: two of the species overlap.")

_, (left, right) = plt.subplots(1, 2, num="kmeans", figsize=(9, 4), layout="tight")
left.scatter(flowers[:, 2], flowers[:, 3], c=tf.argmax(members, axis=1))
left.set(title="Three clusters", xlabel="petal length (cm)", ylabel="petal width (cm)")
right.bar(list(widths), list(widths.values()))
right.set(title="Silhouette width", xlabel="k")
plt.show()
