"""`keras.preprocessing`: from texts to rows of numbers, in plain Python and NumPy."""

from ... import missing
from . import sequence, text

__all__ = ["sequence", "text"]
__getattr__ = missing.refuser("keras.preprocessing")
