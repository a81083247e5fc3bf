"""Feed damaged files to every reader: `python -m tests.trust.readers --count 1000`. Linux only.

Each file is read in a child process with limits on its memory and time, so a crash or a hang in
native code is a finding like any other. Checksums are often made good after the damage, or the code
behind them would never be reached.
"""

import argparse
import contextlib
import gzip
import hashlib
import io
import json
import os
import random
import resource
import shutil
import signal
import struct
import sys
import tempfile
import traceback
import warnings
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import minitf as tf
from minitf.datasets.idx import read_idx
from minitf.ops.text.protos import checksum
from minitf.v2.data import files
from minitf.v2.downloads import DamagedFileError
from minitf.v2.train import bundle, format, translation

from ..v2 import tensorflow_files
from ..v2.saved_model.test_objects import Halver

SAMPLES, DATA = Path(tensorflow_files.__file__).parent / "samples", ".data-00000-of-00001"
MORE_BYTES, SECONDS = 300 << 20, 5  # of CPU time, so that a busy machine fails nothing
OUTCOMES = ("read", "refused", "unclear error", "out of memory")
JUNK = (None, True, -1, 0, 1, 7, 10**6, 2**31, 2**63, 1e300, "", "x", "float64", [], [[]], {})


def garbled(data, source):
    data = bytearray(data)
    filled = [at for at, byte in enumerate(data) if byte]  # an HDF5 file is mostly padding
    for _ in range(source.choice([1, 1, 2, 8])):
        at, width = source.choice(filled) + source.randint(-3, 3), source.choice([1, 1, 1, 4, 8])
        new = source.choice([source.randbytes(width), bytes(width), b"\xff" * width, b"\x7f"])
        data[at : at + source.choice([len(new)] * 18 + [0, len(data)])] = new
    return bytes(data)


def with_junk(text, source):
    """JSON with one value replaced, by junk or by another of its own."""
    root = json.loads(text)
    places, pending = [], [root]
    for holder in pending:
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            places.append((holder, key))
            pending += [holder[key]] * isinstance(holder[key], list | dict)
    (holder, key), (other, other_key) = source.sample(places, 2)
    holder[key] = source.choice([*JUNK, *[json.loads(json.dumps(other[other_key]))] * 4])
    return json.dumps(root).encode()


def resealed(data, source):
    start = format.PREAMBLE.size
    end = start + format.PREAMBLE.unpack_from(data)[2]
    header = source.choice([garbled, with_junk, with_junk])(data[start:end], source)
    body = format.PREAMBLE.pack(format.MAGIC, format.VERSION, len(header)) + header
    body += data[end : -format.CHECKSUM_BYTES]
    return body + hashlib.sha256(body).digest()


def rezipped(member, damage):
    def damage_member(data, source):
        result = io.BytesIO()
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(result, "w") as new:
            for name in old.namelist():
                content = old.read(name)
                new.writestr(name, damage(content, source) if name == member else content)
        return result.getvalue()

    return damage_member


def regzipped(data, source):
    return gzip.compress(garbled(data, source))


def with_table_resealed(data, source):
    """TensorFlow's index, with its one block of entries damaged under a sound checksum."""
    size = bundle.Cursor(data[-bundle.FOOTER_BYTES :]).varint() - 5  # it ends 5 before the next
    block = garbled(data[:size], source)[:size].ljust(size) + b"\0"
    return block + struct.pack("<I", checksum(block)) + data[size + 5 :]


def reframed(data, source):
    record = data[files.RECORD_HEADER.size : -files.RECORD_CHECKSUM.size]
    return files.framed(garbled(record, source))


def make_model():
    layers, x = tf.keras.layers, tf.keras.Input((4, 2))
    inner = tf.keras.Sequential([layers.Conv1D(2, 2), layers.Dropout(0.5), layers.GRU(2)])
    model = tf.keras.Model(x, layers.Dense(1)(layers.Add()([inner(x)] * 2)))
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    return model


