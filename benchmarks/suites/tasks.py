"""Work other than a steady training step, in shapes drawn at random, against the fastest peer.

A function is traced or compiled wherever the library can, except that PyTorch runs eagerly.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from types import ModuleType

import numpy as np

from .. import libraries
from ..adapters import Shape, Tensor
from ..measuring import Result, Settings, Trial, sample, seconds_once, seconds_per_call
from ..networks import Draw

LIBRARIES = ["minitf", "TensorFlow", "PyTorch", "JAX"]
TOLERANCE = 1e-4
Function = Callable[..., Tensor]


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def spellings(library: str) -> dict[str, Function]:
    """`compiled` prepares a function, and `tensor` an array. The rest work along the last axis."""
    module = libraries.load(library)
    if library == "PyTorch":
        return {
            "compiled": lambda function: function,
            "tensor": module.tensor,
            "einsum": module.einsum,
            "sum": partial(module.sum, dim=-1),
            "cumsum": partial(module.cumsum, dim=-1),
            "argsort": partial(module.argsort, stable=True),
            "top_k": module.topk,
        }
    if library == "JAX":

        def jitted(function: Function) -> Function:
            compiled = module.jit(function)
            return lambda *operands: compiled(*operands).block_until_ready()

        return {
            "compiled": jitted,
            "tensor": module.numpy.array,
            "einsum": module.numpy.einsum,
            "sum": partial(module.numpy.sum, axis=-1),
            "cumsum": partial(module.numpy.cumsum, axis=-1),
            "argsort": module.numpy.argsort,
            "top_k": module.lax.top_k,
        }
    return {
        "compiled": module.function,
        "tensor": module.constant,
        "einsum": module.einsum,
        "sum": partial(module.reduce_sum, axis=-1),
        "cumsum": partial(module.cumsum, axis=-1),
        "argsort": module.argsort,
        "top_k": module.math.top_k,
    }


def formulas(draw: Draw) -> Iterator[tuple[str, Function, list[Shape]]]:
    """Each takes the library's spellings, and then operands of these shapes."""
    points, rows = [(draw(200, 1000), 16), (draw(2000, 8000), 16)], (draw(50, 200), draw(500, 5000))
    stack = draw(16, 64), draw(50, 200), draw(64, 512)
    side = draw(2000, 2500)

    def nearest(ops: dict[str, Function], queries: Tensor, known: Tensor) -> Tensor:
        return ops["top_k"](-ops["sum"]((queries[:, None] - known) ** 2), 5)[0]

    yield "nearest neighbours", nearest, points
    yield "top_k", lambda ops, x: ops["top_k"](x, 10)[0], [rows]
    yield "argsort", lambda ops, x: ops["argsort"](x), [rows]
    yield "cumsum", lambda ops, x: ops["cumsum"](x), [rows]
    matrix = stack[2], draw(64, 512)
    yield "einsum", lambda ops, a, b: ops["einsum"]("bij,jk->bik", a, b), [stack, matrix]
    yield "large product", lambda ops, a, b: a @ b, [(side, side)] * 2


def compute(library: str, formula: Function, shapes: list[Shape], settings: Settings) -> Result:
    ops = spellings(library)
    operands = [ops["tensor"](noise(*shape)) for shape in shapes]
    call = partial(ops["compiled"](partial(formula, ops)), *operands)
    values = sample([np.asarray(call())])
    return Result(seconds_per_call(call, settings), values)


def picture_batch(tf: ModuleType, old: int, new: int, settings: Settings) -> Result:
    def prepared(image: Tensor) -> Tensor:
        image = tf.image.resize(image, [new + 8, new + 8]) / 255
        return tf.image.random_flip_left_right(tf.image.random_crop(image, [new, new, 3]))

    images = np.random.default_rng(0).integers(0, 256, (256, old, old, 3), np.uint8)
    dataset = tf.data.Dataset.from_tensor_slices(images).map(prepared, tf.data.AUTOTUNE).batch(32)
    return Result(seconds_per_call(partial(list, dataset), settings) / 8)


def step_on_a_new_shape(tf: ModuleType, width: int, settings: Settings) -> Result:
    weights = [tf.Variable(noise(*shape) / 8) for shape in pairwise([width] * 6 + [10])]
    biases = [tf.Variable(tf.zeros(w.shape[1])) for w in weights]
    optimizer = tf.optimizers.Adam()

    @tf.function(input_signature=[tf.TensorSpec([None, width])])
    def step(x: Tensor) -> None:
        with tf.GradientTape() as tape:
            for w, b in zip(weights, biases):
                x = tf.tanh(x @ w + b)
            loss = tf.reduce_mean(tf.square(x))
        optimizer.apply_gradients(zip(tape.gradient(loss, weights + biases), weights + biases))

    batches = [tf.constant(noise(rows, width)) for rows in range(10, 110)]
    return Result(float(np.median([seconds_once(partial(step, x)) for x in batches])))


def step_over_many_lengths(tf: ModuleType, units: int, settings: Settings) -> Result:
    layers, rng = tf.keras.layers, np.random.default_rng(0)
    model = tf.keras.Sequential([layers.Embedding(1000, 32), layers.LSTM(units), layers.Dense(1)])
    model.compile("adam", "mse")
    lengths = rng.permutation(np.arange(5, 305))
    batches = [(rng.integers(1000, size=(16, n), dtype=np.int32), noise(16, 1)) for n in lengths]
    specs = tf.TensorSpec([16, None], tf.int32), tf.TensorSpec([16, 1])
    dataset = tf.data.Dataset.from_generator(lambda: batches, output_signature=specs).repeat()
    epoch = partial(model.fit, dataset, steps_per_epoch=len(batches), shuffle=False, verbose=0)
    epoch()
    return Result(seconds_once(epoch) / len(batches))


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    draw = Draw(settings.seed, 0)
    for name, formula, shapes in formulas(draw):
        case = f"{name}: {' and '.join('x'.join(map(str, shape)) for shape in shapes)}"
        yield Trial(case, "", partial(compute, library, formula, shapes, settings))
    if library not in ("minitf", "TensorFlow"):
        return
    tf = libraries.load(library)
    old, new, width, units = draw(32, 200), draw(32, 128), draw(32, 128), draw(16, 64)
    for case, run, sizes in [
        (
            f"picture map: 32 resized, cropped and flipped, {old} to {new}",
            picture_batch,
            [old, new],
        ),
        (f"new shape: a step of 6 dense layers of {width}", step_on_a_new_shape, [width]),
        (f"300 lengths: fit of an LSTM of {units}, second epoch", step_over_many_lengths, [units]),
    ]:
        yield Trial(case, "", partial(run, tf, *sizes, settings))
