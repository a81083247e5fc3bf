"""`tf.saved_model`: an object's variables and traced functions, saved without its program.

docs/saved-graphs.md describes the format. Keras's `export` and 1.x's `.meta` files use it too.

encoding    graphs and their attributes as JSON, and back
file        that JSON and its arrays as one file
folder      that file beside a checkpoint, replaced whole or not at all
saving      from an object to the folder
loading     from the folder to a new object
functions   what a loaded object's functions are
"""

from ..missing import refuser
from .folder import contains_saved_model
from .loading import load
from .saving import DEFAULT_SERVING_SIGNATURE_DEF_KEY, SaveOptions, save

__all__ = [
    "DEFAULT_SERVING_SIGNATURE_DEF_KEY",
    "SERVING",
    "SaveOptions",
    "contains_saved_model",
    "load",
    "save",
]

SERVING = "serve"
__getattr__ = refuser("saved_model")
