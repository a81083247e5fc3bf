"""Checkpoints: a run resumes exactly, and no fault loses a file or half-restores a model."""

import copy
import errno
import gc
import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import minitf as tf
import minitf.v1 as v1
from minitf.base.errors import DataLossError
from minitf.v2.train import Checkpoint, CheckpointManager, format, latest_checkpoint

STORED = Path(__file__).parent / "samples" / "checkpoint_version_1"
STORED_BYTES = format.file_of(STORED).read_bytes()


class Lazy(tf.Module):
    """Makes its variables on the first call: in an attribute, a list and a dict."""

    def __init__(self):
        self.w, self.terms = None, {"squares": []}

    def __call__(self):
        if self.w is None:
            self.w = tf.Variable([1.0, -2.0])
            self.terms["squares"].append(tf.Variable(3.0))
            self.terms["offset"] = tf.Variable(4.0)
        return tf.reduce_sum(self.w * self.w) * self.terms["squares"][0] + self.terms["offset"]


def train(model, optimizer, steps, wrap=lambda step: step):
    step = wrap(lambda: optimizer.minimize(model, lambda: model.trainable_variables))
    for _ in range(steps):
        step()
    return [x.numpy().tobytes() for x in model.variables]


@pytest.mark.parametrize("wrap", [lambda step: step, tf.function], ids=["eager", "traced"])
@pytest.mark.parametrize("kind", [tf.optimizers.Adam, tf.optimizers.Nadam])
def test_a_run_resumes_bit_for_bit_into_variables_made_later(tmp_path, kind, wrap):
    model, optimizer = Lazy(), kind(0.1)
    train(model, optimizer, 3)
    path = Checkpoint(model=model, optimizer=optimizer).save(tmp_path / "run")
    expected = train(model, optimizer, 3)
    model, optimizer = Lazy(), kind(0.5)
    status = Checkpoint(model=model, optimizer=optimizer).restore(path)
    with pytest.raises(AssertionError, match="model/w"):
        status.assert_consumed()
    assert train(model, optimizer, 3, wrap) == expected
    status.assert_consumed()


def test_a_session_resumes_bit_for_bit(tmp_path):
    def run(steps, restore=None):
        with v1.Graph().as_default(), v1.Session() as session:
            w, count = v1.Variable([1.0, -2.0]), v1.train.get_or_create_global_step()
            rate = v1.train.inverse_time_decay(0.1, count, 2, 0.5)
            step, saver = v1.train.AdamOptimizer(rate).minimize(w * w, count), v1.train.Saver()
            if restore:
                saver.restore(session, restore)
            else:
                session.run(v1.global_variables_initializer())
            for _ in range(steps):
                session.run(step)
            path = saver.save(session, tmp_path / "run", count)
            return path, session.run(w).tobytes()

    assert run(3, restore=run(4)[0]) == run(7)


def test_a_shared_variable_is_found_by_any_of_its_paths(tmp_path):
    inner = Checkpoint(w=tf.Variable(5.0))
    path = Checkpoint(direct=inner.w, inner=inner).write(tmp_path / "c")
    w = tf.Variable(0.0)
    Checkpoint(inner=Checkpoint(w=w)).read(path).assert_consumed()
    assert float(w) == 5


def test_a_waiting_restore_gives_way_to_a_later_one_and_is_not_copied(tmp_path):
    paths = []
    for steps in (1, 2):
        model = Lazy()
        expected = train(model, tf.optimizers.SGD(), steps)
        paths.append(Checkpoint(model).write(tmp_path / str(steps)))
    model = Lazy()
    for path in paths:
        Checkpoint(model).read(path)
    assert float(copy.deepcopy(model)()) == 19
    model()
    assert [x.numpy().tobytes() for x in model.variables] == expected


