"""`keras.models`."""

# ruff: noqa: F401
from ..saving import load_model, model_from_json, save_model
from ..serialization import LAYERS
from .model import AddMetric, Functional, Model, clone_model
from .sequential import Sequential

LAYERS.update(Sequential=Sequential, Functional=Functional, Model=Functional, AddMetric=AddMetric)
