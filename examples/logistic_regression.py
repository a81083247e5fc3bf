"""Binary logistic regression with an L2 penalty (2.x).

The loss is convex, so gradient descent and Newton's method must meet at its one minimum.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import check, check_bounds

C = 1.0  # How much the data counts against the penalty.
random = np.random.default_rng(0)
points = np.concatenate([random.normal(centre, np.sqrt(0.1), (50, 2)) for centre in (-1, 1)])
labels = np.repeat([0.0, 1.0], 50)

w = tf.Variable(np.zeros(2))
b = tf.Variable(np.zeros(()))
optimizer = tf.optimizers.SGD(0.02, momentum=0.8)


def logits():
    return tf.reduce_sum(w * points, axis=1) + b


@tf.function
def update():
    with tf.GradientTape() as tape:
        surprise = tf.nn.sigmoid_cross_entropy_with_logits(labels=labels, logits=logits())
        loss = C * tf.reduce_sum(surprise) + tf.nn.l2_loss(w)
    optimizer.apply_gradients(zip(tape.gradient(loss, [w, b]), [w, b]))


for _ in range(500):
    update()

# Newton's method in NumPy: divide the gradient by the curvature. The bias has no penalty.
design, penalty = np.column_stack([points, np.ones(100)]), np.diag([1.0, 1.0, 0.0])
newton = np.zeros(3)
for _ in range(20):
    p = 1 / (1 + np.exp(-design @ newton))
    gradient = C * design.T @ (p - labels) + penalty @ newton
    hessian = C * design.T @ (design * (p * (1 - p))[:, None]) + penalty
    newton -= np.linalg.solve(hessian, gradient)

check("w1, w2, b", [*w.numpy(), b.numpy()], newton, "Newton", within=1e-6)
accuracy = np.mean((logits().numpy() > 0) == labels)
check_bounds("accuracy", accuracy, "the clouds barely touch", low=0.99)

across, up = np.meshgrid(np.linspace(-2.5, 2.5, 60), np.linspace(-2.5, 2.5, 60))
probability = tf.sigmoid(w[0] * across + w[1] * up + b)
plt.figure("logistic_regression")
plt.contourf(across, up, probability, levels=np.linspace(0, 1, 11), cmap="coolwarm", alpha=0.6)
plt.colorbar(label="probability of class 1")
plt.scatter(*points.T, c=labels, cmap="coolwarm", edgecolors="white")
plt.gca().set(title="Logistic regression", xlabel="x1", ylabel="x2")
plt.show()
