"""Faster kernels for special cases. Each is optional, and a plain family does without it."""
