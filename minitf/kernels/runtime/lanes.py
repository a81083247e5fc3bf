"""Arithmetic on whole vector registers, in LLVM's generic vector types.

A function marked `@inlined` runs once, while its kernel compiles. Its arguments are `Vector`s,
whose operators emit instructions instead of computing, so a Python loop in it is unrolled and a
Python number takes the vector's dtype. LLVM maps the result to AVX-512, AVX2, SSE or NEON.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir

from .host import cpu

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Any  # a Vector while instructions are emitted, a plain number to Numba
Arguments = Any  # points to a call's nested tuples of pointers and integers, which only Numba types
Kernel = Callable[[int, Arguments], int | None]  # does so many items

# jit.py tells Numba of these when it compiles; merely defining a kernel must not import Numba.
unregistered: list[tuple[str, Callable[..., Any]]] = []
builder: ir.IRBuilder = None  # where instructions go, set by jit.py

BOOL, INT32, INT64 = np.dtype(bool), np.dtype(np.int32), np.dtype(np.int64)


def inlined(function: Function) -> Function:
    """Make a function over Vectors callable from kernels, as a Numba intrinsic."""
    unregistered.append(("inlined", function))
    return function


def compiled(function: Function) -> Function:
    """Make a function with run-time loops and branches callable from kernels."""
    unregistered.append(("compiled", function))
    return function


@functools.cache
def lanes_of(dtype: np.dtype) -> int:
    """How many values one register holds; narrow types go in step with float32."""
    return cpu().vector_bytes // max(dtype.itemsize, 4)


@functools.cache
def llvm_type(dtype: np.dtype, lanes: int | None = None, *, in_memory: bool = False) -> ir.Type:
    if dtype.kind == "f":
        scalar = ir.FloatType() if dtype.itemsize == 4 else ir.DoubleType()
    else:
        scalar = ir.IntType(1 if dtype == BOOL and not in_memory else 8 * dtype.itemsize)
    return ir.VectorType(scalar, lanes) if lanes else scalar


@functools.cache
def _constant(dtype: np.dtype, lanes: int, values: tuple[int, ...] | None = None) -> ir.Constant:
    """A vector, by default undefined. It is kept, since to make one and spell it out is slow."""
    return ir.Constant(llvm_type(dtype, lanes), ir.Undefined if values is None else list(values))


def call(name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    """Call an LLVM intrinsic or a C function, declaring it on first use."""
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    function = builder.module.globals.get(name) or ir.Function(builder.module, signature, name)
    return builder.call(function, operands)


def _arithmetic(for_floats: str, for_signed: str, for_unsigned: str = "") -> tuple[Any, Any]:
    def forward(left: Number, right: Number) -> Vector:
        left, right = alike(left, right)
        name = {"f": for_floats, "i": for_signed}.get(left.dtype.kind, for_unsigned or for_signed)
        return Vector(getattr(builder, name)(left.value, right.value), left.dtype)

    return forward, lambda right, left: forward(left, right)


def _comparison(symbol: str) -> Any:
    def compare(left: Number, right: Number) -> Vector:
        left, right = alike(left, right)
        # With a NaN, only != holds.
        for_floats = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        emit = {"f": for_floats, "i": builder.icmp_signed}.get(left.dtype.kind)
        return Vector((emit or builder.icmp_unsigned)(symbol, left.value, right.value), BOOL)

    return compare


class Vector:
    """Several values of one dtype in registers, or a single one if `lanes` is None."""

    __array_ufunc__ = None  # so that a NumPy scalar on the left defers to us

    def __init__(self, value: ir.Value, dtype: np.dtype) -> None:
        self.value, self.dtype = value, dtype
        self.lanes: Any = value.type.count if isinstance(value.type, ir.VectorType) else None

    __add__, __radd__ = _arithmetic("fadd", "add")
    __sub__, __rsub__ = _arithmetic("fsub", "sub")
    __mul__, __rmul__ = _arithmetic("fmul", "mul")
    __truediv__, __rtruediv__ = _arithmetic("fdiv", "sdiv", "udiv")
    __and__, __rand__ = _arithmetic("", "and_")
    __or__, __ror__ = _arithmetic("", "or_")
    __xor__, __rxor__ = _arithmetic("", "xor")
    __lshift__, __rlshift__ = _arithmetic("", "shl")
    __rshift__, __rrshift__ = _arithmetic("", "ashr", "lshr")
    __lt__, __le__, __eq__ = _comparison("<"), _comparison("<="), _comparison("==")
    __gt__, __ge__, __ne__ = _comparison(">"), _comparison(">="), _comparison("!=")

    def __neg__(self) -> Vector:
        return Vector(builder.fneg(self.value), self.dtype) if self.dtype.kind == "f" else 0 - self

    def __invert__(self) -> Vector:
        return self ^ (True if self.dtype == BOOL else ~self.dtype.type(0))

    def __abs__(self) -> Vector:
        return intrinsic("fabs", self) if self.dtype.kind == "f" else where(self < 0, -self, self)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on its values; use where()")

    @property
    def suffix(self) -> str:
        """How LLVM spells this type in the name of an intrinsic."""
        scalar = f"{'f' if self.dtype.kind == 'f' else 'i'}{8 * self.dtype.itemsize}"
        return f"v{self.lanes}{scalar}" if self.lanes else scalar

    def view(self, dtype: np.dtype | type | str) -> Vector:
        """The same bits as another dtype."""
        dtype = np.dtype(dtype)
        return Vector(builder.bitcast(self.value, llvm_type(dtype, self.lanes)), dtype)

    def astype(self, dtype: np.dtype | type | str) -> Vector:
        source, target = self.dtype, np.dtype(dtype)
        if target == source:
            return self
        if target == BOOL:
            return self != 0
        if source.kind == "f" and target.kind != "f":
            # LLVM leaves NaN and overflow undefined; x86, and so TensorFlow, gives the minimum.
            wide = INT64 if target.itemsize == 8 or target == np.uint32 else INT32
            whole = Vector(builder.fptosi(self.value, llvm_type(wide, self.lanes)), wide)
            lowest = np.iinfo(wide).min
            return where(abs(self) < -float(lowest), whole, lowest).astype(target)
        if source.kind == "f":
            emit = builder.fpext if target.itemsize == 8 else builder.fptrunc
        elif target.kind == "f":
            emit = builder.sitofp if source.kind == "i" else builder.uitofp
        elif target.itemsize < source.itemsize:
            emit = builder.trunc
        else:
            emit = builder.sext if source.kind == "i" else builder.zext
        return Vector(emit(self.value, llvm_type(target, self.lanes)), target)


class Pointer:
    """The address of some values of one dtype. Adding to it counts values, as in C."""

    def __init__(self, value: ir.Value, dtype: np.dtype) -> None:
        self.value, self.dtype = value, dtype

    def __add__(self, offset: Number) -> Pointer:
        return Pointer(builder.gep(self.value, [splat(offset, INT64).value]), self.dtype)

    def __getitem__(self, index: Number) -> Number:
        return _from_memory(builder.load((self + index).value), self.dtype)

    def __setitem__(self, index: Number, value: Number) -> None:
        builder.store(_to_memory(splat(value, self.dtype)), (self + index).value)


Vectors = tuple[Vector, ...]
Pointers = tuple[Pointer, ...]


def splat(x: Number, dtype: np.dtype, lanes: int | None = None) -> Vector:
    """`x` in every lane."""
    if not isinstance(x, Vector):
        number = np.array(x).astype(dtype).item()
        x = Vector(ir.Constant(llvm_type(dtype), number), dtype)
    x = x.astype(dtype)
    if x.lanes or not lanes:
        return x
    blank = _constant(dtype, lanes)
    first = Vector(builder.insert_element(blank, x.value, llvm_type(INT32)(0)), dtype)
    return shuffle(first, first, [0] * lanes)


def alike(*operands: Number) -> list[Vector]:
    """The operands in the type of the first true vector among them, else of the first scalar."""
    model = max((x for x in operands if isinstance(x, Vector)), key=lambda x: bool(x.lanes))
    return [splat(x, model.dtype, model.lanes) for x in operands]


def intrinsic(name: str, *operands: Number) -> Vector:
    """One of LLVM's elementwise functions: sqrt, floor, copysign, sin, pow..."""
    first, *rest = alike(*operands)
    values = [x.value for x in (first, *rest)]
    return Vector(call(f"llvm.{name}.{first.suffix}", first.value.type, *values), first.dtype)


