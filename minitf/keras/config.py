"""`keras.config`: the few settings that hold for a whole program, and the counts behind names."""

from collections import Counter
from typing import Any

from ..base.dtypes import DType, as_dtype

_settings: dict[str, Any] = {
    "floatx": "float32",
    "epsilon": 1e-7,
    "image_data_format": "channels_last",
    "learning_phase": False,
    "dtype_policy": None,
}
_name_counts: Counter[str] = Counter()

DATA_FORMATS = ("channels_last", "channels_first")


def one_of(value: Any, choices: tuple[Any, ...], what: str) -> Any:
    """The value, in lower case if it is text, or an error that names `what` it is."""
    value = value.lower() if isinstance(value, str) else value
    if value not in choices:
        raise ValueError(f"{what} must be one of {choices}, not {value!r}")
    return value


def backend() -> str:
    """The name of Keras's back end, which is always "tensorflow"."""
    return "tensorflow"


def floatx() -> str:
    """The name of the dtype that layers, losses and metrics have by default."""
    return _settings["floatx"]


def set_floatx(value: str) -> None:
    """Set the default dtype: "float16", "float32" or "float64"."""
    _settings["floatx"] = one_of(value, ("float16", "float32", "float64"), "floatx")


MIXED_POLICIES = ("mixed_float16", "mixed_bfloat16")


class DTypePolicy:
    """The dtype that layers compute in. A mixed-precision policy is computed in float32."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.compute_dtype = self.variable_dtype = dtype_of(name).name

    def __repr__(self) -> str:
        return f'<DTypePolicy "{self.name}">'


def dtype_policy() -> DTypePolicy:
    """The policy of layers that are given no dtype."""
    return _settings["dtype_policy"] or DTypePolicy(floatx())


def set_dtype_policy(policy: DTypePolicy | str | None) -> None:
    """Set the policy of the layers that are made from now on. None goes back to `floatx()`."""
    _settings["dtype_policy"] = DTypePolicy(policy) if isinstance(policy, str) else policy


def dtype_of(value: Any) -> DType:
    """The dtype for what Keras takes as a layer's: a dtype, a policy, or None for the default."""
    value = _settings["dtype_policy"] or floatx() if value is None else value
    value = value.name if isinstance(value, DTypePolicy) else value
    if isinstance(value, str):
        loose = {"int": "int64", "float": floatx(), **dict.fromkeys(MIXED_POLICIES, "float32")}
        value = loose.get(value, value)
    return as_dtype(value)


def epsilon() -> float:
    """The small number that keeps losses away from log(0) and division by 0."""
    return _settings["epsilon"]


def set_epsilon(value: float) -> None:
    """Set the number that `epsilon` gives."""
    _settings["epsilon"] = value


def image_data_format() -> str:
    """Where layers expect an image's channels by default: "channels_last" at first."""
    return _settings["image_data_format"]


def set_image_data_format(data_format: str) -> None:
    """Set the default to "channels_last" or "channels_first"."""
    _settings["image_data_format"] = one_of(data_format, DATA_FORMATS, "data_format")


def learning_phase() -> Any:
    """What `training` is when no caller says."""
    return _settings["learning_phase"]


def set_learning_phase(value: Any) -> None:
    """Set what `training` is when no caller says."""
    _settings["learning_phase"] = value


def get_uid(prefix: str = "") -> int:
    """The next number for this prefix, counting from 1."""
    _name_counts[prefix] += 1
    return _name_counts[prefix]


def numbered(prefix: str) -> str:
    """dense, then dense_1, dense_2 and so on."""
    count = get_uid(prefix) - 1
    return f"{prefix}_{count}" if count else prefix


def clear_session(free_memory: bool = True) -> None:
    """Number layers from the start again. Nothing else outlives the models themselves."""
    _name_counts.clear()
    set_learning_phase(False)
    set_dtype_policy(None)
