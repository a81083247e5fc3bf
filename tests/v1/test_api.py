"""The 1.x API itself. What its ops compute is held against TensorFlow in conformance/v1*.jsonl."""

import functools
import inspect
import pkgutil
import subprocess
import sys
import threading
import unittest

import minitf.compat.v1 as compat
import numpy as np
import pytest

import minitf
import minitf.v1 as tf
from minitf.v1.command_line import FLAGS
from minitf.v1.names import ALIASES, BEFORE_1_0, ELSEWHERE, ONLY_IN_V2, RENAMED_IN_2X, SOURCES
from minitf.v1.namespace import explain_missing


@pytest.fixture(autouse=True)
def fresh_graph():
    tf.reset_default_graph()
    yield
    tf.reset_default_graph()


def run_alone(source):
    """For switches that change the whole process."""
    done = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def started_session():
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def line_data():
    x = np.linspace(-1, 1, 32, dtype="float32")[:, None]
    return x, 3 * x + 1


def test_every_listed_name_is_there():
    for path in (*SOURCES, *ALIASES, *ELSEWHERE):
        found = functools.reduce(getattr, filter(None, path.split(".")), tf)
        assert path not in SOURCES or all(hasattr(found, name) for name in dir(found)), path


def test_eager_code_is_untouched_by_the_1x_api():
    symbolic = tf.placeholder(tf.float32) + tf.Variable(1.0)
    assert symbolic.graph is tf.get_default_graph() and not tf.executing_eagerly()
    assert minitf.executing_eagerly() and minitf.add(1, 2).numpy() == 3
    assert minitf.Variable(2.0).numpy() == 2 and len(tf.global_variables()) == 1


def test_the_default_graph_is_shared_between_threads():
    made = []
    thread = threading.Thread(target=lambda: made.append(tf.constant(1)))
    thread.start()
    thread.join()
    assert made[0].graph is tf.get_default_graph()


def test_compat_is_eager_outside_a_session_or_graph():
    assert compat.div(7, 2).numpy() == 3 and compat.Variable(1).numpy() == 1
    assert compat.nn.rnn_cell.GRUCell(2).zero_state(1, tf.float32).numpy().shape == (1, 2)
    with pytest.raises(RuntimeError, match="disable_eager_execution"):
        compat.placeholder(tf.float32)
    with compat.Session() as session:
        x = compat.placeholder(tf.float32)
        assert session.run(minitf.square(x), {x: 3}) == 9
    assert minitf.executing_eagerly()


def test_disable_eager_execution_moves_both_apis_into_the_default_graph():
    assert run_alone(
        "import minitf as tf\n"
        "tf.compat.v1.disable_eager_execution()\n"
        "old = tf.constant(1)\n"
        "tf.compat.v1.reset_default_graph()\n"
        "v = tf.Variable(2)\n"
        "session = tf.compat.v1.Session()\n"
        "session.run(tf.compat.v1.global_variables_initializer())\n"
        "print(tf.executing_eagerly(), session.run(v * tf.constant(3)), old.graph is v.graph)"
    ) == ["False", "6", "False"]


def test_enable_eager_execution_keeps_the_ways_of_1x():
    assert run_alone(
        "import minitf.v1 as tf\n"
        "tf.enable_eager_execution()\n"
        "tfe, v = tf.contrib.eager, tf.get_variable('v', initializer=3.)\n"
        "[(gradient, variable)] = tfe.implicit_gradients(lambda: v * v)()\n"
        "slopes = tfe.gradients_function(lambda x, y: x * y * y, ['y'])(2., 5.)\n"
        "dense = tf.layers.Dense(2)\n"
        "print(gradient.numpy(), {v: 'key'}[variable], slopes[0].numpy())\n"
        "print(dense(tf.ones([1, 3])).shape[1].value, len(dense.trainable_variables))"
    ) == ["6.0", "key", "20.0", "2", "2"]


def test_the_two_apis_classes_recognise_each_other_s_instances():
    cell = tf.nn.rnn_cell.LSTMCell(1)
    assert isinstance(cell, tf.nn.rnn_cell.RNNCell) and isinstance(cell, compat.layers.Layer)
    assert not isinstance(cell, tf.nn.rnn_cell.GRUCell)
    assert isinstance(minitf.Variable(1), tf.Variable) and not isinstance(1, tf.Variable)


