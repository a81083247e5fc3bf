"""Four learning rates, and the exact one at which descent diverges (2.x).

Along the loss's steepest direction, whose curvature is the Hessian's largest eigenvalue, an update
multiplies the error by 1 - rate × curvature. Past 2 / curvature, the error grows.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check
from minitf.datasets import load_cars

speed, distance = load_cars()
design = np.column_stack([np.ones_like(speed), speed])


def losses(rate, steps=60):
    b = tf.Variable([0.5, 0.5], dtype=tf.float64)
    history = []
    for _ in range(steps):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(b[0] + b[1] * speed - distance))
        b.assign_sub(rate * tape.gradient(loss, b))
        history.append(float(loss))
    return history


def diverges(rate):
    *_, before, after = losses(rate, steps=20)
    return after > before


# Close in on the limit by experiment, halving the interval each time.
low, high = 0.001, 0.01
for _ in range(20):
    middle = (low + high) / 2
    low, high = (low, middle) if diverges(middle) else (middle, high)

hessian = 2 * design.T @ design / len(design)
limit = 2 / np.linalg.eigvalsh(hessian).max()
check("descent diverges from", high, limit, "2 / curvature", within=1e-7)

plt.figure("learning_rates")
for name, rate in [("too low", 2e-5), ("good", 1e-3), ("high", 3.7e-3), ("diverging", 3.8e-3)]:
    curve = losses(rate)
    print(f"{name}, {rate:g}: the loss goes from {curve[0]:.0f} to {curve[-1]:.0f}")
    plt.plot(curve, label=f"{name}: {rate:g}")
plt.gca().set(title=f"Descent diverges above {limit:.6f}", xlabel="step", ylabel="loss")
plt.ylim(0, 3000)
plt.legend()
plt.show()
