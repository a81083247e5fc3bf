"""Summaries, read back from their event files."""

import io
import struct
import subprocess
import sys
import wave

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboardX.proto.event_pb2 import Event
from tensorboardX.proto.graph_pb2 import GraphDef

import minitf as tf
import minitf.v1 as v1
from minitf.ops.summary import encoding


def events(folder):
    for path in sorted(folder.glob("*tfevents*")):
        data = io.BytesIO(path.read_bytes())
        while head := data.read(12):
            yield Event.FromString(data.read(struct.unpack("<QI", head)[0] + 4)[:-4])


def values(folder):
    return [(event.step, value) for event in events(folder) for value in event.summary.value]


def scalars(folder):
    return [(step, value.tag, value.simple_value) for step, value in values(folder)]


def graph_nodes(folder):
    (graph,) = (GraphDef.FromString(x.graph_def) for x in events(folder) if x.graph_def)
    nodes = {node.name: node for node in graph.node}
    assert len(nodes) == len(graph.node)
    assert all(x.lstrip("^").partition(":")[0] in nodes for node in graph.node for x in node.input)
    return nodes


def pixels(png):
    return np.asarray(Image.open(io.BytesIO(png))).tolist()


def test_a_function_writes_at_every_call(tmp_path):
    count = tf.Variable(0, dtype=tf.int64)

    @tf.function
    def step(x):
        count.assign_add(1)
        with tf.summary.record_if(x > 0):
            tf.summary.scalar("x", x, step=count)

    with tf.summary.create_file_writer(tmp_path).as_default():
        for x in (0.5, -1.0, 2.0):
            step(tf.constant(x))
    assert scalars(tmp_path) == [(1, "x", 0.5), (3, "x", 2.0)]


def test_writers_made_together_keep_their_own_files(tmp_path):
    for number, writer in enumerate([tf.summary.create_file_writer(tmp_path) for _ in range(2)]):
        with writer.as_default(step=number):
            assert tf.summary.scalar("x", number)
    assert not tf.summary.scalar("x", 9, step=9)
    assert sorted(scalars(tmp_path)) == [(0, "x", 0), (1, "x", 1)]


def test_histograms_images_and_text(tmp_path):
    with tf.summary.create_file_writer(tmp_path).as_default(step=0):
        tf.summary.histogram("h", [0, 0.5, 3, 4, np.nan, np.inf, -np.inf], buckets=2)
        tf.summary.image("i", np.reshape([0, 0.5, 1, 7], (1, 1, 4, 1)))
        tf.summary.text("t", "naïve <b>")
    histogram, image, text = (value for _, value in values(tmp_path))
    assert (histogram.histo.bucket_limit, histogram.histo.bucket) == ([2, 4], [2, 2])
    assert image.tensor.string_val[:2] == [b"4", b"1"]
    assert pixels(image.tensor.string_val[2]) == [[0, 127, 255, 255]]
    assert text.tensor.string_val == ["naïve <b>".encode()]


@pytest.mark.parametrize(
    ("write", "error", "message"),
    [
        (lambda: tf.summary.scalar("x", 1.0), ValueError, "step"),
        (lambda: tf.summary.scalar("x", [1.0, 2.0], 0), ValueError, "one number"),
        (lambda: tf.summary.text("x", 1.0, 0), TypeError, "takes text"),
        (lambda: tf.summary.image("x", np.ones((2, 2)), 0), tf.errors.OpError, "height"),
        (lambda: tf.summary.create_file_writer("remote://logs"), NotImplementedError, "local"),
    ],
)
def test_bad_input_is_refused(tmp_path, write, error, message):
    with tf.summary.create_file_writer(tmp_path).as_default(), pytest.raises(error, match=message):
        write()
    assert not values(tmp_path)


def test_trace_export_writes_the_functions_traced_since_trace_on(tmp_path):
    w = tf.Variable(2.0, name="w")
    before, after = tf.function(lambda: w + 1), tf.function(lambda: w * w)
    before()
    tf.summary.trace_on()
    after()
    with tf.summary.create_file_writer(tmp_path).as_default():
        tf.summary.trace_export("step", step=0)
    assert {x.op for x in graph_nodes(tmp_path).values()} == {"VariableV2", "ReadVariable", "Mul"}


