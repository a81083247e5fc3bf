"""Linear regression of stopping distance on speed (1.x).

Gradient descent on a quadratic loss has a closed form at every step, so the whole path can be
checked and not only its end.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf.v1 as tf
from minitf.course import check, progress
from minitf.datasets import load_cars

RATE = 0.001
speed, distance = load_cars()

x = tf.placeholder("float32")
y = tf.placeholder("float32")
b0 = tf.Variable(0.5)
b1 = tf.Variable(0.5)
loss = tf.reduce_mean(tf.square(b0 + b1 * x - y))
train = tf.train.GradientDescentOptimizer(RATE).minimize(loss)

path = {0: [0.5, 0.5]}  # (b0, b1) after so many updates.
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in progress(range(30_000), "descending"):
        session.run(train, {x: speed, y: distance})
        if step % 100 == 0:
            path[step + 1] = session.run([b0, b1])

# The course's table has the last values printed before steps 1,000, 5,000 and so on.
check("b0, b1 after 901 updates", path[901], [-2.4541, 3.0516], within=1e-4)
check("b0, b1 after 4,901", path[4901], [-10.9563, 3.5467], within=1e-4)
check("b0, b1 after 9,901", path[9901], [-15.2201, 3.7950], within=1e-4)
check("b0, b1 after 19,901", path[19901], [-17.2798, 3.9150], within=1e-4)
check("b0, b1 after 29,901", path[29901], [-17.5409, 3.9302], within=1e-4)

# Each update multiplies what is left of the way to the optimum by the same matrix.
design = np.column_stack([np.ones_like(speed), speed])
optimum = np.linalg.lstsq(design, distance, rcond=None)[0]
shrink = np.eye(2) - RATE * 2 * design.T @ design / len(design)
exact = np.array([optimum + np.linalg.matrix_power(shrink, t) @ (path[0] - optimum) for t in path])
found = np.array(list(path.values()))
check("farthest from the path", np.abs(found - exact).max(), 0, "closed form", within=1e-3)
check("b0, b1 at the end", found[-1], optimum, "least squares", within=0.04)

intercept, slope = found[-1]
plt.figure("cars_fitted_line")
plt.plot(speed, distance, "o", label="cars")
plt.plot(speed, intercept + slope * speed, label=f"{intercept:.2f} + {slope:.2f} * speed")
plt.gca().set(title="The fitted line", xlabel="speed (mph)", ylabel="stopping distance (ft)")
plt.legend()

plt.figure("cars_descent_path")
plt.plot(*exact.T, label="closed form")
plt.plot(*found[::5].T, ".", label="minitf, every 500 updates")
plt.plot(*optimum, "k*", markersize=12, label="least squares")
plt.gca().set(title="The path of gradient descent", xlabel="intercept b0", ylabel="slope b1")
plt.legend(loc="lower left")
plt.show()
