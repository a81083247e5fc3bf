"""The 2.x door's own classes: the engine's, with TensorFlow's conveniences added.

function    tf.function with input signatures, methods and concrete functions
tape        GradientTape with Jacobians
backward    the walk of a tape that repeats, as a plan
"""
