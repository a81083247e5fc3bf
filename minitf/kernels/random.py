"""Philox: random numbers as a pure function of a key and a counter (Salmon et al., 2011).

Ten rounds of multiplying and mixing turn each count into a *block* of four random 32-bit words.
No block depends on another, so each lane makes its own, and any thread can make any part of a
tensor. A *state* is three 64-bit words: the counter's low half, its high half, and the key.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import functions
from .elementwise import elementwise
from .runtime.calls import Buffer, Call, constant
from .runtime.lanes import (
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    Vectors,
    compiled,
    counting,
    fold,
    inlined,
    interleave,
    lanes_of,
    splat,
    store,
    where,
)
from .runtime.machine import address_of, after

WORD = 0xFFFFFFFF
MULTIPLIERS = 0xD2511F53, 0xCD9E8D57
KEY_STEPS = 0x9E3779B9, 0xBB67AE85
BLOCKS_PER_VALUE = 256  # set aside by every draw, so that rejection never runs into the next one
# The minimax coefficients of the C library's sinf and cosf, so that the last bit rounds as theirs.
SINE = (1.0, -0.16666654943701084, 0.008332178146138854, -0.00019517298981385725)
COSINE = (
    1.0,
    -0.49999999725108224,
    0.041666623324344516,
    -0.001388676379437604,
    2.4390450703564542e-05,
)
UINT32, UINT64 = np.dtype(np.uint32), np.dtype(np.uint64)

Distribution = Callable[[Sequence[Vector], np.dtype], list[Vector]]  # a block's words to values


def philox(low: Number, high: Number, key: Number) -> list[Number]:
    """The block of one count, for Python integers and for vectors of uint64 alike.

    Only the low 32 bits of a word matter, so the rest are cleared no sooner than they must be.
    """
    a, b, c, d = low, low >> 32, high, high >> 32
    for turn in range(10):
        first, second = (a & WORD) * MULTIPLIERS[0], (c & WORD) * MULTIPLIERS[1]
        a = (second >> 32) ^ b ^ (key + turn * KEY_STEPS[0])
        c = (first >> 32) ^ d ^ ((key >> 32) + turn * KEY_STEPS[1])
        b, d = second, first
    return [word & WORD for word in (a, b, c, d)]


def bits(words: Sequence[Vector], dtype: np.dtype) -> list[Vector]:
    if dtype.itemsize == 8:
        words = [words[0] | words[1] << 32, words[2] | words[3] << 32]
    return [word.astype(dtype) for word in words]


def uniform(words: Sequence[Vector], dtype: np.dtype) -> list[Vector]:
    """Random bits under the exponent of 1.0 make a number in [1, 2)."""
    integer = np.dtype(f"u{dtype.itemsize}")
    if dtype.itemsize == 8:
        words = [words[1], words[0], words[3], words[2]]
    fraction, one = (1 << np.finfo(dtype).nmant) - 1, np.ones((), dtype).view(integer)
    return [(x & fraction | one).view(dtype) - 1 for x in bits(words, integer)]


def _sine_and_cosine(angle: Vector) -> tuple[Vector, Vector]:
    """For an angle in [0, 2π]: the nearest quarter turn, and a polynomial for the rest."""
    if angle.dtype.itemsize == 8:
        return functions.from_libm("sin", angle), functions.from_libm("cos", angle)
    wide = angle.astype(np.float64)
    quarter = (wide * (2 / math.pi) + 0.5).astype(np.int32)
    x = wide - quarter.astype(np.float64) * (math.pi / 2)
    odd, even = functions.polynomial(x * x, SINE), functions.polynomial(x * x, COSINE)
    sine, cosine = (x * odd).astype(angle.dtype), even.astype(angle.dtype)
    swapped, negated = quarter & 1 != 0, quarter & 2 != 0
    sine, cosine = where(swapped, cosine, sine), where(swapped, -sine, cosine)
    return where(negated, -sine, sine), where(negated, -cosine, cosine)


def normal(words: Sequence[Vector], dtype: np.dtype) -> list[Vector]:
    """Box and Muller: two uniform numbers are the radius and the angle of two normal ones."""
    values, numbers = [], uniform(words, dtype)
    for first, second in zip(numbers[::2], numbers[1::2]):
        wide = where(first < 1e-7, 1e-7, first).astype(np.float64)
        logarithm = functions.log(wide) if dtype.itemsize == 4 else functions.from_libm("log", wide)
        radius = functions.sqrt(-2 * logarithm.astype(dtype))
        angle = (second.astype(np.float64) * (2 * math.pi)).astype(dtype)
        values += [radius * x for x in _sine_and_cosine(angle)]
    return values


def _sampler(distribution: Distribution, dtype: np.dtype, stride: int) -> Callable[..., Any]:
    """Values from the blocks at `start`, `start + stride`, ..., one block for each lane."""
    lanes = lanes_of(dtype)

    @inlined
    def sample(state: Pointer, start: Number) -> Vectors:
        low, high, key = (state[index].astype(UINT64) for index in range(3))
        counts = counting(UINT64, lanes) * stride + (low + start)
        return tuple(distribution(philox(counts, splat(high, UINT64, lanes), key), dtype))

    return sample


def _truncated_sampler(dtype: np.dtype) -> Callable[..., Any]:
    """Normal values under 2. Each lane reads on through blocks of its own until it has enough."""
    per_block, lanes = 16 // dtype.itemsize, lanes_of(dtype)
    stride = per_block * BLOCKS_PER_VALUE // 4
    candidates = _sampler(normal, dtype, stride)

    @inlined
    def nothing_yet() -> tuple[Vectors, Vector]:
        return (splat(0, dtype, lanes),) * per_block, splat(0, UINT32, lanes)

    @inlined
    def accept(kept: Vectors, count: Number, offered: Vectors) -> tuple[Number, ...]:
        for x in offered:
            is_good = abs(x) < 2
            kept = tuple(where(is_good & (count == n), x, old) for n, old in enumerate(kept))
            count += is_good
        return kept, count, fold(count, functions.minimum) >= per_block

    @compiled
    def sample(state: Pointer, group: int) -> Vectors:
        kept, count = nothing_yet()
        block = group * stride
        while True:
            kept, count, is_done = accept(kept, count, candidates(state, block))
            if is_done:
                return kept
            block += 1

    return sample


def _draw(distribution: Distribution | None, dtype: np.dtype) -> Kernel:
    per_block, lanes = 16 // dtype.itemsize, lanes_of(dtype)
    sample = _sampler(distribution, dtype, 1) if distribution else _truncated_sampler(dtype)

    @inlined
    def write(target: Pointer, values: Vectors, count: Number) -> None:
        for number, vector in enumerate(interleave(list(values))):
            store(target + number * lanes, vector, count - number * lanes)

    def kernel(items: int, arguments: Arguments) -> None:
        out, state, position, size = arguments[0]
        first = (address_of(position) - address_of(state)) // 8
        count = min(items * per_block, size - first * per_block)
        for item in range(0, items, lanes):
            done = item * per_block
            write(after(out, done), sample(state, first + item), count - done)

    return kernel


def draw(distribution: Distribution | None, out: Buffer, state: Buffer, cost: float) -> list[Call]:
    """Fill `out`, at `cost` nanoseconds a value. None stands for the truncated normal.

    An item is a block's worth of values. The state is passed a second time, moving on with the
    items: that pointer is never read, but tells the kernel which item it starts at.
    """
    per_block = 16 // out.dtype.itemsize
    arguments = out.write(per_block), state.read(), state.read(1), out.size
    items = -(-out.size // per_block)
    kernel = _draw, distribution, out.dtype
    return [Call(kernel, items, arguments, out.size * cost, grain=lanes_of(out.dtype))]


def _before_and_after(state: Vector, step: Vector) -> tuple[Vector, Vector]:
    return state, state + step


def advance(before: Buffer, state: Buffer, blocks: int) -> list[Call]:
    """Copy the state, and move its counter past the blocks that a draw will use."""
    step = constant([blocks, 0, 0], state.dtype)
    return elementwise(_before_and_after, [before, state], [state, step])


def into_range(random: Vector, low: Vector, high: Vector) -> Vector:
    unsigned = np.dtype(f"u{random.dtype.itemsize}")
    random, span = random.view(unsigned), (high - low).view(unsigned)
    span = where(span == 0, 1, span)  # as in the lanes past the end, where dividing would trap
    return low + (random - random / span * span)


def _permute() -> Kernel:
    def kernel(_: int, arguments: Arguments) -> None:
        order, count, words, picks, window = arguments[0]
        for at in range(count):
            order[at] = at
        for at in range(picks):
            other = at + words[at] % min(window, count - at)
            order[at], order[other] = order[other], order[at]

    return kernel


def permute(order: Buffer, words: Buffer, window: int) -> list[Call]:
    """Fisher and Yates's shuffle of 0, 1, 2, ..., a pick for each word, among `window` places."""
    arguments = order.write(), order.size, words.read(), words.size, window
    return [Call((_permute,), 1, arguments, 4 * order.size)]
