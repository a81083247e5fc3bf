"""Batch, mini-batch and stochastic gradient descent (2.x).

They differ only in how many rows an update looks at. Fewer rows give more updates for each pass
over the data, and noisier ones.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check, check_bounds
from minitf.datasets import load_cars

RATE, EPOCHS = 0.02, 200
speed, distance = (column.astype(np.float32) for column in load_cars())
speed = (speed - speed.mean()) / speed.std()


def descend(batch_size):
    """The loss over all the data, at the start and after each epoch."""
    b0, b1 = tf.Variable(0.0), tf.Variable(0.0)
    optimizer = tf.optimizers.SGD(RATE)

    def loss(x, y):
        return tf.reduce_mean(tf.square(b0 + b1 * x - y))

    @tf.function
    def update(x, y):
        with tf.GradientTape() as tape:
            error = loss(x, y)
        optimizer.apply_gradients(zip(tape.gradient(error, [b0, b1]), [b0, b1]))

    batches = tf.data.Dataset.from_tensor_slices((speed, distance)).shuffle(50).batch(batch_size)
    losses = [float(loss(speed, distance))]
    for _ in range(EPOCHS):
        for x, y in batches:
            update(x, y)
        losses.append(float(loss(speed, distance)))
    return np.array(losses)


tf.random.set_seed(0)
batch, mini_batch, stochastic = descend(50), descend(10), descend(1)

# With speed standardised, a full batch shrinks the excess loss by (1 - 2 RATE)² at each update.
best = 11353.52 / 50
exact = best + (batch[0] - best) * (1 - 2 * RATE) ** (2 * np.arange(EPOCHS + 1))
check("batch: off its curve by", np.abs(batch - exact).max(), 0, "closed form", within=0.01)
check_bounds("mini-batch: late loss", mini_batch[100:].mean(), "least squares", best, 1.01 * best)
check_bounds("stochastic: late loss", stochastic[100:].mean(), "least squares", best, 1.05 * best)

plt.figure("descent_variants")
plt.loglog(range(1, EPOCHS + 1), batch[1:] - best, label="batch: 50 rows")
plt.loglog(range(1, EPOCHS + 1), mini_batch[1:] - best, label="mini-batch: 10 rows")
plt.loglog(range(1, EPOCHS + 1), stochastic[1:] - best, label="stochastic: 1 row")
plt.gca().set(title="Quick, or steady", xlabel="epoch", ylabel="loss above least squares")
plt.legend()
plt.show()
