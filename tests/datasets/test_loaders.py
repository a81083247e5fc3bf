"""Each data set, from small files. Orders and values are those of Keras 3 and TensorFlow 1.15."""

import gzip
import io
import pickle
import struct
import tarfile

import numpy as np
import pytest

import minitf.v1 as tf
from minitf import datasets
from minitf.datasets import input_data
from minitf.datasets.idx import MNIST_FILES
from minitf.datasets.tables import DATA_FOLDER

IMAGES = (np.arange(6 * 784) % 251).astype(np.uint8).reshape(6, 28, 28)
LABELS = np.array([3, 1, 4, 1, 5, 9], np.uint8)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("KERAS_HOME", str(tmp_path))
    monkeypatch.setenv("MINITF_OFFLINE", "1")
    (tmp_path / "datasets").mkdir()
    return tmp_path / "datasets"


def write_idx_files(folder, suffix=".gz"):
    folder.mkdir()
    for name, array in zip(MNIST_FILES, [IMAGES, LABELS, IMAGES[:2], LABELS[:2]]):
        data = struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()
        (folder / f"{name}{suffix}").write_bytes(gzip.compress(data) if suffix else data)
    return folder


def as_lists(data):
    return [array.tolist() for part in data for array in part]


def test_the_sample_is_the_start_of_mnist():
    (x_train, y_train), (x_test, y_test) = datasets.mnist.load_sample()
    assert (x_train.shape, x_test.shape) == ((10_000, 28, 28), (2_000, 28, 28))
    assert y_train[:5].tolist() == [5, 0, 4, 1, 9] and y_test[:5].tolist() == [7, 2, 1, 0, 4]
    assert (DATA_FOLDER / "mnist_sample.npz").stat().st_size <= 2_000_000


def test_load_data_never_substitutes_the_sample():
    with pytest.raises(datasets.DownloadError, match="mnist.npz"):
        datasets.mnist.load_data()


def test_the_tables():
    speed, distance = datasets.load_cars()
    flowers, species = datasets.load_iris()
    assert (len(speed), speed.sum(), distance.sum()) == (50, 770, 2149)
    np.testing.assert_allclose(flowers.sum(axis=0), [876.5, 458.6, 563.7, 179.9])
    assert species.tolist() == [0] * 50 + [1] * 50 + [2] * 50


def test_fashion_mnist(folder):
    write_idx_files(folder / "fashion-mnist")
    expected = [(IMAGES, LABELS), (IMAGES[:2], LABELS[:2])]
    assert as_lists(datasets.fashion_mnist.load_data()) == as_lists(expected)


def cifar_batch(**labels):
    red_green_blue = np.repeat(np.array([[10, 20, 30]], np.uint8), 1024, axis=1)
    return pickle.dumps({b"data": red_green_blue} | {k.encode(): v for k, v in labels.items()})


def test_cifar10_from_its_archive(folder):
    with tarfile.open(folder / "cifar-10-batches-py-target_archive", "w:gz") as archive:
        for label, name in enumerate(["test_batch", *(f"data_batch_{n}" for n in range(1, 6))]):
            member = tarfile.TarInfo(f"cifar-10-batches-py/{name}")
            member.size = len(batch := cifar_batch(labels=[label]))
            archive.addfile(member, io.BytesIO(batch))
    (x_train, y_train), (_, y_test) = datasets.cifar10.load_data()
    assert x_train.shape == (5, 32, 32, 3) and np.all(x_train == [10, 20, 30])
    assert y_train.tolist() == [[1], [2], [3], [4], [5]] and y_test.tolist() == [[0]]
    assert x_train.dtype == y_train.dtype == y_test.dtype == np.uint8


def test_cifar100_from_an_unpacked_folder(folder):
    (folder / "cifar-100-python").mkdir()
    for name in ("train", "test"):
        batch = cifar_batch(fine_labels=[99], coarse_labels=[13])
        (folder / "cifar-100-python" / name).write_bytes(batch)
    assert datasets.cifar100.load_data()[0][1].tolist() == [[99]]
    assert datasets.cifar100.load_data("coarse")[1][1].tolist() == [[13]]


@pytest.mark.parametrize(
    "options, train, test",
    [
        (
            {},
            [[1, 11], [1, 8, 4, 4, 10], [1, 4, 5, 6], [1, 7, 2]],
            [[1, 6, 6, 6], [1, 5, 9], [1, 2, 4]],
        ),
        (
            {"num_words": 8, "skip_top": 5},
            [[2, 2], [2, 2, 2, 2, 2], [2, 2, 5, 6], [2, 7, 2]],
            [[2, 6, 6, 6], [2, 5, 2], [2, 2, 2]],
        ),
        ({"maxlen": 4, "seed": 1}, [[1, 11], [1, 7, 2]], [[1, 5, 9], [1, 2, 4]]),
        (
            {"start_char": None, "oov_char": None, "index_from": 0, "num_words": 5},
            [[], [1, 1], [1, 2, 3], [4]],
            [[3, 3, 3], [2], [1]],
        ),
    ],
)
def test_imdb(folder, options, train, test):
    np.savez(
        folder / "imdb.npz",
        x_train=np.fromiter([[1, 2, 3], [4, 9], [5, 1, 1, 7], [8]], object),
        y_train=[0, 1, 0, 1],
        x_test=np.fromiter([[2, 6], [3, 3, 3], [9, 1]], object),
        y_test=[1, 1, 0],
    )
    labels = ([1, 1], [1, 0]) if "maxlen" in options else ([1, 0, 0, 1], [1, 1, 0])
    assert as_lists(datasets.imdb.load_data(**options)) == [train, labels[0], test, labels[1]]