def save_graphs(folder):
    """A saved model with branches and loops, and a 1.x graph with a training step."""
    tf.saved_model.save(Halver(), folder / "saved")
    shutil.copy(folder / "saved" / "saved_model.graph", folder / "s.graph")
    with tf.Graph().as_default():
        images = tf.v1.placeholder("float32", [None, 4, 4, 1])
        loss = tf.reduce_sum(tf.v1.layers.conv2d(images, 2, 3, activation=tf.nn.relu))
        tf.v1.train.AdamOptimizer().minimize(loss)
        tf.v1.train.export_meta_graph(folder / "g.meta")


def load_and_run(path):
    """A graph that loads must be safe to run, though it may no longer take these arguments."""
    folder = shutil.copytree(path.with_name("saved"), path.with_suffix(""), dirs_exist_ok=True)
    shutil.copy(path, folder / "saved_model.graph")
    loaded = tf.saved_model.load(folder)
    with contextlib.suppress(Exception):
        loaded([0.25])


def import_meta_graph(path):
    with tf.Graph().as_default(), tf.v1.Session() as session:
        tf.v1.train.import_meta_graph(path)
        with contextlib.suppress(Exception):
            session.run(tf.v1.global_variables_initializer())
            session.run("Adam", {"Placeholder:0": [[[[1.0]] * 4] * 4]})


def cases(folder):
    """By name: a sound file, what damages it, what reads it, and the errors that are clear."""
    tf.keras.utils.set_random_seed(0)
    model, load = make_model(), tf.keras.models.load_model
    model.save(folder / "m.keras")
    model.save(folder / "m.h5")
    model.save_weights(folder / "m.weights.h5")
    model.save_weights(folder / "c")
    (folder / "idx").write_bytes(struct.pack(">HBB2I", 0, 8, 2, 3, 4) + bytes(range(12)))
    for file in (SAMPLES / "tensorflow_2.3").glob("weights.*"):
        for copy in ("tf", "bad-tf", "tf-values", "bad-tf-values"):
            shutil.copy(file, folder / (copy + file.suffix))
    steps = {"feature": [{"float_list": {"value": [1, 2]}}] * 2}
    example = tf.train.SequenceExample(
        context={"feature": {"a": {"int64_list": {"value": [1, 300]}}, "b": steps["feature"][0]}},
        feature_lists={"feature_list": {"c": steps}},
    )
    (folder / "record").write_bytes(files.framed(example.SerializeToString()))
    (folder / "zlib").write_bytes(zlib.compress((folder / "record").read_bytes()))
    (folder / "tensor").write_bytes(tf.io.serialize_tensor([["a", "b"], ["", "c"]]).numpy())
    (folder / "graph").write_bytes(tf.train.load_variable(folder / "tf", translation.GRAPH))
    (folder / "t.csv").write_bytes(b'a,b,c\n1,2.5,"x,\ny"\n3,,z\n')
    (folder / "png").write_bytes(tf.io.encode_png(tf.ones([3, 3, 3], tf.uint16)).numpy())
    saved_by_tensorflow = tensorflow_files.models(tf)["sequential"][0]

    def named(read):
        """For a reader of strings, which cannot know the name of their file."""

        def read_file(path):
            try:
                read(path.read_bytes())
            except (tf.errors.InvalidArgumentError, ValueError) as error:
                raise ValueError(f"{path}: {error}") from None

        return read_file

    def parse(data):
        context = {"a": tf.io.FixedLenFeature([2], tf.int64), "b": tf.io.VarLenFeature(tf.float32)}
        lists = {"c": tf.io.FixedLenSequenceFeature([2], tf.float32)}
        tf.io.parse_sequence_example([data[files.RECORD_HEADER.size : -4]] * 9, context, lists)

    def restore_tensorflows(path):
        saved_by_tensorflow.load_weights(path.with_suffix("")).expect_partial()

    def read_csv(path):
        list(tf.data.experimental.make_csv_dataset(path, 2, num_epochs=1, shuffle=False))

    def restore(path):
        tf.train.Checkpoint(model).read(path.with_suffix(""))

    save_graphs(folder)
    with_junk_graph = rezipped("graph.json", with_junk)
    refusals = tf.errors.DataLossError, tf.errors.NotFoundError, NotImplementedError, ValueError
    return {
        "checkpoint": ("c.index", garbled, restore, refusals),
        "checkpoint's header": ("c.index", resealed, restore, refusals),
        "TensorFlow's index": ("tf.index", garbled, restore_tensorflows, refusals),
        "TensorFlow's entries": ("tf.index", with_table_resealed, restore_tensorflows, refusals),
        "TensorFlow's values": (f"tf-values{DATA}", garbled, restore_tensorflows, refusals),
        "TensorFlow's objects": ("graph", garbled, named(translation.objects_in), ValueError),
        "TFRecord": ("record", garbled, lambda x: list(files.records_in(x)), refusals),
        "ZLIB TFRecord": ("zlib", garbled, lambda x: list(files.records_in(x, "ZLIB")), refusals),
        "Example": ("record", reframed, named(parse), ValueError),
        "tensor": ("tensor", garbled, named(lambda x: tf.io.parse_tensor(x, "string")), ValueError),
        "CSV": ("t.csv", garbled, read_csv, ValueError),
        "16-bit PNG": ("png", garbled, named(tf.io.decode_png), ValueError),
        ".keras": ("m.keras", garbled, load, ValueError),
        ".keras's config": ("m.keras", rezipped("config.json", with_junk), load, ValueError),
        ".keras's weights": ("m.keras", rezipped("model.weights.h5", garbled), load, ValueError),
        ".h5": ("m.h5", garbled, load, ValueError),
        ".weights.h5": ("m.weights.h5", garbled, model.load_weights, ValueError),
        "saved model": ("s.graph", garbled, load_and_run, refusals),
        "saved model's graph": ("s.graph", with_junk_graph, load_and_run, refusals),
        ".meta": ("g.meta", garbled, import_meta_graph, refusals),
        ".meta's graph": ("g.meta", with_junk_graph, import_meta_graph, refusals),
        "IDX": ("idx", garbled, read_idx, DamagedFileError),
        "gzipped IDX": ("idx", regzipped, read_idx, DamagedFileError),
    }


