"""`tf.types`: the base class of what an object's `__tf_tracing_type__` returns."""

from types import SimpleNamespace

from . import missing

__all__ = ["experimental"]


class TraceType:
    """Says which arguments share a trace of a `tf.function`: those whose trace types are equal.

    A subclass defines `__eq__` and `__hash__`. The trace is given the argument itself.
    """


experimental = SimpleNamespace(TraceType=TraceType)
__getattr__ = missing.refuser("types")
