"""`ImageDataGenerator`: batches of images, each moved and recoloured at random, in NumPy."""

import dataclasses
import math
import os
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ...v2 import missing
from .. import config
from ..layers.adapting import pieces_of
from ..training.py_dataset import PyDataset
from .folders import files_in, subfolders
from .pictures import array_to_img, channels_come_first, img_to_array, load_img
from .pictures import save_img as save_img
from .pictures import smart_resize as smart_resize

_SUFFIXES = (".bmp", ".jpeg", ".jpg", ".png", ".ppm", ".tif", ".tiff")
__getattr__ = missing.refuser("keras.preprocessing.image")


class Iterator(PyDataset):
    """One pass of batches by number, for `fit`. As an iterator it goes on for ever."""

    def __init__(
        self, read: Callable[[np.ndarray], Any], n: int, batch_size: int, shuffle: bool, seed: Any
    ) -> None:
        self._read, self.n, self.samples = read, n, n
        self.batch_size, self.shuffle, self.seed = batch_size, shuffle, seed
        self.batch_index = self.total_batches_seen = 0
        self.index_array: Any = None

    def __len__(self) -> int:
        return math.ceil(self.n / self.batch_size)

    def __getitem__(self, index: int) -> Any:
        if not 0 <= index < len(self):
            raise IndexError(f"There are {len(self)} batches, so none has the number {index}")
        if self.seed is not None:
            np.random.seed(self.seed + self.total_batches_seen)
        self.total_batches_seen += 1
        if self.index_array is None:
            self.on_epoch_end()
        return self._read(self.index_array[index * self.batch_size :][: self.batch_size])

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        """The next batch. After the last one it starts again."""
        if self.batch_index == 0:
            self.index_array = None
        batch = self[self.batch_index]
        self.batch_index = (self.batch_index + 1) % len(self)
        return batch

    next = __next__

    def reset(self) -> None:
        """Go back to the first batch."""
        self.batch_index = 0

    def on_epoch_end(self) -> None:
        """Choose the order for the next pass."""
        self.index_array = np.random.permutation(self.n) if self.shuffle else np.arange(self.n)


def _spread(limit: float) -> float:
    return np.random.uniform(-limit, limit) if limit else 0.0


def _shift(limit: Any, size: int) -> float:
    """A float bounds the shift, and an integer or a list gives choices. Under 1 is a share."""
    if isinstance(limit, float | np.floating) or not np.any(limit):
        amount = _spread(limit)
    else:
        amount = np.random.choice(limit) * np.random.choice([-1, 1])
    return amount * size if np.max(limit) < 1 else amount


