"""The course's line through seventeen points, in eager TensorFlow 2."""

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

# fmt: off
X = np.array([3.3, 4.4, 5.5, 6.71, 6.93, 4.168, 9.779, 6.182, 7.59,
              2.167, 7.042, 10.791, 5.313, 7.997, 5.654, 9.27, 3.1])
Y = np.array([1.7, 2.76, 2.09, 3.19, 1.694, 1.573, 3.366, 2.596, 2.53,
              1.221, 2.827, 3.465, 1.65, 2.904, 2.42, 2.94, 1.3])
# fmt: on

W, b = tf.Variable(0.5), tf.Variable(-0.5)
optimizer = tf.optimizers.SGD(0.01)

for step in range(1, 1001):
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(tf.pow(W * X + b - Y, 2)) / (2 * len(X))
    optimizer.apply_gradients(zip(tape.gradient(loss, [W, b]), [W, b]))
    if step % 50 == 0:
        print(f"loss {loss.numpy():f} W {W.numpy():f} b {b.numpy():f}")

plt.plot(X, Y, "o")
plt.plot(X, np.array(W * X + b))
plt.show()
