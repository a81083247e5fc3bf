"""Faster kernels for special cases. Each is optional: a plain family does without it.

`minitf.compiler.settings.switched_off` takes the name of any module here.
"""

import pkgutil

NAMES = tuple(module.name for module in pkgutil.iter_modules(__path__))

switched_off: frozenset[str] = frozenset()
