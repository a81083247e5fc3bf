"""Linear regression with a gradient tape (2.x).

The same model as in cars_regression.py, with no graph to build: the loop is ordinary Python.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check

# fmt: off
X = np.array([3.3, 4.4, 5.5, 6.71, 6.93, 4.168, 9.779, 6.182, 7.59,
              2.167, 7.042, 10.791, 5.313, 7.997, 5.654, 9.27, 3.1])
Y = np.array([1.7, 2.76, 2.09, 3.19, 1.694, 1.573, 3.366, 2.596, 2.53,
              1.221, 2.827, 3.465, 1.65, 2.904, 2.42, 2.94, 1.3])
# fmt: on

# The course starts at random. These are its values at step 50, so the rest can be compared.
W = tf.Variable(0.117284, name="weight")
b = tf.Variable(1.751286, name="bias")
optimizer = tf.optimizers.SGD(0.01)


def mean_square():
    return tf.reduce_sum(tf.pow(W * X + b - Y, 2)) / (2 * len(X))


check("loss at step 50", mean_square(), 0.133085, within=1e-6)
for step in range(51, 1001):
    with tf.GradientTape() as tape:
        loss = mean_square()
    optimizer.apply_gradients(zip(tape.gradient(loss, [W, b]), [W, b]))
    if step % 200 == 0:
        print(f"step {step}: loss {mean_square().numpy():f}, W {W.numpy():f}, b {b.numpy():f}")

check("W, b at step 1,000", [W.numpy(), b.numpy()], [0.209258, 1.099238], within=3e-6)
check("loss at step 1,000", mean_square(), 0.082516, within=1e-6)

plt.figure("seventeen_points")
plt.plot(X, Y, "o", label="data")
plt.plot(X, np.array(W * X + b), label="fitted line")
plt.gca().set(title="Seventeen points", xlabel="X", ylabel="Y")
plt.legend()
plt.show()
