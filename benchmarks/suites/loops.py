"""Branches and loops inside one traced function, against TensorFlow, XLA and `jax.lax`.

The last case is against minitf's own step without the `if`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from types import ModuleType
from typing import Any

import numpy as np

from .. import libraries
from ..measuring import Result, Settings, Trial, sample, seconds_per_call
from ..models import glorot

LIBRARIES = ["minitf", "TensorFlow", "JAX"]
TOLERANCE = 0.02

STEPS, BATCH, FEATURES, HIDDEN, RATE = 2000, 16, 12, 24, 0.05
PRODUCTS, SIDE = 1000, 20
LENGTH, ROWS, INPUTS, UNITS = 300, 16, 8, 48
NUMBERS = 3000

Compile = Callable[[Callable[..., Any]], Callable[..., Any]]
Work = Callable[[], Any]


def _regression() -> list[np.ndarray]:
    """Batches of inputs and targets, and the first weights."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((50, BATCH, FEATURES), np.float32)
    return [
        x,
        np.tanh(x.sum(2, keepdims=True)),
        glorot(rng, FEATURES, HIDDEN),
        glorot(rng, HIDDEN, 1),
    ]


def _square() -> np.ndarray:
    rotation, _ = np.linalg.qr(np.random.default_rng(0).standard_normal((SIDE, SIDE)))
    return rotation.astype(np.float32)


def _sequence() -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    x = rng.standard_normal((LENGTH, ROWS, INPUTS), np.float32)
    return [x, glorot(rng, INPUTS, UNITS), glorot(rng, UNITS, UNITS) / 2]


def _loss(math: ModuleType, mean: Any, x: Any, y: Any, weights: Any) -> Any:
    return mean((math.tanh(x @ weights[0]) @ weights[1] - y) ** 2)


def training(tf: ModuleType, compiled: Compile) -> Work:
    x, y, *first = map(tf.constant, _regression())
    weights = [tf.Variable(w) for w in first]

    @compiled
    def train(x: Any, y: Any, steps: Any) -> Any:
        for w, value in zip(weights, first):
            w.assign(value)
        for step in tf.range(steps):
            with tf.GradientTape() as tape:
                loss = _loss(tf, tf.reduce_mean, x[step % 50], y[step % 50], weights)
            for w, gradient in zip(weights, tape.gradient(loss, weights)):
                w.assign_sub(RATE * gradient)
        return [w.read_value() for w in weights]

    return partial(train, x, y, tf.constant(STEPS))


def training_in_jax(jax: ModuleType) -> Work:
    x, y, *first = map(jax.numpy.asarray, _regression())

    def train(x: Any, y: Any, weights: Any) -> Any:
        def step(weights: Any, n: Any) -> Any:
            loss = partial(_loss, jax.numpy, jax.numpy.mean, x[n % 50], y[n % 50])
            return [w - RATE * g for w, g in zip(weights, jax.grad(loss)(weights))], None

        return jax.lax.scan(step, weights, jax.numpy.arange(STEPS))[0]

    return partial(jax.jit(train), x, y, first)


def _power(while_loop: Any, a: Any, count: Any) -> Any:
    return while_loop(lambda s: s[0] < count, lambda s: (s[0] + 1, s[1] @ a), (0, a))[1:]


def products(tf: ModuleType, compiled: Compile) -> Work:
    def while_loop(condition: Any, body: Any, state: Any) -> Any:
        return tf.while_loop(lambda *s: condition(s), lambda *s: body(s), state)

    power = compiled(lambda a, count: _power(while_loop, a, count))
    return partial(power, tf.constant(_square()), tf.constant(PRODUCTS))


def products_in_jax(jax: ModuleType) -> Work:
    power = jax.jit(partial(_power, jax.lax.while_loop))
    return partial(power, jax.numpy.asarray(_square()), PRODUCTS)


