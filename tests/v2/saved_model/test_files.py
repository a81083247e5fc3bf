"""A saved model's folder: whole or absent, checked when it is read, and the same from now on."""

import json
import os
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
from minitf.v2.saved_model import folder

from .test_objects import Halver, Scaler, value_and_slope

SAMPLE = Path(__file__).parent / "version_1"


def saved_scaler(path, scale):
    scaler = Scaler()
    scaler(tf.constant(1.0))
    scaler.set(scale)
    tf.saved_model.save(scaler, path)


def test_the_sample_of_version_1_still_loads():
    loaded, halver = tf.saved_model.load(SAMPLE), Halver()
    assert value_and_slope(loaded, loaded.rate) == value_and_slope(halver, halver.rate)
    served = loaded.signatures["serving_default"](x=[8.0, 1.0])
    np.testing.assert_array_equal(served["output_0"], [4.5, 2.25, 0.5625])


@pytest.mark.parametrize("failure", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize(("renames", "scale"), [(0, 3), (1, 3), (2, 4)])
def test_a_save_that_stops_leaves_the_old_model_or_the_new(
    tmp_path, monkeypatch, failure, renames, scale
):
    saved_scaler(tmp_path, 3.0)
    done, replace = [], os.replace

    def failing(source, target):
        if len(done) == renames:
            raise failure
        done.append(replace(source, target))

    with monkeypatch.context() as patch, pytest.raises(failure):
        patch.setattr(os, "replace", failing)
        saved_scaler(tmp_path, 4.0)
    assert tf.saved_model.load(tmp_path)(1.0) == scale
    saved_scaler(tmp_path, 5.0)
    assert os.listdir(tmp_path / "variables") == ["variables.index"]


def test_another_models_checkpoint_is_refused(tmp_path):
    saved_scaler(tmp_path / "a", 3.0)
    saved_scaler(tmp_path / "b", 4.0)
    shutil.copy(tmp_path / "b" / "variables" / "variables.index", tmp_path / "a" / "variables")
    with pytest.raises(tf.errors.DataLossError, match="not the checkpoint that was saved"):
        tf.saved_model.load(tmp_path / "a")


def test_tensorflows_saved_model_is_refused_by_name_and_replaced_whole(tmp_path):
    theirs = ["saved_model.pb", "fingerprint.pb", "variables/variables.data-00000-of-00001"]
    (tmp_path / "variables").mkdir()
    for name in (*theirs, "notes.txt"):
        (tmp_path / name).write_bytes(b"\x08\x01")
    with pytest.raises(NotImplementedError, match=r"TensorFlow wrote.*variables/variables"):
        tf.saved_model.load(tmp_path)
    saved_scaler(tmp_path, 3.0)
    assert not any((tmp_path / name).exists() for name in theirs)
    assert (tmp_path / "notes.txt").exists() and tf.saved_model.contains_saved_model(tmp_path)


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(OSError, match="no saved model at"):
        tf.saved_model.load(tmp_path / "absent")


def _nodes(document):
    return [node for graph in document["saved_model"]["graphs"] for node in graph["nodes"]]


def _node(document, op):
    return next(node for node in _nodes(document) if node["op"] == op)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda d: d.update(version=2), "version 2"),
        (lambda d: _node(d, "Mul").update(op="os.system"), "no op 'os.system'"),
        (lambda d: _node(d, "Mul").update(op="MatMul"), "damaged"),
        (lambda d: _node(d, "Mul").update(inputs=[1, 99]), "number 99"),
        (lambda d: _node(d, "Mul").update(outputs=[["float32", [5]]]), "Mul gives"),
        (lambda d: _node(d, "Mul").update(attrs={"x": {"pickle": ""}}), "pickle"),
        (lambda d: _node(d, "Assign").update(inputs=[1, 1]), "not a variable"),
    ],
)
def test_every_node_is_checked_when_it_is_loaded(tmp_path, change, words):
    saved_scaler(tmp_path, 3.0)
    with zipfile.ZipFile(tmp_path / folder.GRAPH_FILE) as archive:
        document, arrays = json.loads(archive.read("graph.json")), archive.read("arrays.bin")
    change(document)
    with zipfile.ZipFile(tmp_path / folder.GRAPH_FILE, "w") as archive:
        archive.writestr("graph.json", json.dumps(document))
        archive.writestr("arrays.bin", arrays)
    with pytest.raises(tf.errors.DataLossError, match=words):
        tf.saved_model.load(tmp_path)


def test_a_changed_byte_is_noticed(tmp_path):
    saved_scaler(tmp_path, 3.0)
    path = tmp_path / folder.GRAPH_FILE
    path.write_bytes(path.read_bytes().replace(b'"Mul"', b'"Sub"'))
    with pytest.raises(tf.errors.DataLossError, match="CRC"):
        tf.saved_model.load(tmp_path)
