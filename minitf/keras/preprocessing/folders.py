"""Datasets of the files in a folder, which has a subfolder for each class."""

import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ...core.tensor import Tensor
from ...ops.image.aspect import resize_to_fit
from ..config import one_of
from .pictures import CHANNELS, channels_come_first

IMAGE_SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".png")


def files_in(folder: Any, suffixes: tuple[str, ...], follow_links: bool) -> list[str]:
    if not os.path.isdir(folder):
        raise FileNotFoundError(f"There is no folder {os.fspath(folder)!r}")
    return [
        os.path.join(root, name)
        for root, _, names in sorted(os.walk(folder, followlinks=follow_links))
        for name in sorted(names)
        if name.lower().endswith(suffixes)
    ]


def subfolders(folder: Any) -> list[str]:
    return sorted(x.name for x in os.scandir(folder) if x.is_dir() and x.name[0] != ".")


def _labelled_files(
    directory: Any, labels: Any, names: Any, suffixes: tuple[str, ...], follow_links: bool
) -> tuple[list[str], Sequence[int], Any]:
    """The paths, a class number for each, and the names of the classes."""
    if isinstance(labels, str):
        one_of(labels, ("inferred",), "labels, unless they are a list or None,")
        names = names or subfolders(directory)
        groups = [files_in(os.path.join(directory, x), suffixes, follow_links) for x in names]
        numbers = [number for number, group in enumerate(groups) for _ in group]
        return [path for group in groups for path in group], numbers, names
    if names:
        raise ValueError("class_names is for labels='inferred'")
    paths = files_in(directory, suffixes, follow_links)
    if labels is None:
        return paths, [0] * len(paths), None
    if len(labels) != len(paths):
        raise ValueError(f"There are {len(labels)} labels for {len(paths)} files in {directory}")
    return paths, labels, [str(label) for label in sorted(set(labels))]


def _from_directory(
    read: Callable[[Tensor], Tensor],
    suffixes: tuple[str, ...],
    directory: Any,
    labels: Any,
    label_mode: str | None,
    class_names: Any,
    batch_size: int | None,
    shuffle: bool,
    seed: int | None,
    validation_split: float | None,
    subset: str | None,
    follow_links: bool,
    *,
    verbose: bool,
) -> Any:
    one_of(label_mode, ("int", "categorical", "binary", None), "label_mode")
    one_of(subset, ("training", "validation", "both", None), "subset")
    if bool(validation_split) != bool(subset) or not 0 <= (validation_split or 0) < 1:
        raise ValueError("subset and a validation_split between 0 and 1 go together")
    if subset and shuffle and seed is None:
        raise ValueError("A shuffled validation_split needs a seed, or its subsets would overlap")
    labels = None if label_mode is None else labels
    paths, numbers, names = _labelled_files(directory, labels, class_names, suffixes, follow_links)
    if names and label_mode == "binary" and len(names) != 2:
        raise ValueError(f"label_mode='binary' needs two classes, not {names}")
    say = print if verbose else str
    say(f"Found {len(paths)} files" + (f" belonging to {len(names)} classes." if names else "."))
    seed = np.random.randint(10**6) if seed is None else seed
    order = np.random.RandomState(seed).permutation(len(paths)) if shuffle else range(len(paths))
    at = len(paths) - int((validation_split or 0) * len(paths))

    def dataset_of(part: str | None) -> Any:
        rows = order[at:] if part == "validation" else order[:at]
        if not len(rows):
            raise ValueError(f"Found no {part or 'usable'} files in {directory}: {suffixes}")
        if part:
            say(f"Using {len(rows)} files for {part}.")
        files, y = [paths[row] for row in rows], np.array(numbers, np.int32)[rows]
        if names and label_mode != "int":
            y = (
                y[:, None] if label_mode == "binary" else y[:, None] == np.arange(len(names))
            ).astype("float32")
        dataset = tf.data.Dataset.from_tensor_slices((files, y))
        if shuffle and not (subset == "both" and part == "validation"):
            dataset = dataset.shuffle(8 * batch_size if batch_size else 1024, seed)
        dataset = dataset.map(lambda path, y: (read(path), y) if names else read(path))
        dataset = dataset.batch(batch_size) if batch_size else dataset
        vars(dataset).update(class_names=names, file_paths=files)
        return dataset

    if subset == "both":
        return [dataset_of("training"), dataset_of("validation")]
    return dataset_of(subset)


def image_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Any = None,
    color_mode: str = "rgb",
    batch_size: int | None = 32,
    image_size: Any = (256, 256),
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    interpolation: str = "bilinear",
    follow_links: bool = False,
    crop_to_aspect_ratio: bool = False,
    pad_to_aspect_ratio: bool = False,
    data_format: str | None = None,
    verbose: bool = True,
    smart_resize: bool = False,  # the first name of crop_to_aspect_ratio
) -> Any:
    """A dataset of (images, labels) from a folder that has a subfolder for each class.

    Images are floats from 0 to 255, of (batch, *image_size, channels). `label_mode` is "int",
    "categorical", "binary" or None. The dataset has `class_names` and `file_paths`.
    """
    is_first, crops = channels_come_first(data_format), crop_to_aspect_ratio or smart_resize
    channels = CHANNELS[one_of(color_mode, tuple(CHANNELS), "color_mode")]

    def read(path: Tensor) -> Tensor:
        image = tf.io.decode_image(tf.io.read_file(path), channels, expand_animations=False)
        image = tf.ensure_shape(image, (None, None, channels))
        resized = resize_to_fit(
            image, image_size, interpolation, crops=crops, pads=pad_to_aspect_ratio
        )
        resized = tf.ensure_shape(resized, (*image_size, channels))
        return tf.transpose(resized, [2, 0, 1]) if is_first else resized

    files = directory, labels, label_mode, class_names
    arguments: Any = *files, batch_size, shuffle, seed, validation_split, subset, follow_links
    return _from_directory(read, IMAGE_SUFFIXES, *arguments, verbose=verbose)


def text_dataset_from_directory(
    directory: Any,
    labels: Any = "inferred",
    label_mode: str | None = "int",
    class_names: Any = None,
    batch_size: int | None = 32,
    max_length: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    validation_split: float | None = None,
    subset: str | None = None,
    follow_links: bool = False,
    verbose: bool = True,
) -> Any:
    """A dataset of (texts, labels) from a folder with a subfolder of .txt files for each class"""

    def read(path: Tensor) -> Tensor:
        text = tf.io.read_file(path)
        return text if max_length is None else tf.strings.substr(text, 0, max_length)

    files = directory, labels, label_mode, class_names
    arguments: Any = *files, batch_size, shuffle, seed, validation_split, subset, follow_links
    return _from_directory(read, (".txt",), *arguments, verbose=verbose)
