"""`keras.models`."""

# ruff: noqa: F401
from ..layers import BY_NAME
from ..saving import load_model, save_model
from .model import Functional, Model, clone_model, model_from_json
from .sequential import Sequential

BY_NAME.update(Sequential=Sequential, Functional=Functional, Model=Functional)
