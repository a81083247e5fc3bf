"""Kernels on disk, as object files named by a hash of everything that went into them.

Numba's own cache needs Numba to read it, half a second of every short script, and it trusts what
it reads. These files load through llvmlite alone and carry a checksum, so the worst that a damaged,
stale or unwritable cache can cause is a recompile.
"""

import contextlib
import dis
import functools
import gc
import hashlib
import inspect
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite

from .calls import Call, Label, layout
from .host import cpu, usable_cores

CHECKSUM_BYTES = 32
KERNELS_A_PROCESS = 6  # about as many are compiled in the time that one takes to start

compile_count = 0  # in this process; for tests, and for the curious
_seconds_compiling = 0.0
_prepared: set[tuple[Any, ...]] = set()  # so that planning does not pay for a second look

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
    name = _name(factory, settings, layout)
    with _lock:
        from llvmlite import binding

        engine, _ = _engine()
        if not engine.get_function_address(name):
            code = _read(name) or _compile(factory(*settings), layout, name)
            engine.add_object_file(binding.ObjectFileRef.from_data(code))
            engine.finalize_object()
        return engine.get_function_address(name)


def prepare(calls: Iterable[Call]) -> None:
    """If many of these calls' kernels are missing, compile them on all cores."""
    every = (each for call in calls if type(call) is not Label for each in (call, *call.fallbacks))
    new = [call for call in every if (call.factory, call.settings) not in _prepared]
    if len(new) < 2 * KERNELS_A_PROCESS:
        return
    _prepared.update((call.factory, call.settings) for call in new)
    kernels = dict.fromkeys((call.factory, call.settings, layout(call.arguments)) for call in new)
    missing = [kernel for kernel in kernels if not os.path.exists(folder() / _name(*kernel))]
    if len(missing) >= 2 * KERNELS_A_PROCESS and not hasattr(sys, "frozen"):
        from .compilers import share

        # The many elementwise kernels are quick, and so even out the ends.
        kinds = Counter(factory for factory, _, _ in missing)
        missing.sort(key=lambda kernel: kinds[kernel[0]])
        with _lock:
            share(address, missing, min(usable_cores(), len(missing) // KERNELS_A_PROCESS) - 1)


def _compile(kernel: Any, layout: Any, name: str) -> bytes:
    """A kernel is a Python function, or else an LLVM module that defines `kernel`."""
    global compile_count, _seconds_compiling
    if _seconds_compiling > 1:
        _announce()
    start = time.perf_counter()
    from llvmlite import binding

    if callable(kernel):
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
def _name(factory: Callable[..., Any], settings: tuple[Any, ...], layout: Any) -> str:
    recipe = repr((_environment(), _describe(factory), _describe(settings), layout))
    return f"{factory.__name__.strip('_')}_{hashlib.sha256(recipe.encode()).hexdigest()[:24]}"


@functools.cache
def _engine() -> tuple[Any, Any]:
    from llvmlite import binding

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    machine = target.create_target_machine(cpu().name, cpu().features, opt=3, jit=True)
    return binding.create_mcjit_compiler(binding.parse_assembly(""), machine), machine


@functools.cache
def _environment() -> str:
    return repr((_digest(__name__), cpu(), sys.platform, sys.version, llvmlite.__version__))


@functools.cache
def _sources() -> list[tuple[bytes, bytes, set[bytes]]]:
    """Each module of this package: its name, its text, and the words in its relative imports."""
    found = []
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        text = path.read_bytes()
        imports = b" ".join(re.findall(rb"from \.[^\n(]*(?:\([^)]*)?", text))
        found.append((path.stem.encode(), text, set(re.findall(rb"\w+", imports))))
    return found


@functools.cache
def _digest(module: str) -> str:
    """Of a module of this package, and of all those that it imports, directly or not."""
    names: set[bytes] = set()
    reached = {module.rpartition(".")[2].encode()}
    while reached != names:
        names = reached
        reached = names.union(*(imported for name, _, imported in _sources() if name in names))
    texts = (text for name, text, _ in _sources() if name in names)
    return hashlib.sha256(b"".join(texts)).hexdigest()


def _describe(setting: Any) -> Any:
    """What decides the code that a setting gives, in a form that is the same in every process."""
    if isinstance(setting, tuple):
        return [_describe(part) for part in setting]
    if isinstance(setting, CodeType):
        return setting.co_code, setting.co_names, _describe(setting.co_consts)
    if isinstance(setting, ModuleType):
        is_ours = setting.__name__.startswith("minitf.kernels.")
        return setting.__name__, is_ours and _digest(setting.__name__)
    setting = inspect.unwrap(setting) if callable(setting) else setting
    if not isinstance(setting, FunctionType):
        return repr(setting)
    code = setting.__code__
    captured = tuple(cell.cell_contents for cell in setting.__closure__ or ())
    if str(setting.__module__).startswith("minitf.kernels."):
        return _digest(setting.__module__), setting.__qualname__, _describe((code, captured))
    used = tuple(setting.__globals__.get(name) for name in _global_names(code))
    return _describe((code, captured, used, setting.__defaults__))


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (line.argval for line in dis.get_instructions(code) if "LOAD_GLOBAL" in line.opname)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a function or a comprehension inside
            yield from _global_names(constant)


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
