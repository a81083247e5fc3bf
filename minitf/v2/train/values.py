"""Between variables and a checkpoint's arrays. A restore checks everything, then writes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...base import dtypes, shapes
from ...base.errors import NotFoundError, ShapeError
from ...compiler.ir import Spec
from ...compiler.memory import private_array
from ...core.variable import Variable
from . import format
from .folder import latest_checkpoint


def holder(variable: Variable, session: Any = None) -> Variable:
    """What has the variable's value: itself, or for one in a graph, its copy in the session."""
    if variable.graph is None:
        return variable
    session = variable.graph.session_for(session)
    if session.graph is not variable.graph:
        raise ValueError(f"{variable.name} is not a variable of this session's graph")
    return session.own(variable)


def assign_all(
    prefix: format.Prefix,
    entries: Sequence[tuple[Variable, str, np.ndarray]],
    session: Any = None,
) -> None:
    """Give each variable the array beside it, or if any does not fit, change none."""
    specs = [Spec(dtypes.as_dtype(array.dtype), array.shape) for _, _, array in entries]
    misfits = [
        f"\n  {name} is {saved} in the file, but {variable.spec} here"
        for (variable, name, _), saved in zip(entries, specs)
        if saved.dtype is not variable.dtype
        or not shapes.compatible(saved.shape, variable.spec.shape)
    ]
    if misfits:
        raise ShapeError(f"The checkpoint {prefix} does not fit this model:{''.join(misfits)}")
    changes = [
        (holder(variable, session), private_array(spec, array))
        for (variable, _, array), spec in zip(entries, specs)
    ]
    for target, array in changes:
        target.array = array


class CheckpointReader:
    """A checkpoint's arrays by name, with no model to load them into."""

    def __init__(self, ckpt_dir_or_file: format.Prefix) -> None:
        prefix = ckpt_dir_or_file
        if not format.file_of(prefix).exists():
            prefix = latest_checkpoint(prefix) or prefix
        self._prefix, self._arrays = prefix, format.read(prefix).arrays

    def has_tensor(self, name: str) -> bool:
        """Whether the checkpoint has an array by this name."""
        return name in self._arrays

    def get_tensor(self, name: str) -> Any:
        """The NumPy value that was saved under this name."""
        if name not in self._arrays:
            raise NotFoundError(f"Key {name} not found in checkpoint {self._prefix}")
        return self._arrays[name].copy()[()]

    def get_variable_to_shape_map(self) -> dict[str, list[int]]:
        """Each name, with its array's shape."""
        return {name: list(array.shape) for name, array in self._arrays.items()}

    def get_variable_to_dtype_map(self) -> dict[str, dtypes.DType]:
        """Each name, with its array's dtype."""
        return {name: dtypes.as_dtype(array.dtype) for name, array in self._arrays.items()}

    def debug_string(self) -> bytes:
        """A line for each array: its name, dtype and shape."""
        lines = (f"{name} ({x.dtype}) {list(x.shape)}\n" for name, x in self._arrays.items())
        return "".join(sorted(lines)).encode()


def load_checkpoint(ckpt_dir_or_file: format.Prefix) -> CheckpointReader:
    """A reader of the arrays in a checkpoint, or in a folder's newest one."""
    return CheckpointReader(ckpt_dir_or_file)


def list_variables(ckpt_dir_or_file: format.Prefix) -> list[tuple[str, list[int]]]:
    """The names and shapes in a checkpoint, or in a folder's newest one."""
    return sorted(CheckpointReader(ckpt_dir_or_file).get_variable_to_shape_map().items())


def load_variable(ckpt_dir_or_file: format.Prefix, name: str) -> Any:
    """The NumPy value of one name in a checkpoint, or in a folder's newest one."""
    return CheckpointReader(ckpt_dir_or_file).get_tensor(name.removesuffix(":0"))