def multiply_add(a: Number, b: Number, c: Number) -> Vector:
    """a * b + c, in one instruction where the CPU has it."""
    return intrinsic("fmuladd", a, b, c)


@inlined
def where(condition: Number, chosen: Number, otherwise: Number) -> Number:
    chosen, otherwise = alike(chosen, otherwise)
    chosen, otherwise = (splat(x, x.dtype, condition.lanes) for x in (chosen, otherwise))
    return Vector(builder.select(condition.value, chosen.value, otherwise.value), chosen.dtype)


def counting(dtype: np.dtype, lanes: int) -> Vector:
    """0, 1, 2, ..."""
    return Vector(_constant(dtype, lanes, tuple(range(lanes))), dtype)


def shuffle(a: Vector, b: Vector, picks: list[int]) -> Vector:
    """The picked lanes of `a` and `b` laid end to end."""
    order = _constant(INT32, len(picks), tuple(picks))
    return Vector(builder.shuffle_vector(a.value, b.value, order), a.dtype)


def fold(vector: Vector, combine: Callable[[Vector, Vector], Vector]) -> Vector:
    """Combine all lanes into one scalar, half with half."""
    while vector.lanes > 1:
        half = list(range(vector.lanes // 2))
        upper = [lane + len(half) for lane in half]
        vector = combine(shuffle(vector, vector, half), shuffle(vector, vector, upper))
    return Vector(builder.extract_element(vector.value, llvm_type(INT32)(0)), vector.dtype)


def interleave(rows: list[Vector]) -> list[Vector]:
    """Read the rows column by column: on a square of values, a transpose."""
    lanes, half = rows[0].lanes, len(rows) // 2
    zipped = list(itertools.chain(*zip(range(lanes), range(lanes, 2 * lanes))))
    for _ in range(half.bit_length()):
        rows = [
            shuffle(upper, lower, picks)
            for upper, lower in zip(rows[:half], rows[half:])
            for picks in (zipped[:lanes], zipped[lanes:])
        ]
    return rows


def as_word(flags: Vector) -> Vector:
    """One integer, with a bit for each lane."""
    bits = builder.bitcast(flags.value, ir.IntType(flags.lanes))
    return Vector(builder.zext(bits, llvm_type(INT64)), INT64)


@inlined
def lowest_bit(word: Number) -> Number:
    """The position of the lowest bit that is set. There must be one."""
    return Vector(builder.cttz(word.value, llvm_type(BOOL)(1)), INT64)


def _from_memory(value: ir.Value, dtype: np.dtype) -> Vector:
    return Vector(value, np.dtype(np.uint8)) != 0 if dtype == BOOL else Vector(value, dtype)


def _to_memory(vector: Vector) -> ir.Value:
    return (vector.astype(np.uint8) if vector.dtype == BOOL else vector).value


def _first_lanes(count: Number, lanes: int) -> ir.Value:
    return (counting(INT32, lanes) < where(count < lanes, count, lanes)).value


def load(source: Pointer, lanes: int, count: Number = None, fill: Number = 0) -> Vector:
    """A vector from memory. With `count`, only so many values are read and the rest are `fill`."""
    kind = llvm_type(source.dtype, lanes, in_memory=True)
    address = builder.bitcast(source.value, kind.as_pointer())

    def whole() -> ir.Value:
        return builder.load(address, align=1)

    def part() -> ir.Value:
        rest = splat(fill, source.dtype, lanes)
        operands = address, llvm_type(INT32)(1), _first_lanes(count, lanes), _to_memory(rest)
        return call(f"llvm.masked.load.{rest.suffix}.p0", kind, *operands)

    return _from_memory(_access(whole, part, count, lanes, masks_from=32), source.dtype)


def store(target: Pointer, vector: Vector, count: Number = None) -> None:
    """Write a vector, or only its first `count` values."""
    vector = vector.astype(target.dtype)
    value = _to_memory(vector)
    address = builder.bitcast(target.value, value.type.as_pointer())

    def part() -> ir.Value:
        operands = value, address, llvm_type(INT32)(1), _first_lanes(count, vector.lanes)
        return call(f"llvm.masked.store.{vector.suffix}.p0", ir.VoidType(), *operands)

    _access(lambda: builder.store(value, address, align=1), part, count, vector.lanes, 64)


def _access(
    whole: Callable[[], ir.Value],
    part: Callable[[], ir.Value],
    count: Number,
    lanes: int,
    masks_from: int,
) -> ir.Value:
    """CPUs with vectors of under `masks_from` bytes are slow at the part, so they test for need."""
    if count is None:
        return whole()
    if cpu().vector_bytes >= masks_from:
        return part()
    outcomes = []
    with builder.if_else((count >= lanes).value) as branches:
        for branch, emit in zip(branches, (whole, part)):
            with branch:
                outcomes.append((emit(), builder.block))
    if outcomes[0][0].type == ir.VoidType():
        return None
    result = builder.phi(outcomes[0][0].type)
    for outcome in outcomes:
        result.add_incoming(*outcome)
    return result


def on_stack(dtype: np.dtype, size: int) -> Pointer:
    """Room for `size` values, which lasts until the kernel returns."""
    with builder.goto_entry_block():
        room = builder.alloca(llvm_type(dtype, in_memory=True), size)
        room.align = 64
    return Pointer(room, dtype)


def either(condition: Vector, chosen: Pointer, otherwise: Pointer) -> Pointer:
    return Pointer(builder.select(condition.value, chosen.value, otherwise.value), chosen.dtype)
