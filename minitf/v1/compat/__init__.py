"""`tf.compat`: each era's names from inside the other, and helpers for text."""

import os
import sys
from typing import Any

from . import v1

v2 = sys.modules[__name__.partition(".")[0]]

__all__ = ["as_bytes", "as_str", "as_str_any", "as_text", "path_to_str", "v1", "v2"]


def as_bytes(bytes_or_text: bytes | bytearray | str, encoding: str = "utf-8") -> bytes:
    """Text encoded as bytes. Bytes stay as they are."""
    return (
        bytes_or_text.encode(encoding)
        if isinstance(bytes_or_text, str)
        else bytes(memoryview(bytes_or_text))
    )


def as_text(bytes_or_text: bytes | str, encoding: str = "utf-8") -> str:
    """Bytes decoded as text. Text stays as it is."""
    return bytes_or_text if isinstance(bytes_or_text, str) else str(bytes_or_text, encoding)


as_str = as_text


def as_str_any(value: Any, encoding: str = "utf-8") -> str:
    """Anything as text: bytes are decoded, and the rest goes through `str`."""
    return as_text(value, encoding) if isinstance(value, bytes) else str(value)


def path_to_str(path: Any) -> Any:
    """A Path as a string. Anything else stays as it is."""
    return os.fsdecode(path) if isinstance(path, os.PathLike) else path
