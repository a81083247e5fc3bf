"""The contenders: finding them, importing them and naming their versions."""

import os
from functools import cache
from importlib import import_module, metadata, util
from types import ModuleType

MODULES = {
    "minitf": "minitf",
    "TensorFlow": "tensorflow",
    "PyTorch": "torch",
    "JAX": "jax",
    "NumPy": "numpy",
}
# Packages whose version matters as much as the library's own.
COMPANIONS = {"minitf": ["numba"], "TensorFlow": ["keras"]}
BACK_ENDS = ["TensorFlow", "JAX", "PyTorch"]  # of Keras


def installed(library: str) -> bool:
    return util.find_spec(MODULES[library]) is not None


def load(library: str) -> ModuleType:
    module = import_module(MODULES[library])
    if library == "JAX":
        # Handing a small step to another thread costs more than the step.
        module.config.update("jax_cpu_enable_async_dispatch", False)
    return module


def load_keras(library: str) -> ModuleType:
    """minitf's Keras, or Keras 3 on a back end. A process can have only one."""
    if library == "minitf":
        return import_module("minitf.keras")
    os.environ["KERAS_BACKEND"] = MODULES[library]
    return import_module("keras")


def load_v1(library: str) -> ModuleType:
    """The TensorFlow 1 API of minitf or TensorFlow."""
    return import_module("minitf.v1" if library == "minitf" else "tensorflow.compat.v1")


_distributions = cache(metadata.packages_distributions)


def versions(library: str) -> dict[str, str]:
    modules = [MODULES[library], *COMPANIONS.get(library, [])]
    names = [name for module in modules for name in _distributions().get(module, [])]
    return {name: metadata.version(name) for name in names}
