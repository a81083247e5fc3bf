"""Two network exercises on iris: classification and regression (1.x).

One hidden layer serves both. Only the output differs: sigmoids for a class, nothing for a number.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf.v1 as tf
from minitf.course import check_bounds
from minitf.datasets import load_iris


def layer(inputs, units):
    W = tf.Variable(tf.random_normal([int(inputs.shape[1]), units]))
    b = tf.Variable(tf.random_normal([units]))
    return tf.matmul(inputs, W) + b


def fit(features, targets, finish):
    """The trained network's outputs for `features`, and its loss at each step."""
    x = tf.constant((features - features.mean(axis=0)) / features.std(axis=0), tf.float32)
    output = finish(layer(tf.sigmoid(layer(x, 10)), targets.shape[1]))
    loss = tf.nn.l2_loss(output - targets)
    train = tf.train.AdamOptimizer(0.03).minimize(loss)
    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        losses = [session.run([train, loss])[1] for _ in range(2000)]
        return session.run(output), losses


tf.set_random_seed(0)
flowers, species = load_iris()

scores, class_losses = fit(flowers, np.eye(3)[species], finish=tf.sigmoid)
accuracy = np.mean(scores.argmax(axis=1) == species)
check_bounds("species: training accuracy", accuracy, "a tree with two splits", low=0.96)

features, sepal_width = flowers[:, [0, 3]], flowers[:, [1]]
widths, width_losses = fit(features, sepal_width, finish=tf.identity)
plane = 1.926321 + features @ [[0.289287], [-0.466414]]  # From regression_exercises.py.
sse, plane_sse = np.sum((widths - sepal_width) ** 2), np.sum((plane - sepal_width) ** 2)
check_bounds("sepal width: SSE", sse, "least squares", high=plane_sse)

plt.figure("iris_networks")
plt.loglog(range(1, 2001), class_losses, label="species, sigmoid outputs")
plt.loglog(range(1, 2001), width_losses, label="sepal width, linear output")
plt.gca().set(title="Two networks on iris", xlabel="step", ylabel="loss")
plt.legend()
plt.show()
