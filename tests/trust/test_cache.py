"""Whatever happens to the kernel cache, the worst outcome is a recompile."""

import os
import shutil
import stat
from pathlib import Path

import pytest

import minitf
from minitf.kernels.runtime import cache

from . import processes

PROGRAM = """
import minitf as tf
from minitf.kernels.runtime import cache
print(tf.exp(tf.constant([0.0] * 17)).numpy().sum(), cache.compile_count)
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and limits")


def compiles(root, program=PROGRAM, **options):
    answer, count = processes.run(program, MINITF_CACHE_DIR=root, **options).split()
    assert answer == "17.0"
    return int(count)


@pytest.fixture(scope="module")
def first_cache(tmp_path_factory):
    """Filled by three first runs at once."""
    root = tmp_path_factory.mktemp("first") / "cache"
    runs = [processes.start(PROGRAM, MINITF_CACHE_DIR=root) for _ in range(3)]
    assert [processes.output_of(run).split()[0] for run in runs] == ["17.0"] * 3
    return root


@pytest.fixture
def root(first_cache, tmp_path):
    return shutil.copytree(first_cache, tmp_path / "cache")


def kernel_in(root):
    (path,) = (root / "kernels").glob("map_*")
    return path


def test_several_first_runs_leave_whole_files_and_no_drafts(first_cache):
    assert sorted(path.name.split("_")[0] for path in first_cache.glob("*/*")) == ["caller", "map"]
    assert compiles(first_cache) == 0


def test_a_truncated_file_is_compiled_again_and_replaced(root):
    kernel_in(root).write_bytes(kernel_in(root).read_bytes()[:-100])
    assert [compiles(root), compiles(root)] == [1, 0]


def test_no_damaged_or_misplaced_file_is_loaded(root, monkeypatch):
    monkeypatch.setenv("MINITF_CACHE_DIR", str(root))
    path, (other,) = kernel_in(root), root.glob("kernels/caller_*")
    whole = path.read_bytes()
    assert cache._read(path.name)
    damaged = [b"", bytes(len(whole)), whole + b"\0", other.read_bytes()]
    for at in range(0, len(whole), 37):
        damaged += whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]
    for content in damaged:
        path.write_bytes(content)
        assert cache._read(path.name) is None


@posix_only
def test_a_full_disk_leaves_no_part_of_a_file(root):
    kernel_in(root).unlink()
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200))"
    assert compiles(root, limit + PROGRAM, PYTHONDONTWRITEBYTECODE=1) == 1
    assert len(list(root.glob("kernels/*"))) == 1


def installed_in(folder):
    shutil.copytree(Path(minitf.__file__).parent, folder / "minitf")
    return folder


@posix_only
def test_nothing_need_be_writable(tmp_path):
    """No permission stops the superuser, so the home is a file, and the install is compared."""
    folder, home = installed_in(tmp_path / "site"), tmp_path / "home"
    home.touch()
    before = set(tmp_path.rglob("*"))
    options = {"HOME": home, "XDG_CACHE_HOME": None, "PYTHONDONTWRITEBYTECODE": 1}
    assert compiles(None, folder=folder, **options) == 2
    assert set(tmp_path.rglob("*")) == before


def test_an_edit_to_a_helper_of_a_kernel_takes_effect(root, tmp_path):
    folder = installed_in(tmp_path / "site")
    assert compiles(root, folder=folder) == 0
    with open(folder / "minitf/kernels/functions.py", "a") as source:
        source.write("\n_clamp = lambda x, low, high: x + math.log(2)\n")
    assert round(float(processes.run(PROGRAM, folder, MINITF_CACHE_DIR=root).split()[0])) == 34


@pytest.mark.skipif("NUMBA_CPU_NAME" in os.environ, reason="the CPU type is chosen already")
def test_another_cpu_type_has_files_of_its_own(root):
    assert [compiles(root, NUMBA_CPU_NAME="generic"), compiles(root)] == [2, 0]


@posix_only
def test_the_cache_is_private_to_its_user(root, monkeypatch):
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in root.rglob("*"))
    monkeypatch.setenv("MINITF_CACHE_DIR", str(root))
    monkeypatch.setattr(os, "getuid", lambda: kernel_in(root).stat().st_uid + 1)
    assert cache._read(kernel_in(root).name) is None


def test_a_plans_kernels_are_compiled_on_several_cores_and_that_is_said(tmp_path):
    program = """
        import time, minitf as tf
        from minitf.kernels.runtime import cache

        def after_a_helper(*arguments):  # this process compiles nothing until another one has
            while not list(cache.folder().glob("*_*")):
                time.sleep(0.1)
            return compile_here(*arguments)

        compile_here, cache._compile = cache._compile, after_a_helper
        cache._seconds_compiling = 2
        names = "exp log sqrt tanh sigmoid square abs sign floor ceil rsqrt log1p expm1".split()
        results = tf.function(lambda x: [getattr(tf.math, name)(x) for name in names])
        print(round(float(sum(x.numpy().sum() for x in results(tf.constant([1.0] * 17)))), 1))
    """
    variables = {"TF_NUM_INTRAOP_THREADS": 2, "TF_CPP_MIN_LOG_LEVEL": None}
    process = processes.start(program, MINITF_CACHE_DIR=tmp_path, **variables)
    try:
        output, errors = process.communicate(timeout=300)
    finally:
        process.kill()
    assert output == "231.6\n" and errors.count("compiling kernels") == 1, errors


def test_every_kernel_is_found_again_and_runs_without_numba():
    program = """
        import random, sys
        from minitf.kernels.runtime import cache
        from tests.trust.programs import Program

        for seed in range(100):
            Program(random.Random(seed)).check_mode("function", stress=(3, 64))
        print(cache.compile_count, "numba" in sys.modules)
    """
    assert processes.run(program) == "0 False" or processes.run(program) == "0 False"
