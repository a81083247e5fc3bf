"""TensorFlow 2's surface: its namespaces, `tf.function`, `Module`, optimizers, data and files.

Most modules here only give the ops their public names, as `nn.py` does for `tf.nn`.
"""
