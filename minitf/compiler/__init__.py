"""From a graph to a plan: a table of kernel calls over buffers that are assigned beforehand.

ir         ops, nodes and values: what a graph is made of
passes     rewrites from graph to graph
segment    nodes to kernel calls, by each op's own rule (lowerings: once for equal nodes)
fusion     calls to steps that run block by block
memory     a place for every buffer
running    what Python does around a table: copy on write, and pauses
node       one node on its own, which is what an eager op is
plan       all of that for a whole graph, cached by the shapes of its inputs (plan_cache)
branches   If and Case, as jumps or else in Python
loops      While, likewise (control: what the two share; lists: TensorArrays and kept values)
"""