def attempt(read, path, refusals):
    try:
        read(path)
    except Exception as error:
        report = "".join(traceback.format_exception(error, limit=-4))
        if "MemoryError" in report or "ResourceExhausted" in report:
            outcome = "out of memory"
        elif isinstance(error, refusals) and str(path.with_suffix("")) in str(error):
            return "refused"
        else:
            outcome = "unclear error"
        print(report, flush=True)
        return outcome
    return "read"


def within_limits(read, path, refusals):
    child = os.fork()
    if not child:
        outcome = "unclear error"
        try:
            size = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (size + MORE_BYTES,) * 2)
            resource.setrlimit(resource.RLIMIT_CPU, (SECONDS, SECONDS + 1))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            outcome = attempt(read, path, refusals)
        finally:
            os._exit(OUTCOMES.index(outcome))
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return OUTCOMES[code] if code >= 0 else signal.Signals(-code).name


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--start", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="files of each kind")
    parser.add_argument("--only", default="", help="the start of the name of a kind")
    options = parser.parse_args(arguments)
    warnings.simplefilter("ignore")
    failures = 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kind, (file, damage, read, refusals) in cases(folder).items():
            if not kind.startswith(options.only):
                continue
            read(folder / file)  # which also compiles what a child would otherwise have to
            sound, path, counts = (folder / file).read_bytes(), folder / f"bad-{file}", Counter()
            for seed in range(options.start, options.start + options.count):
                path.write_bytes(damage(sound, random.Random(seed)))
                outcome = within_limits(read, path, refusals)
                counts[outcome] += 1
                if outcome not in OUTCOMES[:2]:
                    failures += 1
                    print(f"{kind}, seed {seed}: {outcome}", flush=True)
            print(kind, dict(counts), flush=True)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
