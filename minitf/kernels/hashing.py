"""The hashes of strings that TensorFlow uses, and a hash table of strings or integers.

A string is a Python object, so these kernels run directly, on the thread that holds the GIL. The
hashes are written out because no FarmHash package has wheels for the newest Pythons.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from .runtime import direct
from .runtime.interpreter import BODY
from .runtime.lanes import INT64, Arguments, Kernel, Number, Vector, compiled, inlined, splat
from .runtime.machine import prefetch, words_at
from .strings import WORD, contents, divided, piece, read, room_for_digits, spelt, widened

K0, K1, K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
SIP_START = np.frombuffer(b"somepseudorandomlygeneratedbytes", ">u8").tolist()
AHEAD = 8  # strings: how early one is fetched, as they lie all over memory
EMPTY = -1  # a slot of a table

State = tuple[Any, ...]


def _turned(x: Vector, places: int) -> Vector:
    return x >> places | x << (64 - places)


def _folded(x: Vector) -> Vector:
    return x ^ x >> 47


def _mixed(u: Vector, v: Vector, factor: Vector) -> Vector:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor) * factor


def _factor(size: Number) -> Vector:
    return size.astype(WORD) * 2 + K2


@inlined
def _up_to_3(text: Number, size: Number) -> Vector:
    y = read(text, 1) + (read(text + (size >> 1), 1) << 8)
    z = (read(text + size - 1, 1) << 2) + size
    return _folded(y * K2 ^ z * K0) * K2


@inlined
def _up_to_7(text: Number, size: Number) -> Vector:
    return _mixed((read(text, 4) << 3) + size, read(text + size - 4, 4), _factor(size))


@inlined
def _up_to_16(text: Number, size: Number) -> Vector:
    a, b, factor = read(text) + K2, read(text + size - 8), _factor(size)
    return _mixed(_turned(b, 37) * factor + a, (_turned(a, 25) + b) * factor, factor)


def _both_ends(text: Number, size: Number, weight: int) -> State:
    a, b, factor = read(text) * weight, read(text + 8), _factor(size)
    c, d = read(text + size - 8) * factor, read(text + size - 16) * K2
    y = _turned(a + b, 43) + _turned(c, 30) + d
    return a, y, _mixed(y, a + _turned(b + K2, 18) + c, factor)


@inlined
def _up_to_32(text: Number, size: Number) -> Vector:
    return _both_ends(text, size, K1)[2]


@inlined
def _up_to_64(text: Number, size: Number) -> Vector:
    (a, y, z), factor = _both_ends(text, size, K2), _factor(size)
    e, f = read(text + 16) * factor, read(text + 24)
    g, h = (y + read(text + size - 32)) * factor, (z + read(text + size - 24)) * factor
    return _mixed(_turned(e + f, 43) + _turned(g, 30) + h, e + _turned(f + a, 18) + g, factor)


@inlined
def _before_blocks(text: Number) -> State:
    seed, zeros = splat(81, WORD), (splat(0, WORD),) * 2
    y = seed * K1 + 113
    return seed * K2 + read(text), y, _folded(y * K2 + 113) * K2, zeros, zeros


def _absorbed(words: list[Vector], a: Vector, b: Vector) -> State:
    a += words[0]
    total = a + words[1] + words[2]
    return total + words[3], _turned(b + a + words[3], 21) + _turned(total, 44) + a


@inlined
def _block(state: State, start: Number, factor: Number = K1, weight: int = 1) -> State:
    (x, y, z, v, w), words = state, [read(start + at) for at in range(0, 64, 8)]
    x = _turned(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
    y = _turned(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
    z = _turned(z + w[0], 33) * factor
    v = _absorbed(words, v[1] * factor, x + w[0])
    return z, y, x, v, _absorbed(words[4:], z + w[1], y + words[2])


@inlined
def _last_block(state: State, text: Number, size: Number) -> Vector:
    """It may overlap the one before."""
    x, y, z, v, w = state
    factor, low = ((z & 255) << 1) + K1, w[0] + (size - 1 & 63)
    state = x, y, z, (v[0] + low, v[1]), (v[0] + low + low, w[1])
    x, y, z, v, w = _block(state, text + size - 64, factor, 9)
    first = _mixed(v[0], w[0], factor) + _folded(y) * K0 + z
    return _mixed(first, _mixed(v[1], w[1], factor) + x, factor)


@compiled
def _farmhash(text: int, size: int, first: int, second: int) -> Number:
    """FarmHash's Fingerprint64, by Geoff Pike, which has a formula for each range of lengths."""
    if size < 4:
        return _up_to_3(text, size) if size else K2
    if size <= 16:
        return _up_to_7(text, size) if size < 8 else _up_to_16(text, size)
    if size <= 64:
        return _up_to_32(text, size) if size <= 32 else _up_to_64(text, size)
    state = _before_blocks(text)
    for at in range(0, size - 64, 64):
        state = _block(state, text + at)
    return _last_block(state, text, size)


