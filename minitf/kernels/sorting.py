"""The positions of the first k values of each row, in order. Equal values keep theirs.

Each value becomes an unsigned *key* that orders as it should, with NaN last. A few are found by
insertion, where one comparison with the last key so far rules out a whole vector. Many are sorted
by radix, a byte of the keys at a time.
"""

import numpy as np

from .copy import fill_row, lanes_in
from .runtime.calls import Buffer, Call, Operand, scratch, temporary
from .runtime.lanes import (
    INT64,
    Arguments,
    Kernel,
    Number,
    Pointer,
    Vector,
    as_word,
    inlined,
    lanes_of,
    load,
    lowest_bit,
    where,
)
from .runtime.machine import after

FEW = 32  # values are quicker to insert than to sort; so are up to MOST_INSERTED of a long row
MOST_INSERTED = 256
LONG_ROW = 16_384  # its keys and positions would not fit in the scratch


def _unsigned(dtype: np.dtype) -> np.dtype:
    return np.dtype(f"u{dtype.itemsize}")


def _key(x: Vector, descending: bool) -> Vector:
    key, sign = x.view(_unsigned(x.dtype)), 1 << 8 * x.dtype.itemsize - 1
    if x.dtype.kind == "f":  # the bits of a negative number grow as it falls, and -0 equals 0
        key = where(key > sign, ~key, key | sign)
    elif x.dtype.kind == "i":
        key ^= sign
    key = ~key if descending else key
    return where(x != x, 2 * sign - 1, key)


def _by_insertion(descending: bool) -> Kernel:
    @inlined
    def key_of(x: Vector) -> Vector:
        return _key(x, descending)

    @inlined
    def candidates(x: Pointer, count: Number, last: Vector) -> Vector:
        return as_word(_key(load(x, lanes_of(x.dtype), count), descending) < last)

    def kernel(rows: int, arguments: Arguments) -> None:
        out, x, keys, length, k = arguments[0]
        lanes = lanes_in(x)
        for _ in range(rows):
            for at in range(0, length, lanes):
                mask = candidates(after(x, at), length - at, keys[k - 1]) if at >= k else -1
                mask &= (1 << min(lanes, length - at)) - 1
                while mask:
                    position = at + lowest_bit(mask)
                    key, place = key_of(x[position]), min(position, k - 1)
                    if position < k or key < keys[place]:
                        while place and keys[place - 1] > key:
                            keys[place], out[place] = keys[place - 1], out[place - 1]
                            place -= 1
                        keys[place], out[place] = key, position
                    mask &= mask - 1
            out, x = after(out, k), after(x, length)

    return kernel


def _by_radix(descending: bool, digits: int) -> Kernel:
    @inlined
    def key_of(x: Vector) -> Vector:
        return _key(x, descending)

    @inlined
    def digit_of(key: Vector, digit: Number) -> Vector:
        return (key >> 8 * digit).astype(INT64) & 255

    def kernel(rows: int, arguments: Arguments) -> None:
        out, x, keys, positions, counts, length, k = arguments[0]
        next_keys, next_positions = after(keys, length), after(positions, length)
        for _ in range(rows):
            fill_row(counts, 0, 256 * digits)
            for at in range(length):
                key = key_of(x[at])
                keys[at], positions[at] = key, at
                for digit in range(digits):
                    counts[256 * digit + digit_of(key, digit)] += 1
            for digit in range(digits):
                starts, total = after(counts, 256 * digit), 0
                if starts[digit_of(keys[0], digit)] == length:
                    continue  # all the keys agree in this byte
                for value in range(256):
                    starts[value], total = total, total + starts[value]
                for at in range(length):
                    key = keys[at]
                    place = starts[digit_of(key, digit)]
                    starts[digit_of(key, digit)] = place + 1
                    next_keys[place], next_positions[place] = key, positions[at]
                keys, next_keys = next_keys, keys
                positions, next_positions = next_positions, positions
            for at in range(k):
                out[at] = positions[at]
            out, x = after(out, k), after(x, length)

    return kernel


def order(out: Buffer, x: Buffer, descending: bool) -> list[Call]:
    length, k = x.shape[-1], out.shape[-1]
    rows, operands = x.size // length, (out.write(k), x.read(length))
    if k <= min(max(FEW, length // FEW), MOST_INSERTED):
        arguments = *operands, scratch(_unsigned(x.dtype), k), length, k
        return [Call((_by_insertion, descending), rows, arguments, x.size / 16 + 40 * out.size)]

    def twice_a_row(dtype: np.dtype) -> Operand:
        if length < LONG_ROW:
            return scratch(dtype, 2 * length)
        return temporary(dtype, (rows, 2 * length)).write(2 * length)

    digits = x.dtype.itemsize
    room = twice_a_row(_unsigned(x.dtype)), twice_a_row(out.dtype), scratch(np.int32, 256 * digits)
    cost = 2 * digits * (x.size + 64 * rows)
    return [Call((_by_radix, descending, digits), rows, (*operands, *room, length, k), cost)]
