"""A loop that works only on scalars, as one kernel of its own.

A call in a table costs some 8 ns, and an integer addition a thirtieth of that. So the calls of such
a loop are written out as one LLVM function, with its values in registers. That takes a few
milliseconds, as no Python source is compiled: a formula emits its own instructions.
"""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from llvmlite import ir

from ..copy import _copy, copy
from ..elementwise import _map
from ..index import _check_range, call_with, drop, new_integer
from ..jumps import Jump
from ..runtime import lanes
from ..runtime.calls import Buffer, Call, Label, Operand, Storage, constant, temporary
from ..runtime.entry import PAUSE
from ..runtime.lanes import INT64, Pointer, Vector, llvm_type, splat
from ..runtime.machine import words_at
from ..runtime.table import MAX_WORDS

MAX_LITERAL = 16  # a larger constant is an argument, or each new limit would cost a compile

# Where a storage is kept: in a register that a pause saves or does not, or where it is.
SAVED, LOCAL, MEMORY = "saved", "local", "memory"
Place = tuple[
    Any, ...
]  # a storage's number, a dtype, an offset and shifts; or a dtype and a number
Instruction = tuple[Any, ...]


def as_one_call(calls: Sequence[Call], lasting: Collection[Storage]) -> list[Call] | None:
    """The calls of a whole loop as one, if all are on scalars. `lasting` is read afterwards."""
    calls = [part for call in calls for part in getattr(call, "parts", [call])]
    if not all(map(_is_scalar, calls)):
        return None
    homes = _homes(calls, lasting)
    numbers = {storage: number for number, storage in enumerate(homes)}
    errors = [call.error for call in calls if call.error]

    def place(buffer: Buffer) -> Place:
        if (literal := _literal(buffer)) is not None:
            return buffer.dtype.str, literal
        shifts = tuple((place(count), stride) for count, stride in buffer.shifts)
        return numbers[buffer.storage], buffer.dtype.str, buffer.offset, shifts

    def instruction(call: Call) -> Instruction:
        if type(call) is Label:
            return ("label",)
        if call.factory is _map:
            outputs, inputs = ([place(x.buffer) for x in some] for some in call.arguments[:2])
            return "map", call.settings[0], tuple(outputs), tuple(inputs)
        given = [place(x.buffer) for x in call.arguments if type(x) is Operand]
        if call.error:
            return "check", *given, errors.index(call.error)
        if call.target:
            return "jump", calls.index(call.target), *given, *call.arguments[1:]
        return "copy", *given

    written = {x.buffer.storage for call in calls for x in call.operands if x.written}
    kinds = tuple((home, s.nbytes * (home != MEMORY), s in written) for s, home in homes.items())
    outside = [
        Operand(Buffer(np.dtype(np.uint8), (), storage), 0, storage in written)
        for storage, home in homes.items()
        if home != LOCAL
    ]
    if len(outside) + len(errors) + 2 > MAX_WORDS:
        return None
    # The work done is counted across runs: an outer loop may start this one again and again.
    position, work = temporary(INT64, ()), constant(np.zeros((), INT64))
    arguments = position.write(), work.read(), *outside, *map(id, errors)
    kernel = _loop, kinds, tuple(map(instruction, calls))
    whole: Any = Call(kernel, 1, arguments, 10, error=tuple(errors) or None)
    whole.label = "While"
    whole.target = whole
    whole.toll = PAUSE
    whole.parts = calls
    (start,) = copy(position, constant(0, INT64))
    start.parts = []  # type: ignore[attr-defined]
    return [start, whole]


def _is_scalar(call: Call) -> bool:
    if isinstance(call, Label | Jump):
        return call.on_pause is None
    if call.factory is _check_range:
        return call.arguments[1] == 1
    if call.factory is _copy:
        return call.items == 1 and call.arguments[2] == (1, 1, 0)
    return call.factory is _map and call.arguments[0][0].buffer.size == 1


def _literal(buffer: Buffer) -> int | None:
    array = buffer.storage.array
    if array is None or array.size != 1 or array.dtype.kind not in "biu" or buffer.shifts:
        return None
    return array.view(buffer.dtype).item() if abs(array.item()) <= MAX_LITERAL else None


