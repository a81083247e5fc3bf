"""A source of random numbers gives a program, which is run eagerly and judged as it is made.

The reference judges one instruction at a time, on the operands that minitf itself computed. So a
tolerance covers a single op's rounding, however long the program and whatever branches it takes.
"""

import contextlib
import dataclasses
import math
from collections.abc import Callable
from unittest import mock

import numpy as np

from minitf.compiler import memory, settings
from minitf.core import planned_backward

from . import modes
from . import reference as ref
from .catalogue import FAMILIES

COMMON_DTYPES = ("float32",) * 8 + ("float64", "int32", "bool")
ALL_DTYPES = COMMON_DTYPES + ("float64", "float16", "int8", "int16", "int64")
ALL_DTYPES += ("uint8", "uint16", "uint32", "uint64")
SIZES = (0, *[1, 2, 3, 4] * 4, 5, 6, 7, 8, 9, 15, 16, 17, 32, 33, 65)
LARGE_SIZES = (1, 3, 10, 16, 32, 48, 64, 100, 127, 130, 256, 600)
SPECIAL = (0.0, -0.0, 1.0, -1.0, np.nan, np.inf, -np.inf, 1e4, 1e-4)
ULPS = 8  # times the reference's bound, which counts one for each rounding


@dataclasses.dataclass(eq=False)
class Instruction:
    name: str
    run: Callable  # from a mode and the operands to a tensor
    reference: Callable  # from the operands to a Value
    operands: list[int]
    is_computed: bool  # or else it is a leaf, which a gradient may be taken by
    variable: int | None = None  # the one that it reads, if any


class Register:
    """An instruction's result in the eager run."""

    def __init__(self, number, array):
        self.number, self.array = number, array
        self.shape, self.dtype, self.ndim = array.shape, array.dtype, array.ndim


class Variable:
    """The reference's own copy of a variable."""

    def __init__(self, number, initial):
        self.number, self.initial = number, initial
        self.reset()

    def reset(self):
        self.value, self.velocity = ref.exact(self.initial), ref.exact(np.zeros(self.initial.shape))


class Judge:
    """Follows a run, one instruction after another."""

    def __init__(self, program):
        self.program, self.values, self.dtypes = program, [], []
        for variable in program.variables:
            variable.reset()

    def expect(self, instruction, dtype):
        """The reference's value, and how far from it a result of this dtype may be."""
        operands = [self.values[number] for number in instruction.operands]
        dtypes = [dtype, *(self.dtypes[number] for number in instruction.operands)]
        if instruction.name == "gradient":
            dtypes += self.dtypes
        floats = [x for x in dtypes if x.kind == "f"] or [np.dtype(float)]
        ref.Value.limits = limits = np.finfo(min(floats, key=lambda x: x.itemsize))
        with np.errstate(all="ignore"):
            expected = instruction.reference(*operands)
            if expected.error is None:
                return expected, np.zeros(expected.shape)
            allowed = ULPS * float(limits.eps) * expected.error
        # A NaN or an infinity must be met exactly, unless it may be the formula's own doing.
        sizes = (np.abs(x.array[np.isfinite(x.array)]) for x in operands if x.is_float)
        is_tame = all((size < float(limits.max) ** 0.4).all() for size in sizes)
        strict = 0.0 if is_tame and instruction.name != "gradient" else np.inf
        return expected, np.where(np.isfinite(expected.array), allowed, strict)

    def check(self, instruction, actual):
        expected, allowed = self.expect(instruction, actual.dtype)
        where = f"instruction {len(self.values)}, {instruction.name}"
        assert actual.shape == expected.shape, f"{where}: {actual.shape}, not {expected.shape}"
        is_right_type = (
            actual.dtype.kind == "f" if expected.is_float else actual.dtype == expected.array.dtype
        )
        assert is_right_type, f"{where}: {actual.dtype}, not {expected.array.dtype}"
        wrong = differing(actual, expected.array, allowed)
        assert not wrong.any(), f"{where}: {actual[wrong][:4]}, not {expected.array[wrong][:4]}"
        expected.settle(actual)
        self.values.append(expected)
        self.dtypes.append(actual.dtype)
        return allowed


def differing(actual, expected, allowed=0.0):
    """Where the two are further apart than allowed. With no finite bound, anything is allowed."""
    if actual.dtype.kind != "f":
        return actual != expected
    with np.errstate(all="ignore"):
        is_close = (actual == expected) | (np.abs(actual.astype(float) - expected) <= allowed)
    return ~(is_close | (np.isnan(actual) & np.isnan(expected))) & np.isfinite(allowed)


