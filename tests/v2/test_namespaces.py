"""The public namespaces: what a missing name says, and the parts that no op record can reach."""

import runpy
import subprocess
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import numpy as np
import pytest

import minitf as tf
from minitf.kernels.runtime import threads

DOCS = Path(__file__).parents[2] / "docs"


def test_the_table_of_supported_names_is_current():
    page = runpy.run_path(str(DOCS / "supported.py"))["page"]()
    is_current = (DOCS / "supported.md").read_text(encoding="utf-8") == page
    assert is_current, "run `python docs/supported.py`"


def test_importing_loads_no_heavy_layer():
    heavy = {"minitf.keras", "minitf.v1", "minitf.v2.summary", "PIL", "matplotlib"}
    program = (
        f"import sys, minitf; hasattr(minitf, 'placeholder'); print({heavy} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.parametrize(
    "name, advice",
    [
        ("placeholder", "import minitf.v1 as tf"),
        ("nn.dynamic_rnn", "import minitf.v1 as tf"),
        ("estimator", "leaves out Estimators.*use tf.keras"),
        ("io.write_graph", "leaves out GraphDef files"),
        ("log", "math.log"),
        ("random_normal", "random.normal"),
        ("mul", "multiply"),
        ("math.no_such_thing", r"^minitf has no tf.math.no_such_thing\.$"),
    ],
)
def test_a_missing_name_says_what_to_do(name, advice):
    with pytest.raises(AttributeError, match=advice):
        attrgetter(name)(tf)


def test_the_number_of_threads_can_be_set():
    x, before = tf.ones([300, 300]), tf.config.threading.get_intra_op_parallelism_threads()
    try:
        tf.config.threading.set_intra_op_parallelism_threads(1)
        assert threads.count() == 1
        assert np.all((x @ x).numpy() == 300)
        with pytest.raises(ValueError, match="-1"):
            tf.config.threading.set_intra_op_parallelism_threads(-1)
    finally:
        tf.config.threading.set_intra_op_parallelism_threads(before)


def test_namespaces_can_be_imported_from_but_old_module_paths_cannot():
    assert import_module("minitf.nn").relu is tf.nn.relu
    assert import_module("minitf.optimizers.schedules") is tf.optimizers.schedules
    assert import_module("minitf.keras.datasets.mnist") is tf.keras.datasets.mnist
    with pytest.raises(ModuleNotFoundError):
        import_module("minitf.literals")


def test_functions_can_be_run_eagerly():
    probe = tf.function(lambda: tf.constant(tf.executing_eagerly()))
    assert not probe()
    tf.config.run_functions_eagerly(True)
    try:
        assert probe()
    finally:
        tf.config.run_functions_eagerly(False)


def test_compute_gradient_exposes_a_wrong_custom_gradient():
    @tf.custom_gradient
    def cube(x):
        return x * x * x, lambda g: g * 2 * x * x

    (by_rule,), (by_differences,) = tf.test.compute_gradient(cube, [np.array([1.0, 2.0])])
    np.testing.assert_allclose(by_rule, np.diag([2, 8]))
    np.testing.assert_allclose(by_differences, np.diag([3, 12]), rtol=1e-5)


def test_a_test_case_compares_shapes_and_values():
    case = tf.test.TestCase()
    case.assertAllClose(case.evaluate(tf.constant([0.1])), [0.1])
    for check in case.assertAllEqual, case.assertAllClose:
        for wrong in [1, 2], 1:
            with pytest.raises(AssertionError):
                check(tf.ones([2]), wrong)


def test_scopes_name_the_nodes_of_a_graph():
    with tf.Graph().as_default(), tf.name_scope("outer"), tf.device("/gpu:0"):
        assert tf.add(1, 2, name="sum").name == "outer/sum:0"
    with tf.name_scope("a"), tf.name_scope("b") as scope:
        assert scope == "a/b/"


def test_a_session_assigns_slices_and_scatters():
    v1 = tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        v, row = v1.Variable(np.zeros((3, 2), "float32")), v1.placeholder(tf.int32, [])
        assign = v[row, ::-1].assign([1.0, 2.0])
        add = v.scatter_add(tf.IndexedSlices([[5.0, 5.0]], [row]))
        session.run(v.initializer)
        session.run(assign, {row: 1})
        with pytest.raises(tf.errors.InvalidArgumentError, match="3"):
            session.run(add, {row: 3})
        assert session.run(add, {row: 2}).tolist() == [[0, 0], [2, 1], [5, 5]]


