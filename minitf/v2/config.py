"""`tf.config`: threads, eager functions, and the one device that there is."""

import logging as _logging
from collections.abc import Callable
from types import SimpleNamespace as _Namespace
from typing import Any, NamedTuple

from ..base.help import documented as _documented
from ..compiler import settings as _settings
from ..core.function import Function as _Function
from ..core.function import run_functions_eagerly
from ..kernels.runtime import threads as _threads
from . import missing as _missing


class PhysicalDevice(NamedTuple):
    """A device's name, and its kind."""

    name: str
    device_type: str


class LogicalDevice(NamedTuple):
    """The name by which `tf.device` knows a device, and its kind."""

    name: str
    device_type: str


def list_physical_devices(device_type: str | None = None) -> list[PhysicalDevice]:
    """The devices of a kind, such as "CPU" or "GPU". There is one CPU and nothing else."""
    return [PhysicalDevice("/physical_device:CPU:0", "CPU")] if device_type in (None, "CPU") else []


def list_logical_devices(device_type: str | None = None) -> list[LogicalDevice]:
    """As `list_physical_devices`, with the names that `tf.device` takes."""
    return [LogicalDevice("/device:CPU:0", "CPU") for _ in list_physical_devices(device_type)]


get_visible_devices = list_physical_devices


def set_visible_devices(devices: Any, device_type: str | None = None) -> None:
    """Programs call this to hide GPUs, and there are none."""


def _set_memory_growth(device: PhysicalDevice, enable: bool) -> None:
    """A setting of GPUs, so no device here accepts it."""
    raise ValueError(f"Memory growth is for GPUs, and {device!r} is not one")


def functions_run_eagerly() -> bool:
    """Whether `run_functions_eagerly` is on."""
    return _Function.run_eagerly


experimental_run_functions_eagerly = run_functions_eagerly


def _thread_count(num_threads: int) -> int:
    if not isinstance(num_threads, int) or num_threads < 0:
        raise ValueError(f"A number of threads is 0, for all cores, or more, not {num_threads!r}")
    return num_threads


def _set_threads(num_threads: int) -> None:
    """Let an op use at most so many threads; 0 means one for each core."""
    _threads.set_count(_thread_count(num_threads))
    _settings.forget_plans()  # a plan divides its work among the threads that there were


def _get_threads() -> int:
    """The most threads that an op has been allowed; 0 means one for each core."""
    return _threads.requested


def _hint(name: str, initial: bool, why: str) -> tuple[Callable[[], bool], Callable[[bool], None]]:
    """The getter and the setter of a switch that is remembered, and can change no result."""
    _hints[name] = initial

    def set_hint(enabled: bool) -> None:
        _hints[name] = bool(enabled)

    return (
        _documented(lambda: _hints[name], f"get_{name}", f"What `set_{name}` was last given."),
        _documented(set_hint, f"set_{name}", f"Remembered, but without effect: {why}."),
    )


def _get_inter_op() -> int:
    """What `set_inter_op_parallelism_threads` was last given."""
    return _hints.get("inter_op", 0)


def _set_inter_op(num_threads: int) -> None:
    """Remembered, but without effect: ops run one after another."""
    _hints["inter_op"] = _thread_count(num_threads)


def _enable_op_determinism() -> None:
    """There is nothing to enable: no op's result depends on the timing of threads."""


_hints: dict[str, Any] = {}
get_soft_device_placement, set_soft_device_placement = _hint(
    "soft_device_placement", True, "every op runs on the CPU"
)
get_log_device_placement, set_log_device_placement = _hint(
    "log_device_placement", False, "every op runs on the CPU"
)
_get_jit, _set_jit = _hint("jit", False, "plans are always compiled")

threading = _Namespace(
    get_intra_op_parallelism_threads=_get_threads,
    set_intra_op_parallelism_threads=_set_threads,
    get_inter_op_parallelism_threads=_get_inter_op,
    set_inter_op_parallelism_threads=_set_inter_op,
)
optimizer = _Namespace(get_jit=_get_jit, set_jit=_set_jit)
experimental = _Namespace(
    list_physical_devices=list_physical_devices,
    list_logical_devices=list_logical_devices,
    get_visible_devices=get_visible_devices,
    set_visible_devices=set_visible_devices,
    set_memory_growth=_set_memory_growth,
    enable_op_determinism=_enable_op_determinism,
)


def get_logger() -> _logging.Logger:
    """The logger that carries warnings, such as the values that a restore left unused."""
    return _logging.getLogger("tensorflow")


__getattr__ = _missing.refuser("config")