@pytest.mark.parametrize("misfit", [[1.0, 2.0], 1, np.float64(1)])
def test_a_mismatch_is_named_and_changes_nothing(tmp_path, misfit):
    path = Checkpoint(a=tf.Variable(7.0), z=tf.Variable(7.0)).write(tmp_path / "c")
    a = tf.Variable(0.0)
    with pytest.raises(ValueError, match=r"(?s)c does not fit.*z/.*float32\[\]"):
        Checkpoint(a=a, z=tf.Variable(misfit)).read(path)
    assert float(a) == 0


def test_a_saver_with_a_name_too_many_changes_nothing(tmp_path):
    a = tf.Variable(7.0)
    path = v1.train.Saver({"a": a}).save(None, tmp_path / "c")
    a.assign(0.0)
    with pytest.raises(tf.errors.NotFoundError, match="extra"):
        v1.train.Saver({"a": a, "extra": tf.Variable(0.0)}).restore(None, path)
    assert float(a) == 0


@pytest.mark.parametrize("wrap", [lambda state: state, lambda state: Checkpoint(outer=state)])
@pytest.mark.parametrize("make", [lambda: tf.Variable(0.0), Lazy])
def test_a_file_that_shares_no_name_is_refused(tmp_path, wrap, make):
    path = wrap(Checkpoint(model=tf.Variable(1.0))).save(tmp_path / "c")
    state = wrap(Checkpoint(net=make()))
    counter = state.save_counter
    with pytest.raises(tf.errors.NotFoundError, match=r"c-1: it has \['model'\] .* \['net'\]"):
        state.restore(path)
    assert int(counter) == 0


def test_a_part_of_a_file_can_be_restored_now_or_later(tmp_path):
    path = Checkpoint(a=tf.Variable(1.0), b=[tf.Variable(2.0)]).save(tmp_path / "c")
    states = Checkpoint(a=tf.Variable(0.0), c=tf.Variable(0.0)), Checkpoint(b=[], c=Lazy())
    for state in states:
        state.restore(path)
    states[1].b.append(tf.Variable(0.0))
    assert (float(states[0].a), float(states[1].b[0])) == (1, 2)


def test_a_generator_resumes_its_stream(tmp_path):
    first, second = map(tf.random.Generator.from_seed, (1, 2))
    first.normal([3])
    path = Checkpoint(generator=first).save(tmp_path / "c")
    Checkpoint(generator=second).restore(path).assert_consumed()
    np.testing.assert_array_equal(second.normal([5]), first.normal([5]))


def test_the_stored_version_1_file_still_opens():
    model, optimizer = Lazy(), tf.optimizers.SGD(momentum=0.5)
    extras = [tf.Variable([b""] * 2), tf.Variable([False] * 2), tf.Variable(np.zeros((1, 2), "i8"))]
    status = Checkpoint(model=model, optimizer=optimizer, extras=extras).read(STORED)
    model()
    optimizer.build(model.variables)
    status.assert_consumed()
    assert model.w.numpy().tolist() == [0.25, -0.5]
    assert optimizer.get_slot(model.w, "momentum").numpy().tolist() == [-0.75, 1.5]
    assert [x.numpy().tolist() for x in extras] == [[b"\0\xff", b""], [True, False], [[2**40, -1]]]


def test_a_reader_shows_a_folders_newest_checkpoint(tmp_path):
    v1.train.Saver({"w": tf.Variable([1, 2])}).save(None, tmp_path / "c", write_meta_graph=False)
    reader = tf.train.load_checkpoint(tmp_path)
    assert (reader.has_tensor("w"), reader.has_tensor("b")) == (True, False)
    assert reader.get_variable_to_dtype_map() == {"w": tf.int32}
    assert reader.debug_string() == b"w (int32) [2]\n"


def test_a_manager_initializes_on_the_first_run_and_restores_on_the_next(tmp_path):
    def start():
        w = tf.Variable(0.0)
        manager = CheckpointManager(Checkpoint(w=w), tmp_path, 1, init_fn=lambda: w.assign(1.0))
        return manager.restore_or_initialize(), w.assign_add(1.0).numpy(), manager.save()

    first = start()
    assert first[:2] == (None, 2) and start()[:2] == (first[2], 3)


