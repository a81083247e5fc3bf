"""Text, ragged and sparse tensors, preprocessing and `keras.ops`, beside TensorFlow.

Real batches differ in shape, so eager code is timed on shapes that it has not met, and then on the
same ones again. A dataset is timed on its second pass, and `fit` on its second epoch, reshuffled.
"""

from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from statistics import median
from types import ModuleType
from typing import Any
from zlib import crc32

import numpy as np

from .. import libraries
from ..adapters import Tensor
from ..measuring import Result, Settings, Trial, sample, seconds_once
from ..networks import Draw, chain

LIBRARIES = ["minitf", "TensorFlow"]
TOLERANCE = 1e-4
WORDS = np.array([b"w%x%s" % (n, b"ing" * (n % 4)) for n in range(30_000)], object)
KNOWN, WIDTH, BATCH = 5000, 32, 32
WARMING, TIMED = 2, 9  # batches
Function = Callable[..., Any]


class Data:
    """`rows` sentences of 5 to 60 words, in every form. Dense ones may be `more`, and `wider`."""

    def __init__(self, tf: ModuleType, seed: Any, rows: int, more: int = 0, wider: int = 0) -> None:
        rng = np.random.default_rng(seed)
        self.tf, self.rng, self.rows, self.more, self.wider = tf, rng, rows, more, wider
        self.lengths = rng.integers(5, 61, rows)
        self.numbers = (len(WORDS) ** rng.random(self.lengths.sum())).astype(np.int64)  # Zipf's law

    def cut(self, values: np.ndarray) -> Tensor:
        return self.tf.RaggedTensor.from_row_lengths(self.tf.constant(values), self.lengths)

    def floats(self, *shape: int) -> Tensor:
        return self.tf.constant(self.rng.random(shape, np.float32))

    def scattered(self) -> Tensor:
        places = np.unique(self.rng.integers(self.rows * KNOWN, size=self.lengths.sum()))
        indices = np.stack(np.divmod(places, KNOWN), 1)
        return self.tf.SparseTensor(indices, self.floats(len(places)), [self.rows, KNOWN])

    def sentences(self) -> list[bytes]:
        return [b" ".join(row) for row in np.split(WORDS[self.numbers], self.lengths.cumsum()[:-1])]

    def examples(self, strings: list[bytes]) -> Tensor:
        train, records = self.tf.train, []
        for string, number in zip(strings, self.numbers):
            x = train.Feature(bytes_list=train.BytesList(value=[string]))
            y = train.Feature(int64_list=train.Int64List(value=[number]))
            records.append(train.Example(features=train.Features(feature={"x": x, "y": y})))
        return self.tf.constant([record.SerializeToString() for record in records])

    def get(self, form: str) -> Tensor:
        tf, count, steps = self.tf, len(self.numbers), self.rows + self.more
        return {
            "texts": lambda: tf.constant(self.sentences()),
            "words": lambda: tf.constant(WORDS[self.numbers]),
            "keys": lambda: tf.constant(
                [b"user-%d" % n for n in self.rng.integers(9**9, size=count)]
            ),
            "records": lambda: self.examples(self.sentences()),
            "photos": lambda: self.examples([self.rng.bytes(50_000) for _ in range(steps // 12)]),
            "numbers": lambda: tf.constant(self.numbers),
            "codes": lambda: tf.constant(self.numbers * 7**9),
            "tags": lambda: tf.constant(self.rng.integers(100, size=(steps, 8))),
            "lists": lambda: self.cut(self.numbers).to_list(),
            "ids": lambda: self.cut(self.numbers % KNOWN),
            "vectors": lambda: self.cut(self.rng.random((count, WIDTH), np.float32)),
            "sparse": self.scattered,
            "sparse_ids": lambda: self.get("ids").to_sparse(),
            "matrix": lambda: self.floats(steps, 100 + self.wider),
            "bits": lambda: tf.round(self.get("matrix")),
            "sequences": lambda: self.floats(
                self.rows // 4 + self.more, 20 + self.wider % 8, WIDTH
            ),
            "images": lambda: self.floats(self.rows // 8 + self.more, 40, 40, 3),
            "sound": lambda: self.floats(4, count * 2),
        }[form]()


class Parts:
    """What the cases share: tables, layers and weights, made on first use."""

    def __init__(self, library: str) -> None:
        self.tf, self.keras = libraries.load(library), libraries.load_keras(library)
        self.known = [word.decode() for word in WORDS[:KNOWN]]
        self.weights = Data(self.tf, 0, 1).floats(KNOWN, WIDTH)

    @cached_property
    def mel(self) -> Tensor:
        return self.tf.signal.linear_to_mel_weight_matrix(40, 129, 16000)

    def contents(self, keys: Any) -> Any:
        return self.tf.lookup.KeyValueTensorInitializer(keys, np.arange(KNOWN))

    def mfccs(self, sound: Tensor) -> Tensor:
        tf = self.tf
        mels = tf.abs(tf.signal.stft(sound, 255, 128)) @ self.mel
        return tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mels + 1e-6))

    def eager(self) -> dict[str, tuple[str, Function]]:
        """Each case's forms of data, and what it does with them. A ? marks a random result."""
        tf, layers, ops, random = self.tf, self.keras.layers, self.keras.ops, self.keras.random
        losses, metrics, table = self.keras.losses, self.keras.metrics, self.weights
        words = tf.lookup.StaticVocabularyTable(self.contents(self.known), 10)
        codes = tf.lookup.StaticHashTable(self.contents(np.arange(KNOWN) * 7**9), -1)
        fields = {"x": tf.io.FixedLenFeature([], "string"), "y": tf.io.FixedLenFeature([], "int64")}
        seed = random.SeedGenerator(1)
        ones = partial(layers.EinsumDense, kernel_initializer="ones")
        traced = tf.function(input_signature=[tf.RaggedTensorSpec([None, None], tf.int64)])
        return {
            "strings: split": ("texts", tf.strings.split),
            "strings: unicode_split": ("texts", lambda x: tf.strings.unicode_split(x, "UTF-8")),
            "strings: hash words": ("words", lambda x: tf.strings.to_hash_bucket_fast(x, 999)),
            "strings: hash keys": ("keys", lambda x: tf.strings.to_hash_bucket_fast(x, 999)),
            "strings: hash texts": ("texts", lambda x: tf.strings.to_hash_bucket_fast(x, 999)),
            "strings: lower": ("texts", tf.strings.lower),
            "strings: length": ("words", tf.strings.length),
            "strings: as_string": ("numbers", tf.strings.as_string),
            "strings: ngrams": ("texts", lambda x: tf.strings.ngrams(tf.strings.split(x), 2)),
            "records: parse texts": ("records", partial(tf.io.parse_example, features=fields)),
            "records: parse photos": ("photos", partial(tf.io.parse_example, features=fields)),
            "lookup: words": ("words", words.lookup),
            "lookup: integers": ("codes", codes.lookup),
            "categories: StringLookup": ("words", layers.StringLookup(vocabulary=self.known)),
            "categories: IntegerLookup": (
                "numbers",
                layers.IntegerLookup(vocabulary=np.arange(99)),
            ),
            "categories: CategoryEncoding": ("tags", layers.CategoryEncoding(100)),
            "categories: Discretization": ("matrix", layers.Discretization([0.1, 0.3, 0.5, 0.9])),
            "categories: Hashing of keys": ("keys", layers.Hashing(999)),
            "categories: Hashing with salt": ("keys", layers.Hashing(999, salt=7)),
            "categories: Hashing of integers": ("codes", layers.Hashing(999)),
            "ragged: constant": ("lists", tf.ragged.constant),
            "ragged: arithmetic": ("vectors", lambda x: x * 2 + 1),
            "ragged: slice": ("ids", lambda x: x[:, :-1]),
            "ragged: concat": ("ids ids", lambda *both: tf.concat(both, 1)),
            "ragged: to_tensor": ("ids", lambda x: x.to_tensor()),
            "ragged: gather": ("ids", partial(tf.gather, table)),
            "ragged: mean": ("vectors", lambda x: tf.reduce_mean(x, 1)),
            "ragged: max": ("vectors", lambda x: tf.reduce_max(x, 1)),
            "ragged: traced": (
                "ids",
                traced(lambda x: tf.reduce_mean(tf.gather(table, x), 1)),
            ),
            "sparse: from_dense": ("bits", tf.sparse.from_dense),
            "sparse: to_dense": ("sparse_ids", tf.sparse.to_dense),
            "sparse: add": ("sparse sparse", tf.sparse.add),
            "sparse: sum": ("sparse", lambda x: tf.sparse.reduce_sum(x, 1)),
            "sparse: softmax": ("sparse", tf.sparse.softmax),
            "sparse: maximum": ("sparse sparse", tf.sparse.maximum),
            "sparse: concat": ("sparse sparse", lambda *both: tf.sparse.concat(0, list(both))),
            "sparse: fill_empty_rows": ("sparse", lambda x: tf.sparse.fill_empty_rows(x, 0.0)),
            "sparse: transpose": ("sparse", tf.sparse.transpose),
            "sparse: product": ("sparse", lambda x: tf.sparse.sparse_dense_matmul(x, table)),
            "sparse: lookup": (
                "sparse_ids",
                lambda x: tf.nn.embedding_lookup_sparse(table, x, None),
            ),
            "signal: stft": ("sound", lambda x: tf.abs(tf.signal.stft(x, 255, 128))),
            "signal: mfccs": ("sound", self.mfccs),
            "images: CenterCrop": ("images", layers.CenterCrop(32, 32)),
            "images: RandomCrop?": ("images", layers.RandomCrop(32, 32)),
            "images: RandomContrast?": ("images", layers.RandomContrast(0.2)),
            "images: RandomBrightness?": ("images", layers.RandomBrightness(0.2)),
            "layers: EinsumDense": ("sequences", ones("abc,cd->abd", (None, 64), bias_axes="d")),
            "layers: GroupNormalization": ("sequences", layers.GroupNormalization(4)),
            "layers: RMSNormalization": ("sequences", layers.RMSNormalization()),
            "losses: binary focal": ("bits matrix", losses.BinaryFocalCrossentropy()),
            "losses: categorical focal": ("bits matrix", losses.CategoricalFocalCrossentropy()),
            "losses: MeanIoU": ("tags tags", metrics.MeanIoU(100)),
            "losses: BinaryIoU": ("bits matrix", metrics.BinaryIoU()),
            "keras.ops: add": ("matrix matrix", ops.add),
            "keras.ops: sin": ("matrix", ops.sin),
            "keras.ops: arctan": ("matrix", ops.arctan),
            "keras.ops: extract_patches": ("images", lambda x: ops.image.extract_patches(x, 4)),
            "keras.ops: softmax": ("matrix", ops.softmax),
            "keras.ops: matmul": ("sequences", lambda x: ops.matmul(x, table[:WIDTH])),
            "keras.ops: std": ("matrix", lambda x: ops.std(x, 0)),
            "keras.ops: where": ("matrix", lambda x: ops.where(x > 0.5, x, 0)),
            "keras.ops: take_along_axis": ("matrix tags", partial(ops.take_along_axis, axis=1)),
            "keras.ops: median": ("matrix", lambda x: ops.median(x, 1)),
            "keras.random: normal?": ("matrix", lambda x: random.normal(x.shape, seed=seed)),
            "keras.random: dropout?": ("matrix", lambda x: random.dropout(x, 0.3, seed=seed)),
        }

    def datasets(self, data: Callable[[], Data]) -> dict[str, Callable[[], Any]]:
        tf, layers, eager = self.tf, self.keras.layers, cache(self.eager)

        def rows(form: str) -> Any:
            return tf.data.Dataset.from_tensor_slices(data().get(form))

        def mapped(case: str) -> Any:
            form, function = eager()[case]
            return rows(form).batch(BATCH if form != "sound" else 1).map(function)

        def numbered(texts: Any) -> Any:
            lookup = layers.StringLookup(vocabulary=self.known)
            return texts.map(lambda x: lookup(tf.strings.split(x)))

        def buckets() -> Any:
            sentences = numbered(rows("texts"))
            return sentences.bucket_by_sequence_length(tf.size, [20, 40], [BATCH] * 3)

        def mixed() -> Any:
            sources = [rows("matrix"), rows("bits")]
            return tf.data.Dataset.sample_from_datasets(sources, [0.3, 0.7], 1).batch(BATCH)

        cases = ["categories: Hashing of keys", "categories: Discretization", "lookup: words"]
        cases += ["categories: CategoryEncoding", "images: RandomContrast?", "signal: mfccs"]
        cases += ["records: parse texts", "records: parse photos"]
        return {case.replace(":", ","): partial(mapped, case) for case in cases} | {
            "split a batch": lambda: numbered(rows("texts").batch(BATCH)).map(
                lambda x: x.to_tensor()
            ),
            "split, then padded_batch": lambda: numbered(rows("texts")).padded_batch(BATCH),
            "split, then ragged_batch": lambda: numbered(rows("texts")).ragged_batch(BATCH),
            "bucket_by_sequence_length": buckets,
            "sample_from_datasets?": mixed,
            "sparse rows": lambda: rows("sparse").batch(BATCH),
        }

    def models(self) -> dict[str, tuple[str, dict[str, Any], Function]]:
        """Each one's form of data, the arguments of its `Input`, and its layers."""
        tf, layers, ops = self.tf, self.keras.layers, self.keras.ops
        embed, pool = partial(layers.Embedding, KNOWN + 1, WIDTH), layers.GlobalAveragePooling1D

        class Bag(layers.Layer):
            def build(self, shape: Any) -> None:
                self.table = self.add_weight(shape=(KNOWN, WIDTH))

            def compute_output_shape(self, shape: Any) -> tuple[Any, ...]:
                return shape[0], WIDTH

            def call(self, ids: Tensor) -> Tensor:
                return tf.reduce_mean(tf.gather(self.table, ids), 1)

        def categories(x: Tensor) -> Tensor:
            numbers = layers.IntegerLookup(vocabulary=np.arange(50), output_mode="multi_hot")(x)
            bins = layers.CategoryEncoding(64)(layers.Hashing(64)(x))
            return ops.concatenate([ops.cast(numbers, "float32"), bins], 1)

        def augmented(x: Tensor) -> Tensor:
            changes = (
                layers.RandomCrop(32, 32),
                layers.RandomContrast(0.2),
                layers.RandomBrightness(0.2),
            )
            return chain(x, *changes, layers.Conv2D(8, 3, 2), layers.GlobalAveragePooling2D())

        def normalised(x: Tensor) -> Tensor:
            x = chain(
                x, layers.EinsumDense("abc,cd->abd", (None, 64)), layers.GroupNormalization(4)
            )
            return ops.mean(layers.RMSNormalization()(ops.gelu(x)), 1)

        def texts(x: Tensor) -> Tensor:
            return chain(x, layers.TextVectorization(vocabulary=self.known[:-1]), embed(), pool())

        return {
            "ragged ids": ("ids", {"shape": [None], "dtype": "int64", "ragged": True}, Bag()),
            "sparse inputs": ("sparse", {"shape": [KNOWN], "sparse": True}, layers.Dense(WIDTH)),
            "texts": ("texts", {"shape": [], "dtype": "string"}, texts),
            "lookup, hashing and encoding": ("tags", {"shape": [8], "dtype": "int64"}, categories),
            "crop, contrast and brightness": ("images", {"shape": [40, 40, 3]}, augmented),
            "einsum and normalisation": ("sequences", {"shape": [20, WIDTH]}, normalised),
        }


def samples_of(tf: ModuleType, result: Any, case: str) -> list[list[float]]:
    parts = map(np.asarray, tf.nest.flatten(result, expand_composites=True))
    numbers = (np.vectorize(crc32)(x) if x.dtype == object else x for x in parts)
    return [] if case.endswith("?") else sample(numbers)


def eagerly(parts: Parts, case: str, forms: str, function: Function, rows: int) -> list[Result]:
    """The median time on new shapes, and on the same ones again."""
    seed, calls = crc32(case.encode()), []
    for more in range(WARMING + TIMED):
        data = Data(parts.tf, [seed, more], rows, more, seed % 50)  # no other case has met these
        calls.append(partial(function, *map(data.get, forms.split())))
    values = samples_of(parts.tf, [call() for call in calls[:WARMING]], case)
    new, *again = (median(map(seconds_once, calls[WARMING:])) for _ in range(3))
    return [Result(new, values), Result(min(again))]


def one_pass(parts: Parts, case: str, make: Callable[[], Any]) -> Result:
    dataset = make()
    batches = list(dataset)
    seconds = min(seconds_once(partial(list, dataset)) for _ in range(2))
    return Result(seconds / len(batches), samples_of(parts.tf, batches[0], case))


def fit(parts: Parts, data: Data, form: str, given: dict[str, Any], body: Function) -> Result:
    """Every model ends in the focal loss and the IoU metric."""
    keras, x = parts.keras, data.get(form)
    inputs = keras.Input(**given)
    model = keras.Model(inputs, keras.layers.Dense(1, "sigmoid")(body(inputs)))
    model.compile(
        "adam", keras.losses.BinaryFocalCrossentropy(), metrics=[keras.metrics.BinaryIoU()]
    )
    labels = data.rng.integers(2, size=(x.shape[0], 1)).astype(np.float32)
    rows = parts.tf.data.Dataset.from_tensor_slices((x, labels))
    dataset = rows.shuffle(len(labels), seed=1).batch(BATCH, drop_remainder=True)
    epoch = partial(model.fit, dataset, shuffle=False, verbose=0)
    epoch()
    return Result(seconds_once(epoch) / (len(labels) // BATCH))


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    parts, draw = Parts(library), Draw(settings.seed, 0)
    for case, (forms, function) in parts.eager().items():
        for rows in draw(16, 48), draw(1000, 2000):
            results = cache(partial(eagerly, parts, case, forms, function, rows))
            for number, kind in enumerate(["new shapes", "known shapes"]):
                name = f"{case.rstrip('?')}, {rows} rows, {kind}"
                yield Trial(name, "", lambda n=number, results=results: results()[n])
    data = partial(Data, parts.tf, settings.seed)
    for case, make in parts.datasets(partial(data, draw(600, 1200))).items():
        yield Trial(f"tf.data: {case.rstrip('?')}", "", partial(one_pass, parts, case, make))
    for case, model in parts.models().items():
        yield Trial(f"fit: {case}", "", partial(fit, parts, data(draw(2500, 3500)), *model))
