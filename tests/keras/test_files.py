"""Batches from folders and tables. The expected values are those of TensorFlow 2.22."""

import numpy as np
import pytest
from PIL import Image

import minitf as tf
from minitf.keras import layers as L
from minitf.keras import utils
from minitf.keras.preprocessing import text
from minitf.keras.preprocessing.image import ImageDataGenerator


@pytest.fixture
def folder(tmp_path):
    tf.random.set_seed(None)  # as when the answers were recorded; a shuffle uses both seeds
    for name, count in ("cat", 4), ("dog", 3):
        (tmp_path / name).mkdir()
        for n in range(count):
            pixels = np.random.RandomState(count * 9 + n).randint(0, 256, (3, 4, 3), np.uint8)
            Image.fromarray(pixels).save(tmp_path / name / f"{n}.png")
            (tmp_path / name / f"{n}.txt").write_text(f"{name} {n}")
    return tmp_path


def test_images_from_a_folder(folder):
    dataset = utils.image_dataset_from_directory(
        folder, label_mode="binary", batch_size=4, image_size=(2, 2), seed=1
    )
    x, y = next(dataset.as_numpy_iterator())
    assert dataset.class_names == ["cat", "dog"] and x.shape == (4, 2, 2, 3)
    assert x.flat[:3].tolist() == [80.75, 90.75, 210.625] and y.tolist() == [[1], [1], [0], [1]]


@pytest.mark.parametrize("option", ["crop_to_aspect_ratio", "pad_to_aspect_ratio"])
def test_images_from_a_folder_keep_their_proportions(folder, option):
    dataset = utils.image_dataset_from_directory(
        folder, None, image_size=(6, 2), shuffle=False, **{option: True}
    )
    first = utils.img_to_array(utils.load_img(dataset.file_paths[0]))
    np.testing.assert_allclose(next(iter(dataset))[0], L.Resizing(6, 2, **{option: True})(first))
    cropped = utils.load_img(dataset.file_paths[0], target_size=(3, 2), keep_aspect_ratio=True)
    assert np.array_equal(cropped, first[:, 1:3])


def test_words_are_hashed_and_sequences_counted():
    numbers = text.one_hot("the cat, the dog", 50)
    assert numbers[0] == numbers[2] and len(numbers) == 4 and all(0 < n < 50 for n in numbers)
    tokenizer = text.Tokenizer(3)
    tokenizer.fit_on_sequences([[1, 2], [1]])
    want = [[0, np.log(1 + 2 / 3), np.log(2)]]
    np.testing.assert_allclose(tokenizer.sequences_to_matrix([[1, 2]], "tfidf"), want)


def test_a_generators_batches_can_be_started_over():
    batches = ImageDataGenerator().flow(np.arange(4).reshape(4, 1, 1, 1), None, 2, shuffle=False)
    first = next(iter(batches))
    batches.reset()
    assert np.array_equal(next(batches), first)


def test_texts_are_split_without_overlap(folder):
    parts = utils.text_dataset_from_directory(folder, seed=3, validation_split=0.3, subset="both")
    assert [next(part.as_numpy_iterator())[0].tolist() for part in parts] == [
        [b"cat 1", b"cat 3", b"dog 1", b"dog 2", b"dog 0"],
        [b"cat 0", b"cat 2"],
    ]
    with pytest.raises(ValueError, match="needs a seed"):
        utils.text_dataset_from_directory(folder, validation_split=0.3, subset="training")
    with pytest.raises(FileNotFoundError, match="bird"):
        utils.text_dataset_from_directory(folder, class_names=["cat", "bird"])


def test_a_generator_reads_a_folder_and_feeds_fit(folder):
    generator = ImageDataGenerator(rescale=0.5, validation_split=0.3)
    batches = generator.flow_from_directory(folder, (2, 2), seed=1, subset="training")
    assert batches[0][0].flat[:3].tolist() == [70, 52.5, 48]
    assert batches.classes.tolist() == [0, 0, 0, 1, 1, 1]
    model = tf.keras.Sequential([L.RandomFlip(), L.RandomRotation(0.1), L.Flatten(), L.Dense(2)])
    model.compile("adam", "mse")
    model.fit(batches, epochs=2, verbose=0)
    assert int(model.optimizer.iterations) == 2 and model.predict(batches).shape == (6, 2)


def test_an_image_comes_back_from_its_file(tmp_path):
    pixels = np.arange(24.0).reshape(2, 4, 3)
    utils.save_img(tmp_path / "a.png", pixels, scale=False)
    assert np.array_equal(utils.img_to_array(utils.load_img(tmp_path / "a.png")), pixels)
    assert utils.load_img(tmp_path / "a.png", "grayscale", (3, 5)).size == (5, 3)


def test_each_image_gets_a_flip_of_its_own():
    flipped = L.RandomFlip("horizontal", seed=0)(np.tile([[[[0.0], [1.0]]]], (400, 1, 1, 1)))
    assert np.all(np.sum(flipped, (1, 2, 3)) == 1) and 150 < np.sum(flipped[:, 0, 0]) < 250


def test_a_vocabulary_is_saved_with_its_model(tmp_path):
    layer = L.TextVectorization(output_sequence_length=4)
    with pytest.raises(ValueError, match="adapt"):
        layer(tf.constant(["a"]))
    layer.adapt(tf.data.Dataset.from_tensor_slices(["a b b c", "d e"]).batch(1))
    tf.keras.Sequential([tf.keras.Input((1,), dtype="string"), layer]).save(tmp_path / "m.keras")
    model = tf.keras.models.load_model(tmp_path / "m.keras")
    assert model(tf.constant([["b e z"]])).numpy().tolist() == [[2, 3, 1, 0]]


def test_the_columns_of_a_table_get_their_own_dtypes(tmp_path):
    (tmp_path / "t.csv").write_text('a,b,c,d\n1,2.5,x,0\n2,?,"y,z",1\n3,1,,0\n4\n')
    options = {"label_name": "d", "na_value": "?", "num_epochs": 1, "shuffle": False}
    make = tf.data.experimental.make_csv_dataset
    ((x, y),) = make(str(tmp_path / "t.csv"), 4, ignore_errors=True, **options).as_numpy_iterator()
    assert {name: column.tolist() for name, column in x.items()} == {
        "a": [1, 2, 3],
        "b": [2.5, 0, 1],
        "c": [b"x", b"y,z", b""],
    }
    assert (x["a"].dtype, x["b"].dtype, y.tolist()) == (np.int32, np.float32, [0, 1, 0])
    with pytest.raises(tf.errors.InvalidArgumentError, match="4 fields"):
        list(make(str(tmp_path / "t.csv"), 4, **options))
