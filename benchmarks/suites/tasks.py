"""Work other than a steady training step, in shapes drawn at random, against the fastest peer.

A function is traced or compiled wherever the library can, except that PyTorch runs eagerly.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle, pairwise
from types import ModuleType

import numpy as np

from .. import libraries
from ..adapters import Shape, Tensor
from ..measuring import Result, Settings, Trial, sample, seconds_once, seconds_per_call
from ..networks import Draw

LIBRARIES = ["minitf", "TensorFlow", "PyTorch", "JAX"]
TOLERANCE = 1e-4
Function = Callable[..., Tensor]
Layers = list[list[np.ndarray]]  # weights and biases
Step = Callable[[np.ndarray], Tensor]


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


def mean_square(tf: ModuleType, x: Tensor, layers: list[list[Tensor]]) -> Tensor:
    for w, b in layers:
        x = tf.tanh(x @ w + b)
    return tf.reduce_mean(tf.square(x))


def traced_step(library: str, layers: Layers) -> Step:
    tf = libraries.load(library)
    pairs, optimizer = [list(map(tf.Variable, pair)) for pair in layers], tf.optimizers.Adam()
    variables = tf.nest.flatten(pairs)

    @tf.function(input_signature=[tf.TensorSpec([None, len(layers[0][0])])])
    def step(x: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            loss = mean_square(tf, x, pairs)
        optimizer.apply_gradients(zip(tape.gradient(loss, variables), variables))
        return loss

    return step


def session_step(library: str, layers: Layers) -> Step:
    tf = libraries.load_v1(library)
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None, len(layers[0][0])])
        loss = mean_square(tf, x, [list(map(tf.Variable, pair)) for pair in layers])
        fetches, session = [loss, tf.train.AdamOptimizer().minimize(loss)], tf.Session()
        session.run(tf.global_variables_initializer())
    return lambda batch: session.run(fetches, {x: batch})[0]


def torch_step(library: str, layers: Layers) -> Step:
    torch = libraries.load(library)
    pairs = [[torch.tensor(x, requires_grad=True) for x in pair] for pair in layers]
    optimizer = torch.optim.Adam([x for pair in pairs for x in pair], fused=True)

    def step(batch: np.ndarray) -> Tensor:
        x = torch.from_numpy(batch)
        for w, b in pairs:
            x = torch.addmm(b, x, w).tanh()
        optimizer.zero_grad()
        (loss := x.square().mean()).backward()
        optimizer.step()
        return loss.detach()

    return step


STEPS = {"tf.function": traced_step, "Session.run": session_step}


def new_batch_sizes(make_step: Callable[[Layers], Step], widths: list[int]) -> Result:
    """The mean over 60 sizes, in the best of four rounds. Each has a new model and new sizes."""
    layers = [[noise(*shape) / 8, noise(shape[1]) / 8] for shape in pairwise(widths)]
    rounds = []
    for first in range(10, 14):
        step = make_step(layers)
        loss = float(step(noise(2, widths[0])))  # tracing is not timed
        batches = [noise(rows, widths[0]) for rows in range(first, 250, 4)]
        rounds.append(np.mean([seconds_once(partial(step, x)) for x in batches]))
    return Result(float(min(rounds)), [[loss]])


def summary(layers: ModuleType, kind: str, units: int, x: Tensor) -> Tensor:
    if kind == "LSTM":
        return layers.LSTM(units)(x)
    if kind == "Conv1D":
        return layers.GlobalMaxPooling1D()(layers.Conv1D(units, 5, activation="relu")(x))
    return layers.GlobalAveragePooling1D()(x + layers.MultiHeadAttention(2, units // 2)(x, x))


def many_lengths(library: str, kind: str, units: int, count: int) -> Result:
    """A batch of `fit`, in the second epoch."""
    keras, rng = libraries.load_keras(library), np.random.default_rng(0)
    words = keras.Input([None], dtype="int32")
    x = summary(keras.layers, kind, units, keras.layers.Embedding(1000, 32)(words))
    model = keras.Model(words, keras.layers.Dense(1)(x))
    model.compile("adam", "mse")
    lengths = rng.permutation(np.arange(5, 305, 300 // count))
    batches = [(rng.integers(1000, size=(16, n), dtype=np.int32), noise(16, 1)) for n in lengths]
    options = {"steps_per_epoch": count, "shuffle": False, "verbose": 0}
    epoch = partial(model.fit, (batch for batch in cycle(batches)), **options)
    epoch()
    return Result(seconds_once(epoch) / count)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    draw = Draw(settings.seed, 0)
    for name, formula, shapes in formulas(draw):
        case = f"{name}: {' and '.join('x'.join(map(str, shape)) for shape in shapes)}"
        yield Trial(case, "", partial(compute, library, formula, shapes, settings))
    old, new, width, units = draw(32, 200), draw(32, 128), draw(32, 128), draw(16, 64)
    if library in ("minitf", "TensorFlow"):
        case = f"picture map: 32 resized, cropped and flipped, {old} to {new}"
        yield Trial(case, "", partial(picture_batch, libraries.load(library), old, new, settings))
    # JAX compiles for each size, which takes a hundred times as long as any of these.
    modes = {"PyTorch": {"eager": torch_step}, "JAX": {}}.get(library, STEPS)
    for widths in [width] * 6 + [10], [*sorted(draw(32, 256) for _ in range(6))[::-1], 10]:
        case = f"new batch size: a step of 6 dense layers, {'-'.join(map(str, widths))}"
        for mode, make_step in modes.items():
            yield Trial(case, mode, partial(new_batch_sizes, partial(make_step, library), widths))
    count = 20 if settings.quick else 300
    for kind in "LSTM", "Conv1D", "attention":
        case = f"{count} lengths: fit, second epoch, {kind} of {units}"
        yield Trial(case, "Keras", partial(many_lengths, library, kind, units, count))
