"""Every op against NumPy, every gradient against finite differences, and graphs against eager."""

import fnmatch
import importlib
import pkgutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import minitf as tf
from minitf.compiler.ir import OPS
from minitf.ops.elementwise import unary

from .records import SIZES, record

TESTS = Path(__file__).parent
RECORDS = {
    name: entry
    for path in sorted(TESTS.glob("records_*.py"))
    for name, entry in importlib.import_module(f".{path.stem}", __package__).RECORDS.items()
}
STEP = 1e-6  # of the finite differences, in float64

few_examples = settings(max_examples=4, deadline=None, database=None, derandomize=True)
draws = st.tuples(
    st.fixed_dictionaries({letter: st.integers(*span) for letter, span in SIZES.items()}),
    st.integers(0, 2**32),
)


def operands_for(entry, draw, floats):
    sizes, seed = draw
    generator = np.random.default_rng(seed)
    arrays = [
        np.asarray(make(generator, [sizes.get(axis) or int(axis) for axis in shape], sizes))
        for shape, make in entry.operands
    ]
    return [x.astype(floats) if x.dtype.kind == "f" else x for x in arrays]


def assert_close(got, want, tolerance):
    for actual, expected in zip(tf.nest.flatten(got), tf.nest.flatten(want), strict=True):
        actual, expected = np.asarray(actual), np.asarray(expected)
        assert actual.shape == expected.shape
        assert (actual.dtype.kind == "f") == (expected.dtype.kind == "f")
        if expected.dtype.kind == "f":
            np.testing.assert_allclose(actual, expected, tolerance, tolerance)
        else:
            np.testing.assert_array_equal(actual, expected)


def scalar_of(results):
    """One number that depends on every float result, each with a weight of its own."""
    terms = []
    for y in tf.nest.flatten(results):
        if y.dtype.is_floating:
            weights = tf.sin(tf.cast(tf.range(tf.size(y)) + len(terms) + 1, y.dtype))
            terms.append(tf.reduce_sum(tf.reshape(y, [-1]) * weights))
    return tf.add_n(terms)


def differentiated(function):
    """The function that gives the gradients of `scalar_of(function(...))` by its float operands."""

    def gradients(*operands):
        floats = [x for x in operands if x.dtype.is_floating]
        with tf.GradientTape() as tape:
            tape.watch(floats)
            total = scalar_of(function(*operands))
        found = tape.gradient(total, floats, unconnected_gradients="zero")
        return [tf.convert_to_tensor(gradient) for gradient in found]

    return gradients


def squared(function):
    """Without this, the gradient rule of a linear op would never be differentiated itself."""
    return lambda *operands: [y * y for y in function(*operands)]


def floats_of(function):
    return lambda *xs: [y for y in tf.nest.flatten(function(*xs)) if y.dtype.is_floating]


def check_gradient(function, arrays, seed):
    """Along one random direction, which tests every entry of every gradient at once."""
    generator = np.random.default_rng(seed + 1)
    directions = [generator.normal(size=x.shape) if x.dtype.kind == "f" else None for x in arrays]

    def moved(step):
        points = [x if d is None else x + step * d for x, d in zip(arrays, directions)]
        return float(scalar_of(function(*map(tf.constant, points))))

    gradients = differentiated(function)(*map(tf.constant, arrays))
    pairs = zip(gradients, [d for d in directions if d is not None], strict=True)
    slope = 0.0
    for gradient, direction in pairs:
        assert gradient.shape == np.shape(direction)
        slope += np.sum(gradient.numpy() * direction)
    assert slope == pytest.approx((moved(STEP) - moved(-STEP)) / (2 * STEP), rel=1e-5, abs=1e-6)


def check_gradients(entry, draw):
    function, arrays = floats_of(entry.function), operands_for(entry, draw, np.float64)
    check_gradient(function, arrays, draw[1])
    if entry.order > 1:
        check_gradient(differentiated(squared(function)), arrays, draw[1])


def with_gradients(entry):
    function = entry.function
    gradients = differentiated(function) if entry.order else lambda *operands: []
    return lambda *operands: [tf.nest.flatten(function(*operands)), gradients(*operands)]


def placeholders_for(entry, arrays):
    shapes = [[None if axis in SIZES else int(axis) for axis in x.shape] for x in entry.operands]
    return [tf.compat.v1.placeholder(x.dtype, shape) for x, shape in zip(arrays, shapes)]


