"""Tensors, and what records them. In the order to read them:

context           the graph being built and the tapes that are open, on this thread
tensor            a value now, or a node's output to be computed later
apply             the one function that every op goes through
rules             what the ops' shape and dtype rules are made of
primitives        the six ops that the core itself needs
convert           Python and NumPy values to tensors
variable          the one thing that changes
autodiff          the backward walk
tape              GradientTape
graph             nodes in the order they were made
graph_def         those nodes as plain records
session           running parts of a graph
trace             a Python function as a graph
trace_cache       traces, kept by what they were made for
arguments         which calls share a trace
function          tf.function
autograph/        Python's if, while and for, rewritten as calls that a trace can see
planned_backward  a fast path: the backward walk of a tape that repeats, as a plan
taped_call        a fast path: a traced function under a tape, as a plan each way
"""