def test_imdb_word_index(folder):
    (folder / "imdb_word_index.json").write_text('{"the": 1, "café": 2}', encoding="utf-8-sig")
    assert datasets.imdb.get_word_index() == {"the": 1, "café": 2}


def test_reuters(folder):
    texts = np.fromiter([[1, 2, 3], [4, 9], [5, 1, 1, 7], [8]], object)
    np.savez(folder / "reuters.npz", x=texts, y=[0, 1, 2, 3])
    assert as_lists(datasets.reuters.load_data(num_words=10, test_split=0.25)) == [
        [[1, 2], [1, 8, 4, 4, 2], [1, 4, 5, 6]],
        [3, 2, 0],
        [[1, 7, 2]],
        [1],
    ]


def test_the_word_index_of_reuters(folder):
    (folder / "reuters_word_index.json").write_bytes(b'{"the": 1}')
    assert datasets.reuters.get_word_index() == {"the": 1}


def test_california_housing(folder):
    np.savez(folder / "california_housing.npz", x=np.ones((700, 8)), y=np.arange(700.0))
    (x_train, y_train), (_, y_test) = datasets.california_housing.load_data("small")
    assert x_train.shape == (480, 8) and sorted([*y_train, *y_test]) == list(range(600))
    assert len(datasets.california_housing.load_data(test_split=0.5)[1][0]) == 350


def test_boston_housing(folder):
    np.savez(folder / "boston_housing.npz", x=np.arange(130.0).reshape(10, 13), y=np.arange(10.0))
    (x_train, y_train), (_, y_test) = datasets.boston_housing.load_data()
    assert y_train.tolist() == [9, 3, 6, 1, 0, 7, 4, 8] and y_test.tolist() == [2, 5]
    assert np.array_equal(x_train[:, 0], 13 * y_train)


@pytest.mark.parametrize("suffix", [".gz", ""])
def test_read_data_sets_from_idx_files(folder, suffix):
    data = input_data.read_data_sets(
        write_idx_files(folder / "MNIST_data", suffix), one_hot=True, validation_size=2
    )
    assert [part.num_examples for part in data] == [4, 2, 2]
    scaled = IMAGES[2:].reshape(4, 784).astype(np.float32) * np.float32(1 / 255)
    np.testing.assert_array_equal(data.train.images, scaled, strict=True)
    np.testing.assert_array_equal(data.validation.labels, np.eye(10)[[3, 1]], strict=True)


def test_read_data_sets_falls_back_on_the_cache(folder):
    np.savez(folder / "mnist.npz", x_train=IMAGES, y_train=LABELS, x_test=IMAGES, y_test=LABELS)
    data = input_data.read_data_sets(
        folder / "absent", dtype=np.uint8, reshape=False, validation_size=0
    )
    np.testing.assert_array_equal(data.train.images, IMAGES[..., None], strict=True)
    assert data.validation.num_examples == 0


def test_read_data_sets_never_mixes_sources(folder):
    (write_idx_files(folder / "fashion") / "t10k-labels-idx1-ubyte.gz").unlink()
    with pytest.raises(FileNotFoundError, match="t10k-labels-idx1-ubyte.gz"):
        input_data.read_data_sets(folder / "fashion")


def seven_examples(**options):
    return input_data.DataSet(np.arange(7).reshape(7, 1, 1, 1), np.arange(7), **options)


@pytest.mark.parametrize("look_between", [False, True])
def test_batches_come_in_tensorflows_order(look_between):
    data = seven_examples(seed=5)
    assert [data.next_batch(3)[1].tolist() for _ in range(3)] == [[6, 2, 4], [1, 0, 5], [3, 5, 2]]
    if look_between:
        assert data.labels.tolist() == [5, 2, 0, 4, 6, 1, 3]
    assert [data.next_batch(n)[1].tolist() for n in (5, 2)] == [[0, 4, 6, 1, 3], [0, 1]]
    images, labels = data.next_batch(20)
    assert labels.tolist() == [3, 4, 5, 2, 6, 6, 0, 2, 3, 5, 1, 4]
    np.testing.assert_allclose(images.ravel() * 255, labels, rtol=1e-6)
    assert data.epochs_completed == 3


def test_batches_without_shuffling():
    data = seven_examples()
    batches = [data.next_batch(n, shuffle=False)[1].tolist() for n in (5, 4)]
    assert batches == [[0, 1, 2, 3, 4], [5, 6, 0, 1]]


def test_the_graphs_seed_decides_the_batches():
    with tf.Graph().as_default():
        tf.set_random_seed(777)
        data = seven_examples(dtype=tf.uint8)
    assert data.next_batch(7)[1].tolist() == [2, 0, 5, 6, 4, 1, 3]