def test_the_graph_cannot_be_reset_inside_a_session():
    with tf.Session(), pytest.raises(AssertionError, match="leave the block"):
        tf.reset_default_graph()


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("estimator", "use tf.keras"),
        ("contrib.seq2seq.BasicDecoder", "no tf.contrib.seq2seq.BasicDecoder; use RNN cells"),
        ("contrib.learn.DNNClassifier", "Estimators"),
        ("optimizers", "import minitf as tf"),
        ("nn.nonsense", "has no tf.nn.nonsense"),
    ],
)
def test_a_missing_name_says_why(path, words):
    with pytest.raises(AttributeError, match=words):
        functools.reduce(getattr, path.split("."), tf)


@pytest.mark.parametrize("is_built", [False, True])
def test_a_keras_model_trains_in_a_session(is_built):
    shape = {"input_shape": (1,)} if is_built else {}
    model = tf.keras.Sequential([tf.keras.layers.Dense(1, **shape)])
    x, y = tf.placeholder(tf.float32, [None, 1]), tf.placeholder(tf.float32, [None, 1])
    loss = tf.losses.mean_squared_error(y, model(x))
    step = tf.train.MomentumOptimizer(0.1, 0.5).minimize(loss)
    feeds = dict(zip((x, y), line_data()))
    first_losses = []
    for _ in range(2):  # the initializer starts it over
        session = started_session()
        first_losses.append([session.run([loss, step], feeds)[0] for _ in range(200)][0])
        assert np.allclose(np.hstack(session.run(model.weights[::-1])[0]), 1, atol=1e-3)
    assert min(first_losses) > 0.5


@pytest.mark.parametrize("in_session", [False, True])
def test_keras_fits_from_the_1x_api(in_session):
    def fit():
        inputs = tf.keras.Input((1,))
        hidden = tf.keras.layers.Lambda(lambda x: tf.to_float(x) * tf.ones([1]))(inputs)
        outputs = tf.keras.layers.Dense(1, tf.identity)(tf.reshape(hidden, [-1, 1]))
        model = tf.keras.Model(inputs, outputs)
        model.compile(tf.train.GradientDescentOptimizer(0.3), tf.losses.mean_squared_error)
        model.fit(*line_data(), epochs=100, verbose=0)
        return model.predict(np.array([[2.0]]), verbose=0)

    if in_session:
        with tf.Session():
            assert np.allclose(fit(), 7, atol=1e-3)
    else:
        assert np.allclose(fit(), 7, atol=1e-3)


def test_a_subclass_of_a_cell_runs_step_by_step_with_the_same_results():
    class Mine(tf.nn.rnn_cell.LSTMCell):
        pass

    x = tf.placeholder(tf.float32, [None, None, 2])
    results = []
    for kind in (tf.nn.rnn_cell.LSTMCell, Mine):
        before = len(tf.get_default_graph().get_operations())
        cell = kind(3, name="cell", reuse=tf.AUTO_REUSE)
        outputs, state = tf.nn.dynamic_rnn(cell, x, [4, 2], dtype=tf.float32)
        added = {node.type for node in tf.get_default_graph().get_operations()[before:]}
        assert ("Recurrence" in added) == (kind is not Mine)
        results.append(
            [outputs, *state, *tf.gradients([outputs, state.c], tf.trainable_variables())]
        )
    values = np.random.default_rng(0).normal(size=(2, 4, 2))
    for fused, stepped in zip(*started_session().run(results, {x: values})):
        np.testing.assert_allclose(fused, stepped, atol=1e-5)


def test_a_fed_constant_is_honoured_or_refused_where_tensorflow_does_the_other():
    flag, axis = tf.constant(False), tf.constant(0)
    dropped, joined = tf.layers.dropout(tf.ones([40]), training=flag), tf.concat([[[1]]] * 2, axis)
    assert set(tf.Session().run(dropped, {flag: True})) == {0, 2}
    with pytest.raises(ValueError, match="may not be fed"):
        tf.Session().run(joined, {axis: 1})


