"""What the table runner needs and Python has no words for: addresses, C calls, atomics."""

import os
from collections.abc import Callable

from llvmlite import ir

from . import lanes
from .host import IS_ARM, IS_X86
from .lanes import INT32, INT64, Number, Pointer, Vector, inlined, llvm_type, splat

FLUSH_DENORMALS = 0x8040 if IS_X86 else 1 << 24  # its bits in x86's MXCSR, and in Arm's FPCR


def _word(x: Number | Pointer) -> ir.Value:
    if isinstance(x, Pointer):
        return lanes.builder.ptrtoint(x.value, llvm_type(INT64))
    return splat(x, INT64).value


@inlined
def words_at(address: Number) -> Pointer:
    """The memory at an address, as 64-bit words."""
    return Pointer(lanes.builder.inttoptr(_word(address), llvm_type(INT64).as_pointer()), INT64)


@inlined
def address_of(pointer: Pointer) -> Number:
    return Vector(_word(pointer), INT64)


@inlined
def after(pointer: Pointer, count: Number) -> Pointer:
    """The pointer, moved on by `count` values."""
    return pointer + count


@inlined
def call_kernel(address: Number, count: Number, arguments: Pointer) -> Number:
    signature = ir.FunctionType(llvm_type(INT64), [llvm_type(INT64)] * 2)
    function = lanes.builder.inttoptr(_word(address), signature.as_pointer())
    return Vector(lanes.builder.call(function, [_word(count), _word(arguments)]), INT64)


def c_function(name: str) -> Callable[..., Number]:
    """A function of this process whose arguments and result are pointers or integers."""

    @inlined
    def function(*arguments: Number) -> Number:
        return Vector(lanes.call(name, llvm_type(INT64), *map(_word, arguments)), INT64)

    return function


yield_core = c_function("SwitchToThread" if os.name == "nt" else "sched_yield")


@inlined
def atomic_read(words: Pointer, index: Number) -> Number:
    return Vector(lanes.builder.load_atomic((words + index).value, "seq_cst", 8), INT64)


@inlined
def atomic_add(words: Pointer, index: Number, amount: Number) -> Number:
    """Add, and return what was there before."""
    address = (words + index).value
    return Vector(lanes.builder.atomic_rmw("add", address, _word(amount), "seq_cst"), INT64)


@inlined
def atomic_swap(words: Pointer, index: Number, value: Number) -> Number:
    address = (words + index).value
    return Vector(lanes.builder.atomic_rmw("xchg", address, _word(value), "seq_cst"), INT64)


@inlined
def pause() -> None:
    """Tell the core that this is a waiting loop."""
    if IS_X86:
        lanes.call("llvm.x86.sse2.pause", ir.VoidType())
    elif IS_ARM:  # most cores ignore `yield`; this barrier idles for about as long as x86's pause
        lanes.call("llvm.aarch64.isb", ir.VoidType(), llvm_type(INT32)(15))


@inlined
def float_mode() -> Number:
    if IS_ARM:
        return Vector(lanes.call("llvm.aarch64.get.fpcr", llvm_type(INT64)), INT64)
    if not IS_X86:
        return splat(0, INT32)
    mode = lanes.on_stack(INT32, 1)
    lanes.call("llvm.x86.sse.stmxcsr", ir.VoidType(), mode.value)
    return mode[0]


@inlined
def set_float_mode(bits: Number) -> None:
    """Kernels flush denormals to zero, as TensorFlow's do: x86 can be 100 times slower on them."""
    if IS_X86:
        mode = lanes.on_stack(INT32, 1)
        mode[0] = bits
        lanes.call("llvm.x86.sse.ldmxcsr", ir.VoidType(), mode.value)
    elif IS_ARM:
        lanes.call("llvm.aarch64.set.fpcr", ir.VoidType(), _word(bits))


@inlined
def prefetch(pointer: Pointer, index: Number) -> None:
    """Start bringing a value into the second-level cache. Any address is harmless."""
    address = lanes.builder.bitcast((pointer + index).value, ir.IntType(8).as_pointer())
    for_reading, level, of_data = map(llvm_type(INT32), (0, 2, 1))
    lanes.call("llvm.prefetch.p0", ir.VoidType(), address, for_reading, level, of_data)
