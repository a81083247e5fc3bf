"""`tf.io.gfile`, `tf.test.TestCase` and the logger: what programs use around their models."""

import logging
import os

import pytest

import minitf as tf
import minitf.v1 as v1


def test_folders_are_made_listed_and_removed(tmp_path):
    gfile, inner = tf.io.gfile, tmp_path / "a" / "b"
    gfile.makedirs(inner)
    for _ in range(2):
        gfile.mkdir(inner / "c")
    (inner / "file").touch()
    assert sorted(gfile.listdir(inner)) == ["c", "file"]
    assert next(iter(gfile.walk(inner)))[1:] == (["c"], ["file"])
    gfile.remove(inner / "file")
    with pytest.raises(tf.errors.NotFoundError, match="file"):
        gfile.remove(inner / "file")
    gfile.rmtree(tmp_path / "a")
    assert not os.listdir(tmp_path)


def test_a_test_case_has_a_folder_a_session_and_a_tolerance():
    case = tf.test.TestCase()
    case.setUp()
    folder = case.get_temp_dir()
    assert os.path.isdir(folder) and case.get_temp_dir() == folder
    with case.session() as session:
        case.assertNear(session.run(v1.constant(1.0)), 1.05, 0.1)
    with pytest.raises(AssertionError):
        case.assertNear(1.0, 1.05, 0.01)
    case.doCleanups()
    assert not os.path.exists(folder)


def test_the_logger_is_tensorflows():
    assert tf.get_logger() is logging.getLogger("tensorflow")