@pytest.mark.parametrize("name", RECORDS)
@few_examples
@given(draws)
def test_values_are_numpys(name, draw):
    entry = RECORDS[name]
    arrays = operands_for(entry, draw, np.float32)
    exact = [x.astype(np.float64) if x.dtype.kind == "f" else x for x in arrays]
    assert_close(entry.function(*map(tf.constant, arrays)), entry.reference(*exact), 2e-5)


@pytest.mark.parametrize("name", [name for name, entry in RECORDS.items() if entry.order])
@settings(few_examples, max_examples=3)
@given(draws)
def test_gradients_are_finite_differences(name, draw):
    check_gradients(RECORDS[name], draw)


@pytest.mark.parametrize("name", RECORDS)
@settings(few_examples, max_examples=2)
@given(draws)
def test_functions_and_sessions_give_eager_results(name, draw):
    entry, v1 = RECORDS[name], tf.compat.v1
    function, arrays = with_gradients(entry), operands_for(entry, draw, np.float32)
    tensors = list(map(tf.constant, arrays))
    eager = function(*tensors)
    assert_close(tf.function(function)(*tensors), eager, 2e-5)
    with v1.Graph().as_default(), v1.Session() as session:
        fed = placeholders_for(entry, arrays)
        fetches = function(*fed)
        results = session.run(fetches, dict(zip(fed, arrays)))
    assert_close(results, eager, 2e-5)
    for fetch, result in zip(tf.nest.flatten(fetches), tf.nest.flatten(results)):
        assert fetch.shape.is_compatible_with(np.shape(result))


SMALLEST = ({letter: span[0] + 1 for letter, span in SIZES.items()}, 0)


def test_a_gradient_that_is_slightly_wrong_is_noticed():
    try:
        wrong = unary("Planted", None, np.exp, lambda g, y, x: g * y * 1.0005)
        with pytest.raises(AssertionError):
            check_gradients(record(wrong, np.exp, "mn"), SMALLEST)
    finally:
        del OPS["Planted"]


# Ops with state, effects or functions inside have no NumPy twin, so other files test them. An
# optimizer's rule is written once and gives a dense op and sparse ones, which one pattern covers.
TESTED_ELSEWHERE = {
    "v2/test_namespaces.py": "Assert CandidateSampler *File ScatterAdd StridedSliceAssign",
    "ops/test_control_flow.py": """Assign AssignAdd Case While RoutineGrad *CustomGradient
        EagerPyFunc PrintV2 ReadVariable TensorList*""",
    "ops/test_random.py": """CheckRange Dropout IntoRange Multinomial Random* RngReadAndSkip
        TruncatedNormal""",
    "v2/test_optimizers.py": """AdamRate AdamRateFromPowers NadamRates AssignSub CountStep NoOp
        *ApplyAdagrad* *ApplyAdam *ApplyAdamOfSlices *ApplyGradientDescent *ApplyNadam*
        *ApplyWeightDecay""",
    "v2/test_summaries.py": "ImageSummary MergeSummary ScalarSummary TextSummary WriteSummary",
    "conformance/test_conformance.py": """AdamaxRate *ApplyAMSGrad* *ApplyAdadelta*
        *ApplyAdamax* *ApplyFtrl*
        *ApplyMovingAverage CheckCase CheckLabels CheckWords Const Dataset HistogramSummary
        IsVariableInitialized LayerCall Orthonormalise Recurrence RecurrenceGrad ScatterDiv
        ScatterMax ScatterMin ScatterMul ScatterSub ScatterUpdate *Apply*RMSProp* *ApplyMomentum*
        *ApplyNesterov* StringFormat Timestamp""",
}


def ops_reached_by(entry):
    with tf.Graph().as_default() as graph:
        function = floats_of(entry.function) if entry.order else entry.function
        for _ in range(entry.order):
            function = differentiated(squared(function))
        function(*placeholders_for(entry, operands_for(entry, SMALLEST, np.float64)))
    return {node.op.name for node in graph.nodes}


def test_every_op_is_tested():
    for module in pkgutil.walk_packages(tf.__path__, "minitf."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    untested = set(OPS).difference(*map(ops_reached_by, RECORDS.values()))
    for file, patterns in TESTED_ELSEWHERE.items():
        assert (TESTS.parent / file).exists()
        untested.difference_update(*(fnmatch.filter(OPS, pattern) for pattern in patterns.split()))
    assert not untested, f"{sorted(untested)} need a record, or a place in TESTED_ELSEWHERE"