def test_a_session_with_a_file_writer(tmp_path):
    with v1.Graph().as_default(), v1.Session() as session:
        w, x = v1.Variable(4.0, name="w"), v1.placeholder(v1.float32, [None], name="x")
        with v1.name_scope("train"):
            loss = v1.reduce_sum(v1.multiply(w, x, name="product"))
            v1.summary.scalar("loss", loss)
        picture = v1.summary.image("x", [[[[-2.0], [0.0], [1.0]]]], 1, collections=[])
        step, merged = v1.train.GradientDescentOptimizer(1).minimize(loss), v1.summary.merge_all()
        writer = v1.summary.FileWriter(tmp_path / "scalars", session.graph)
        session.run(w.initializer)
        for number in range(2):
            writer.add_summary(session.run([merged, step], {x: [1]})[0], number)
            writer.close()
        v1.summary.FileWriter(tmp_path).add_summary(session.run(picture))
    assert scalars(tmp_path / "scalars") == [(0, "train/loss", 4), (1, "train/loss", 3)]
    assert graph_nodes(tmp_path / "scalars")["train/product"].input == ["w", "x"]
    assert pixels(values(tmp_path)[0][1].image.encoded_image_string) == [[1, 128, 191]]


def test_the_library_is_needed_only_to_write(tmp_path):
    program = (
        "import sys; sys.modules['tensorboardX'] = None; import minitf.v1 as tf\n"
        "tf.summary.scalar('x', 1.0); print('built'); tf.summary.FileWriter(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, text=True)
    assert done.stdout == "built\n" and "`summary` extra" in done.stderr


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=40), st.integers(1, 30))
def test_each_value_is_counted_in_a_bucket_that_holds_it(numbers, buckets):
    histogram = encoding.histogram("h", np.array(numbers), buckets)["histo"]
    edges = np.array([histogram["min"], *histogram["bucket_limit"]])
    placed = np.repeat(range(len(edges) - 1), histogram["bucket"])
    assert np.all(edges[placed] - 1e-9 <= sorted(numbers))
    assert np.all(sorted(numbers) <= edges[placed + 1] + 1e-9)
    assert np.all(np.diff(edges)[placed] <= np.ptp(numbers) / buckets + 1e-9)


def test_sounds(tmp_path):
    with tf.summary.create_file_writer(tmp_path).as_default(step=0):
        tf.summary.audio("tone", [[[0.5], [-2.0]]] * 4, sample_rate=8000)
    ((_, value),) = values(tmp_path)
    assert [dim.size for dim in value.tensor.tensor_shape.dim] == [3, 2]
    with wave.open(io.BytesIO(value.tensor.string_val[0])) as sound:
        assert sound.getframerate() == 8000
        assert np.frombuffer(sound.readframes(9), np.int16).tolist() == [16384, -32768]


def test_a_default_writer_and_step_that_last(tmp_path):
    tf.summary.create_file_writer(tmp_path).set_as_default()
    tf.summary.experimental.set_step(4)
    try:
        assert tf.summary.scalar("kept", 1) and tf.summary.experimental.get_step() == 4
        assert tf.summary.graph(tf.function(tf.square).get_concrete_function(tf.ones([])).graph)
    finally:
        tf.summary.create_noop_writer().set_as_default()
        tf.summary.experimental.set_step(None)
    assert not tf.summary.scalar("dropped", 1, step=0)
    assert scalars(tmp_path) == [(4, "kept", 1)] and "Square" in graph_nodes(tmp_path)


def test_1x_text_and_run_metadata(tmp_path):
    with (
        v1.Graph().as_default(),
        v1.Session() as session,
        v1.summary.FileWriter(tmp_path) as writer,
    ):
        writer.add_summary(session.run(v1.summary.text("note", v1.constant("hello"))), 2)
        with pytest.warns(UserWarning, match="no run metadata"):
            writer.add_run_metadata(v1.RunMetadata(), "run")
    assert [(step, x.tensor.string_val[:]) for step, x in values(tmp_path)] == [(2, [b"hello"])]


def test_contrib_summaries_go_by_the_global_step(tmp_path):
    summary, step = tf.compat.v1.contrib.summary, tf.Variable(0, dtype=tf.int64)
    with summary.create_file_writer(tmp_path).as_default():
        for _ in range(3):
            with summary.record_summaries_every_n_global_steps(2, step):
                summary.scalar("even", 1, step=step)
            with summary.never_record_summaries():
                summary.scalar("never", 1, step=step)
            step.assign_add(1)
        with summary.always_record_summaries():
            summary.scalar("last", 1, family="f", step=step)
    assert scalars(tmp_path) == [(0, "even", 1), (2, "even", 1), (3, "f/last", 1)]