def test_an_assertion_in_a_graph_runs_when_it_is_depended_on():
    v1 = tf.compat.v1
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32)
        with v1.control_dependencies([tf.debugging.assert_positive(x, "too low")]):
            root = tf.sqrt(x)
        assert session.run(root, {x: 4}) == 2
        with pytest.raises(tf.errors.InvalidArgumentError, match="too low.*x = -4"):
            session.run(root, {x: -4})


def test_a_function_reads_a_file_afresh_on_each_call(tmp_path):
    path = str(tmp_path / "new" / "note")
    read = tf.function(lambda: tf.io.read_file(path))
    for contents in (b"one", b"two\0"):
        tf.io.write_file(path, contents)
        assert read().numpy() == contents


def test_gfile_overwrites_only_when_told_to(tmp_path):
    gfile, first, second = tf.io.gfile, tmp_path / "a", tmp_path / "b"
    for path in (first, second):
        with gfile.GFile(path, "w") as file:
            file.write(path.name)
    for move in (gfile.copy, gfile.rename):
        with pytest.raises(tf.errors.AlreadyExistsError):
            move(first, second)
    assert second.read_text() == "b"
    gfile.rename(first, second, overwrite=True)
    assert gfile.glob(tmp_path / "*") == [str(second)]
    with pytest.raises(tf.errors.NotFoundError):
        gfile.GFile(first)


def test_csv_lines_may_have_a_byte_order_mark_and_a_carriage_return():
    assert [int(x) for x in tf.io.decode_csv(b"\xef\xbb\xbf1,2\r\n", [0, 0])] == [1, 2]


def test_the_log_uniform_sampler_draws_what_it_expects():
    tf.random.set_seed(0)
    classes, count = np.arange(8)[:, None], 20000
    drawn, expected, _ = tf.random.log_uniform_candidate_sampler(classes, 1, count, False, 8)
    expected = expected.numpy()[:, 0]
    assert expected.sum() == pytest.approx(count)
    assert np.all(abs(np.bincount(drawn) - expected) < 5 * np.sqrt(expected))
    unique = tf.random.log_uniform_candidate_sampler(classes, 1, 8, True, 8).sampled_candidates
    assert sorted(unique.numpy()) == list(range(8))


def test_a_sampled_loss_has_a_gradient_of_a_few_rows():
    table, biases = tf.Variable(tf.ones([1000, 4])), tf.Variable(tf.zeros([1000]))
    with tf.GradientTape() as tape:
        loss = tf.nn.nce_loss(table, biases, [[3], [7]], tf.ones([2, 4]), 5, 1000)
    assert tape.gradient(loss, table).values.shape == (7, 4)


@pytest.mark.parametrize(
    "function, complaint",
    [
        (lambda x: tf.nn.bias_add(x[:, :1], x[0]), "1 channels have 3 biases"),
        (lambda x: tf.einsum("ij,ij->", x, x[:1]), "axis i has size 2 in one place and 1"),
        (lambda x: tf.tensordot(x, tf.transpose(x), 2), "size 2 in one place and 3"),
        (lambda x: tf.math.in_top_k([0], x, 1), "2 predictions for 1 targets"),
        (lambda x: tf.linalg.set_diag(x, x[0]), "diagonal of 2 cannot be 3"),
        (lambda x: tf.nn.depthwise_conv2d(x[None, None], [[[[1.0]]]], 1, "SAME"), "3 channels"),
    ],
)
def test_composite_ops_refuse_wrong_sizes_that_only_a_run_reveals(function, complaint):
    traced = tf.function(function, input_signature=[tf.TensorSpec([None, None])])
    for way in (function, traced):
        with pytest.raises(tf.errors.InvalidArgumentError, match=complaint):
            way(tf.ones([2, 3]))


def test_indexing_needs_no_known_rank():
    @tf.function(input_signature=[tf.TensorSpec(None, tf.int32)])
    def picks(x):
        return tf.gather_nd(x, [[1, 0]]), tf.math.confusion_matrix(x[0], x[1])

    picked, confusion = picks([[0, 1], [1, 1]])
    assert (picked.numpy().tolist(), confusion.numpy().tolist()) == ([1], [[0, 1], [0, 1]])
