"""`tf.io.gfile`: Python's file functions, with TensorFlow's names and errors. Paths are local."""

import contextlib
import glob as globbing
import os
import shutil
from collections.abc import Iterator
from os.path import exists, isdir, join
from typing import IO, Any

from ..base import files
from ..base.errors import AlreadyExistsError, NotFoundError

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "join",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "walk",
]


@contextlib.contextmanager
def _found() -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise NotFoundError(f"{error.filename}; {error.strerror}") from None


@_found()
def GFile(name: Any, mode: str = "r") -> IO[Any]:
    return open(name, mode) if "b" in mode else open(name, mode, encoding="utf-8", newline="")


def glob(pattern: Any) -> list[str]:
    patterns = pattern if isinstance(pattern, list | tuple) else [pattern]
    return [path for each in patterns for path in sorted(globbing.glob(os.fsdecode(each)))]


@_found()
def listdir(path: Any) -> list[str]:
    return os.listdir(os.fsdecode(path))


def walk(top: Any, topdown: bool = True, onerror: Any = None) -> Iterator[Any]:
    return os.walk(top, topdown, onerror)


def makedirs(path: Any) -> None:
    os.makedirs(path, exist_ok=True)


@_found()
def mkdir(path: Any) -> None:
    if not isdir(path):
        os.mkdir(path)


@_found()
def remove(path: Any) -> None:
    files.remove(path)


@_found()
def rmtree(path: Any) -> None:
    shutil.rmtree(path)


def _check_free(path: Any, overwrite: bool) -> None:
    if exists(path) and not overwrite:
        raise AlreadyExistsError(f"{path} exists already; pass overwrite=True to replace it")


@_found()
def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    _check_free(dst, overwrite)
    shutil.copyfile(src, dst)


@_found()
def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    _check_free(dst, overwrite)
    files.replace(src, dst)
