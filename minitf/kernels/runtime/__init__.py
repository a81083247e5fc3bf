"""How a kernel is written (lanes), compiled (jit, cache), and run (table, threads, entry)."""

from . import interpreter  # noqa: F401  (its check comes before any native code)