def _homes(calls: Sequence[Call], lasting: Collection[Storage]) -> dict[Storage, str]:
    """A scalar is local if it is written, and all reads follow before any loop starts a turn."""
    turns = {call.target for n, call in enumerate(calls) if call.target in calls[:n]}
    homes: dict[Storage, str] = {}
    recent: set[Storage] = set()
    for call in calls:
        recent = set() if call in turns else recent
        for buffer, _, is_written in sorted(call.operands, key=lambda x: x.written):
            storage = buffer.storage
            if _literal(buffer) is not None:
                continue
            if buffer.shifts or storage.nbytes != buffer.dtype.itemsize:
                homes[storage] = MEMORY
            elif storage not in homes and is_written and storage not in lasting:
                homes[storage] = LOCAL
                recent.add(storage)
            elif storage not in recent and homes.get(storage) != MEMORY:
                homes[storage] = SAVED
    return homes


def _loop(kinds: Sequence[tuple[str, int, bool]], program: Sequence[Instruction]) -> ir.Module:
    """The kernel returns 1 to pause, having noted the position from which to go on."""
    word = llvm_type(INT64)
    function = ir.Function(ir.Module(), ir.FunctionType(word, [word, word]), "kernel")
    builder = lanes.builder = ir.IRBuilder(function.append_basic_block())
    words = words_at(Vector(function.args[1], INT64))
    position, total = words_at(words[0]), words_at(words[1])
    work, status = lanes.on_stack(INT64, 1), lanes.on_stack(INT64, 1)
    work[0] = total[0]
    status[0] = 0
    addresses: list[Pointer] = []
    saved: list[tuple[Pointer, Pointer]] = []
    taken = 2
    for home, nbytes, is_written in kinds:
        given = words_at(words[taken]) if home != LOCAL else None
        taken += home != LOCAL
        addresses.append(given if given and home == MEMORY else lanes.on_stack(INT64, 1))
        if given and home == SAVED:
            register, memory = (_as(x, f"u{nbytes}") for x in (addresses[-1], given))
            register[0] = memory[0]
            saved += [(register, memory)] * is_written

    def pointer(number: int, dtype: str, offset: int, shifts: Any) -> Pointer:
        address = _as(addresses[number], "u1") + offset
        for count, stride in shifts:
            address += read(count) * stride
        return _as(address, dtype)

    def read(place: Place) -> Vector:
        return splat(place[1], np.dtype(place[0])) if len(place) == 2 else pointer(*place)[0]

    labels = {n: function.append_basic_block() for n, x in enumerate(program) if x[0] == "label"}
    end = function.append_basic_block()
    resume = builder.switch(position[0].value, start := function.append_basic_block())
    builder.position_at_end(start)
    for number, (kind, *details) in enumerate(program):
        if kind == "label":
            builder.branch(labels[number])
            builder.position_at_end(labels[number])
        elif kind == "copy":
            pointer(*details[0])[0] = read(details[1])
        elif kind == "map":
            _apply(details[0], [pointer(*x) for x in details[1]], list(map(read, details[2])))
        elif kind == "check":
            index, limit = read(details[0]).astype(INT64), read(details[1])
            with builder.if_then(((index < 0) | (index >= limit)).value, likely=False):
                call_with(words[taken + details[2]], value := new_integer(index))
                drop(value)
                builder.branch(end)
        else:
            target, place, expected, if_equal = details
            is_equal = read(place) == expected
            with builder.if_then((is_equal if if_equal else ~is_equal).value):
                if target < number:
                    resume.add_case(target + 1, labels[target])
                    work[0] = work[0] + (number - target)
                    with builder.if_then((work[0] > PAUSE).value, likely=False):
                        position[0] = target + 1
                        work[0] = 0
                        status[0] = 1
                        builder.branch(end)
                builder.branch(labels[target])
    builder.branch(end)
    builder.position_at_end(end)
    for register, memory in saved:
        memory[0] = register[0]
    total[0] = work[0]
    builder.ret(status[0].value)
    return function.module


def _as(pointer: Pointer, dtype: str) -> Pointer:
    kind = llvm_type(np.dtype(dtype), in_memory=True).as_pointer()
    return Pointer(lanes.builder.bitcast(pointer.value, kind), np.dtype(dtype))


def _apply(formula: Any, outputs: Sequence[Pointer], inputs: Sequence[Vector]) -> None:
    if any(x.dtype.kind == "f" for x in inputs):  # their formulas may count on having lanes
        inputs = [splat(x, x.dtype, 1) for x in inputs]
    results = formula(*inputs)
    for target, result in zip(outputs, results if isinstance(results, tuple) else [results]):
        if result.lanes:
            lanes.store(target, result)
        else:
            target[0] = result
