"""Saved graphs name ops and attributes, so those names must last. ops.txt lists them.

After adding an op or an attribute, run `python -m tests.v2.saved_model.test_ops`, which only adds
to the list. To rename or remove one, the loader needs a new format version that converts it.
"""

import functools
import inspect
import io
import re
import subprocess
import sys
from pathlib import Path

import pytest

import minitf as tf
from minitf.compiler.ir import OPS
from minitf.v2.saved_model import encoding, file

from ...ops.test_records import MIDDLING, RECORDS, differentiated, operands_for
from .test_objects import Halver

PINNED = Path(__file__).with_name("ops.txt")
# These hold Python objects, or are the compiler's own.
NEVER_SAVED = {"BroadcastReduction", "Dataset", "EagerCustomGradient", "EagerPyFunc", "LayerCall"}
NEVER_SAVED |= {
    "EagerPyFuncGrad",
    "PartitionedCall",
    "SliceLength",
    "TensorListAdd",
    "WriteSummary",
}


@functools.cache
def graph_of(name):
    """A record's op with its gradient, traced for sizes that are not known."""
    entry = RECORDS[name]
    operands = list(map(tf.convert_to_tensor, operands_for(entry, (MIDDLING, 0), "float32")))
    specs = [
        tf.TensorSpec([int(axis) if axis.isdigit() else None for axis in operand.shape], x.dtype)
        for operand, x in zip(entry.operands, operands)
    ]

    def both(*operands):
        results = entry.function(*operands)
        kinds = operands, tf.nest.flatten(results)
        has_gradient = all(any(x.dtype.is_floating for x in tensors) for tensors in kinds)
        return results, differentiated(entry.function)(*operands) if has_gradient else None

    return tf.function(both, autograph=False).get_concrete_function(*specs).trace.program.subgraph


def written(graph):
    encoder, data = encoding.Encoder(), io.BytesIO()
    file.write(data, "graph", encoder.graph(graph), encoder.arrays)
    return data.getvalue()


def nodes_in(graph):
    for node in graph.nodes:
        yield node
        for inner in node.subgraphs:
            yield from nodes_in(inner)


def built_in_ops():
    """As a fresh process finds them, without any that a test has defined."""
    source = f"import {encoding.__name__} as e; e.all_op_modules(); print(*e.OPS)"
    return subprocess.check_output([sys.executable, "-c", source], encoding="utf-8").split()


@functools.cache
def current():
    """Each op's attributes: those that the records use, and those that its rules declare."""
    encoding.all_op_modules()
    found = {name: _declared(OPS[name]) for name in built_in_ops() if name not in NEVER_SAVED}
    halver = Halver()
    graphs = [
        *map(graph_of, RECORDS),
        halver.__call__.get_concrete_function().trace.program.subgraph,
    ]
    for node in (node for graph in graphs for node in nodes_in(graph)):
        for key, value in node.attrs.items():
            fields = [] if node.subgraphs else getattr(value, "_fields", [])
            record = [f"{type(value).__name__}({','.join(fields)})"] if fields else []
            found[node.op.name] |= {re.sub(r"\d+$", "#", key), *record}
    return found


def _declared(op):
    rules = [rule for rule in (op.infer, op.python) if inspect.isfunction(rule)]
    return {
        p.name
        for rule in rules
        for p in inspect.signature(rule).parameters.values()
        if p.kind is p.KEYWORD_ONLY
        or (
            p.kind is p.POSITIONAL_OR_KEYWORD
            and not re.search("empty|Spec|ndarray|Variable|^(typing.)?Any$", str(p.annotation))
        )
    }


def pinned():
    lines = PINNED.read_text(encoding="utf-8").splitlines()
    return {name: set(attributes) for name, *attributes in map(str.split, lines)}


@pytest.mark.parametrize("name", RECORDS)
def test_an_op_and_its_gradient_are_read_back_as_they_were_written(name):
    graph = graph_of(name)
    data = written(graph)
    content, decoder = file.read(data, "graph")
    loaded = decoder.graph(content)
    assert written(loaded) == data
    for old, new in zip(nodes_in(graph), nodes_in(loaded), strict=True):
        records = [key for key, x in old.attrs.items() if hasattr(x, "_fields")]
        assert all(type(old.attrs[key]) is type(new.attrs[key]) for key in records)


def test_no_op_or_attribute_has_lost_its_name():
    now = current()
    assert not [
        f"{op} {names}" for op, names in pinned().items() if op not in now or names - now[op]
    ]


def test_every_op_and_attribute_is_listed():
    before = pinned()
    new = [op for op, names in current().items() if op not in before or names - before[op]]
    assert not new, "run `python -m tests.v2.saved_model.test_ops`"


if __name__ == "__main__":
    listed = pinned()
    for op, names in current().items():
        listed[op] = listed.get(op, set()) | names
    text = "".join(" ".join([op, *sorted(listed[op])]) + "\n" for op in sorted(listed))
    PINNED.write_text(text, encoding="utf-8", newline="\n")
