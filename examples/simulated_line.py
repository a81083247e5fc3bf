"""Finding a known line again from noisy points (1.x).

The data is small and never changes, so it goes into the graph as constants: no placeholder.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf.v1 as tf
from minitf.course import check

random = np.random.default_rng(0)
x = [[random.normal(0, 0.5)] for _ in range(200)]
y = [[0.22 * value + 0.78 + random.normal(0, 0.1)] for [value] in x]

tf.set_random_seed(0)
A = tf.Variable(tf.random_uniform([1], -1, 1))
B = tf.Variable(tf.zeros([1]))
line = A * x + B
train = tf.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_mean(tf.square(line - y)))

plt.figure("simulated_line")
plt.plot(x, y, ".", color="gray")
with tf.Session() as session:
    session.run(tf.global_variables_initializer())
    for step in range(21):
        session.run(train)
        if step % 5 == 0:
            plt.plot(x, session.run(line), label=f"step {step}")
    fitted = np.concatenate(session.run([A, B]))

check("A, B", fitted, np.polyfit(np.ravel(x), np.ravel(y), 1), "least squares", within=0.01)
check("A, B", fitted, [0.22, 0.78], "the true line", within=0.06)

plt.gca().set(title="y = 0.22 x + 0.78 + noise", xlabel="x", ylabel="y")
plt.legend()
plt.show()