def test_print_shows_the_first_values(capsys):
    x = tf.constant([[1.5, 2], [3, 4]])
    y = tf.Print(x, [x, x[0], "text"], "x: ", first_n=1)
    session = tf.Session()
    assert session.run(y).shape == session.run(y).shape == (2, 2)
    assert capsys.readouterr().err == "x: [[1.5 2][3...]...][1.5 2][text]\n"


def test_flags_and_app_run():
    flags = tf.app.flags
    flags.DEFINE_integer("steps", 3, "100% of the steps")
    flags.DEFINE_float("rate", 1, "")
    flags.DEFINE_boolean("quick", False, "")
    flags.DEFINE_boolean("loud", True, "")
    try:
        with pytest.raises(SystemExit) as exit:
            argv = ["program", "--steps=5", "--quick", "file", "--noloud"]
            tf.app.run(lambda rest: (rest, minitf.executing_eagerly()), argv)
        assert exit.value.code == (["program", "file"], True)
        assert FLAGS.flag_values_dict() == {"steps": 5, "rate": 1.0, "quick": True, "loud": False}
        with pytest.raises(ValueError, match="twice"):
            flags.DEFINE_string("steps", "", "")
    finally:
        for name in FLAGS:
            delattr(FLAGS, name)


def test_flags_that_are_lists_choices_or_required():
    flags = tf.app.flags
    flags.DEFINE_list("sizes", "1,2", "")
    flags.DEFINE_enum("mode", None, ["train", "test"], "")
    flags.mark_flags_as_required(["mode"])
    flags.mark_flag_as_required("sizes")
    try:
        for wrong in [], ["--mode=other"]:
            with pytest.raises(SystemExit):
                FLAGS(["program", *wrong])
        FLAGS(["program", "--mode", "test", "--sizes=3, 4"])
        FLAGS.mode += "ed"
        assert (FLAGS.mode, FLAGS.sizes, "mode" in FLAGS) == ("tested", ["3", "4"], True)
    finally:
        for name in FLAGS:
            delattr(FLAGS, name)


def test_contribs_eager_iterator_and_network():
    eager = compat.contrib.eager
    network = eager.Network("net")
    network.track_layer(minitf.keras.layers.Dense(1))(minitf.ones([1, 2]))
    assert [x.shape for x in network.variables] == [(2, 1), (1,)]
    assert list(eager.Iterator(minitf.data.Dataset.range(2))) == [0, 1]
    assert eager.value_and_gradients_function(lambda x: x * x)(3.0) == (9, [6])


@pytest.mark.parametrize("saves_first", [True, False])
def test_the_projector_is_given_the_saved_embedding_as_text(tmp_path, saves_first):
    projector = tf.contrib.tensorboard.plugins.projector
    table = tf.Variable([[1.0, 2.5], [3.0, 4.0]], name="words/table")
    config = projector.ProjectorConfig()
    embedding = config.embeddings.add()
    embedding.tensor_name, embedding.metadata_path = table.name, "words.tsv"
    embedding.sprite.single_image_dim.extend([28, 28])
    steps = [
        lambda: projector.visualize_embeddings(tf.summary.FileWriter(tmp_path), config),
        lambda: tf.train.Saver().save(started_session(), tmp_path / "model"),
    ]
    for step in reversed(steps) if saves_first else steps:
        step()
    assert (tmp_path / "words.table.vectors.tsv").read_text() == "1\t2.5\n3\t4\n"
    assert " ".join((tmp_path / "projector_config.pbtxt").read_text().split()) == (
        'embeddings { tensor_name: "words/table:0" tensor_path: "words.table.vectors.tsv" '
        'metadata_path: "words.tsv" sprite { single_image_dim: 28 single_image_dim: 28 } }'
    )


def test_moving_averages_correct_their_bias():
    average = tf.Variable([0.0, 0.0])
    update = tf.python.training.moving_averages.assign_moving_average(average, [1.0, 2.0], 0.9)
    np.testing.assert_allclose(started_session().run(update), [1, 2], rtol=1e-5)


