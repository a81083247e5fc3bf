"""Hold minitf against answers that were recorded from TensorFlow 1.15.5 and 2.22.1.

A case is one line of Python, whose last expression is its result. The files named v1*.jsonl run on
`minitf.v1` and the others on `minitf`. To fill in a file's answers, run this module in a Python
that has the real TensorFlow:

    python tests/conformance/test_conformance.py tests/conformance/FILE.jsonl
"""

import ast
import importlib
import json
import math
import sys
from pathlib import Path

import numpy as np


def ramp(*shape):
    """Repeatable float32 values between -1 and 1, no two alike."""
    return np.sin(1 + 1.7 * np.arange(int(np.prod(shape)))).astype("float32").reshape(shape)


def vocabulary(tf, builds_graphs):
    """The names that a case may use."""

    def grad(function, *points):
        sources = [tf.convert_to_tensor(point) for point in points]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            target = function(*sources)
        gradients = tape.gradient(target, sources)
        return [None if each is None else tf.convert_to_tensor(each) for each in gradients]

    def run(fetches, feed=None, times=1):
        with tf.Session() as session:
            session.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            return [session.run(fetches, feed) for _ in range(times)]

    def descend(optimizer, scale=1.0):
        """Where five steps down a quartic lead."""
        w = tf.Variable([1.0, -2.0, 0.5])

        def loss():
            return scale * tf.reduce_sum(w * w * w * w)

        if builds_graphs:
            step = optimizer.minimize(loss())
            with tf.Session() as session:
                for fetch in [tf.global_variables_initializer()] + [step] * 5:
                    session.run(fetch)
                return session.run(w)
        for _ in range(5):
            with tf.GradientTape() as tape:
                value = loss()
            optimizer.apply_gradients(zip(tape.gradient(value, [w]), [w]))
        return w

    def fixed(layer, x):
        """The layer or model, built for x, with repeatable weights."""
        layer(x)
        layer.set_weights([ramp(*weight.shape) / 2 for weight in layer.get_weights()])
        return layer

    helpers = {function.__name__: function for function in (ramp, grad, run, descend, fixed)}
    return dict(helpers, tf=tf, np=np, c=tf.constant, nan=math.nan, inf=math.inf)


def evaluate(tf, source):
    builds_graphs = hasattr(tf, "placeholder") and not tf.executing_eagerly()
    if builds_graphs:
        tf.reset_default_graph()
    names, statements = vocabulary(tf, builds_graphs), ast.parse(source)
    last = ast.Expression(statements.body.pop().value)
    exec(compile(statements, "<case>", "exec"), names)
    return as_json(eval(compile(last, "<case>", "eval"), names))


def as_json(result):
    if isinstance(result, dict):
        return {"dict": {key: as_json(value) for key, value in result.items()}}
    if isinstance(result, (list, tuple)):
        return list(map(as_json, result))
    if hasattr(result, "numpy"):
        result = np.asarray(result.numpy())
    if isinstance(result, np.generic):
        result = np.asarray(result)
    if isinstance(result, np.ndarray):
        dtype = "string" if result.dtype.kind in "OS" else result.dtype.name
        values = as_json(result.ravel().tolist())
        return {"dtype": dtype, "shape": list(result.shape), "values": values}
    return result.decode() if isinstance(result, bytes) else result


def agree(got, want):
    """Structures, dtypes and shapes must be equal, and floats close."""
    if isinstance(want, dict):
        same_keys = isinstance(got, dict) and got.keys() == want.keys()
        return same_keys and all(agree(got[key], want[key]) for key in want)
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(map(agree, got, want))
    if isinstance(want, float):
        return isinstance(got, float) and np.isclose(got, want, 1e-4, 2e-6, equal_nan=True)
    return got == want


def read_cases(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = {
            f"{path.stem}:{number}": ("minitf.v1" if path.name.startswith("v1") else "minitf", case)
            for path in sorted(Path(__file__).parent.glob("*.jsonl"))
            for number, case in enumerate(read_cases(path), 1)
        }
        metafunc.parametrize("api, case", cases.values(), ids=list(cases))


def test_agrees_with_tensorflow(api, case):
    want = case["answer"]
    try:
        got = evaluate(importlib.import_module(api), case["case"])
    except Exception as error:
        # The error must be of TensorFlow's class or of a subclass.
        if not any(want == {"raises": [kind.__name__]} for kind in type(error).__mro__):
            raise AssertionError(f"{case['case']}\nwant {want}\ngot  {error!r}") from error
    else:
        assert agree(got, want), f"{case['case']}\nwant {want}\ngot  {got}"


def test_the_comparison_notices_small_differences():
    want = as_json([np.float32([1, np.nan])])
    assert agree(as_json([np.float32([1.00001, np.nan])]), want)
    for wrong in (np.float32([1.001, np.nan]), np.float64([1, np.nan]), np.float32([[1, np.nan]])):
        assert not agree(as_json([wrong]), want)


def record(path):
    tensorflow, lines = importlib.import_module("tensorflow"), []
    for case in read_cases(path):
        try:
            answer = evaluate(tensorflow, case["case"])
        except Exception as error:
            answer = {"raises": [type(error).__name__]}
        lines.append(json.dumps({"case": case["case"], "answer": answer}) + "\n")
    path.write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        record(Path(argument))
