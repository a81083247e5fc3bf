"""What the kernels need to know about this machine: its kind of CPU, and how many cores to use."""

import contextlib
import functools
import io
import os
import sys
import sysconfig
import warnings
from typing import NamedTuple

# That of this process, which may be emulated; `platform.machine()` can give that of the machine.
_ARCHITECTURE = sysconfig.get_platform() if sys.platform == "win32" else os.uname().machine
IS_X86 = _ARCHITECTURE.endswith(("x86_64", "amd64"))
IS_ARM = _ARCHITECTURE.endswith(("aarch64", "arm64"))


class Cpu(NamedTuple):
    name: str
    features: str
    vector_bytes: int
    vector_registers: int


@functools.cache
def cpu() -> Cpu:
    """The host, or the CPU that Numba's own NUMBA_CPU_NAME and NUMBA_CPU_FEATURES ask for."""
    from llvmlite import binding

    name = os.environ.get("NUMBA_CPU_NAME")
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else None)
    if (
        features is None
    ):  # LLVM also calls a CPU newer than itself "generic", yet knows its features
        try:
            features = binding.get_host_cpu_features().flatten()
        except RuntimeError:  # some systems do not tell
            features = ""
    name = name or binding.get_host_cpu_name()
    present = features.split(",")
    if "+avx512f" in present:
        return Cpu(name, features, 64, 32)
    return Cpu(name, features, 32 if "+avx" in present else 16, 16 if IS_X86 else 32)


@functools.cache
def usable_cores() -> int:
    """TF_NUM_INTRAOP_THREADS, or else the physical cores within this process's affinity and quota.

    Hyperthreads do not count, since two of them share the vector units that a kernel keeps full.
    """
    setting = os.environ.get("TF_NUM_INTRAOP_THREADS", "").strip() or "0"
    if not setting.isdecimal():
        raise ValueError(f"TF_NUM_INTRAOP_THREADS must be a number of threads, not {setting!r}")
    if int(setting):
        return int(setting)
    import loky

    # Where the system does not list physical cores, as on Arm Linux, loky says so at length.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stderr(io.StringIO()):
        return loky.cpu_count(only_physical_cores=True)
