"""From strings to buckets, by the hashes that TensorFlow uses, so that the buckets are the same.

They are written out here because no FarmHash package has wheels for the newest Pythons.
"""

import functools
import struct
from typing import Any

import numpy as np

from ...base import dtypes
from ...base.errors import InvalidArgumentError
from ...compiler.ir import Op, Spec
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from .strings import check_strings

MASK = 2**64 - 1
K0, K1, K2 = 0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F
REMEMBERED = 1 << 16  # hashes of words: text repeats them, and a look-up is ten times as quick
LONGEST_WORD = 64


def _turned(x: int, places: int) -> int:
    """The low 64 bits, rotated to the right."""
    x &= MASK
    return (x >> places | x << (64 - places)) & MASK


def _folded(x: int) -> int:
    x &= MASK
    return x ^ x >> 47


def _mixed(u: int, v: int, factor: int) -> int:
    return _folded((v ^ _folded((u ^ v) * factor)) * factor) * factor & MASK


def _absorbed(words: tuple[int, ...], a: int, b: int) -> tuple[int, int]:
    a += words[0]
    total = a + words[1] + words[2]
    return total + words[3] & MASK, _turned(b + a + words[3], 21) + _turned(total, 44) + a & MASK


def _long_fingerprint(text: bytes) -> int:
    y = 81 * K1 + 113
    z = _folded(y * K2 + 113) * K2
    x, v, w = 81 * K2 + struct.unpack_from("<Q", text)[0], (0, 0), (0, 0)
    starts = [*range(0, len(text) - 64, 64), len(text) - 64]  # the last block may overlap
    factor, weight = K1, 1
    for number, start in enumerate(starts, 1):
        words = struct.unpack_from("<8Q", text, start)
        if number == len(starts):
            factor, weight = K1 + ((z & 255) << 1), 9
            v = v[0] + w[0] + (len(text) - 1) % 64, v[1]
            w = w[0] + (len(text) - 1) % 64 + v[0], w[1]
        x = _turned(x + y + v[0] + words[1], 37) * factor ^ w[1] * weight
        y = _turned(y + v[1] + words[6], 42) * factor + v[0] * weight + words[5]
        z = _turned(z + w[0], 33) * factor
        v, w = (
            _absorbed(words, v[1] * factor, x + w[0]),
            _absorbed(words[4:], z + w[1], y + words[2]),
        )
        x, z = z, x
    first = _mixed(v[0], w[0], factor) + _folded(y) * K0 + z
    return _mixed(first, _mixed(v[1], w[1], factor) + x, factor)


def fingerprint(text: bytes) -> int:
    """FarmHash's Fingerprint64, by Geoff Pike, which has a formula for each range of lengths."""
    size, factor = len(text), K2 + 2 * len(text)

    def word(at: int, width: int = 8) -> int:
        return int.from_bytes(text[at:][:width], "little")

    if size > 64:
        return _long_fingerprint(text)
    if size > 16:
        a, b, c, d = word(0) * (K2 if size > 32 else K1), word(8), word(-8) * factor, word(-16) * K2
        y = _turned(a + b, 43) + _turned(c, 30) + d
        z = _mixed(y, a + _turned(b + K2, 18) + c, factor)
        if size <= 32:
            return z
        e, f, g, h = word(16) * factor, word(24), (y + word(-32)) * factor, (z + word(-24)) * factor
        return _mixed(_turned(e + f, 43) + _turned(g, 30) + h, e + _turned(f + a, 18) + g, factor)
    if size >= 8:
        a, b = word(0) + K2, word(-8)
        return _mixed(_turned(b, 37) * factor + a, (_turned(a, 25) + b) * factor, factor)
    if size >= 4:
        return _mixed(size + (word(0, 4) << 3), word(-4, 4), factor)
    if size:
        y, z = text[0] + (text[size // 2] << 8), size + (text[-1] << 2)
        return _folded(y * K2 ^ z * K0) * K2 & MASK
    return K2


def _sip_rounds(a: int, b: int, c: int, d: int, count: int) -> tuple[int, int, int, int]:
    for _ in range(count):
        a, c = a + b & MASK, c + d & MASK
        b, d, a = _turned(b, 51) ^ a, _turned(d, 48) ^ c, _turned(a, 32)
        a, c = a + d & MASK, c + b & MASK
        b, d, c = _turned(b, 47) ^ c, _turned(d, 43) ^ a, _turned(c, 32)
    return a, b, c, d


def siphash(text: bytes, key: tuple[int, ...]) -> int:
    """SipHash-2-4, by Aumasson and Bernstein."""
    constants = struct.unpack(">4Q", b"somepseudorandomlygeneratedbytes")
    a, b, c, d = (constant ^ half & MASK for constant, half in zip(constants, key * 2))
    padded = text + bytes(7 - len(text) % 8) + bytes([len(text) % 256])
    for (word,) in struct.iter_unpack("<Q", padded):
        a, b, c, d = _sip_rounds(a, b, c, d ^ word, 2)
        a ^= word
    a, b, c, d = _sip_rounds(a, b, c ^ 255, d, 4)
    return a ^ b ^ c ^ d


class _Hashes(dict[bytes | int, int]):
    """The hash of any string, with those of some words remembered."""

    def __init__(self, key: tuple[int, ...]) -> None:
        self.key = key

    def __missing__(self, token: bytes | int) -> int:
        text = token if isinstance(token, bytes) else b"%d" % token
        number = siphash(text, self.key) if self.key else fingerprint(text)
        if len(self) >= REMEMBERED:
            self.clear()
        if len(text) <= LONGEST_WORD:
            self[token] = number
        return number


_hashes_for = functools.lru_cache(4)(_Hashes)


def _buckets_spec(texts: Spec, count: int, key: tuple[int, ...]) -> Spec:
    if not texts.dtype.is_integer:  # those are hashed as their digits
        check_strings(texts)
    if not 0 < count < 2**63 or len(key) not in (0, 2):
        raise InvalidArgumentError("there must be at least one bucket, and a key is two integers")
    return Spec(dtypes.int64, texts.shape)


def _buckets(texts: np.ndarray, count: int, key: tuple[int, ...]) -> np.ndarray:
    hashes = map(_hashes_for(key).__getitem__, texts.ravel().tolist())
    return (np.fromiter(hashes, np.uint64, texts.size) % np.uint64(count)).reshape(texts.shape)


BUCKETS = Op("StringToHashBucket", _buckets_spec, _buckets, is_elementwise=True)


def _of_strings(input: Any, count: int, key: tuple[int, ...], name: str | None) -> Tensor:
    texts = as_tensor(input)
    check_strings(texts.spec)
    return apply(BUCKETS, texts, count=int(count), key=key, name=name)


def to_hash_bucket_fast(input: Any, num_buckets: int, name: str | None = None) -> Tensor:
    """For each string, a number below `num_buckets` that is the same on every machine."""
    return _of_strings(input, num_buckets, (), name)


def to_hash_bucket_strong(input: Any, num_buckets: int, key: Any, name: Any = None) -> Tensor:
    """As `to_hash_bucket_fast`, but unpredictable to anyone without the key, two integers."""
    first, second = map(int, key)
    return _of_strings(input, num_buckets, (first, second), name)
