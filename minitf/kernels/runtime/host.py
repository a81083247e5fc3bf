"""What the kernels need to know about this CPU."""

import functools
import os
import platform
from typing import NamedTuple

IS_X86 = platform.machine().lower() in ("x86_64", "amd64")


class Cpu(NamedTuple):
    name: str
    features: str
    vector_bytes: int
    vector_registers: int


@functools.cache
def cpu() -> Cpu:
    """The host, or the CPU that Numba's own NUMBA_CPU_NAME and NUMBA_CPU_FEATURES ask for."""
    from llvmlite import binding

    name = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES")
    if features is None:
        features = "" if name == "generic" else binding.get_host_cpu_features().flatten()
    present = features.split(",")
    if "+avx512f" in present:
        return Cpu(name, features, 64, 32)
    return Cpu(name, features, 32 if "+avx" in present else 16, 16 if IS_X86 else 32)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
