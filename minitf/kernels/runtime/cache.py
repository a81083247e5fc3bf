"""Kernels on disk, as object files named by a hash of everything that went into them.

Numba's own cache needs Numba to read it, half a second of every short script, and it trusts what
it reads. These files load through llvmlite alone and carry a checksum, so the worst that a damaged,
stale or unwritable cache can cause is a recompile.
"""

import contextlib
import functools
import gc
import hashlib
import os
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from .host import cpu, usable_cores
from .naming import name_of

CHECKSUM_BYTES = 32
KERNELS_A_PROCESS = 6  # about as many are compiled in the time that one takes to start
EARLY_HELPERS = 3

Recipe = tuple[Callable[..., Any], tuple[Any, ...], Any]  # a factory, its settings, and a layout

compile_count = 0  # in this process; for tests, and for the curious
_seconds_compiling = 0.0
_addresses: dict[Recipe, int] = {}

_lock = threading.RLock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM in the middle of a compile
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


def folder() -> Path:
    import platformdirs

    root = os.environ.get("MINITF_CACHE_DIR") or platformdirs.user_cache_dir("minitf")
    return Path(root).expanduser() / "kernels"


@contextlib.contextmanager
def _putting_off_ctrl_c() -> Iterator[None]:
    """Numba does not recover from an interrupted import or compile, so one kernel is finished."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    presses: list[Any] = []
    signal.signal(signal.SIGINT, lambda *press: presses.append(press))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if presses:
            handler(*presses[0])


@contextlib.contextmanager
def without_collections() -> Iterator[None]:
    """Planning and compiling make many objects. Searching them for garbage can double the time."""
    was_enabled = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_enabled:
            gc.enable()


@functools.cache
@_putting_off_ctrl_c()
@without_collections()
def address(factory: Callable[..., Any], settings: tuple[Any, ...], layout: Any) -> int:
    """Where the machine code of `factory(*settings)` is, for arguments of this layout."""
    name = name_of(factory, settings, layout)
    with _lock:
        from llvmlite import binding

        engine, _ = _engine()
        if not engine.get_function_address(name):
            code = _read(name) or _compile(factory(*settings), layout, name)
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
        return engine.get_function_address(name)


def addresses(recipes: Sequence[Recipe]) -> list[Any]:
    """The `address` of each. Those that are missing are compiled on all cores."""
    found = list(map(_addresses.get, recipes))
    if None not in found:
        return found
    new = dict.fromkeys(recipe for recipe, known in zip(recipes, found) if known is None)
    missing = [recipe for recipe in new if not os.path.exists(folder() / name_of(*recipe))]
    if len(missing) > 1:
        from . import compilers

        # The many elementwise kernels are quick, and so even out the ends.
        kinds = Counter(factory for factory, _, _ in missing)
        missing.sort(key=lambda recipe: kinds[recipe[0]])
        with _lock:
            compilers.hire(min(usable_cores(), len(missing) // KERNELS_A_PROCESS) - 1)
            compilers.share([(address, recipe) for recipe in missing])
    _addresses.update((recipe, address(*recipe)) for recipe in new)
    return addresses(recipes)


def _compile(kernel: Any, layout: Any, name: str) -> bytes:
    """A kernel is a Python function, or else an LLVM module that defines `kernel`."""
    global compile_count, _seconds_compiling
    if _seconds_compiling > 1:
        _announce()
    start = time.perf_counter()
    from llvmlite import binding

    if callable(kernel):
        if f"{__package__}.jit" not in sys.modules:  # one missing kernel is seldom the last
            from . import compilers

            compilers.hire(min(usable_cores() - 1, EARLY_HELPERS))
        from .jit import to_module

        module = to_module(kernel, layout, name)
    else:
        module = binding.parse_assembly(str(kernel).replace('@"kernel"', f'@"{name}"'))
    _, machine = _engine()
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(2))
    passes.getModulePassManager().run(module, passes)
    code = machine.emit_object(module)
    compile_count += 1
    _seconds_compiling += time.perf_counter() - start
    _write(name, code)
    return code


@functools.cache
def _announce() -> None:
    """Once, unless TensorFlow's setting for its own notices is turned up."""
    if sys.stderr and os.environ.get("TF_CPP_MIN_LOG_LEVEL", "0") == "0":
        print("minitf: compiling kernels, which later runs will find in", folder(), file=sys.stderr)


@functools.cache
def _engine() -> tuple[Any, Any]:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(cpu().name, cpu().features, opt=3, jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine), machine


def _checksum(name: str, code: bytes) -> bytes:
    return hashlib.sha256(name.encode() + code).digest()


def _read(name: str) -> bytes | None:
    try:
        with open(folder() / name, "rb") as file:
            # Loading a kernel runs it, so another user's file is never trusted.
            if os.name == "posix" and os.fstat(file.fileno()).st_uid != os.getuid():
                return None
            checksum, code = file.read(CHECKSUM_BYTES), file.read()
    except OSError:
        return None
    return code if checksum == _checksum(name, code) else None


def _write(name: str, code: bytes) -> None:
    with contextlib.suppress(OSError):  # a full or read-only disk only costs the next run time
        folder().mkdir(mode=0o700, parents=True, exist_ok=True)
        handle, draft = tempfile.mkstemp(dir=folder())
        try:
            with open(handle, "wb") as file:
                file.write(_checksum(name, code) + code)
            os.replace(draft, folder() / name)
        finally:
            Path(draft).unlink(missing_ok=True)