class Program:
    def __init__(self, random, dtypes=COMMON_DTYPES, large=False, longest=10):
        self.choice, self.randint, self.sample = random.choice, random.randint, random.sample
        self.noise = np.random.default_rng(random.getrandbits(32))
        self.dtypes, self.sizes = dtypes, LARGE_SIZES if large else SIZES
        self.most_values = 100_000 if large else 600
        self.has_specials, self.has_dynamic_settings = self.chance(0.25), self.chance(0.3)
        self.instructions, self.registers, self.allowed = [], [], []
        self.variables, self.feeds = [], []
        self.mode, self.judge = modes.Mode(), Judge(self)
        self.mode.feeds = self.feeds
        with self.mode.tape, self.explained("eager"):
            for _ in range(self.randint(2, longest)):
                self.choice(FAMILIES)(self)
        self.finals = [np.asarray(variable.numpy()) for variable in self.mode.variables]

    @contextlib.contextmanager
    def explained(self, circumstances):
        try:
            yield
        except Exception as error:
            results = [f"{x.dtype}{list(x.shape)}" for x in self.registers] + ["?"]
            for number, (x, result) in enumerate(zip(self.instructions, results)):
                error.add_note(f"  {number}: {result} = {x.name} {x.operands or ''}")
            error.add_note(circumstances)
            raise

    def chance(self, probability):
        return self.randint(0, 99) >= 100 * (1 - probability)

    def shuffled(self, items):
        return self.sample(list(items), len(items))

    def size(self, times=0):
        """The size of an axis, each step of which costs so many values."""
        return self.choice([n for n in self.sizes if n * times <= 4 * self.most_values] or [1])

    def broadcastable(self, shape):
        """A shape that broadcasts against this one."""
        if self.chance(0.4):
            return shape
        sizes = [
            self.choice([size, size, 1]) if size != 1 else self.choice([1, 3]) for size in shape
        ]
        return tuple(sizes[self.randint(0, len(sizes)) :])

    def data(self, shape, dtype):
        if dtype.kind != "f":
            high = 2 if dtype.kind == "b" else self.choice([4, 100, 2**40])
            return np.asarray(self.noise.integers(-high * (dtype.kind == "i"), high, shape)).astype(
                dtype
            )
        array = self.noise.standard_normal(shape)
        array = self.choice([np.asarray, np.asarray, np.abs, np.round])(array)  # whole numbers tie
        if self.has_specials:
            is_special = self.noise.random(shape) < 0.1
            array = np.where(is_special, self.noise.choice(SPECIAL, shape), array)
        return np.array(array, dtype)

    def leaf(self, array, kind=None):
        kind, place = kind or self.choice(["fed"] * 4 + ["constant", "captured"]), len(self.feeds)
        if kind in ("fed", "setting"):
            self.feeds.append(array)
        run = {
            "fed": lambda mode: mode.tf.identity(mode.feeds[place]),
            "setting": lambda mode: mode.tf.ensure_shape(mode.feeds[place], array.shape),
            "constant": lambda mode: mode.tf.constant(array),
            "captured": lambda mode: mode.captured(array),
        }[kind]
        return self.emit(kind, run, lambda: ref.exact(array), is_computed=False)

    def indices(self, shape, limit):
        return self.leaf(
            np.asarray(self.noise.integers(0, limit, shape), self.choice(["i4", "i8"]))
        )

    def _recent(self, fits):
        """Mostly the latest register that fits, so that instructions form chains."""
        found = [x for x in self.registers if x.array.size <= self.most_values and fits(x)]
        computed = [x for x in found if self.instructions[x.number].operands]
        if not found or self.chance(0.1):
            return None
        return computed[-1] if computed and self.chance(0.7) else self.choice(found)

    def _new(self, shape, dtype):
        if self.chance(0.15) and dtype.kind in "fi":
            variable = self._new_variable(shape, dtype)
            return self.read("read", variable, lambda mode, variable: None, lambda: variable.value)
        return self.leaf(self.data(shape, dtype))

    def pick(self, kinds="fiub", rank=range(6), filled=False):
        """A value with a dtype of one of these kinds, a rank in range, and perhaps no size of 0."""
        found = self._recent(
            lambda x: x.dtype.kind in kinds and x.ndim in rank and (x.array.size or not filled)
        )
        if found:
            return found
        dtype = self.choice([x for x in map(np.dtype, self.dtypes) if x.kind in kinds])
        count = self.choice([n for n in (0, 1, 2, 2, 2, 3, 4, 5) if n in rank])
        shape = [self.size() or int(filled) for _ in range(count)]
        while math.prod(filter(None, shape)) > self.most_values:
            shape[shape.index(max(shape))] //= 3
        return self._new(tuple(shape), dtype)

    def images(self):
        x = self.pick("f", rank=[4], filled=True)
        return x if x.dtype.itemsize > 2 else self._new(x.shape, np.dtype("float32"))

    def like(self, shape, dtype):
        found = self._recent(lambda x: x.shape == shape and x.dtype == dtype)
        return found if found and self.chance(0.7) else self._new(shape, dtype)

    def leaves_behind(self, y):
        behind = {id(value) for value in ref.ancestors(self.judge.values[y.number])}
        pairs = zip(self.registers, self.judge.values, self.instructions)
        return [x for x, value, made in pairs if id(value) in behind and not made.is_computed]

    def _new_variable(self, shape, dtype):
        self.variables.append(Variable(len(self.variables), self.data(shape, dtype)))
        self.mode.variables.append(self.mode.tf.Variable(self.variables[-1].initial))
        return self.variables[-1]

    def variable_like(self, x):
        found = [
            v for v in self.variables if (v.initial.shape, v.initial.dtype) == (x.shape, x.dtype)
        ]
        return self.choice(found) if found else self._new_variable(x.shape, x.dtype)

    def read(self, name, variable, change, reference, *operands):
        """Change a variable, and read it. No gradient flows back through that."""

        def run(mode, *operands):
            target = mode.variables[variable.number]
            return mode.read_after(target, lambda: change(mode, target, *operands))

        def remembered(*operands):
            value = reference(*operands)
            variable.value = ref.Value(value.array, value.error)
            return variable.value

        name = f"{name} v{variable.number}"
        register = self.emit(name, run, remembered, *operands, is_computed=False)
        self.instructions[-1].variable = variable.number
        return register

    def emit_with(self, name, run, reference, operands, *settings):
        """For an op with settings, such as axes, that a graph may learn only when it is run."""
        name = " ".join([name, *map(str, settings)])
        if not (settings and self.has_dynamic_settings):
            return self.emit(name, lambda *given: run(*given, *settings), reference, *operands)
        dynamic = [self.leaf(np.array(setting, np.int32), "setting") for setting in settings]
        rank = []

        def run_dynamic(mode, *given):
            result = run(mode, *given)
            rank[:] = rank or [len(result.shape)]  # the eager run comes first, and tells it
            return mode.tf.ensure_shape(result, [None] * rank[0])

        return self.emit(
            name, run_dynamic, lambda *x: reference(*x[: len(operands)]), *operands, *dynamic
        )

    def emit(self, name, run, reference, *operands, is_computed=True):
        instruction = Instruction(name, run, reference, [x.number for x in operands], is_computed)
        self.instructions.append(instruction)
        actual = np.asarray(self.mode.step(instruction))
        self.allowed.append(self.judge.check(instruction, actual))
        self.registers.append(Register(len(self.registers), actual))
        return self.registers[-1]

    def outputs(self):
        """What nothing uses, but for a little left to be pruned. The rest may be fused away."""
        used = {number for x in self.instructions for number in x.operands}
        numbers = range(len(self.registers) - 1)
        return [n for n in numbers if self.chance(0.1 if n in used else 0.8)] + [len(numbers)]

    def check_mode(self, mode, switched_off=(), stress=None):
        """The mode must give the eager run's values. Returns whether they were the same exactly."""
        wanted, feeds = self.outputs(), [x.tobytes() for x in self.feeds]
        with (
            self.explained(f"{mode}, without {switched_off}, stress {stress}, wanted {wanted}"),
            settings.switched_off(*switched_off) if switched_off else contextlib.nullcontext(),
            modes.stressed(*stress) if stress else contextlib.nullcontext(),
        ):
            results = modes.run(mode, self, wanted)
            assert feeds == [x.tobytes() for x in self.feeds], "a feed was changed"
            if same(results, [self.registers[n].array for n in wanted] + self.finals):
                return True
            # A rewrite may round otherwise. Then each of the mode's own steps must be right, and
            # asking for them all, which undoes fusion and the reuse of buffers, may change nothing.
            steps = modes.run(mode, self, range(len(self.registers)))
            judge = Judge(self)
            for instruction, actual in zip(self.instructions, steps):
                judge.check(instruction, actual)
            finals = steps[len(self.registers) :]
            assert same(results, [steps[n] for n in wanted] + finals), "what is fetched matters"
            assert same(finals, [v.value.array.astype(v.initial.dtype) for v in self.variables])
            return False

    def check_planned_walk(self):
        """A tape that is walked again and again gets a plan. Returns whether this one did."""
        y = next((x for x in reversed(self.registers) if x.dtype.kind == "f"), None)
        tensors, planned = self.mode.values, []
        gradients = planned_backward.Walk.gradients
        for x in self.leaves_behind(y)[:2] if y else ():
            walk = Instruction("gradient", None, _gradient_of_sum, [y.number, x.number], True)
            with (
                self.explained(f"a walk from {y.number} to {x.number}"),
                mock.patch.object(planned_backward, "WALKS_BEFORE_PLANNING", 1),
                mock.patch.object(planned_backward.Walk, "gradients", autospec=True) as spy,
            ):
                spy.side_effect = gradients
                self.mode.gradient(tensors[y.number], tensors[x.number], None)
                actual = self.mode.gradient(tensors[y.number], tensors[x.number], None)
                self.judge.check(walk, np.asarray(actual))
                planned.append(spy.called)
        return any(planned)

    def random_circumstances(self):
        passes = self.choice([(), (), settings.OPTIONAL, (self.choice(settings.OPTIONAL),)])
        arena_bytes = self.choice([0, *[memory.ARENA_BYTES] * 3])
        stress = self.choice([1, 1, 3]), self.choice([16, 256]), arena_bytes
        is_stressed = self.sizes is SIZES and self.chance(0.6)
        return passes, stress if is_stressed else None


def _gradient_of_sum(y, x):
    return ref.gradient(y, x, ref.exact(np.ones(y.shape)))


def same(first, second):
    return all(
        a.shape == b.shape and a.dtype == b.dtype and not differing(a, b).any()
        for a, b in zip(first, second, strict=True)
    )