def test_a_match_of_only_the_counter_is_trivial(tmp_path):
    path = Checkpoint(w=tf.Variable(1.0)).save(tmp_path / "c")
    Checkpoint(w=tf.Variable(0.0)).restore(path).assert_nontrivial_match()
    with pytest.raises(AssertionError, match="No variable"):
        Checkpoint().restore(path).expect_partial().assert_nontrivial_match()


def test_a_session_initializes_what_it_cannot_restore(tmp_path):
    path = Checkpoint(a=tf.Variable(7.0)).write(tmp_path / "c")
    with v1.Graph().as_default(), v1.Session() as session:
        a, b = v1.Variable(1.0), v1.Variable(2.0)
        Checkpoint(a=a, b=b).read(path).initialize_or_restore(session)
        assert session.run([a, b]) == [7, 2]


def renamed(tmp_path):
    path = Checkpoint(w=tf.Variable(1.0), b=tf.Variable(2.0)).save(tmp_path / "c")
    return Checkpoint(w=tf.Variable(0.0), bias=tf.Variable(0.0)).restore(path)


def test_values_that_were_left_are_named_unless_that_was_expected(tmp_path, caplog):
    gc.collect()
    caplog.clear()
    renamed(tmp_path).expect_partial()
    gc.collect()
    assert not caplog.records
    renamed(tmp_path)
    gc.collect()
    assert "c-1: b. " in caplog.text


def test_values_that_wait_for_their_variables_are_not_reported(tmp_path, caplog):
    model = Lazy()
    model()
    path = Checkpoint(model=model).save(tmp_path / "waiting")
    model = Lazy()
    Checkpoint(model=model).read(path)
    gc.collect()
    model()
    del model
    gc.collect()
    assert "waiting" not in caplog.text


def test_a_list_may_name_a_checkpoint_on_another_drive(tmp_path, monkeypatch):
    def relpath(path, start):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", relpath)
        Checkpoint(w=tf.Variable(1.0)).save(tmp_path / "c")
    assert saved_value(tmp_path) == 1


@pytest.fixture(scope="module")
def read_bytes(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("fuzz") / "c"

    def read(data):
        format.file_of(prefix).write_bytes(data)
        return format.read(prefix)

    return read


@given(st.integers(0, len(STORED_BYTES) - 1), st.integers(1, 255))
def test_any_changed_or_missing_byte_is_noticed(read_bytes, at, change):
    changed = bytearray(STORED_BYTES)
    changed[at] ^= change
    for data in (changed, STORED_BYTES[:at], STORED_BYTES + bytes([change])):
        with pytest.raises(DataLossError, match=r"c\.index"):
            read_bytes(data)


def sealed(header, body=b"", claimed=None):
    """A file with a correct checksum, so that the reader goes on to believe or doubt its header."""
    data = format.PREAMBLE.pack(format.MAGIC, 1, claimed or len(header)) + header + body
    return data + hashlib.sha256(data).digest()


def one_array(dtype, shape):
    entry = {"name": "a", "dtype": dtype, "shape": shape}
    return json.dumps({"arrays": [entry], "objects": []}).encode()


@pytest.mark.parametrize(
    "data",
    [
        sealed(b"{}", claimed=2**63),
        sealed(b"[" * 50_000),
        sealed(one_array("float32", [2**30])),
        sealed(one_array("float32", [0, 2**62, 2**62])),
        sealed(one_array("float32", [-1]), bytes(4)),
        sealed(one_array("string", [2**30])),
        sealed(one_array("string", []), (2**40).to_bytes(8, "little")),
        sealed(one_array("variant", [1]), bytes(8)),
        sealed(one_array("object", [1]), bytes(8)),
    ],
    ids=range(9),
)
def test_false_claims_are_refused_before_memory_is_taken(read_bytes, data):
    tracemalloc.start()
    try:
        with pytest.raises(DataLossError, match="malformed"):
            read_bytes(data)
        assert tracemalloc.get_traced_memory()[1] < 2**23  # the claims are of gigabytes
    finally:
        tracemalloc.stop()


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=1), inner),
    max_leaves=4,
)


