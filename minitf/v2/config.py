"""`tf.config`: threads, eager functions, and the one device that there is."""

import logging as _logging
from types import SimpleNamespace as _Namespace
from typing import Any, NamedTuple

from ..compiler import settings as _settings
from ..core.function import Function as _Function
from ..core.function import run_functions_eagerly
from ..kernels.runtime import threads as _threads
from . import missing as _missing


class PhysicalDevice(NamedTuple):
    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    return [LogicalDevice("/device:CPU:0", "CPU") for _ in list_physical_devices(device_type)]


get_visible_devices = list_physical_devices


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Programs call this to hide GPUs, and there are none."""


def _set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    raise ValueError(f"Memory growth is for GPUs, and {device!r} is not one")


def functions_run_eagerly() -> bool:
    return _Function.run_eagerly


experimental_run_functions_eagerly = run_functions_eagerly


def _thread_count(num_threads: int) -> int:
    if not isinstance(num_threads, int) or num_threads < 0:
        raise ValueError(f"A number of threads is 0, for all cores, or more, not {num_threads!r}")
    return num_threads


def _set_threads(num_threads: int) -> None:
    _threads.set_count(_thread_count(num_threads))
    _settings.forget_plans()  # a plan divides its work among the threads that there were


def _hint(initial: Any, check: Any = bool) -> tuple[Any, Any]:
    """The getter and the setter of a setting that is remembered, and can change no result."""
    value = [initial]
    return lambda: value[0], lambda enabled: value.__setitem__(0, check(enabled))


get_soft_device_placement, set_soft_device_placement = _hint(True)
get_log_device_placement, set_log_device_placement = _hint(False)
_get_inter_op, _set_inter_op = _hint(0, _thread_count)  # ops run one after another
_get_jit, _set_jit = _hint(False)  # plans are always compiled

threading = _Namespace(
    get_intra_op_parallelism_threads=lambda: _threads.requested,
    set_intra_op_parallelism_threads=_set_threads,
    get_inter_op_parallelism_threads=_get_inter_op,
    set_inter_op_parallelism_threads=lambda num_threads: _set_inter_op(num_threads),
)
optimizer = _Namespace(get_jit=_get_jit, set_jit=_set_jit)
experimental = _Namespace(
    list_physical_devices=list_physical_devices,
    list_logical_devices=list_logical_devices,
    get_visible_devices=get_visible_devices,
    set_visible_devices=set_visible_devices,
    set_memory_growth=_set_memory_growth,
    enable_op_determinism=lambda: None,  # no op's result depends on the timing of threads
)


def get_logger() -> _logging.Logger:
    """Programs fetch it to silence TensorFlow. minitf writes nothing to it."""
    return _logging.getLogger("tensorflow")


__getattr__ = _missing.refuser("config")
