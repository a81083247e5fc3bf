"""`keras.Variable`."""

from typing import Any

from ..core import variable as core
from . import config, initializers
from .calling import weight_scope


class Variable(core.Variable):
    """A `tf.Variable` whose first value is given, or comes from an initializer and a `shape`."""

    def __init__(
        self,
        initializer: Any,
        shape: Any = None,
        dtype: Any = None,
        trainable: bool = True,
        name: str | None = None,
    ) -> None:
        dtype = dtype and config.dtype_of(dtype)
        if isinstance(initializer, str) or callable(initializer):
            if shape is None:
                raise ValueError("A variable that is made by an initializer needs a `shape`")
            with weight_scope():
                initializer = initializers.get(initializer)(shape, dtype=dtype or config.floatx())
        self.path = name or config.numbered("variable")
        super().__init__(initializer, trainable, name=self.path, dtype=dtype)
