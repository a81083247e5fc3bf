"""Tensors and what records them.

context     the graph being built and the tapes that are open, on this thread
tensor      a value now, or a node's output to be computed later
apply       the one function that every op goes through
convert     Python and NumPy values to tensors
graph       nodes in the order they were made
variable    the one thing that changes
autodiff    the backward walk
tape        GradientTape
trace       a Python function as a graph
function    tf.function
session     running parts of a graph
"""
