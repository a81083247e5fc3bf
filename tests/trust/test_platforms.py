"""What differs between the Pythons, systems and CPUs that students have."""

import ast
import os
import sys
import threading

import numpy as np
import pytest
from llvmlite import binding

import minitf as tf
from minitf.base import files
from minitf.compiler import fusion
from minitf.kernels.products import matmul
from minitf.kernels.runtime import host, interpreter, recycled, threads
from minitf.kernels.runtime.calls import temporary

from .processes import ROOT

FLOAT32 = np.dtype(np.float32)


@pytest.mark.parametrize(
    "owner, name, value, cause",
    [
        (sys, "version", "3.14.0 free-threading build", "free-threaded"),
        (sys, "maxsize", 2**31 - 1, "64-bit"),
        (interpreter, "TUPLE_ITEMS", interpreter.TUPLE_ITEMS - 1, "lays out objects"),
        (interpreter, "DTYPE", interpreter.DTYPE - 1, "lays out arrays"),
        (interpreter, "REFERENCES", interpreter.TYPE, "counts the references"),
        (interpreter, "Block", np.ndarray, "counts the references"),
    ],
)
def test_an_interpreter_that_would_be_misread_is_refused(monkeypatch, owner, name, value, cause):
    with monkeypatch.context() as patch, pytest.raises(ImportError, match=cause):
        patch.setattr(owner, name, value)
        interpreter.check()


@pytest.mark.parametrize("hold", [lambda x: x[1:][::2].T, memoryview, np.frombuffer])
def test_a_block_is_reused_only_when_nothing_can_see_it(hold):
    shape = (recycled.LARGE + 18,)
    first = recycled.empty(shape, FLOAT32)
    address, held = first.ctypes.data, hold(first)
    del first
    second = recycled.empty(shape, FLOAT32)
    assert second.ctypes.data != address
    del held
    assert recycled.empty(shape, FLOAT32).ctypes.data == address


def test_a_value_read_from_a_variable_outlives_its_update():
    w = tf.Variable([1.0, 2.0])
    read, part = tf.identity(w), w[1:]
    w.assign_add([1.0, 1.0])
    assert [x.numpy().tolist() for x in (read, part, w)] == [[1, 2], [2], [2, 3]]


def test_a_cpu_that_llvm_cannot_name_keeps_its_vectors(monkeypatch):
    monkeypatch.delenv("NUMBA_CPU_NAME", raising=False)
    named = host.cpu.__wrapped__()
    monkeypatch.setattr(binding, "get_host_cpu_name", lambda: "generic")
    assert host.cpu.__wrapped__() == named._replace(name="generic")


def test_kernels_flush_denormals_and_python_does_not():
    tiny = np.float32([1e-30] * 17)
    assert not (tf.constant(tiny) * 1e-10).numpy().any()
    assert (tiny * np.float32(1e-10)).all()


def test_the_number_of_cores_is_tensorflows_setting_or_else_the_physical_ones(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda only_physical_cores: 6 * only_physical_cores)
    for setting, cores in [("3", 3), ("0", 6), ("", 6)]:
        monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", setting)
        assert host.usable_cores.__wrapped__() == cores
    monkeypatch.setenv("TF_NUM_INTRAOP_THREADS", "many")
    with pytest.raises(ValueError, match="TF_NUM_INTRAOP_THREADS"):
        host.usable_cores.__wrapped__()


@pytest.mark.parametrize(
    "m, k, n, fewest, most", [(8, 8, 8, 0, 0), (32, 784, 256, 2, 16), (4096, 1024, 1024, 64, 64)]
)
def test_a_step_gets_only_the_threads_that_it_repays(monkeypatch, m, k, n, fewest, most):
    monkeypatch.setattr(threads, "count", lambda: 64)
    c, a, b = (temporary(FLOAT32, (1, *shape)) for shape in [(m, n), (m, k), (k, n)])
    steps = fusion.one_by_one(matmul(c, a, b, False, False))
    assert fewest <= max(step.parallel for step in steps) <= most


def test_a_save_waits_for_a_scanner_to_close_the_old_file(tmp_path):
    path = tmp_path / "model"
    path.write_bytes(b"old")
    with open(path, "rb") as scanner:
        threading.Timer(0.1, scanner.close).start()
        with files.atomic_write(path) as file:
            file.write(b"new")
    assert path.read_bytes() == b"new" and os.listdir(tmp_path) == ["model"]


def test_messages_can_be_written_in_any_code_page():
    """Piped output on Windows is in the local code page, and those agree only on ASCII."""
    found = []
    for path in [*ROOT.glob("minitf/**/*.py"), *ROOT.glob("examples/*.py")]:
        nodes = list(ast.walk(ast.parse(path.read_bytes())))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        docstrings |= {x.value for x in nodes if isinstance(x, ast.keyword) and x.arg == "doc"}
        texts = [x for x in nodes if isinstance(x, ast.Constant) and isinstance(x.value, str)]
        found += [
            f"{path.name}:{x.lineno}"
            for x in texts
            if not x.value.isascii() and x not in docstrings
        ]
    assert not found
