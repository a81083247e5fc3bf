"""Libraries that only some programs need are extras, imported when they are first used."""

import functools
from importlib import import_module
from typing import Any


@functools.cache
def extra(module: str, name: str) -> Any:
    """The module, or an error that says how to install the extra that has it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which is in an extra: pip install 'minitf[{name}]'"
        ) from None