def _sip_rounds(a: Vector, b: Vector, c: Vector, d: Vector, count: int) -> State:
    for _ in range(count):
        a, c = a + b, c + d
        b, d, a = _turned(b, 51) ^ a, _turned(d, 48) ^ c, _turned(a, 32)
        a, c = a + d, c + b
        b, d, c = _turned(b, 47) ^ c, _turned(d, 43) ^ a, _turned(c, 32)
    return a, b, c, d


@inlined
def _sip_start(*key: Number) -> State:
    return tuple(half.astype(WORD) ^ start for half, start in zip(key * 2, SIP_START))


@inlined
def _sip_word(state: State, word: Number) -> State:
    a, b, c, d = _sip_rounds(*state[:3], state[3] ^ word, 2)  # type: ignore[call-arg]
    return a ^ word, b, c, d


@inlined
def _sip_end(state: State) -> Vector:
    a, b, c, d = _sip_rounds(*state[:2], state[2] ^ 255, state[3], 4)  # type: ignore[call-arg]
    return a ^ b ^ c ^ d


@compiled
def _siphash(text: int, size: int, first: int, second: int) -> Number:
    """SipHash-2-4, by Aumasson and Bernstein."""
    state, whole = _sip_start(first, second), size & -8
    for at in range(0, whole, 8):
        state = _sip_word(state, piece(text, size, at))
    return _sip_end(_sip_word(state, piece(text, size, whole) | size << 56))


def _hashes(are_strings: bool, function: Callable[..., Any]) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, tokens, plain, buckets, first, second = arguments[0]
        room = room_for_digits()
        for at in range(items):
            for word in range(0, 32 if are_strings else 0, 8):
                prefetch(words_at(tokens[min(at + AHEAD, items - 1)]), word)
            text, size = contents(tokens[at], plain) if are_strings else spelt(tokens[at], room)
            number = function(text, size, first, second)
            out[at] = divided(number, buckets)[1] if buckets else number

    return kernel


def hashes(tokens: np.ndarray, count: int = 0, key: tuple[int, ...] = ()) -> np.ndarray:
    """Of strings, or of integers' digits: whole, or modulo `count`. With a key, by SipHash."""
    out, flat = np.empty(tokens.shape, INT64), widened(tokens)
    kernel = _hashes, flat.dtype.hasobject, _siphash if key else _farmhash
    halves = [(half + 2**63) % 2**64 - 2**63 for half in key] or (0, 0)
    direct.run(kernel, flat.size, out, flat, id(bytes), count, *halves)
    return out


@inlined
def _scattered(x: Number) -> Number:
    return _folded(_folded(x.astype(WORD) * K0) * K1).astype(INT64)


@compiled
def _string_hash(string: int, plain: int) -> int:
    """Most have one or two words, and taking both without a test saves a mispredicted branch."""
    text, size = contents(string, plain)
    number = _scattered(piece(text, size, 0) + _scattered(piece(text, size, size & -8)))
    for at in range(8, size - 7, 8):
        number = _scattered(number ^ piece(text, size, at))
    return number


@compiled
def _same_string(first: int, second: int, plain: int) -> bool:
    (a, size), (b, other_size) = contents(first, plain), contents(second, plain)
    unlike, size = size ^ other_size, min(size, other_size)
    for at in (0, size & -8):
        unlike |= piece(a, size, at) ^ piece(b, size, at)
    for at in range(8, size - 7, 8):
        unlike |= piece(a, size, at) ^ piece(b, size, at)
    return unlike == 0


def _find(are_strings: bool) -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, tokens, plain, keys, slots, last, unknown, adds = arguments[0]
        for at in range(items):
            token = tokens[at]
            if are_strings:
                prefetch(words_at(tokens[min(at + AHEAD, items - 1)]), BODY)
            slot = (_string_hash(token, plain) if are_strings else _scattered(token)) & last
            while slots[slot] != EMPTY:
                key = keys[slots[slot]]
                if _same_string(key, token, plain) if are_strings else key == token:
                    break
                slot = (slot + 1) & last
            if adds:
                slots[slot] = at
            out[at] = unknown if slots[slot] == EMPTY else slots[slot]

    return kernel


def find(
    slots: np.ndarray, keys: np.ndarray, tokens: np.ndarray, unknown: int, adds: bool = False
) -> np.ndarray:
    """Each token's last place among the keys, or `unknown`. They are strings or int64s."""
    out, table = np.empty(tokens.shape, INT64), (keys.ravel(), slots, len(slots) - 1)
    kernel = _find, keys.dtype.hasobject
    direct.run(kernel, tokens.size, out, tokens.ravel(), id(bytes), *table, unknown, int(adds))
    return out


def slots_for(keys: np.ndarray) -> np.ndarray:
    """A table for `find`. A key's place is in the first free slot from where its hash points."""
    slots = np.full(4 << keys.size.bit_length(), EMPTY, np.int32 if keys.size < 2**31 else INT64)
    find(slots, keys, keys, EMPTY, adds=True)
    return slots
