"""Random Python functions, made of nested `if`, `while` and `for` statements on tensors.

Run eagerly, such a function is plain Python. Traced, it is converted, differentiated and compiled,
and must give the same values, derivatives and variables.
"""

import contextlib
import linecache

import numpy as np

import minitf as tf
from minitf.compiler import settings

from . import modes

HEAD = """def function(x, w, k):
    a, b, m = x[0], w[1], k + 1
    array = tf.TensorArray(tf.float64, 5, element_shape=[3])
    grown = tf.TensorArray(tf.float64, 0, dynamic_size=True).write(0, w[0])"""
RESULT = "return a * b + tf.reduce_sum(array.stack(), 0) + tf.reduce_sum(grown.stack(), 0), k + m"

VECTORS = [
    *["a", "b"] * 3,
    "x[{i} % 5]",
    "w[:, -1 - {i} % 3]",
    "tf.gather(x, {i} % 5)",
    "tf.reduce_sum(x[{i} % 5 : {i} % 5 + 2], 0)",
    "array.read({i} % 5)",
    "grown.read({i} % grown.size())",
    "variable.read_value()",
    "tf.linalg.matvec(w, a)",
    "(a if {c} else b)",
]
INTEGERS = ["k", "m", "k + 1", "k * m % 7", "m // 2", "3"]
CONDITIONS = ["{i} % 2 == 0", "k < m", "a[0] > 0.1", "m > 2 and b[1] < a[2]", "not k > 3"]
STATEMENTS = [
    *["a = tf.sin({v} * {v} + {v})", "b = tf.tanh({v} - {v})"] * 2,
    "a, b = b, a",
    "k = ({i} + {i}) % 6",
    "m = ({i} * 3 + 1) % 8",
    "array = array.write({i} % 5, tf.sin({v}))",
    "grown = grown.write(grown.size(), {v} / 2)",
    "variable.assign(tf.cos({v}))",
    "variable.assign_add(tf.sin({v}) / 4)",
    "k = tf.numpy_function(np.negative, [-k], tf.int32); k.set_shape([])",
]


class Statements:
    def __init__(self, random):
        self.random = random
        self.counters = []
        lines = [*self.block(1, 4), f"    {RESULT}"]
        self.source = "\n".join([HEAD, *lines, ""])
        self.name = f"<statements {hash(self.source)}>"
        noise = np.random.default_rng(random.getrandbits(32))
        self.arguments = noise.normal(size=(5, 3)), noise.normal(size=(3, 3)), random.randint(0, 4)

    def filled(self, template):
        choice = self.random.choice
        for mark, choices in ("{v}", VECTORS), ("{c}", CONDITIONS):
            while mark in template:
                template = template.replace(mark, f"({choice(choices)})", 1)
        while "{i}" in template:
            template = template.replace("{i}", f"({choice(INTEGERS + self.counters * 3)})", 1)
        return template

    def block(self, depth, longest=3):
        for _ in range(self.random.randint(1, longest)):
            is_compound = depth < 4 and self.random.random() < 0.7 / depth
            yield from self.compound(depth) if is_compound else self.simple(depth)

    def simple(self, depth):
        indent = "    " * depth
        if depth > 1 and self.random.random() < 0.15:
            jump = self.random.choice([RESULT, *["break", "continue"] * 2 * bool(self.counters)])
            yield f"{indent}if {self.filled('{c}')}:\n{indent}    {jump}"
        else:
            yield indent + self.filled(self.random.choice(STATEMENTS))

    def compound(self, depth):
        indent, n = "    " * depth, f"n{depth}"
        if self.random.random() < 0.4:
            yield f"{indent}if {self.filled('{c}')}:"
            yield from self.block(depth + 1)
            if self.random.random() < 0.6:
                yield f"{indent}else:"
                yield from self.block(depth + 1)
            return
        headings = [
            f"for {n} in tf.range(3):",
            f"for {n} in tf.range(k % 4):",
            f"for {n}, row in enumerate(w):\n{indent}    b = b * tf.cos(row)",
            f"{n} = k * 0\n{indent}while {n} < 3 and {self.filled('{c}')}:\n{indent}    {n} += 1",
        ]
        yield indent + self.random.choice(headings)
        self.counters.append(n)
        yield from self.block(depth + 1)
        self.counters.pop()

    def differentiated(self, order):
        """The function with its derivatives, on a variable of its own; and that variable."""
        variable = tf.Variable(np.array([0.3, -0.2, 0.5]))
        linecache.cache[self.name] = len(self.source), None, self.source.splitlines(True), self.name
        names = {"tf": tf, "np": np, "variable": variable}
        exec(compile(self.source, self.name, "exec"), names)
        function = names["function"]

        def results(x, w, k, order=order):
            if not order:
                return list(function(x, w, k))
            with tf.GradientTape() as tape:
                tape.watch([x, w])
                found = results(x, w, k, order - 1)
                loss = tf.reduce_sum(tf.sin(found[0]))
            gradients = tape.gradient(loss, [x, w, variable], None, "zero")
            return [*map(tf.convert_to_tensor, gradients), *found]

        return lambda x, w, k: results(x, w, k), variable

    def check(self):
        choice = self.random.choice
        order = choice([0, 1, 1, 1, 2])
        order = min(order, 1) if "numpy_function" in self.source else order
        vague = [tf.TensorSpec([None, 3], tf.float64)] * 2 + [tf.TensorSpec([], tf.int32)]
        signature = choice([None, vague])
        without = choice([(), (), (choice(settings.OPTIONAL),), settings.OPTIONAL])
        arguments = list(map(tf.constant, self.arguments))
        eager, expected_variable = self.differentiated(order)
        body, variable = self.differentiated(order)
        traced = tf.function(body, signature)
        try:
            with (
                settings.switched_off(*without) if without else contextlib.nullcontext(),
                modes.stressed(1, 16) if choice([True, False]) else contextlib.nullcontext(),
            ):
                for _ in range(2):
                    pairs = zip(traced(*arguments), eager(*arguments), strict=True)
                    for found, expected in (*pairs, (variable, expected_variable)):
                        np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9)
        except Exception as error:
            error.add_note(f"{self.source}order {order}, without {without}, signature {signature}")
            raise
