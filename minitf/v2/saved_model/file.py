"""A graph file is a zip archive of one JSON document and the arrays that it refers to."""

import contextlib
import io
import json
import math
import os
import zipfile
from collections.abc import Iterator, Sequence
from typing import Any, BinaryIO

import numpy as np

from ...base import dtypes
from ...base.errors import DataLossError, OpError
from ...base.literals import canonical
from .encoding import Decoder, Json, spec_from_json

FORMAT, VERSION = "minitf graph", 1
DOCUMENT, ARRAYS = "graph.json", "arrays.bin"
TIME = (1980, 1, 1, 0, 0, 0)  # so that equal graphs make equal files
LOADERS = {"saved_model": "2.x's tf.saved_model.load", "meta_graph": "1.x's saved_model.loader"}


class OtherKind(ValueError):
    """A sound file has been given to the other era's loader."""


def write(file: BinaryIO, kind: str, content: Json, arrays: Sequence[np.ndarray]) -> None:
    listed = []
    with zipfile.ZipFile(file, "w") as archive:
        with archive.open(zipfile.ZipInfo(ARRAYS, TIME), "w", force_zip64=True) as member:
            for array in arrays:
                listed.append([dtypes.as_dtype(array.dtype).name, array.shape])
                if array.dtype == object:
                    listed[-1].append([text.decode("latin-1") for text in array.flat])
                else:
                    member.write(array.astype(array.dtype.newbyteorder("<"), copy=False).tobytes())
        document = {"format": FORMAT, "version": VERSION, "arrays": listed, kind: content}
        text = json.dumps(document, separators=(",", ":"), default=int)
        archive.writestr(zipfile.ZipInfo(DOCUMENT, TIME), text)


@contextlib.contextmanager
def blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Whatever goes wrong in the block comes of what the file says."""
    try:
        yield
    except (DataLossError, MemoryError, OtherKind):
        raise
    except Exception as error:
        what = str(error) if isinstance(error, ValueError | OpError) else repr(error)
        raise DataLossError(f"{path} is damaged, or from a newer minitf: {what:.500}") from None


def read(data: bytes, kind: str) -> tuple[Json, Decoder]:
    """The document's part of this kind, and what decodes it. The zip's checksums are verified."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("it has been compressed")
        document, numbers = json.loads(archive.read(DOCUMENT)), io.BytesIO(archive.read(ARRAYS))
    if (document["format"], document["version"]) != (FORMAT, VERSION):
        raise ValueError(f"it has version {document['version']}, and this minitf reads {VERSION}")
    if kind not in document:
        (other,) = document.keys() & LOADERS.keys()
        raise OtherKind(f"This saved graph is for {LOADERS[other]} to load")
    arrays = [_array(numbers, *entry) for entry in document["arrays"]]
    if numbers.read(1):
        raise ValueError("its list of arrays does not account for its bytes")
    return document[kind], Decoder(arrays)


def _array(numbers: BinaryIO, dtype: str, shape: Any, texts: Any = None) -> np.ndarray:
    spec = spec_from_json([dtype, shape])
    if spec.dtype is dtypes.string:
        return np.array([text.encode("latin-1") for text in texts], object).reshape(shape)
    stored = np.dtype(np.uint8) if spec.dtype.is_bool else spec.dtype.numpy.newbyteorder("<")
    flat = np.frombuffer(numbers.read(math.prod(shape) * stored.itemsize), stored)
    return canonical(flat.astype(spec.dtype.numpy).reshape(shape), spec.dtype)
