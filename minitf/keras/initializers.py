"""`keras.initializers`: the shared initializers, which layers also take by name."""

from ..v2 import initializers as _shared
from ..v2.initializers import *  # noqa: F403
from .serialization import getter, subclasses
from .serialization import serialize as serialize

get = deserialize = getter(subclasses(vars(_shared), _shared.Initializer), "initializer")
