"""A kernel's name is a hash of everything that decides its code, so a stale one is never found."""

import dis
import functools
import hashlib
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import llvmlite

from .host import cpu


@functools.cache
def name_of(factory: Callable[..., Any], settings: tuple[Any, ...], layout: Any) -> str:
    recipe = repr((_environment(), _describe(factory), _describe(settings), layout))
    return f"{factory.__name__.strip('_')}_{hashlib.sha256(recipe.encode()).hexdigest()[:24]}"


@functools.cache
def _environment() -> str:
    return repr((_digest("cache"), cpu(), sys.platform, sys.version, llvmlite.__version__))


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
