"""`.meta` files. Programs that TensorFlow also runs are in conformance/v1_meta_graph.jsonl."""

import subprocess
import sys

import numpy as np
import pytest

import minitf.v1 as tf

from .test_api import fresh_graph, line_data, started_session  # noqa: F401


def saved(path, session=None):
    prefix = tf.train.Saver().save(session or started_session(), path / "model")
    tf.reset_default_graph()
    return prefix


def restored(prefix, **options):
    saver, session = tf.train.import_meta_graph(f"{prefix}.meta", **options), tf.Session()
    saver.restore(session, prefix)
    return session


def test_a_fresh_process_goes_on_training(tmp_path):
    x, y = (tf.placeholder(tf.float32, [None, 1], name) for name in "xy")
    training = tf.placeholder_with_default(False, (), "training")
    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 4), training=training)
    states, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.LSTMCell(3), hidden[..., None], dtype=tf.float32)
    loss = tf.identity(tf.losses.mean_squared_error(y, tf.layers.dense(states[:, -1], 1)), "loss")
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        step = tf.train.RMSPropOptimizer(0.1).minimize(loss)
    tf.summary.scalar("error", loss)
    session, feeds = started_session(), dict(zip((x, y), line_data()))
    session.run(step, {**feeds, training: True})
    prefix = tf.train.Saver().save(session, tmp_path / "model", global_step=1)
    session.run(step, {**feeds, training: True})
    source = (
        "import sys, numpy as np, minitf.v1 as tf\n"
        "saver, session = tf.train.import_meta_graph(sys.argv[1] + '.meta'), tf.Session()\n"
        "saver.restore(session, sys.argv[1])\n"
        "x = np.linspace(-1, 1, 32, dtype='float32')[:, None]\n"
        "feeds = {'x:0': x, 'y:0': 3 * x + 1}\n"
        "session.run(tf.get_collection('train_op'), {**feeds, 'training:0': True})\n"
        "assert b'error' in session.run(tf.summary.merge_all(), feeds)\n"
        "print(session.run('loss:0', feeds))"
    )
    done = subprocess.run([sys.executable, "-c", source, prefix], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert float(done.stdout) == pytest.approx(session.run(loss, feeds), rel=1e-6)


def test_the_graph_comes_back_node_for_node(tmp_path):
    x = tf.placeholder(tf.float32, [None, 2])
    y = tf.while_loop(lambda y: tf.reduce_sum(y) < 9, lambda y: y * tf.get_variable("w", []), [x])
    tf.train.AdamOptimizer().minimize(tf.nn.dropout(tf.nn.l2_loss(y) * x, 0.5))
    session = started_session()
    before = str(tf.get_default_graph().as_graph_def())
    restored(saved(tmp_path, session))
    assert str(tf.get_default_graph().as_graph_def()) == before


def test_python_steps_do_not_stop_a_checkpoint_and_say_so_when_they_are_needed(tmp_path):
    rows = tf.data.Dataset.range(3).make_one_shot_iterator().get_next("rows")
    doubled = tf.py_func(lambda x: 2 * x, [rows], tf.int64, name="doubled")
    tf.add(doubled, tf.Variable(5, dtype=tf.int64), "total")
    with pytest.raises(ValueError, match="py_function"):
        tf.train.export_meta_graph(tmp_path / "refused.meta")
    session = restored(saved(tmp_path))
    assert session.run("total:0", {"doubled:0": 2}) == 7
    with pytest.raises(NotImplementedError, match="needs the node 'doubled'"):
        session.run("total:0")
    assert not (tmp_path / "refused.meta").exists()


def test_a_keras_model_in_the_graph(tmp_path):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=(1,))])
    tf.identity(model(tf.placeholder(tf.float32, [None, 1], "x")), "y")
    session = started_session()
    expected = session.run("y:0", {"x:0": [[1.0]]})
    found = restored(saved(tmp_path, session)).run("y:0", {"x:0": [[1.0]]})
    np.testing.assert_array_equal(found, expected)


def test_a_variable_whose_name_another_node_has_is_still_restored(tmp_path):
    tf.Variable(3, name="w")
    prefix = saved(tmp_path)
    tf.constant(0, name="w")
    assert restored(prefix).run(tf.global_variables()) == [3]


def test_a_meta_file_goes_with_its_checkpoint(tmp_path):
    tf.Variable(1)
    saver, session = tf.train.Saver(max_to_keep=1), started_session()
    saver.save(session, tmp_path / "model", 1)
    saver.save(session, tmp_path / "model", 2, write_meta_graph=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint", "model-2.index"]


def test_a_bad_file_is_named_and_leaves_the_graph_as_it_was(tmp_path):
    tf.Variable(1.0, name="w")
    prefix, path = saved(tmp_path), tmp_path / "model.meta"
    with pytest.raises(OSError, match=r"ends in \.meta"):
        tf.train.import_meta_graph(prefix)
    with pytest.raises(ValueError, match="input_map has 'x:0'"):
        tf.train.import_meta_graph(path, input_map={"x:0": 1})
    with tf.Graph().as_default(), pytest.raises(ValueError, match="already has a variable w:0"):
        tf.Variable([1.0, 2.0], name="w")
        tf.train.import_meta_graph(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(tf.errors.DataLossError, match=r"model\.meta is damaged"):
        tf.train.import_meta_graph(path)
    path.write_bytes(b"\n\x9a\x03\n")
    with pytest.raises(NotImplementedError, match=r"TensorFlow wrote.*Saver\.restore"):
        tf.train.import_meta_graph(path)
    assert not tf.get_default_graph().get_operations()
