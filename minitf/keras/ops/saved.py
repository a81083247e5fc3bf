"""The functions that a file from Keras 3 has between a model's layers, by the names it uses."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from .. import ops
from ..serialization import plain_values


def function_for(class_name: str, config: Mapping[str, Any]) -> Callable[..., Any]:
    """What to call with the arguments of such a node. Keras keeps the others in its config."""
    spelled = class_name.lower()
    found = [
        getattr(module, name)
        for module in (ops, ops.image)
        for name in module.__all__
        if name.replace("_", "") == spelled
    ]
    if not found:
        raise ValueError(
            f"minitf cannot load a model with the op {class_name!r} between its layers"
        )
    signature = inspect.signature(found[0])
    options = {name: x for name, x in plain_values(dict(config)).items() if name != "name"}
    if unknown := [name for name, x in options.items() if x and name not in signature.parameters]:
        raise ValueError(f"minitf cannot load the op {class_name!r} with {unknown[0]!r}")
    options = {name: x for name, x in options.items() if name in signature.parameters}
    if class_name == "Einsum":
        return lambda *operands: ops.einsum(options["subscripts"], *operands)

    def call(*args: Any, **kwargs: Any) -> Any:
        free = [name for name in signature.parameters if name not in options]
        return found[0](**dict(zip(free, args)), **options, **kwargs)

    return call
