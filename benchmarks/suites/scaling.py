"""The costs around the arithmetic: tracing, planning, entering a call, and drawing a batch.

Graphs are a chain of ops with its gradient, so the longest has over 50,000 nodes. Their times are
for one op of the chain, and stay level if the cost is linear. TensorFlow sits out the longest.
"""

from collections.abc import Callable, Iterator
from functools import cache, partial
from types import ModuleType

import numpy as np

from .. import libraries
from ..adapters import Tensor
from ..measuring import Result, Settings, Trial, sample, seconds_once, seconds_per_call

LIBRARIES = ["minitf", "TensorFlow", "PyTorch", "JAX"]
TOLERANCE = 1e-4
VECTOR = np.linspace(0.1, 0.9, 8, dtype=np.float32)
Call = Callable[[], Tensor]
Stages = dict[str, Result]


def chain(tf: ModuleType, x: Tensor, w: Tensor, ops: int) -> Tensor:
    for _ in range(ops // 3):
        x = tf.tanh(x * w + w)
    return x


def timed_stages(build: Call, first_call: Call, ops: int) -> Stages:
    outputs = []
    tracing = seconds_once(build)
    planning = seconds_once(lambda: outputs.append(first_call()))
    return {"trace": Result(tracing / ops), "plan and run": Result(planning / ops, sample(outputs))}


@cache
def session_stages(library: str, ops: int) -> Stages:
    tf = libraries.load_v1(library)
    with tf.Graph().as_default(), tf.Session() as sess:
        x, w = tf.placeholder(tf.float32, VECTOR.shape), tf.Variable(VECTOR)
        sess.run(w.initializer)
        gradients = []
        return timed_stages(
            lambda: gradients.extend(tf.gradients(chain(tf, x, w, ops), [w])),
            lambda: sess.run(gradients[0], {x: VECTOR}),
            ops,
        )


@cache
def function_stages(library: str, ops: int) -> Stages:
    tf = libraries.load(library)
    x, w = tf.constant(VECTOR), tf.Variable(VECTOR)

    @tf.function
    def gradient(x: Tensor) -> Tensor:
        with tf.GradientTape() as tape:
            y = chain(tf, x, w, ops)
        return tape.gradient(y, w)

    return timed_stages(partial(gradient.get_concrete_function, x), partial(gradient, x), ops)


def graph_stage(stages: Callable[[str, int], Stages], library: str, ops: int, name: str) -> Result:
    stages(library, 9)  # loads the kernels, which is no part of planning
    return stages(library, ops)[name]


def eager_add(library: str) -> Call:
    module = libraries.load(library)
    x = module.tensor(VECTOR) if library == "PyTorch" else module.constant(VECTOR)
    return lambda: x + x


def function_add(library: str) -> Call:
    module = libraries.load(library)
    if library == "JAX":
        return partial(module.jit(lambda x: x + x), module.numpy.array(VECTOR))
    return partial(module.function(lambda x: x + x), module.constant(VECTOR))


def session_add(library: str) -> Call:
    tf = libraries.load_v1(library)
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [None])
        return partial(tf.Session().run, x + x, {x: VECTOR})


def enter(mode: Callable[[str], Call], library: str, settings: Settings) -> Result:
    call = mode(library)
    values = sample([np.asarray(call())])
    return Result(seconds_per_call(call, settings), values)


def draw_batch(library: str, rows: int, width: int, batch: int, settings: Settings) -> Result:
    tf = libraries.load(library)
    arrays = np.ones((rows, width), np.float32), np.ones(rows, np.uint8)
    dataset = tf.data.Dataset.from_tensor_slices(arrays).repeat().shuffle(5000).batch(batch)
    draw = partial(next, iter(dataset.prefetch(1)))
    values = sample(map(np.asarray, draw()))
    return Result(seconds_per_call(draw, settings), values)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    for case, mode, rival in [
        ("entering: an eager op", eager_add, "PyTorch"),
        ("entering: a traced function", function_add, "JAX"),
        ("entering: Session.run with a feed", session_add, None),
    ]:
        if library in ("minitf", "TensorFlow", rival):
            yield Trial(case, "", partial(enter, mode, library, settings))
    if library not in ("minitf", "TensorFlow"):
        return
    for rows, width, batch in (60_000, 784, 256), (1000, 8, 32):
        case = f"tf.data: a shuffled batch of {batch} from {rows}x{width}"
        yield Trial(case, "", partial(draw_batch, library, rows, width, batch, settings))
    longest = [21_000] if library == "minitf" and not settings.quick else []
    for graph, stages in ("Session", session_stages), ("tf.function", function_stages):
        for stage in "trace", "plan and run":
            for ops in 210, 2100, *longest:
                case = f"{graph}: {stage}, for each op of {ops:,}"
                yield Trial(case, "", partial(graph_stage, stages, library, ops, stage))