@dataclasses.dataclass
class ImageDataGenerator:
    """Makes batches of images, each turned, moved, zoomed and flipped at random within ranges.

    It draws from `numpy.random` in Keras's order, so a seed gives Keras's images.
    """

    featurewise_center: bool = False
    samplewise_center: bool = False
    featurewise_std_normalization: bool = False
    samplewise_std_normalization: bool = False
    zca_whitening: bool = False
    zca_epsilon: float = 1e-6
    rotation_range: float = 0
    width_shift_range: Any = 0.0
    height_shift_range: Any = 0.0
    brightness_range: Any = None
    shear_range: float = 0.0
    zoom_range: Any = 0.0
    channel_shift_range: float = 0.0
    fill_mode: str = "nearest"
    cval: float = 0.0
    horizontal_flip: bool = False
    vertical_flip: bool = False
    rescale: float | None = None
    preprocessing_function: Any = None
    data_format: str | None = None
    validation_split: float = 0.0
    interpolation_order: int = 1
    dtype: Any = None

    def __post_init__(self) -> None:
        if self.zca_whitening or channels_come_first(self.data_format):
            raise NotImplementedError(
                "minitf's ImageDataGenerator has no zca_whitening and no channels_first"
            )
        if not 0 <= self.validation_split < 1:
            raise ValueError(f"validation_split must be in [0, 1), not {self.validation_split}")
        if np.isscalar(zoom := self.zoom_range):
            self.zoom_range = [1 - zoom, 1 + zoom]  # type: ignore[operator]
        self.dtype = self.dtype or config.floatx()
        self.mean: Any = None
        self.std: Any = None

    def fit(self, x: Any, augment: bool = False, rounds: int = 1, seed: int | None = None) -> None:
        """Find each channel's statistics, for the `featurewise` options."""
        if seed is not None:
            np.random.seed(seed)
        x = self._checked(x) * self.rescale if self.rescale else self._checked(x)
        if augment:
            x = np.stack([self.random_transform(image) for _ in range(rounds) for image in x])
        self.mean = x.mean((0, 1, 2), np.float64)
        squares = sum(np.square(piece - self.mean).sum((0, 1, 2)) for piece in pieces_of(x))
        self.std = np.sqrt(squares / math.prod(x.shape[:3]))

    def standardize(self, x: np.ndarray) -> np.ndarray:
        """One image, rescaled and centred as the options say."""
        x = self.preprocessing_function(x) if self.preprocessing_function else x
        x = x * self.rescale if self.rescale else x
        if self.samplewise_center or self.samplewise_std_normalization:
            x = x - x.mean()
        if self.samplewise_std_normalization:
            x = x / (x.std() + 1e-6)
        if self.featurewise_center or self.featurewise_std_normalization:
            if self.mean is None:
                raise ValueError("The featurewise options need statistics: call fit(x) first")
            x = x - self.mean
        return x / (self.std + 1e-6) if self.featurewise_std_normalization else x

    def _random_motion(self, height: int, width: int) -> np.ndarray:
        """The matrix from a place (x, y, 1) of the result to its source, about the centre."""
        angle = np.deg2rad(_spread(self.rotation_range))
        # Keras moves along x by the height's range, and along y by the width's.
        shift = _shift(self.height_shift_range, height), _shift(self.width_shift_range, width)
        shear = np.deg2rad(_spread(self.shear_range))
        low, high = self.zoom_range
        zoom = (1, 1) if low == high == 1 else np.random.uniform(low, high, 2)
        turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
        slant = np.array([[1, -np.sin(shear)], [0, np.cos(shear)]])
        return turn @ np.column_stack([slant * zoom, shift])

    def _moved(self, x: np.ndarray, motion: np.ndarray) -> np.ndarray:
        try:
            from scipy.ndimage import affine_transform
        except ImportError:
            raise ImportError("moving images needs an extra: pip install 'minitf[image]'") from None
        centre = (np.array(x.shape[:2]) - 1) / 2
        offset = centre + motion[:, 2] - motion[:, :2] @ centre
        options = {"order": self.interpolation_order, "mode": self.fill_mode, "cval": self.cval}
        planes = np.moveaxis(x, -1, 0)
        return np.dstack(
            [affine_transform(p, motion[::-1, 1::-1], offset[::-1], **options) for p in planes]
        )

    def random_transform(self, x: np.ndarray, seed: int | None = None) -> np.ndarray:
        """One image of (height, width, channels), changed at random."""
        if seed is not None:
            np.random.seed(seed)
        motion = self._random_motion(*x.shape[:2])
        if (motion != np.eye(2, 3)).any():
            x = self._moved(x, motion)
        flips = (np.random.random(2) < 0.5) & np.array([self.horizontal_flip, self.vertical_flip])
        x = x[:: -1 if flips[1] else 1, :: -1 if flips[0] else 1]
        if self.channel_shift_range:
            x = np.clip(x + _spread(self.channel_shift_range), x.min(), x.max())
        if self.brightness_range is not None:
            from PIL.ImageEnhance import Brightness

            low, high = x.min(), x.max()
            is_wide = low < 0 or high > 255  # so that it must be squeezed into eight bits
            enhancer = Brightness(array_to_img(x, scale=is_wide))
            x = img_to_array(enhancer.enhance(np.random.uniform(*self.brightness_range)))
            x = x / 255 * (high - low) + low if is_wide else x
        return x

    def _checked(self, x: Any) -> np.ndarray:
        x = np.asarray(x, self.dtype)
        if x.ndim != 4:
            raise ValueError(f"Images come as (batch, height, width, channels), not {x.shape}")
        return x

    def _subset(self, count: int, subset: str | None) -> slice:
        at = int(count * self.validation_split)
        parts = {None: slice(None), "validation": slice(at), "training": slice(at, None)}
        return parts[config.one_of(subset, tuple(parts), "subset")]

    def _batch(self, images: Any) -> np.ndarray:
        return np.array([self.standardize(self.random_transform(x)) for x in images], self.dtype)

    def flow(
        self,
        x: Any,
        y: Any = None,
        batch_size: int = 32,
        shuffle: bool = True,
        sample_weight: Any = None,
        seed: int | None = None,
        *,
        subset: str | None = None,
    ) -> Iterator:
        """Batches from images of (count, height, width, channels), with their labels."""
        arrays = [self._checked(x), *[np.asarray(a) for a in (y, sample_weight) if a is not None]]
        if len(set(counts := list(map(len, arrays)))) > 1:
            raise ValueError(f"x, y and sample_weight must be equally long, not {counts}")
        images, *others = (array[self._subset(len(array), subset)] for array in arrays)
        if subset and y is not None and set(np.unique(others[0])) != set(np.unique(y)):
            raise ValueError(f"The {subset} subset lacks some classes. Shuffle the data first.")

        def read(rows: np.ndarray) -> Any:
            batch = self._batch(images[rows])
            return batch if y is None else (batch, *[other[rows] for other in others])

        iterator = Iterator(read, len(images), batch_size, shuffle, seed)
        vars(iterator).update(x=images, y=None if y is None else others[0])
        return iterator

    def flow_from_directory(
        self,
        directory: Any,
        target_size: Any = (256, 256),
        color_mode: str = "rgb",
        classes: Any = None,
        class_mode: str | None = "categorical",
        batch_size: int = 32,
        shuffle: bool = True,
        seed: int | None = None,
        *,
        follow_links: bool = False,
        subset: str | None = None,
        interpolation: str = "nearest",
        keep_aspect_ratio: bool = False,
    ) -> Iterator:
        """Batches of (images, labels) from a folder that has a subfolder for each class."""
        config.one_of(class_mode, ("categorical", "binary", "sparse", "input", None), "class_mode")
        names = classes or subfolders(directory)
        groups = [files_in(os.path.join(directory, x), _SUFFIXES, follow_links) for x in names]
        groups = [group[self._subset(len(group), subset)] for group in groups]
        paths = [path for group in groups for path in group]
        labels = np.repeat(np.arange(len(groups), dtype=np.int32), list(map(len, groups)))
        print(f"Found {len(paths)} images belonging to {len(names)} classes.")

        def read(rows: np.ndarray) -> Any:
            how = color_mode, target_size, interpolation, keep_aspect_ratio
            files = (load_img(paths[row], *how) for row in rows)
            x = self._batch(map(img_to_array, files))
            if class_mode in (None, "input"):
                return x if class_mode is None else (x, x.copy())
            y = np.eye(len(names))[labels[rows]] if class_mode == "categorical" else labels[rows]
            return x, y.astype(self.dtype)

        iterator = Iterator(read, len(paths), batch_size, shuffle, seed)
        vars(iterator).update(
            classes=labels,
            labels=labels,
            num_classes=len(names),
            class_indices={name: number for number, name in enumerate(names)},
            filepaths=paths,
            filenames=[os.path.relpath(path, directory) for path in paths],
        )
        return iterator
