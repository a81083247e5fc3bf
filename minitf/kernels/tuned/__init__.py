"""Faster kernels for special cases. Each is optional: a plain family does without it.

`minitf.compiler.settings.switched_off` takes the name of any module here.
"""

NAMES = (
    "broadcast_reduction",
    "few_channels",
    "winograd",
    "zero_skipping",
    "zero_skipping_convolution",
)

switched_off: frozenset[str] = frozenset()
