"""The engine stands alone: a copy of nothing else trains a model, in each of the three ways."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import minitf
from minitf.datasets import load_cars

from .trust import processes

PACKAGE = Path(minitf.__file__).parent
FOLDERS = ("base", "kernels", "compiler", "core")

PROGRAM = """
import sys
import numpy as np
from minitf.base import dtypes
from minitf.compiler.ir import Spec
from minitf.core.apply import apply
from minitf.ops import ADAM, DESCENT, PLACEHOLDER, Function, GradientTape, Graph, Session, Variable
from minitf.ops import constant, converted, reduce_mean

speeds, distances = np.load("cars.npy")

def model(rule):
    slope, offset = Variable(0.0), Variable(0.0)
    slots = [[Variable(0.0), Variable(0.0)] * (rule is ADAM) for _ in range(2)]
    settings = [0.5, 0.1, 0.001, 1e-7] if rule is ADAM else [0.1]

    def step(x, y):
        with GradientTape() as tape:
            loss = reduce_mean((slope * x + offset - y) ** 2)
        for w, own, g in zip([slope, offset], slots, tape.gradient(loss, [slope, offset])):
            rule([w, *own], [g], list(map(constant, settings)))

    return step, [slope, offset], sum(slots, [])

def eagerly(rule):
    step, weights, _ = model(rule)
    for _ in range(500):
        step(constant(speeds), constant(distances))
    return map(float, weights)

def traced(rule):
    step, weights, _ = model(rule)

    def train(x, y, count):
        for _ in range(count):
            step(x, y)

    Function(train, converted)(speeds, distances, constant(500))
    return map(float, weights)

def in_a_session(rule):
    with Graph().as_default() as graph:
        step, weights, slots = model(rule)
        x = apply(PLACEHOLDER, spec=Spec(dtypes.float32, (None,)))
        start = len(graph.nodes)
        step(x, constant(distances))
        updates = [node for node in graph.nodes[start:] if node.op.writes]
    session = Session(graph)
    session.run([v.initializer for v in weights + slots])
    for _ in range(500):
        session.run(updates, {x: speeds})
    return session.run(weights)

for way in eagerly, traced, in_a_session:
    print(*way(DESCENT), *way(ADAM))
assert not hasattr(sys.modules["minitf"], "Variable")
"""


def test_a_copy_of_the_engine_alone_fits_the_cars(tmp_path):
    copy = tmp_path / "minitf"
    for folder in FOLDERS:
        shutil.copytree(PACKAGE / folder, copy / folder)
    (copy / "ops").mkdir()
    for file in PACKAGE.glob("ops/*.py"):
        shutil.copy(file, copy / "ops")
    (copy / "__init__.py").touch()
    speeds, distances = np.float32(load_cars())
    speeds = (speeds - speeds.mean()) / speeds.std()
    np.save(tmp_path / "cars.npy", [speeds, distances])
    (tmp_path / "train.py").write_text(PROGRAM, encoding="utf-8")

    run = "import runpy; runpy.run_path('train.py')"
    found = np.float64(processes.run(run, tmp_path, PYTHONPATH=None).split()).reshape(6, 2)
    for line in found:
        assert line == pytest.approx(np.polyfit(speeds, distances, 1), abs=0.01)
