"""Single eager ops, from ten to ten million elements, against the faster of NumPy and PyTorch.

Each op returns a new, contiguous result. Sizes in a case's name are those of its first operand;
matmul's second has as many columns as rows, up to 500. NumPy has no convolution.
"""

import operator
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import product
from types import ModuleType
from typing import Any

import numpy as np

from .. import libraries
from ..adapters import Shape, Tensor, TorchLayers
from ..by_hand import softmax
from ..measuring import Result, Settings, Trial, sample, seconds_per_call

LIBRARIES = ["minitf", "NumPy", "PyTorch"]
# NumPy sums down a float32 column in one accumulator, which is the loosest result here.
TOLERANCE = 1e-4
Op = Callable[..., Tensor]


def minitf_ops(tf: ModuleType) -> dict[str, Op]:
    return {
        "exp": tf.exp,
        "log": tf.math.log,
        "tanh": tf.tanh,
        "sigmoid": tf.sigmoid,
        "relu": tf.nn.relu,
        "softmax": tf.nn.softmax,
        "sum": tf.reduce_sum,
        "max": tf.reduce_max,
        "argmax": tf.argmax,
        "transpose": tf.transpose,
        "gather": tf.gather,
        "conv2d": lambda images, filters: tf.nn.conv2d(images, filters, 1, "SAME"),
        "tensor": tf.constant,
    }


def numpy_ops(np: ModuleType) -> dict[str, Op]:
    return {
        "exp": np.exp,
        "log": np.log,
        "tanh": np.tanh,
        "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
        "relu": lambda x: np.maximum(x, 0),
        "softmax": softmax,
        "sum": np.ndarray.sum,
        "max": np.ndarray.max,
        "argmax": np.ndarray.argmax,
        "transpose": lambda x: x.T.copy(),
        "gather": lambda x, indices: x.take(indices, 0),
        "tensor": np.array,
    }


def torch_ops(torch: ModuleType) -> dict[str, Op]:
    alike = "exp", "log", "tanh", "sigmoid", "relu", "sum", "argmax", "tensor"
    return {
        **{name: getattr(torch, name) for name in alike},
        "softmax": lambda x: x.softmax(1),
        "max": torch.amax,
        "transpose": lambda x: x.T.contiguous(),
        "gather": lambda x, indices: x.index_select(0, indices),
        "conv2d": partial(TorchLayers(torch).conv, b=None),
    }


SPELLINGS = {"minitf": minitf_ops, "NumPy": numpy_ops, "PyTorch": torch_ops}
OPERATORS = {name: getattr(operator, name) for name in ("add", "mul", "truediv", "matmul")}
# A case's op, then its arguments: numbers as they stand, and arrays by their role in `operand`.
CASES: dict[str, tuple[Any, ...]] = {
    "add": ("add", "x", "y"),
    "scale": ("mul", "x", 2.5),
    "add a row": ("add", "x", "row"),
    "divide by a column": ("truediv", "x", "column"),
    **{op: (op, "x") for op in ("exp", "log", "tanh", "sigmoid", "relu", "softmax", "sum")},
    **{f"{op} on axis {axis}": (op, "x", axis) for op in ("sum", "max") for axis in (0, 1)},
    "argmax on axis 1": ("argmax", "x", 1),
    "transpose": ("transpose", "x"),
    "gather": ("gather", "x", "indices"),
    "matmul": ("matmul", "x", "weights"),
    "conv2d 3x3": ("conv2d", "images", "filters"),
}


def shapes(settings: Settings) -> Iterator[tuple[Shape, Shape]]:
    """A matrix and a batch of images for each size, and two pairs drawn at random."""
    yield (2, 5), (1, 3, 3, 1)
    yield (25, 40), (1, 16, 16, 4)
    yield (250, 400), (16, 28, 28, 8)
    rng = np.random.default_rng(settings.seed)
    for low, high in (2, 100), (100, 1000):
        matrix = rng.integers(low, high, 2)
        images = rng.integers([1, 5, 5, 1], [high // 20, 40, 40, 20])
        yield tuple(matrix.tolist()), tuple(images.tolist())
    if not settings.quick:
        yield (2500, 4000), (200, 56, 56, 16)


@lru_cache(maxsize=8)
def operand(role: str, matrix: Shape, images: Shape, dtype: str) -> np.ndarray:
    rng = np.random.default_rng(list(role.encode()))
    (rows, columns), channels = matrix, images[3]
    if role == "indices":
        return rng.integers(rows, size=rows)
    shape = {
        "row": (columns,),
        "column": (rows, 1),
        "weights": (columns, min(columns, 500)),
        "images": images,
        "filters": (3, 3, channels, channels),
    }.get(role, matrix)
    return rng.random(shape, np.dtype(dtype)) + 0.5


def apply(
    ops: dict[str, Op], name: str, array_for: Callable[[str], np.ndarray], settings: Settings
) -> Result:
    op, *roles = CASES[name]
    arguments = [ops["tensor"](array_for(r)) if isinstance(r, str) else r for r in roles]
    call = partial(ops[op], *arguments)
    values = sample([np.asarray(call())])
    return Result(seconds_per_call(call, settings, budget=0.03), values)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    ops = OPERATORS | SPELLINGS[library](libraries.load(library))
    for (matrix, images), dtype in product(shapes(settings), ["float32", "float64"]):
        array_for = partial(operand, matrix=matrix, images=images, dtype=dtype)
        for name, (op, first, *_) in CASES.items():
            if op in ops:
                shape = "x".join(map(str, images if first == "images" else matrix))
                run = partial(apply, ops, name, array_for, settings)
                yield Trial(f"{name}, {dtype}, {shape}", "", run)
