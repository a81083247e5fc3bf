"""A damaged file is read or refused by name, within limits on memory and time."""

import sys

import pytest

from . import processes

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs fork, limits and /proc")


def test_every_reader_survives_damaged_files():
    pytest.importorskip("h5py")  # the readers import it in a process of their own
    output = processes.run("from tests.trust import readers; readers.main(['--count', '8'])")
    lines = output.splitlines()
    assert len(lines) == 23 and all("'refused'" in line for line in lines), output


def test_each_kind_of_bad_reader_is_caught():
    program = """
        import os, pathlib
        from tests.trust import readers

        readers.SECONDS = 1
        for read in [
            lambda path: int(str(path)),
            lambda path: int("which file?"),
            lambda path: {}[path],
            lambda path: bytearray(2 * readers.MORE_BYTES),
            lambda path: sum(range(10**12)),
            lambda path: os.abort(),
        ]:
            print("*", readers.within_limits(read, pathlib.Path("name"), ValueError), flush=True)
    """
    outcomes = [line[2:] for line in processes.run(program).splitlines() if line[:2] == "* "]
    assert outcomes == ["refused", *["unclear error"] * 2, "out of memory", "SIGXCPU", "SIGABRT"]
