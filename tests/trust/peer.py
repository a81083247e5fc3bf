"""Random programs on real TensorFlow, for `fuzz --tensorflow`. Nothing else here needs it.

TensorFlow is given each instruction with the operands that minitf had, so that the two are
compared one op at a time. Both are allowed the reference's bound.
"""

import importlib
import os
import random

import numpy as np

from . import modes, programs

# oneDNN's float32 softmax gives 0 beside a NaN. TensorFlow's own kernels give NaN throughout.
os.environ["TF_ENABLE_ONEDNN_OPTS"] = "0"
tf = importlib.import_module("tensorflow")

# TensorFlow has no kernel for some dtypes, and cannot differentiate some ops twice.
REFUSALS = (tf.errors.NotFoundError, tf.errors.UnimplementedError, LookupError, TypeError)


class TensorFlowMode(modes.Mode):
    def go_on_from(self, array, is_computed):
        """Replace the last result's values, and keep its gradient."""
        if array.dtype.kind == "f" and is_computed:
            swap = tf.custom_gradient(lambda _: (tf.constant(array), lambda gradient: gradient))
            self.values[-1] = swap(self.values[-1])
        else:
            self.values[-1] = tf.constant(array)
            if array.dtype.kind == "f":
                self.tape.watch(self.values[-1])


def is_left_open(program, instruction):
    """TensorFlow's pooling passes over a NaN, and its convolution leaves the padding out, where
    minitf gives NaN for an infinite filter. Their gradients differ with them."""
    earlier = program.instructions[: program.instructions.index(instruction) + 1]
    windows = [x for x in earlier if x.name.startswith(("max_pool", "conv2d"))]
    if instruction not in windows and instruction.name != "gradient":
        return False
    operands = [program.registers[n].array for x in (*windows, instruction) for n in x.operands]
    return bool(windows) and not all(np.isfinite(x).all() for x in operands)


def check_seed(seed, counts):
    program = programs.Program(random.Random(seed), programs.ALL_DTYPES)
    mode = TensorFlowMode(tf)
    mode.feeds = program.feeds
    mode.variables = [tf.Variable(variable.initial) for variable in program.variables]
    steps = zip(program.instructions, program.registers, program.allowed)
    with mode.tape, program.explained("against TensorFlow"):
        for instruction, ours, allowed in steps:
            try:
                theirs = mode.step(instruction).numpy()
            except Exception as error:
                if not isinstance(error, REFUSALS) and "not yet support" not in str(error):
                    raise
                counts["cut short by TensorFlow"] += 1
                return
            theirs, where = np.asarray(theirs), f"instruction {ours.number}, {instruction.name}"
            assert (theirs.shape, theirs.dtype) == (ours.shape, ours.dtype), where
            wrong = programs.differing(ours.array, theirs, 2 * allowed)
            if wrong.any() and is_left_open(program, instruction):
                counts["NaN or infinity in a window"] += 1
                return
            assert not wrong.any(), f"{where}: {ours.array[wrong][:4]}, not {theirs[wrong][:4]}"
            counts["instructions"] += 1
            if instruction.variable is not None:
                mode.variables[instruction.variable].assign(ours.array)
            mode.go_on_from(ours.array, instruction.is_computed)
    counts["compared in full"] += 1


tf.get_logger().setLevel("ERROR")
