"""Two regression exercises: advertising, and iris sepals (2.x).

With the features as the columns of a matrix, one function fits any number of them.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check
from minitf.datasets import load_iris


def fit(features, target):
    """The intercept, then one slope for each feature."""
    x = tf.constant(np.column_stack([np.ones(len(target)), *features]))
    y = tf.constant(np.reshape(target, (-1, 1)), tf.float64)
    weights = tf.Variable(tf.zeros([x.shape[1], 1], tf.float64))
    optimizer = tf.optimizers.SGD(0.01, momentum=0.95)

    @tf.function
    def update():
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.square(tf.matmul(x, weights) - y))
        optimizer.apply_gradients([(tape.gradient(loss, weights), weights)])

    for _ in range(5000):
        update()
    return weights.numpy().ravel()


advertising = np.array([4, 8, 9, 8, 8, 12, 6, 10, 6, 9])
sales = np.array([9, 20, 22, 15, 17, 30, 18, 25, 10, 20])
line = fit([advertising], sales)
check("sales", line, [-2.269565, 2.608696], within=1e-6)

sepal_length, sepal_width, _, petal_width = load_iris()[0].T
plane = fit([sepal_length, petal_width], sepal_width)
check("sepal width", plane, [1.926321, 0.289287, -0.466414], within=1e-6)

_, (left, right) = plt.subplots(1, 2, num="regression_exercises", figsize=(9, 4), layout="tight")
left.plot(advertising, sales, "o")
left.plot(advertising, line[0] + line[1] * advertising)
left.set(xlabel="advertising", ylabel="sales")
right.plot(plane[0] + plane[1] * sepal_length + plane[2] * petal_width, sepal_width, ".")
right.axline((3, 3), slope=1, color="C1")
right.set(xlabel="predicted sepal width (cm)", ylabel="measured sepal width (cm)")
plt.show()
