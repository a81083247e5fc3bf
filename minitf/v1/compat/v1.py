"""`tf.compat.v1`: the 1.x names, which compute at once until `disable_eager_execution()`."""

import sys as _sys

from ..namespace import Namespace as _Namespace

_names = _Namespace(_sys.modules[__name__])
__getattr__, __dir__ = _names.get, _names.names
__path__: list[str] = []  # so that its namespaces can be imported from
