"""Samples from four distributions, as histograms (1.x).

A random op is a node like any other, and each run of it draws new numbers.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf.v1 as tf
from minitf.course import check

N = 100_000


def coin_flips(count):
    """How many of `count` fair coins land heads: the binomial distribution."""
    return tf.reduce_sum(tf.cast(tf.random_uniform([N, count]) < 0.5, tf.int32), axis=1)


tf.set_random_seed(0)
with tf.Session():  # Inside this block, `eval` runs a tensor in the session.
    uniform = tf.random_uniform([N], 0, 1).eval()
    normal = tf.random_normal([N], mean=0, stddev=1).eval()
    binomial = coin_flips(10).eval()
    poisson = tf.random_poisson(3.0, [N]).eval()
    two_of_three = np.mean(coin_flips(3).eval() == 2)
    three_events = np.mean(tf.random_poisson(3.4, [N]).eval() == 3)

# Each margin is at least five standard errors of an estimate from N samples.
check("uniform mean, variance", [uniform.mean(), uniform.var()], [1 / 2, 1 / 12], "exact", 0.005)
check("normal mean, variance", [normal.mean(), normal.var()], [0, 1], "exact", 0.025)
check("binomial mean, variance", [binomial.mean(), binomial.var()], [5, 2.5], "exact", 0.06)
check("Poisson mean, variance", [poisson.mean(), poisson.var()], [3, 3], "exact", 0.08)
check("P(Binomial(3, 0.5) = 2)", two_of_three, 0.375, within=0.008)
check("P(Poisson(3.4) = 3)", three_events, 0.2186172, within=0.007)

whole_numbers = np.arange(-0.5, 12)
histograms = [
    ("Uniform on [0, 1)", uniform, 40),
    ("Normal (0, 1)", normal, 40),
    ("Binomial (10, 0.5)", binomial, whole_numbers),
    ("Poisson (3)", poisson, whole_numbers),
]
_, panels = plt.subplots(2, 2, num="random_histograms", layout="constrained")
for panel, (title, sample, bins) in zip(panels.flat, histograms):
    panel.hist(sample, bins, density=True, edgecolor="white", linewidth=0.3)
    panel.set_title(title)
    panel.locator_params("x", integer=True)
plt.show()
