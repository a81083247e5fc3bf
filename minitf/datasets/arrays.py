"""What the loaders return, and what makes a set of labelled images well formed."""

import numpy as np

from ..v2.downloads import DamagedFileError, PathLike

Examples = tuple[np.ndarray, np.ndarray]  # Inputs and their labels.
TrainAndTest = tuple[Examples, Examples]

# The most that one array in a file may hold. CIFAR-100's, the largest here, holds a seventh of it.
MAX_BYTES = 1 << 30


def labelled_images(
    source: PathLike,
    images: np.ndarray,
    labels: np.ndarray,
    image_shape: tuple[int, ...] = (28, 28),
    classes: int = 10,
) -> Examples:
    """`(images, labels)`, once it is sure that each uint8 image has one valid label."""
    if images.dtype != np.uint8 or images.shape[1:] != image_shape or not len(images):
        problem = f"its images are {images.dtype} {images.shape}, not uint8 {image_shape} each"
    elif labels.dtype.kind not in "iu" or labels.shape != images.shape[:1]:
        problem = f"its {len(images)} images have {labels.dtype} labels of shape {labels.shape}"
    elif labels.min() < 0 or labels.max() >= classes:
        problem = f"its labels run from {labels.min()} to {labels.max()}, not 0 to {classes - 1}"
    else:
        return images, labels
    raise DamagedFileError(source, problem)
