"""Min-max and z-score scaling; MSE, R^2 and AIC (2.x).

Scaling changes the units of a feature and not the best fit, but it decides how soon descent gets
there: on raw speeds, cars_regression.py needs 30,000 steps.
"""

import math

import matplotlib.pyplot as plt

import minitf as tf
from minitf.course import check
from minitf.datasets import load_cars

speed, distance = (tf.constant(column) for column in load_cars())
n = len(speed)


def min_max(x):
    return (x - tf.reduce_min(x)) / (tf.reduce_max(x) - tf.reduce_min(x))


def z_score(x):
    centred = x - tf.reduce_mean(x)
    return centred / tf.sqrt(tf.reduce_mean(tf.square(centred)))


def squared_errors(x, rate):
    """The sum of squared errors (SSE) of a line in `x`, at each of 300 steps of descent."""
    b = tf.Variable([0.0, 0.0], dtype=tf.float64)
    history = []
    for _ in range(300):
        with tf.GradientTape() as tape:
            sse = tf.reduce_sum(tf.square(b[0] + b[1] * x - distance))
        b.assign_sub(rate * tape.gradient(sse, b) / n)
        history.append(float(sse))
    return history


unit, z = min_max(speed), z_score(speed)
check("min-max: range", [tf.reduce_min(unit), tf.reduce_max(unit)], [0, 1], "by definition", 1e-12)
check("z-score: mean", tf.reduce_mean(z), 0, "by definition", 1e-12)
check("z-score: variance", tf.reduce_mean(z * z), 1, "by definition", 1e-12)

# Each rate is about half of the one at which that descent would diverge.
curves = {
    "raw": squared_errors(speed, rate=0.002),
    "min-max": squared_errors(unit, rate=0.4),
    "z-score": squared_errors(z, rate=0.5),
}
sse = curves["z-score"][-1]
total = float(tf.reduce_sum(tf.square(distance - tf.reduce_mean(distance))))
log_likelihood = -n / 2 * (math.log(2 * math.pi * sse / n) + 1)
parameters = 3  # Intercept, slope and the variance of the noise.
check("SSE, min-max and z-score", [curves["min-max"][-1], sse], [11353.52] * 2, within=0.005)
check("MSE", sse / n, 11353.52 / 50, within=1e-4)
check("R^2", 1 - sse / total, 0.6511, within=5e-5)
check("AIC", 2 * parameters - 2 * log_likelihood, 419.157, within=5e-4)

plt.figure("scaling")
for name, curve in curves.items():
    plt.semilogx(range(1, 301), curve, label=name)
plt.gca().set(title="Scaling speeds up descent", xlabel="step", ylabel="SSE", ylim=(11000, 20000))
plt.legend()
plt.show()
