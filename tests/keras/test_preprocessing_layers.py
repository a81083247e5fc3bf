"""What the layers that adapt do besides arithmetic: files, memory and bad input."""

import tracemalloc

import numpy as np
import pytest

import minitf as tf
from minitf import keras
from minitf.keras import layers as L


def peak_bytes(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("batched", [False, True])
def test_adapting_holds_no_copy_of_the_data(batched):
    x = np.random.default_rng(0).standard_normal((100_000, 40), np.float32) + 1000
    layer, data = L.Normalization(), (part for part in np.split(x, 50)) if batched else x
    layer.build(x.shape)
    assert peak_bytes(lambda: layer.adapt(data)) < x.nbytes / 2
    np.testing.assert_allclose(layer.variance, x.var(0, np.float64), 1e-5)


def test_one_long_token_does_not_widen_the_others():
    words = [f"word{n}" for n in range(5000)] + ["x" * 5000]
    for make in L.StringLookup, L.TextVectorization:
        make(vocabulary=["a"]).adapt(["a"])
        assert peak_bytes(lambda make=make: make(vocabulary=words).adapt(words)) < 5e6


@pytest.mark.parametrize(
    "content", [b"a\nb\xc3\xa9", b"\xef\xbb\xbfa\r\nb\xc3\xa9\r\n", "a\rbé\r".encode()]
)
def test_a_vocabulary_file_from_any_system(content, tmp_path):
    (path := tmp_path / "words.txt").write_bytes(content)
    assert L.StringLookup(vocabulary=str(path)).get_vocabulary() == ["[UNK]", "a", "bé"]


def test_a_carriage_return_may_be_a_token(tmp_path):
    for ending in b"\n", b"\r\n":
        (path := tmp_path / "letters.txt").write_bytes(ending.join([b"a", b"\r", b"b", b"c"]))
        assert L.StringLookup(vocabulary=path).get_vocabulary(False) == ["a", "\r", "b", "c"]


def test_a_vocabulary_file_is_utf_8_and_no_config_names_one(tmp_path):
    (path := tmp_path / "words.txt").write_bytes("é".encode("latin-1"))
    with pytest.raises(ValueError, match="words.txt is not UTF-8"):
        L.StringLookup(vocabulary=path)
    with pytest.raises(ValueError, match="names a file"):
        L.StringLookup.from_config({"vocabulary": str(path)})


def shouted(texts):
    return tf.strings.upper(texts)


@pytest.mark.parametrize("name", ["m.keras", "m.h5", "folder"])
def test_adapted_layers_are_saved_with_their_model(name, tmp_path):
    words, numbers = np.array([["a b"], ["c"], ["a b"]], object), np.array([[3], [9], [3]])
    inputs = keras.Input((1,), dtype="string"), keras.Input((1,), dtype="int64")
    uses = [
        (L.StringLookup(output_mode="one_hot"), 0),
        (L.TextVectorization(output_mode="tf_idf", standardize=shouted), 0),
        (L.IntegerLookup(), 1),
        (L.Discretization(num_bins=2), 1),
    ]
    for layer, which in uses:
        layer.adapt((words, numbers)[which])
    outputs = [layer(inputs[which]) for layer, which in uses]
    model = keras.Model(inputs, [*outputs, L.Hashing(9)(inputs[0]), L.HashedCrossing(9)(inputs)])
    model.save(tmp_path / name)
    loaded = keras.models.load_model(tmp_path / name, {"shouted": shouted})
    for got, want in zip(loaded([words, numbers]), model([words, numbers]), strict=True):
        np.testing.assert_array_equal(got, want)


def test_a_model_may_be_built_before_its_layers_adapt():
    layer = L.StringLookup()
    model = keras.Sequential([keras.Input((), dtype="string"), layer])
    for words, want in (["a", "b", "b"], [2, 1]), (["a"], [1, 0]):
        layer.adapt(words)
        assert model.predict(tf.constant(["a", "b"]), verbose=0).tolist() == want


def test_crops_work_on_sizes_that_only_a_run_knows():
    x = np.arange(60, dtype="float32").reshape(1, 6, 5, 2)
    for layer in L.CenterCrop(2, 3), L.CenterCrop(8, 4), L.RandomCrop(2, 3):
        call = tf.function(
            lambda x, f=layer: f(x, training=False), [tf.TensorSpec([1, None, None, 2])]
        )
        np.testing.assert_allclose(call(x), L.CenterCrop(layer.height, layer.width)(x))
