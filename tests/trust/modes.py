"""The execution modes. Each runs a program's instructions and gives the values asked for."""

import contextlib
import functools
from unittest import mock

import numpy as np

import minitf
from minitf.compiler import fusion, memory
from minitf.compiler.plan_cache import forget_plans
from minitf.kernels.runtime import threads
from minitf.kernels.runtime.calls import Call


class Mode:
    """What instructions see. As it is, it runs them eagerly, or into a function being traced."""

    def __init__(self, tf=minitf):
        self.tf, self.values, self.variables, self.feeds = tf, [], [], []
        self.tape = tf.GradientTape(persistent=True)
        self._optimizer = tf.compat.v1.train.MomentumOptimizer(0.25, 0.5)

    def step(self, instruction):
        result = instruction.run(self, *[self.values[number] for number in instruction.operands])
        if not instruction.is_computed and result.dtype.is_floating:
            self.tape.watch(result)
        self.values.append(result)
        return result

    def optimizer(self):
        return self._optimizer

    def captured(self, array):
        """The result of an eager op, made outside any graph."""
        with minitf.core.context.context.using(graph=None, tapes=()):
            return self.tf.negative(-array) if array.dtype.kind == "f" else self.tf.constant(array)

    def gradient(self, y, x, seed):
        return self.tf.convert_to_tensor(self.tape.gradient(y, x, seed, "zero"))

    def read_after(self, variable, change):
        change()
        return variable.read_value()


class GraphMode(Mode):
    """A session runs nodes in no promised order, so each use of a variable waits for the last."""

    last_read = None

    def gradient(self, y, x, seed):
        (gradient,) = self.tf.compat.v1.gradients(y, x, seed, unconnected_gradients="zero")
        return self.tf.convert_to_tensor(gradient)

    def read_after(self, variable, change):
        ordered = self.tf.compat.v1.control_dependencies
        with ordered([x for x in [self.last_read] if x is not None]):
            done = change()
            with ordered([x for x in [done] if x is not None]):
                self.last_read = variable.read_value()
        return self.last_read


def _shape(array, known):
    return array.shape if known else [None] * array.ndim


def through_function(program, wanted, known=True):
    """Gives a function that runs the program, and one that reads its variables."""
    outer = Mode()
    variables = [minitf.Variable(variable.initial) for variable in program.variables]

    def body(*feeds):
        mode = Mode()
        mode.variables, mode.feeds, mode._optimizer = variables, feeds, outer.optimizer()
        with mode.tape:
            for instruction in program.instructions:
                mode.step(instruction)
        return [mode.values[number] for number in wanted]

    signature = [minitf.TensorSpec(_shape(x, known), x.dtype) for x in program.feeds]
    function = minitf.function(body, input_signature=None if known else signature)
    return lambda: function(*program.feeds), lambda: [x.numpy() for x in variables]


def through_session(program, wanted, known=True):
    v1, mode = minitf.compat.v1, GraphMode()
    with v1.Graph().as_default():
        mode.variables = [v1.Variable(variable.initial) for variable in program.variables]
        mode.feeds = [v1.placeholder(x.dtype, _shape(x, known)) for x in program.feeds]
        for instruction in program.instructions:
            mode.step(instruction)
        session = v1.Session()
        session.run(v1.global_variables_initializer())
    fetches = [mode.values[number] for number in wanted]
    fetches += [] if mode.last_read is None else [mode.last_read.op]
    feeds = dict(zip(mode.feeds, program.feeds))
    return lambda: session.run(fetches, feeds)[: len(wanted)], lambda: session.run(mode.variables)


MODES = {
    "function": through_function,
    "function, unknown sizes": functools.partial(through_function, known=False),
    "session": through_session,
    "session, unknown sizes": functools.partial(through_session, known=False),
}


def run(mode, program, wanted):
    """The wanted values, and then those of the variables."""
    call, variables = MODES[mode](program, wanted)
    results = list(map(np.asarray, call()))
    if not program.variables:  # a second call takes the short way in, and meets a used arena
        for first, second in zip(results, call()):
            assert first.tobytes() == np.asarray(second).tobytes(), "a second call differs"
    return results + list(map(np.asarray, variables()))


@contextlib.contextmanager
def stressed(thread_count=3, block_bytes=64, arena_bytes=memory.ARENA_BYTES):
    """Treat small tensors as large ones: fuse every call, cut it into blocks and share them out."""
    describe = Call.__init__

    def with_no_grain(call, *arguments, **options):
        describe(call, *arguments, **options)
        call.grain = 1

    thresholds = {"CHEAP": 0, "SERIAL": 0, "BLOCK_BYTES": block_bytes, "ENOUGH_ITEMS": 2}
    before = threads.requested
    threads.set_count(thread_count)
    forget_plans()
    try:
        with (
            mock.patch.multiple(fusion, **thresholds),
            mock.patch.object(threads, "SHARE_COST", 1e-3),
            mock.patch.object(memory, "ARENA_BYTES", arena_bytes),
            mock.patch.object(Call, "__init__", with_no_grain),
        ):
            yield
    finally:
        threads.set_count(before)
        forget_plans()
