"""`tf.test`: what this build can do, and a check of a gradient against finite differences."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from ..core.convert import as_tensor
from ..core.tape import GradientTape
from . import missing

__all__ = [
    "compute_gradient",
    "gpu_device_name",
    "is_built_with_cuda",
    "is_built_with_gpu_support",
    "is_built_with_rocm",
    "is_built_with_xla",
    "is_gpu_available",
]


def is_gpu_available(cuda_only: bool = False, min_cuda_compute_capability: Any = None) -> bool:
    """False: minitf runs on the CPU."""
    return False


def gpu_device_name() -> str:
    """The empty string, since there is no GPU."""
    return ""


def is_built_with_gpu_support() -> bool:
    """False: minitf has no code for GPUs or for XLA."""
    return False


is_built_with_cuda = is_built_with_rocm = is_built_with_xla = is_built_with_gpu_support


def compute_gradient(
    f: Callable[..., Any], x: Sequence[Any], delta: float | None = None
) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The Jacobians of `f(*x)` by the gradient rules, and by central differences.

    There is one for each argument, with a row for each value of the result.
    """
    if not isinstance(x, list | tuple):
        raise ValueError(f"x must be a list of the arguments of f, not {type(x).__name__}")
    points, step = [as_tensor(value) for value in x], 1 / 1024 if delta is None else delta
    with GradientTape(persistent=True) as tape:
        tape.watch(points)
        y = as_tensor(f(*points))

    def moved(argument: int, entry: int, change: float) -> np.ndarray:
        values = np.array(points[argument])
        values.flat[entry] += change
        return np.ravel(f(*points[:argument], as_tensor(values), *points[argument + 1 :]))

    by_rules, by_differences = [], []
    for argument, point in enumerate(points):
        jacobian = tape.jacobian(y, point, unconnected_gradients="zero")
        by_rules.append(np.reshape(jacobian, (y.spec.size, point.spec.size)))
        by_differences.append(np.empty_like(by_rules[-1]))
        for entry, column in enumerate(by_differences[-1].T):
            column[:] = (moved(argument, entry, step) - moved(argument, entry, -step)) / (2 * step)
    return tuple(by_rules), tuple(by_differences)


def __getattr__(name: str) -> Any:
    if name in ("TestCase", "main"):  # on first use, since they bring unittest and the 1.x API
        return getattr(import_module("minitf.v1.test_case"), name)
    return missing.refuser("test")(name)
