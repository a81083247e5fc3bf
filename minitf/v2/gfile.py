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
    """An open file. Text is UTF-8, and its line endings are left as they are."""
    return open(name, mode) if "b" in mode else open(name, mode, encoding="utf-8", newline="")


def glob(pattern: Any) -> list[str]:
    """The paths that match a pattern, or any of a list of them."""
    patterns = pattern if isinstance(pattern, list | tuple) else [pattern]
    return [path for each in patterns for path in sorted(globbing.glob(os.fsdecode(each)))]


@_found()
def listdir(path: Any) -> list[str]:
    """The names in a folder."""
    return os.listdir(os.fsdecode(path))


def walk(top: Any, topdown: bool = True, onerror: Any = None) -> Iterator[Any]:
    """For each folder under `top`: its path, its folders' names and its files' names."""
    return os.walk(top, topdown, onerror)


def makedirs(path: Any) -> None:
    """Make a folder and any missing ones above it. It may exist already."""
    os.makedirs(path, exist_ok=True)


@_found()
def mkdir(path: Any) -> None:
    """Make a folder in one that exists. It may exist already."""
    if not isdir(path):
        os.mkdir(path)


@_found()
def remove(path: Any) -> None:
    """Delete a file."""
    files.remove(path)


@_found()
def rmtree(path: Any) -> None:
    """Delete a folder and all that is in it."""
    shutil.rmtree(path)


def _check_free(path: Any, overwrite: bool) -> None:
    if exists(path) and not overwrite:
        raise AlreadyExistsError(f"{path} exists already; pass overwrite=True to replace it")


@_found()
def copy(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Copy a file; over another only with `overwrite`."""
    _check_free(dst, overwrite)
    shutil.copyfile(src, dst)


@_found()
def rename(src: Any, dst: Any, overwrite: bool = False) -> None:
    """Move a file or a folder; over another only with `overwrite`."""
    _check_free(dst, overwrite)
    files.replace(src, dst)
