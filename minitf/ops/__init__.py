"""The ops. Each is defined in one place: its function, shape rule, gradient and kernel."""

# Imported for what they attach to tensors and ops.
from . import operators, pitfalls  # noqa: F401
