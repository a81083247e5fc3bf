"""Tensors, arithmetic and a first gradient (2.x).

In TensorFlow 2 an op computes its result at once, as NumPy does.
"""

import minitf as tf
from minitf.course import check

hello = tf.constant("hello world")
print(hello)
print(hello.numpy())  # Strings are bytes.

a, b, c = tf.constant(2), tf.constant(3), tf.constant(5)
check("add", tf.add(a, b), 5)
check("subtract", tf.subtract(a, b), -1)
check("multiply", tf.multiply(a, b), 6)
check("divide", tf.divide(a, b), 0.6666666666666666)
check("mean", tf.reduce_mean([a, b, c]), 3)  # The mean of integers is an integer.
check("sum", tf.reduce_sum([a, b, c]), 10)

product = tf.matmul(tf.constant([[1.0, 2.0], [3.0, 4.0]]), tf.constant([[5.0, 6.0], [7.0, 8.0]]))
print(repr(product))
check("matmul", product, [[19, 22], [43, 50]])

# A tape notes the ops that touch a variable, and then works backwards through them.
x = tf.Variable(3.0)
with tf.GradientTape() as tape:
    y = x * x
check("slope of x * x at 3", tape.gradient(y, x), 6, "2x")