@pytest.mark.parametrize("api", [tf, minitf])
def test_a_programs_own_tests_pass_and_fail(api):
    class Squares(api.test.TestCase):
        def test_right(self):
            self.assertAllEqual(api.square([2, 3]), [4, 9])
            self.assertAllClose(api.sqrt([2.0]), [2**0.5])
            with self.test_session():
                self.assertShapeEqual(api.ones([2]).eval(), api.zeros([2]))

        def test_wrong_value(self):
            self.assertAllClose(api.square([2.0]), [4.001])

        def test_wrong_shape(self):
            self.assertAllEqual(api.square([2, 2]), 4)

    result = unittest.defaultTestLoader.loadTestsFromTestCase(Squares).run(unittest.TestResult())
    failed = [test.id().rpartition(".")[2] for test, _ in result.failures]
    assert (failed, result.errors) == (["test_wrong_shape", "test_wrong_value"], [])


def test_namespaces_can_be_imported_from():
    from minitf.compat.v1.train import AdamOptimizer
    from minitf.v1.contrib import layers, rnn
    from minitf.v1.data import Dataset
    from minitf.v1.nn import dynamic_rnn, relu
    from minitf.v1.nn.rnn_cell import GRUCell

    assert (dynamic_rnn, relu, GRUCell) == (tf.nn.dynamic_rnn, tf.nn.relu, rnn.GRUCell)
    assert (layers, Dataset) == (tf.contrib.layers, tf.data.Dataset)
    assert AdamOptimizer is compat.train.AdamOptimizer and tf.compat.v1 is tf
    run_alone("from minitf.v1 import *; assert placeholder(float32).name")


def test_no_file_hides_a_namespace():
    files = {module.name for module in pkgutil.iter_modules(tf.__path__)}
    assert files & {*dir(tf), *ONLY_IN_V2} == {"compat"}


@pytest.mark.parametrize(
    ("path", "start"),
    [
        ("layers.dense", "inputs units activation use_bias"),
        ("layers.Conv2D", "filters kernel_size strides"),
        ("argmax", "input axis name dimension"),
        ("metrics.accuracy", "labels predictions weights"),
        ("contrib.losses.log_loss", "predictions labels weights"),
        ("contrib.layers.fully_connected", "inputs num_outputs activation_fn normalizer_fn"),
        ("get_local_variable", "name shape dtype"),
        ("reduce_mean", "input_tensor axis"),
    ],
)
def test_help_shows_the_parameters_of_1x(path, start):
    found = functools.reduce(getattr, path.split("."), tf)
    assert " ".join(inspect.signature(found).parameters).startswith(start)
    assert "*args" not in str(inspect.signature(found)) and "**" not in str(
        inspect.signature(found)
    )


@pytest.mark.parametrize("old", BEFORE_1_0)
def test_a_name_from_before_1_0_gives_one_that_exists(old):
    with pytest.raises(AttributeError, match=f"write tf.{BEFORE_1_0[old]}"):
        functools.reduce(getattr, old.split("."), tf)
    functools.reduce(getattr, BEFORE_1_0[old].split("."), tf)


def test_a_2x_program_is_told_the_2x_name():
    assert "in 2.x it is tf.math.log." in explain_missing("log")
    assert "write tf.linalg.inv." in explain_missing("batch_matrix_inverse")
    assert "write tf.compat.v1.summary.merge_all." in explain_missing("merge_all_summaries")
    assert "is TensorFlow 1.x. To run" in explain_missing("placeholder")
    assert explain_missing("nonsense") is None
    assert all(f"it is tf.{new}." in explain_missing(old) for old, new in RENAMED_IN_2X.items())


@pytest.mark.parametrize("shape", [[1], [2]])
def test_a_duplicate_or_unlike_variable_is_located(shape):
    tf.get_variable("w", [1])
    line = inspect.currentframe().f_lineno - 1
    located = pytest.raises(ValueError, match=f'test_api.py", line {line}')
    with tf.variable_scope("", reuse=shape != [1]), located:
        tf.get_variable("w", shape)


def test_a_duplicate_layer_is_located():
    x = tf.ones([1, 1])
    tf.layers.dense(x, 1, name="hidden")
    with pytest.raises(ValueError, match="hidden/kernel already exists.*test_api.py"):
        tf.layers.dense(x, 1, name="hidden")
