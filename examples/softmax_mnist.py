"""Softmax regression on handwritten digits (2.x).

The course sums the loss over a batch of 256 and steps at 0.01. That is too long a step: where it
ends depends on the shuffle. A tenth of the rate gets there every time.
"""

import matplotlib.pyplot as plt
import numpy as np

import minitf as tf
from minitf.course import FULL_MNIST, check, check_bounds, mnist_or_sample, progress

COURSE_RATE, STABLE_RATE = 0.01, 0.001
BATCH, STEPS = 256, 1000

(x_train, y_train), (x_test, y_test) = mnist_or_sample()
x_train, x_test = x_train.reshape(-1, 784), x_test.reshape(-1, 784)
examples = tf.data.Dataset.from_tensor_slices((x_train, y_train))


def probabilities(pixels, W, b):
    x = tf.cast(pixels, tf.float32) / 255  # Until here, bytes take a quarter of the memory.
    return tf.nn.softmax(tf.matmul(x, W) + b)


def cross_entropy(p, labels):
    p = tf.clip_by_value(p, 1e-9, 1.0)  # The log of 0 would be infinite.
    return -tf.reduce_sum(tf.one_hot(labels, depth=10) * tf.math.log(p))


def train(rate):
    """The loss at each step, and the digits that the trained model reads in the test images."""
    W = tf.Variable(tf.ones([784, 10]))
    b = tf.Variable(tf.zeros([10]))
    optimizer = tf.optimizers.SGD(rate)

    @tf.function  # Without this line the results are the same, only slower.
    def update(x, labels):
        with tf.GradientTape() as tape:
            loss = cross_entropy(probabilities(x, W, b), labels)
        optimizer.apply_gradients(zip(tape.gradient(loss, [W, b]), [W, b]))
        return loss

    batches = examples.repeat().shuffle(5000).batch(BATCH).prefetch(1).take(STEPS)
    losses = [update(x, labels) for x, labels in progress(batches, f"rate {rate}", STEPS)]
    return losses, tf.argmax(probabilities(x_test, W, b), axis=1)


def accuracy(digits):
    return float(tf.reduce_mean(tf.cast(tf.equal(digits, tf.cast(y_test, tf.int64)), tf.float32)))


def check_accuracy(name, value):
    if len(x_train) >= FULL_MNIST:
        check_bounds(name, value, "course 0.9138", low=0.91)
    else:
        check_bounds(name, value, "on a sample of MNIST", low=0.85)


if __name__ == "__main__":
    losses, digits = train(STABLE_RATE)
    # With equal weights every digit has probability 1/10, whatever the image.
    check("first loss", losses[0], BATCH * np.log(10), "256 ln 10", within=1e-3)
    check_accuracy(f"accuracy at rate {STABLE_RATE}", accuracy(digits))
    print(f"It reads the first five test images, {y_test[:5]}, as {digits.numpy()[:5]}.")

    spread = ", ".join(f"{accuracy(train(COURSE_RATE)[1]):.4f}" for _ in range(3))
    print(f"At the course's rate of {COURSE_RATE}, three shuffles give {spread}.")

    figure, panels = plt.subplots(2, 6, num="softmax_digits", figsize=(7, 3.4))
    figure.suptitle("What the model reads (mistakes in red)")
    for panel, image, digit, label in zip(panels.flat, x_test, digits.numpy(), y_test):
        panel.imshow(image.reshape(28, 28), cmap="gray")
        panel.set_title(digit, y=1, color="black" if digit == label else "red")
        panel.axis("off")
    plt.show()
