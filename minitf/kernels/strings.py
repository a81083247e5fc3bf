"""Reading and making strings. Each is a Python object, so these run directly, with the GIL held."""

from typing import Any

import numpy as np

from .runtime import direct, lanes
from .runtime.entry import drop, keep
from .runtime.interpreter import BODY, TYPE
from .runtime.lanes import INT64, Arguments, Kernel, Number, Pointer, Vector, compiled, inlined
from .runtime.machine import address_of, c_function, words_at

BYTE, WORD = np.dtype(np.uint8), np.dtype(np.uint64)
FIRST_BYTE = bytes.__basicsize__ - 1  # of a string, from the start of its object
MOST_DIGITS = 20
ONES = 0x0101010101010101  # in each byte

bytes_of, new_bytes = c_function("PyBytes_AsString"), c_function("PyBytes_FromStringAndSize")


@inlined
def _bytes_at(address: Number) -> Pointer:
    return Pointer(lanes.builder.inttoptr(address.value, lanes.llvm_type(BYTE).as_pointer()), BYTE)


def read(address: Number, width: int = 8) -> Vector:
    """A little-endian number of so many bytes, as an unsigned word."""
    dtype = np.dtype(f"u{width}")
    pointer = lanes.builder.inttoptr(address.value, lanes.llvm_type(dtype).as_pointer())
    return Vector(lanes.builder.load(pointer, align=1), dtype).astype(WORD)


@inlined
def piece(text: Number, size: Number, at: Number) -> Vector:
    """Eight bytes, with zeros past the end. A string begins on a word and ends in a zero byte, so
    the word that holds its end can be read whole."""
    word, bits = read(text + at), (size - at).astype(WORD) * 8
    return lanes.where(bits < 64, word & (1 << (bits & 63)) - 1, word).astype(INT64)


@inlined
def room_for_digits() -> lanes.Pointer:
    return lanes.on_stack(BYTE, MOST_DIGITS + 8)


@inlined
def _magnitude(x: Number) -> Vector:
    return abs(x).astype(WORD)


@inlined
def divided(x: Vector, by: Number) -> tuple[Vector, Vector]:
    return x / by, x - x / by * by


@compiled
def spelt(number: int, room: Any) -> tuple[int, int]:
    """The address and the size of its digits."""
    rest, at = _magnitude(number), MOST_DIGITS
    while rest != 0 or at == MOST_DIGITS:
        at -= 1
        rest, digit = divided(rest, 10)
        room[at] = 48 | digit
    if number < 0:
        at -= 1
        room[at] = 45
    return address_of(room) + at, MOST_DIGITS - at


@compiled
def contents(string: int, plain: int) -> tuple[int, int]:
    """The address and the size of its bytes. `plain` is their class, which needs no more checks."""
    if words_at(string)[TYPE] != plain and not bytes_of(string):
        return string, 0  # Python now has an error to raise
    return string + FIRST_BYTE, words_at(string)[BODY]


def _lengths() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, texts, plain = arguments[0]
        for at in range(items):
            out[at] = contents(texts[at], plain)[1]

    return kernel


def lengths(texts: np.ndarray) -> np.ndarray:
    out = np.empty(texts.shape, np.int32)
    direct.run((_lengths,), out.size, out, texts.ravel(), id(bytes))
    return out


@compiled
def _put(out: Any, at: int, string: int) -> bool:
    """In place of the None that a new array holds. No string means that memory has run out."""
    if string:
        drop(out[at])
        out[at] = string
    return string != 0


@inlined
def _letters(word: Number, first: Number) -> Vector:
    """The top bit of each byte that is one of the 26 from `first` on."""
    from_first, past = ((word & 127 * ONES) + (128 - x) * ONES for x in (first, first + 26))
    return (from_first & ~past & ~word).astype(WORD) & 128 * ONES


def _recased() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, texts, plain, first = arguments[0]
        for at in range(items):
            string = texts[at]
            text, size = contents(string, plain)
            found = _letters(piece(text, size, size & -8), first)
            found |= _letters(piece(text, size, 0), first)
            for n in range(1, size >> 3):
                found |= _letters(words_at(text)[n], first)
            if found:
                string = new_bytes(0, size)
            else:
                keep(string)
            if not _put(out, at, string):
                break
            old, new = _bytes_at(text), _bytes_at(string + FIRST_BYTE)
            for n in range(size if found else 0):
                new[n] = old[n] ^ 32 * (first <= old[n] < first + 26)

    return kernel


def recased(texts: np.ndarray, first: str) -> np.ndarray:
    """The strings with the ASCII letters from `first`, which is "A" or "a", in the other case."""
    out = np.empty(texts.shape, object)
    direct.run((_recased,), out.size, out, texts.ravel(), id(bytes), ord(first))
    return out


def _digits() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        (out, numbers), room = arguments[0], room_for_digits()
        for at in range(items):
            text, size = spelt(numbers[at], room)
            if not _put(out, at, new_bytes(text, size)):
                break

    return kernel


def widened(x: np.ndarray) -> np.ndarray:
    """Strings or integers laid flat, each in one word."""
    return (x if x.itemsize == 8 else x.astype(INT64)).ravel()


def digits(numbers: np.ndarray) -> np.ndarray:
    out = np.empty(numbers.shape, object)
    direct.run((_digits,), out.size, out, widened(numbers))
    return out


@compiled
def _appended(address: int, string: int, plain: int) -> int:
    text, size = contents(string, plain)
    source, target = _bytes_at(text), _bytes_at(address)
    for n in range(size):
        target[n] = source[n]
    return address + size


def _joined() -> Kernel:
    def kernel(items: int, arguments: Arguments) -> None:
        out, words, starts, stops, separator, plain = arguments[0]
        for at in range(items):
            size = contents(separator[0], plain)[1] * max(stops[at] - starts[at] - 1, 0)
            for n in range(starts[at], stops[at]):
                size += contents(words[n], plain)[1]
            if not _put(out, at, new_bytes(0, size)):
                break
            address = out[at] + FIRST_BYTE
            for n in range(starts[at], stops[at]):
                if n > starts[at]:
                    address = _appended(address, separator[0], plain)
                address = _appended(address, words[n], plain)

    return kernel


def joined(words: np.ndarray, starts: Any, stops: Any, separator: bytes) -> np.ndarray:
    """separator.join(words[starts[i] : stops[i]]). The indices must have been checked."""
    out, between = np.empty(len(starts), object), np.array([separator], object)
    direct.run((_joined,), out.size, out, words.ravel(), starts, stops, between, id(bytes))
    return out
