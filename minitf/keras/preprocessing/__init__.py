"""`keras.preprocessing`: from texts, images and series to batches of numbers."""

# ruff: noqa: F401
from ...v2 import missing
from . import image, sequence, text
from .folders import image_dataset_from_directory, text_dataset_from_directory
from .sequence import timeseries_dataset_from_array

__getattr__ = missing.refuser("keras.preprocessing")
