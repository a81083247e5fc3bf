"""`tf.compat.v1`: the 1.x names, which compute at once until `disable_eager_execution()`."""

import sys
from typing import TYPE_CHECKING, Any

from ..namespace import open_door

if TYPE_CHECKING:

    def __getattr__(name: str) -> Any: ...


open_door(sys.modules[__name__], lambda value: value)
