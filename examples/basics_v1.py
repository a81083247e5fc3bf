"""Graphs, sessions, variables and placeholders (1.x).

In TensorFlow 1 an op only adds a node to a graph. Nothing is computed until a session runs it.
"""

import numpy as np

import minitf.v1 as tf
from minitf.course import check

a = tf.constant(10, name="a")
b = tf.constant(20, name="b")
total = tf.add(a, b, name="total")
print(total)  # A node, with no value yet.

with tf.Session() as session:
    check("a + b", session.run(total), 30, "by hand")
    print(session.run(tf.constant("Hello, ") + tf.constant("graph")))

    # A variable has no value until an `assign` runs. Its initializer is just such an op.
    score = tf.Variable(0, name="score")
    session.run(tf.assign(score, 390))
    check("assigned variable", session.run(score), 390)

    shifted = tf.Variable(a + 9, name="shifted")
    session.run(tf.global_variables_initializer())
    check("variable made from a + 9", session.run(shifted), 19, "by hand")

    # A placeholder is a hole in the graph, filled at each run. None leaves a size open.
    three = tf.placeholder(tf.int32, [3])
    many = tf.placeholder(tf.int32, [None])
    anything = tf.placeholder(tf.int32)
    check("shape [3]", session.run(three * 2, {three: [1, 2, 3]}), [2, 4, 6], "by hand")
    check("shape [None]", session.run(many * 2, {many: [4, 5]}), [8, 10], "by hand")
    check("any shape", session.run(anything * 2, {anything: 7}), 14, "by hand")

    # NumPy arrays become tensors by request, or on their own when an op is given one.
    tensor = tf.convert_to_tensor(np.array([1, 5.5, 3, 15, 20]), dtype=tf.float64)
    check("tensor[1]", session.run(tensor[1]), 5.5, "by hand")
    m = np.array([[1, 2], [3, 4]], dtype=np.int32)
    check("matmul", session.run(tf.matmul(m, m)), m @ m, "NumPy")
    check("add", session.run(tf.add(m, m)), m + m, "NumPy")
