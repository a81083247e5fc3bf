"""TFRecord files and Examples. TensorFlow's answers are in conformance/v2_records.jsonl."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.base.errors import DataLossError
from minitf.ops.text import examples
from minitf.v2.data import files

from .tensorflow_files import RECORDS

SAMPLES = Path(__file__).parent / "samples" / "tensorflow_2.22"


def read(path, kind=None):
    return list(tf.data.TFRecordDataset(path, kind).as_numpy_iterator())


def example(**features):
    return tf.train.Example(features={"feature": features})


@pytest.mark.parametrize("kind", ["", "GZIP", "ZLIB"])
def test_records_both_ways(tmp_path, kind):
    assert read(SAMPLES / f"records{kind}", kind) == RECORDS
    records = [*RECORDS, np.random.default_rng(0).bytes(200_000)]
    with tf.io.TFRecordWriter(tmp_path / "r", tf.io.TFRecordOptions(kind)) as writer:
        for record in records:
            writer.write(record)
            writer.flush()
    assert read(tmp_path / "r", kind) == records
    if not kind:
        assert (tmp_path / "r").read_bytes().startswith((SAMPLES / "records").read_bytes())
    with pytest.raises(tf.errors.FailedPreconditionError):
        writer.write(b"late")


def test_a_writer_that_is_never_closed_loses_nothing(tmp_path):
    tf.io.TFRecordWriter(tmp_path / "r", "GZIP").write(b"kept")
    assert read(tmp_path / "r", "GZIP") == [b"kept"]


def test_damage_is_named_after_the_sound_records(tmp_path):
    sound = (SAMPLES / "records").read_bytes()
    for at in range(len(sound) - 271, len(sound), 3):
        for data in (sound[:at], sound[:at] + bytes([sound[at] ^ 1]) + sound[at + 1 :]):
            (tmp_path / "r").write_bytes(data)
            records = tf.data.TFRecordDataset(tmp_path / "r").as_numpy_iterator()
            assert [next(records), next(records)] == RECORDS[:2]
            with pytest.raises(DataLossError, match="record at byte 37"):
                next(records)


@pytest.mark.parametrize("written, given", [("GZIP", ""), ("", "GZIP"), ("GZIP", "ZLIB")])
def test_the_wrong_compression_is_named(written, given):
    with pytest.raises(DataLossError, match=given or "compression_type"):
        read(SAMPLES / f"records{written}", given)


@pytest.mark.parametrize("kind", ["GZIP", "ZLIB"])
def test_a_cut_compressed_file_is_refused(tmp_path, kind):
    (tmp_path / "r").write_bytes((SAMPLES / f"records{kind}").read_bytes()[:-3])
    with pytest.raises(DataLossError, match=kind):
        read(tmp_path / "r", kind)


def test_records_of_one_length(tmp_path):
    (path := tmp_path / "r").write_bytes(b"<<aabbcc>")
    records = tf.data.FixedLengthRecordDataset(path, 2, 2, 1)
    assert list(records.as_numpy_iterator()) == [b"aa", b"bb", b"cc"]
    assert list(files.fixed_records_in(path, 3, 2, 1, hop_bytes=2)) == [b"aab", b"bbc"]
    with pytest.raises(DataLossError, match="does not divide"):
        list(tf.data.FixedLengthRecordDataset(path, 2))


VALUES = {
    "string": st.binary(max_size=3),
    "float32": st.floats(width=32),
    "int64": st.integers(-(2**63), 2**63 - 1),
}
FEATURES = {
    dtype: st.just({})
    | st.builds(lambda x, d=dtype: {examples.LISTS[d]: {"value": x}}, st.lists(one, max_size=3))
    for dtype, one in VALUES.items()
}
WANTED = [examples.Wanted(dtype, dtype, "ragged", ()) for dtype in VALUES]


@given(
    st.lists(
        st.fixed_dictionaries({}, optional={**FEATURES, "other": FEATURES["int64"]}),
        min_size=1,
        max_size=5,
    )
)
def test_the_fast_path_gives_the_plain_columns(batch):
    records = [example(**features).SerializeToString() for features in batch]
    records.append(records[0] + records[-1])  # in which keys are repeated
    merged = examples.merged_columns(records, WANTED)
    np.testing.assert_equal(merged, examples.plain_columns(records, WANTED))


@pytest.mark.parametrize("dtype", VALUES)
def test_a_value_that_equals_the_fast_paths_mark_is_read(dtype):
    mark = examples.MARKS[dtype]
    record = example(a={examples.LISTS[dtype]: {"value": [mark]}}).SerializeToString()
    found = tf.io.parse_example([record] * 20, {"a": tf.io.FixedLenFeature([], dtype)})["a"]
    np.testing.assert_array_equal(found, np.array([mark] * 20, tf.as_dtype(dtype).numpy))


@pytest.mark.parametrize("count", [1, 20])
@pytest.mark.parametrize(
    "record, cause",
    [
        (lambda sound: sound[:-1], "not a serialized Example"),
        (lambda _: example(b={}).SerializeToString(), "'a' is required"),
        (lambda _: example(a={"float_list": {}}).SerializeToString(), "is in a float_list"),
        (lambda _: example(a={"int64_list": {"value": [1, 2]}}).SerializeToString(), "2 values"),
    ],
)
def test_a_faulty_example_is_refused(record, cause, count):
    sound = example(a={"int64_list": {"value": [1]}}).SerializeToString()
    records = [record(sound)] + [sound] * count
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        tf.io.parse_example(records, {"a": tf.io.FixedLenFeature([], tf.int64)})


def test_a_map_that_parses_one_example_runs_once_a_batch(tmp_path, monkeypatch):
    with tf.io.TFRecordWriter(tmp_path / "r") as writer:
        for n in range(3000):
            writer.write(example(n={"int64_list": {"value": [n]}}).SerializeToString())
    sizes, merged = [], examples.merged_columns
    monkeypatch.setattr(
        examples, "merged_columns", lambda *a: sizes.append(len(a[0])) or merged(*a)
    )
    wanted = {"n": tf.io.FixedLenFeature([], tf.int64)}
    dataset = tf.data.TFRecordDataset(tmp_path / "r")
    dataset = dataset.map(lambda x: tf.io.parse_single_example(x, wanted)["n"])
    found = np.concatenate(list(dataset.shuffle(500).batch(100)))
    assert sorted(found) == list(range(3000)) and sizes == [100] * 30


def test_an_example_can_be_pickled():
    message = example(a={"bytes_list": {"value": [b"x"]}})
    assert pickle.loads(pickle.dumps(message)) == message


def test_the_names_of_1x(tmp_path):
    options = v1.python_io.TFRecordOptions(v1.python_io.TFRecordCompressionType.GZIP)
    with v1.python_io.TFRecordWriter(str(tmp_path / "r"), options) as writer:
        writer.write(example(a={"float_list": {"value": [1.5]}}).SerializeToString())
    (record,) = v1.python_io.tf_record_iterator(str(tmp_path / "r"), options)
    assert v1.train.Example.FromString(record).features.feature["a"].float_list.value == [1.5]
    with v1.Graph().as_default(), v1.Session() as session:
        names = v1.placeholder(v1.string, [None])
        iterator = v1.data.TFRecordDataset(names, "GZIP").make_initializable_iterator()
        found = v1.parse_single_example(iterator.get_next(), {"a": v1.FixedLenFeature([], "float")})
        session.run(iterator.initializer, {names: [str(tmp_path / "r")]})
        assert session.run(found) == {"a": 1.5}
