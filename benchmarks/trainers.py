"""A workload's training step in each execution mode of each library.

A step takes its batch in the library's own tensors (a Session is fed NumPy), updates the weights
and returns nothing.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from . import libraries
from .adapters import JaxLayers, Tensor, TensorFlowLayers, TorchLayers
from .by_hand import NumpyLayers
from .models import Weights, Workload

# PyTorch adds Adam's epsilon after the bias correction and TensorFlow before. One this small
# makes them the same rule.
EPSILON = 1e-12
BETA_1, BETA_2 = 0.9, 0.999


class Trainer(NamedTuple):
    step: Callable[[], object]
    weights: Callable[[], list[np.ndarray]]


def optimizer_options(work: Workload, epsilon_name: str = "epsilon") -> dict[str, float]:
    return {epsilon_name: EPSILON} if work.optimizer == "Adam" else {}


def session(library: str, work: Workload) -> Trainer:
    tf = libraries.load_v1(library)
    rules = {"SGD": tf.train.GradientDescentOptimizer, "Adam": tf.train.AdamOptimizer}
    with tf.Graph().as_default():
        x, y = (tf.placeholder(array.dtype.name, array.shape) for array in (work.x, work.y))
        weights = [tf.Variable(w) for w in work.weights]
        optimizer = rules[work.optimizer](work.rate, **optimizer_options(work))
        train = optimizer.minimize(work.loss(TensorFlowLayers(tf), weights, x, y))
        sess = tf.Session()
        sess.run(tf.global_variables_initializer())
    return Trainer(partial(sess.run, train, {x: work.x, y: work.y}), partial(sess.run, weights))


def tape(library: str, work: Workload, traced: bool = False, **options: bool) -> Trainer:
    tf = libraries.load(library)
    layers, weights = TensorFlowLayers(tf), [tf.Variable(w) for w in work.weights]
    optimizer = getattr(tf.optimizers, work.optimizer)(work.rate, **optimizer_options(work))

    def step(x: Tensor, y: Tensor) -> None:
        with tf.GradientTape() as recorder:
            loss = work.loss(layers, weights, x, y)
        optimizer.apply_gradients(zip(recorder.gradient(loss, weights), weights))

    call = tf.function(step, **options) if traced else step
    batch = tf.constant(work.x), tf.constant(work.y)
    return Trainer(partial(call, *batch), lambda: [w.numpy() for w in weights])


def initial_state(work: Workload) -> list[np.ndarray]:
    """The weights, followed for Adam by their first moments, second moments and a step count."""
    state = [w.copy() for w in work.weights]
    if work.optimizer == "Adam":
        state += [*map(np.zeros_like, 2 * work.weights), np.zeros((), np.float32)]
    return state


def next_state(work: Workload, state: Weights, gradients: Weights) -> list[Tensor]:
    """The optimizer as a pure function, in operators that NumPy, JAX and PyTorch share."""
    if work.optimizer == "SGD":
        return [w - work.rate * g for w, g in zip(state, gradients)]
    n, count = len(gradients), state[-1] + 1
    means = [BETA_1 * m + (1 - BETA_1) * g for m, g in zip(state[n:], gradients)]
    squares = [BETA_2 * v + (1 - BETA_2) * g * g for v, g in zip(state[2 * n :], gradients)]
    rate = work.rate * (1 - BETA_2**count) ** 0.5 / (1 - BETA_1**count)
    weights = [w - rate * m / (v**0.5 + EPSILON) for w, m, v in zip(state, means, squares)]
    return [*weights, *means, *squares, count]


def by_hand(work: Workload) -> Trainer:
    state, n = initial_state(work), len(work.weights)

    def step() -> None:
        layers, weights = NumpyLayers(), state[:n]
        gradients = layers.gradients(work.loss(layers, weights, work.x, work.y), weights)
        state[:] = next_state(work, state, gradients)

    return Trainer(step, lambda: state[:n])


def jax_jit(work: Workload) -> Trainer:
    jax = libraries.load("JAX")
    gradients, n = jax.grad(partial(work.loss, JaxLayers(jax))), len(work.weights)
    state = [jax.numpy.array(array) for array in initial_state(work)]
    x, y = jax.numpy.array(work.x), jax.numpy.array(work.y)

    @partial(jax.jit, donate_argnums=0)
    def advance(state: Weights, x: Tensor, y: Tensor) -> list[Tensor]:
        return next_state(work, state, gradients(state[:n], x, y))

    def step() -> None:
        nonlocal state
        state = advance(state, x, y)
        state[0].block_until_ready()

    return Trainer(step, lambda: [np.array(w) for w in state[:n]])


def torch_batch(work: Workload) -> tuple[Tensor, Tensor]:
    torch = libraries.load("PyTorch")
    y = torch.tensor(work.y)
    return torch.tensor(work.x), y if y.is_floating_point() else y.long()


def torch_eager(work: Workload) -> Trainer:
    torch = libraries.load("PyTorch")
    layers, batch = TorchLayers(torch), torch_batch(work)
    weights = [torch.tensor(w, requires_grad=True) for w in work.weights]
    rule = getattr(torch.optim, work.optimizer)
    optimizer = rule(weights, work.rate, fused=True, **optimizer_options(work, "eps"))

    def step() -> None:
        optimizer.zero_grad()
        work.loss(layers, weights, *batch).backward()
        optimizer.step()

    return Trainer(step, lambda: [w.detach().numpy() for w in weights])


def torch_compile(work: Workload) -> Trainer:
    """Loss, gradients and update as one graph, which spares autograd's and the optimizer's cost."""
    torch = libraries.load("PyTorch")
    torch.compiler.reset()  # workloads share this code, and would use up its recompile limit
    gradients, n = torch.func.grad(partial(work.loss, TorchLayers(torch))), len(work.weights)
    state = [torch.tensor(array) for array in initial_state(work)]

    @torch.compile(fullgraph=True, dynamic=False)
    def step(x: Tensor, y: Tensor) -> None:
        for old, new in zip(state, next_state(work, state, gradients(state[:n], x, y))):
            old.copy_(new)

    return Trainer(partial(step, *torch_batch(work)), lambda: [w.numpy() for w in state[:n]])


def tensorflow_modes(library: str) -> dict[str, Callable[[Workload], Trainer]]:
    return {
        "Session.run": partial(session, library),
        "tf.function": partial(tape, library, traced=True),
        "eager": partial(tape, library),
    }


MODES: dict[str, dict[str, Callable[[Workload], Trainer]]] = {
    "minitf": tensorflow_modes("minitf"),
    "TensorFlow": {
        **tensorflow_modes("TensorFlow"),
        "XLA": partial(tape, "TensorFlow", traced=True, jit_compile=True),
    },
    "PyTorch": {"eager": torch_eager, "compile": torch_compile},
    "JAX": {"jit": jax_jit},
    "NumPy": {"by hand": by_hand},
}