def recurrence(tf: ModuleType, compiled: Compile) -> Work:
    x, *first = _sequence()
    w, u = map(tf.Variable, first)

    @compiled
    def gradients(x: Any) -> Any:
        with tf.GradientTape() as tape:
            state = tf.zeros([ROWS, UNITS])
            states = tf.TensorArray(tf.float32, LENGTH)
            for time in tf.range(LENGTH):
                state = tf.tanh(x[time] @ w + state @ u)
                states = states.write(time, state)
            loss = tf.reduce_mean(states.stack() ** 2)
        return tape.gradient(loss, [w, u])

    return partial(gradients, tf.constant(x))


def recurrence_in_jax(jax: ModuleType) -> Work:
    x, *weights = map(jax.numpy.asarray, _sequence())

    def loss(weights: Any, x: Any) -> Any:
        def step(state: Any, row: Any) -> Any:
            state = jax.numpy.tanh(row @ weights[0] + state @ weights[1])
            return state, state

        return jax.numpy.mean(jax.lax.scan(step, jax.numpy.zeros((ROWS, UNITS)), x)[1] ** 2)

    return partial(jax.jit(jax.grad(loss)), weights, x)


def collatz(tf: ModuleType, compiled: Compile) -> Work:
    @compiled
    def count_steps(limit: Any) -> Any:
        steps = 0
        for n in tf.range(1, limit):
            while n != 1:
                if n % 2 == 0:  # noqa: SIM108
                    n = n // 2
                else:
                    n = 3 * n + 1
                steps += 1
        return [steps]

    return partial(count_steps, tf.constant(NUMBERS))


def collatz_in_jax(jax: ModuleType) -> Work:
    lax = jax.lax

    def step(state: Any) -> Any:
        n, steps = state
        return lax.cond(n % 2 == 0, lambda: n // 2, lambda: 3 * n + 1), steps + 1

    def count_steps(limit: Any) -> Any:
        def follow(n: Any, steps: Any) -> Any:
            return lax.while_loop(lambda state: state[0] != 1, step, (n, steps))[1]

        return [lax.fori_loop(1, limit, follow, 0)]

    return partial(jax.jit(count_steps), NUMBERS)


def one_step(tf: ModuleType, compiled: Compile, with_if: bool) -> Work:
    x, y, *first = _regression()
    weights = [tf.Variable(w) for w in first]
    optimizer = tf.optimizers.Adam(1e-6)
    optimizer.build(weights)

    @compiled
    def step(x: Any, y: Any) -> Any:
        with tf.GradientTape() as tape:
            loss = _loss(tf, tf.reduce_mean, x, y, weights)
            if with_if and loss > 0.01:
                loss = loss * 0.5
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return []

    return partial(step, tf.constant(x[0]), tf.constant(y[0]))


CASES = {
    f"{STEPS:,} training steps of {FEATURES}-{HIDDEN}-1 in one for": (training, training_in_jax),
    f"while_loop of {PRODUCTS:,} products, {SIDE}x{SIDE}": (products, products_in_jax),
    f"RNN on a TensorArray with its gradient, {LENGTH} steps of {ROWS}x{UNITS}": (
        recurrence,
        recurrence_in_jax,
    ),
    f"nested loops and branches on integers: Collatz up to {NUMBERS:,}": (collatz, collatz_in_jax),
}


def timed(make: Callable[[], Work], settings: Settings) -> Result:
    work = make()
    values = sample(map(np.asarray, work()))
    return Result(seconds_per_call(lambda: [np.asarray(x) for x in work()], settings), values)


def trials(library: str, settings: Settings) -> Iterator[Trial]:
    module = libraries.load(library)
    if library == "JAX":
        for case, (_, in_jax) in CASES.items():
            yield Trial(case, "lax", partial(timed, partial(in_jax, module), settings))
        return
    modes = {"tf.function": module.function}
    if library == "TensorFlow":
        modes["XLA"] = partial(module.function, jit_compile=True)
    for case, (work, _) in CASES.items():
        for mode, compiled in modes.items():
            yield Trial(case, mode, partial(timed, partial(work, module, compiled), settings))
    if library == "minitf":
        for mode, against in ("without", ""), ("with one if", "minitf without"):
            make = partial(one_step, module, module.function, bool(against))
            yield Trial("a training step", mode, partial(timed, make, settings), against)