@given(st.data(), JUNK)
def test_a_header_with_junk_in_it_is_read_or_refused(read_bytes, data, junk):
    start = format.PREAMBLE.size
    end = start + format.PREAMBLE.unpack_from(STORED_BYTES)[2]
    holder = header = json.loads(STORED_BYTES[start:end])
    while True:
        key = data.draw(
            st.sampled_from(list(holder) if type(holder) is dict else range(len(holder)))
        )
        if not (holder[key] and tf.nest.is_nested(holder[key])) or not data.draw(st.integers(0, 4)):
            break
        holder = holder[key]
    holder[key] = junk
    try:
        contents = read_bytes(sealed(json.dumps(header).encode(), STORED_BYTES[end:-32]))
    except DataLossError as error:
        assert "malformed" in str(error)
    else:
        assert len(contents.arrays) == len(format.read(STORED).arrays)


def saved_value(folder):
    w = tf.Variable(0.0)
    Checkpoint(w=w).restore(latest_checkpoint(folder))
    return float(w)


@pytest.mark.parametrize("number", [1, 2], ids=["over the old file", "beside it"])
@pytest.mark.parametrize("failing", [0, 1], ids=["in the checkpoint", "in the list"])
def test_a_full_disk_leaves_a_whole_checkpoint(tmp_path, monkeypatch, number, failing):
    w = tf.Variable(1.0)
    manager = CheckpointManager(Checkpoint(w=w), tmp_path, max_to_keep=1)
    manager.save()
    w.assign(2.0)
    calls = iter(range(2))

    def fsync(_):
        if next(calls) == failing:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        manager.save(number)
    assert saved_value(tmp_path) == (2 if failing and number == 1 else 1)
    assert not list(tmp_path.glob(".*"))


KILLED = """
import resource, signal, sys, numpy as np, minitf as tf
state = tf.train.Checkpoint(w=tf.Variable(2.0), big=tf.Variable(np.zeros(100_000)))
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # die at the write that crosses the limit
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))
tf.train.CheckpointManager(state, sys.argv[1], max_to_keep=1).save(1)
"""


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_kill_in_mid_save_leaves_the_earlier_checkpoint(tmp_path):
    CheckpointManager(Checkpoint(w=tf.Variable(1.0)), tmp_path, max_to_keep=1).save()
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path]).returncode == -signal.SIGXFSZ
    assert [draft.stat().st_size for draft in tmp_path.glob(".*")] == [400_000]
    assert saved_value(tmp_path) == 1


def test_a_folder_can_be_moved_and_its_list_edited(tmp_path):
    Checkpoint(w=tf.Variable(1.0)).save(tmp_path / "old" / "modèle ü")
    listing = Path(shutil.move(tmp_path / "old", tmp_path / "new")) / "checkpoint"
    listing.write_bytes(b"\xef\xbb\xbf" + listing.read_bytes().replace(b"\n", b"\r\n"))
    assert saved_value(listing.parent) == 1


def test_the_manager_deletes_only_checkpoints(tmp_path):
    (tmp_path / "book.index").write_text("precious")
    v1.train.update_checkpoint_state(tmp_path, str(tmp_path / "book"))
    manager = CheckpointManager(Checkpoint(w=tf.Variable(1.0)), tmp_path, max_to_keep=1)
    manager.save()
    manager.save()
    assert sorted(os.listdir(tmp_path)) == ["book.index", "checkpoint", "ckpt-2.index"]


def test_saving_inside_a_function_is_refused(tmp_path):
    state = Checkpoint(w=tf.Variable(1.0))
    with pytest.raises(RuntimeError, match="tf.function"):
        tf.function(lambda: state.save(tmp_path / "c"))()
