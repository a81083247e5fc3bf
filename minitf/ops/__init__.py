"""The ops. Each is defined in one place: its function, shape rule, gradient and kernel."""

from . import operators  # noqa: F401  (gradient rules are written with +, * and [])
