"""A network of ten sigmoid units bends the line to the cars (1.x).

Each unit is a soft step, and the output adds them up. Here a sample is a column, as in the notes.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf.v1 as tf
from minitf.course import check_bounds, progress
from minitf.datasets import load_cars

speed, distance = load_cars()

tf.set_random_seed(0)
x = tf.placeholder(tf.float32, [1, None])
y = tf.placeholder(tf.float32, [1, None])
W1 = tf.Variable(tf.random_normal([10, 1]))
b1 = tf.Variable(tf.random_normal([10, 1]))
W2 = tf.Variable(tf.random_normal([1, 10]))
b2 = tf.Variable(tf.random_normal([1, 1]))

hidden = tf.sigmoid(tf.matmul(W1, x) + b1)
output = tf.matmul(W2, hidden) + b2
loss = tf.nn.l2_loss(output - y)  # Half the sum of squared errors (SSE).
train = tf.train.AdamOptimizer(0.1).minimize(loss)

plt.figure("sigmoid_fit")
plt.plot(speed, distance, "o", color="gray", label="cars")
grid = np.linspace(speed.min(), speed.max(), 200)
feeds = {x: [speed], y: [distance]}
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in progress(range(1, 5001), "training"):
        session.run(train, feeds)
        if step in (10, 500, 5000):
            sse = 2 * session.run(loss, feeds)
            fit = session.run(output, {x: [grid]})[0]
            plt.plot(grid, fit, label=f"{step:,} steps: SSE {sse:.0f}")

# No function of speed does better than the mean distance at each speed.
floor = sum(np.sum((distance[speed == s] - distance[speed == s].mean()) ** 2) for s in set(speed))
check_bounds("SSE after 5,000 steps", sse, "per-speed means and the line", floor, 11353.52)

plt.gca().set(title="A sigmoid network", xlabel="speed (mph)", ylabel="stopping distance (ft)")
plt.legend()
plt.show()
