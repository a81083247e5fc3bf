"""The course's softmax classifier in eager TensorFlow 2, on the .npz file given as its argument."""

import sys

import matplotlib.pyplot as plt
import numpy as np
import tensorflow as tf

with np.load(sys.argv[1]) as digits:
    x_train, x_test = (
        digits[name].astype(np.float32).reshape(-1, 784) / 255 for name in ("x_train", "x_test")
    )
    y_train, y_test = digits["y_train"], digits["y_test"]

batches = tf.data.Dataset.from_tensor_slices((x_train, y_train))
batches = batches.repeat().shuffle(5000).batch(256).prefetch(1)
W, b = tf.Variable(tf.ones([784, 10])), tf.Variable(tf.zeros([10]))
optimizer = tf.optimizers.SGD(0.001)


def predict(x: np.ndarray) -> tf.Tensor:
    return tf.nn.softmax(tf.matmul(x, W) + b)


def report(x: np.ndarray, y: np.ndarray) -> None:
    right = tf.equal(tf.argmax(predict(x), 1), tf.cast(y, tf.int64))
    print(f"accuracy {tf.reduce_mean(tf.cast(right, tf.float32)).numpy():f}")


for step, (x, y) in enumerate(batches.take(1000), 1):
    with tf.GradientTape() as tape:
        probabilities = tf.clip_by_value(predict(x), 1e-9, 1.0)
        loss = -tf.reduce_sum(tf.one_hot(y, 10) * tf.math.log(probabilities))
    optimizer.apply_gradients(zip(tape.gradient(loss, [W, b]), [W, b]))
    if step % 50 == 0:
        report(x, y)

report(x_test, y_test)
plt.imshow(x_test[0].reshape(28, 28), cmap="gray")
plt.show()
