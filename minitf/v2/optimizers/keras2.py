"""What an optimizer that was written for Keras 2 expects of its base class.

Up to TensorFlow 2.10, a subclass wrote `_create_slots` and `_resource_apply_dense`, and kept its
settings with `_set_hyper`. From 2.11 to 2.15 it wrote `update_step`, which was not given the rate.
"""

import inspect
from typing import Any

from ...base.dtypes import DType
from ...core.convert import as_tensor, is_tensor
from ...core.tensor import Tensor
from ...core.variable import Variable
from ...ops.array.selection import unique
from ...ops.autograph import converted
from ...ops.gathering import IndexedSlices, add_by_index
from ...ops.joining import size_along
from . import schedules
from .updater import scalar


class Keras2Methods:
    """The part of `Optimizer` that only such subclasses call."""

    # What the class that inherits this provides.
    _learning_rate: Any
    _rate: Any
    _trainable_variables: list[Variable]
    add_variable_from_reference: Any
    decay: Any
    get_slot: Any
    learning_rate: Any

    def add_slot(self, var: Variable, slot_name: str, initializer: Any = "zeros") -> Variable:
        """The slot of this name for a variable, which is made if there is none yet."""
        slot = self.get_slot(var, slot_name)
        return (
            self.add_variable_from_reference(var, slot_name, initializer) if slot is None else slot
        )

    def _create_slots(self, var_list: list[Variable]) -> None:
        pass

    def _set_hyper(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def _get_hyper(self, name: str, dtype: DType | None = None) -> Any:
        value = getattr(self, name)
        value = value() if callable(value) else value
        return value if dtype is None else scalar(value, dtype)

    def _serialize_hyperparameter(self, setting: Any) -> Any:
        """`setting` is its name, or from 2.11 on the setting itself."""
        if isinstance(setting, str):
            setting = self._learning_rate if setting == "learning_rate" else getattr(self, setting)
        if isinstance(setting, schedules.LearningRateSchedule):
            return schedules.serialize(setting)
        setting = setting() if callable(setting) else setting
        return float(setting) if is_tensor(setting) else setting

    @property
    def _initial_decay(self) -> float:
        return self.decay or 0.0

    def _decayed_lr(self, var_dtype: DType) -> Tensor:
        return scalar(self._rate(), var_dtype)

    def _build_learning_rate(self, learning_rate: Any) -> Any:
        self.learning_rate = learning_rate
        return self._learning_rate

    _var_key = staticmethod(id)

    @property
    def _index_dict(self) -> dict[int, int]:
        return {id(x): place for place, x in enumerate(self._trainable_variables)}

    def _prepare_local(self, var_device: str, var_dtype: DType, apply_state: Any) -> None:
        apply_state[var_device, var_dtype]["lr_t"] = self._decayed_lr(var_dtype)

    def _resource_apply(self: Any, gradient: Any, variable: Variable) -> None:
        arguments: tuple[Any, ...]
        if isinstance(gradient, IndexedSlices) and hasattr(self, "_resource_apply_sparse"):
            rows, places = unique(gradient.indices)
            sums = add_by_index(gradient.values, places, size_along(rows, 0))
            method, arguments = self._resource_apply_sparse, (sums, variable, rows)
        else:
            method, arguments = self._resource_apply_dense, (as_tensor(gradient), variable)
        if "apply_state" in inspect.signature(method).parameters:
            state: dict[Any, Any] = {(variable.device, variable.dtype): {}}
            self._prepare_local(variable.device, variable.dtype, state)
            arguments += (state,)
        converted(method)(*arguments)
