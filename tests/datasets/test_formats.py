"""The readers of IDX, .npz and pickles: right on good files, and one clear error on any other."""

import gzip
import io
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from minitf.datasets import DamagedFileError
from minitf.datasets.archives import read_npz, read_pickle
from minitf.datasets.idx import read_idx

TYPE_CODES = {"u1": 8, "i1": 9, "i2": 11, "i4": 12, "f4": 13, "f8": 14}
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def idx_header(type_code, shape):
    return struct.pack(f">HBB{len(shape)}I", 0, type_code, len(shape), *shape)


def idx_bytes(array):
    values = array.astype(array.dtype.newbyteorder(">")).tobytes()
    return idx_header(TYPE_CODES[array.dtype.str[1:]], array.shape) + values


def npz_bytes(array, save=np.savez):
    file = io.BytesIO()
    save(file, a=array)
    return file.getvalue()


@pytest.fixture(scope="module")
def as_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("formats") / "file"

    def write(contents):
        path.write_bytes(contents)
        return path

    return write


@st.composite
def garbled(draw, *originals):
    data = bytearray(draw(st.sampled_from(originals)))
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(data)))
        data[start : start + draw(st.sampled_from([0, 1, 4, 999]))] = draw(st.binary(max_size=4))
    return bytes(data)


@seeded
@given(
    arrays.arrays(st.sampled_from(list(TYPE_CODES)), arrays.array_shapes(min_dims=0, min_side=0)),
    st.sampled_from([bytes, gzip.compress]),
)
def test_idx_round_trip(as_file, array, pack):
    read = read_idx(as_file(pack(idx_bytes(array))))
    np.testing.assert_array_equal(read, array, strict=True)
    assert read.flags.writeable


GOOD = np.arange(24, dtype=np.uint8).reshape(2, 3, 4)


@seeded
@given(garbled(idx_bytes(GOOD), gzip.compress(idx_bytes(GOOD), mtime=0)))
def test_garbled_idx_is_read_as_it_stands_or_refused(as_file, contents):
    path = as_file(contents)
    try:
        array = read_idx(path)
    except DamagedFileError as error:
        assert str(path) in str(error)
    else:
        assert idx_bytes(array) == (contents if contents[0] == 0 else idx_bytes(GOOD))


@seeded
@given(garbled(npz_bytes(GOOD), npz_bytes(GOOD, np.savez_compressed)))
def test_garbled_npz_is_right_or_refused(as_file, contents):
    path = as_file(contents)
    try:
        [array] = read_npz(path, "a")
    except DamagedFileError as error:
        assert str(path) in str(error)
    else:
        np.testing.assert_array_equal(array, GOOD, strict=True)


def lying_npz():
    header, file = io.BytesIO(), io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (10**9,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("a.npy", header.getvalue())
    return file.getvalue()


@pytest.mark.parametrize(
    "read, contents, cause",
    [
        (read_idx, idx_header(8, [10**9]) + b"abc", "ends after 3 of the 1000000000 bytes"),
        (read_idx, gzip.compress(idx_header(8, [2**32 - 1] * 3)), "over the limit"),
        (read_idx, gzip.compress(idx_bytes(GOOD) + bytes(10**7)), "holds more than"),
        (read_idx, b"<html>Not found</html>", "does not start as an IDX file"),
        (lambda path: read_npz(path, "a"), lying_npz(), "that its header claims"),
    ],
    ids=["short", "huge", "long", "html", "npz"],
)
def test_a_header_cannot_make_a_reader_allocate(as_file, read, contents, cause):
    path = as_file(contents)
    tracemalloc.start()
    try:
        with pytest.raises(DamagedFileError, match=cause):
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_pickled_data_is_rebuilt(protocol):
    data = {b"c": GOOD, b"f": np.asfortranarray(GOOD, ">f4"), b"list": [1, np.int64(2)]}
    read = read_pickle(pickle.dumps(data, protocol))
    assert np.array_equal(read[b"c"], GOOD) and np.array_equal(read[b"f"], GOOD)
    assert read[b"list"] == [1, 2]


def test_python_2_pickles_are_read():
    # CIFAR's files spell dtypes and array contents as Python 2 strings.
    written = (
        b"\x80\x02}U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b"
        b"\x87R(K\x01K\x03\x85cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNNJ\xff\xff\xff\xff"
        b"J\xff\xff\xff\xffK\x00tb\x89U\x03\x01\x02\xfftbs."
    )
    assert read_pickle(written)[b"data"].tolist() == [1, 2, 255]


def test_a_pickle_runs_nothing(as_file, tmp_path):
    class CreatesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(DamagedFileError, match=r"asks to run _?io\.open"):
        read_npz(as_file(npz_bytes(np.array([CreatesAFile()]))), "a")
    assert not (tmp_path / "made").exists()
