"""One cache and one downloader for every data set, and `keras.utils.get_file`.

The cache is Keras's own folder, so a file fetched by either library serves both. A download is
written beside its target, checked, and only then renamed into place: a file in the cache is whole.
"""

import hashlib
import os
import shutil
import tempfile
from collections.abc import Callable
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, TypeVar, cast
from urllib.parse import urlsplit

from ..base.files import PathLike, atomic_write, replace

ORIGIN = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
TIMEOUT_SECONDS = 30.0

Contents = TypeVar("Contents")


class DownloadError(OSError):
    """A file is not on this machine and could not be fetched."""


class DamagedFileError(ValueError):
    """A file does not hold what its format, or its data set, requires."""

    def __init__(self, path: PathLike, reason: object) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        return "{} cannot be used: {}".format(*self.args)


def keras_home() -> Path:
    return Path(os.environ.get("KERAS_HOME") or "~/.keras").expanduser()


def cached_path(name: PathLike) -> Path:
    """Where the cache keeps `name`. An absolute path stays as it is."""
    return keras_home() / "datasets" / name


def read_or_download(
    path: Path,
    read: Callable[[Path], Contents],
    remote_name: str,
    checksum: str,
    timeout: float = TIMEOUT_SECONDS,
) -> Contents:
    """Read a data set's file, fetching it first if it is missing or damaged.

    A file that is already there is judged by `read` and not by its checksum, since the same
    arrays saved again make an archive with different bytes.
    """
    damage = None
    if path.exists():
        try:
            return read(path)
        except DamagedFileError as error:
            if not path.resolve().is_relative_to(keras_home().resolve()):
                raise  # The user's own file is not ours to replace.
            damage = error
    try:
        download(ORIGIN + remote_name, path, checksum, timeout=timeout)
    except DownloadError as error:
        if damage is None:
            raise
        raise DownloadError(f"{damage}. {error}") from None
    return read(path)


def download(
    url: str,
    target: Path,
    checksum: str | None = None,
    algorithm: str = "auto",
    timeout: float = TIMEOUT_SECONDS,
) -> None:
    """Fetch `url` to `target`, or raise `DownloadError` and leave `target` as it was."""
    from http.client import HTTPException  # With ssl, this is too slow for `import minitf`.

    try:
        if os.environ.get("MINITF_OFFLINE", "0") not in ("", "0"):
            raise OSError("MINITF_OFFLINE is set")
        with atomic_write(target) as draft:
            _copy_from(url, draft, timeout)
            draft.seek(0)
            if checksum and not _has_checksum(draft, checksum, algorithm):
                raise OSError(f"what arrived does not have the checksum {checksum}")
    except (OSError, HTTPException) as error:
        raise DownloadError(
            f"Could not download {url} ({error}). Get the file another way and put it in "
            f"{target.parent} as {target.name}."
        ) from None


def get_file(
    fname: PathLike | None = None,
    origin: str | None = None,
    untar: bool = False,
    md5_hash: str | None = None,
    file_hash: str | None = None,
    cache_subdir: PathLike = "datasets",
    hash_algorithm: str = "auto",
    extract: bool = False,
    archive_format: str | None = "auto",
    cache_dir: PathLike | None = None,
    force_download: bool = False,
) -> str:
    """The path of a cached copy of `origin`; with `extract`, of the folder it unpacks to."""
    if origin is None:
        raise ValueError("get_file needs `origin`, the URL of the file.")
    if hash_algorithm not in ("auto", "md5", "sha256"):
        raise ValueError(f"hash_algorithm is 'auto', 'md5' or 'sha256', not {hash_algorithm!r}.")
    if archive_format not in ("auto", "tar", "zip", None):
        raise ValueError(f"archive_format is 'auto', 'tar', 'zip' or None, not {archive_format!r}.")
    if file_hash is None and md5_hash is not None:
        file_hash, hash_algorithm = md5_hash, "md5"
    name = os.fspath(fname or urlsplit(origin).path.rpartition("/")[2])
    if name in ("", ".", ".."):
        raise ValueError(f"{origin!r} does not end in a file name: give one as `fname`.")

    folder = Path(cache_dir or keras_home()).expanduser() / cache_subdir
    target = unpacked = folder / name
    unpack = untar or (extract and archive_format is not None)
    if unpack and fname and "." in target.name:  # The names that Keras 3 chooses.
        unpacked = target.with_name(target.name.partition(".")[0] + "_extracted")
    elif unpack:
        target = target.with_name(target.name + "_archive")

    stale = force_download or not target.exists()
    if file_hash and not stale:
        with target.open("rb") as file:
            stale = not _has_checksum(file, file_hash, hash_algorithm)
    if stale:
        download(origin, target, file_hash, hash_algorithm)
    if unpack and (stale or not unpacked.exists()):
        _unpack(target, unpacked, "tar" if untar else archive_format)
    return str(unpacked)


def _copy_from(url: str, file: BinaryIO, timeout: float) -> None:
    from urllib.request import urlopen

    from tqdm import tqdm

    with urlopen(url, timeout=timeout) as response:
        length = response.headers.get("Content-Length", "")
        promised = int(length) if length.isdecimal() else None
        with tqdm.wrapattr(response, "read", promised, desc="Downloading", disable=None) as source:
            shutil.copyfileobj(source, file)
    if promised is not None and file.tell() != promised:
        raise OSError(f"the connection closed after {file.tell()} of {promised} bytes")


def _has_checksum(file: BinaryIO, checksum: str, algorithm: str) -> bool:
    if algorithm == "auto":
        algorithm = "sha256" if len(checksum) == 64 else "md5"
    return (
        hashlib.file_digest(cast(BufferedIOBase, file), algorithm).hexdigest() == checksum.lower()
    )


def _unpack(archive: Path, folder: Path, archive_format: str | None) -> None:
    """Unpack beside `folder` first, so that a bad archive leaves nothing."""
    import tarfile
    import zipfile
    import zlib

    is_tar = archive_format == "tar" or (archive_format == "auto" and tarfile.is_tarfile(archive))
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        draft = Path(scratch, folder.name)
        draft.mkdir()
        try:
            if is_tar:
                shutil.unpack_archive(archive, draft, "tar", filter="data")
            else:
                shutil.unpack_archive(archive, draft, "zip")
        except (shutil.ReadError, tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError) as e:
            raise DamagedFileError(archive, e) from None
        if folder.is_dir():  # Keep what the user has added to it.
            shutil.copytree(draft, folder, dirs_exist_ok=True)
        else:
            replace(draft, folder)
