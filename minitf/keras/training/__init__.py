"""The parts behind `compile`, `fit`, `evaluate` and `predict`.

`feeds` cuts data into batches, `steps` turns a model's method into a native plan, `objective` pairs
outputs with their losses and metrics, and `loop` runs the one over the other.
"""
