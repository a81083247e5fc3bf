"""A converted function gives what the same function gives as plain Python."""

import functools
import traceback
import types

import numpy as np
import pytest

import minitf as tf

FUNCTIONS = []


def checked(function):
    FUNCTIONS.append(function)
    return function


@checked
def branches(n):
    if n > 3:
        y = n * 2
    elif n < 1:
        scratch = n - 1
        y = scratch * scratch
    else:
        y = 7
    return y


@checked
def early_returns(n):
    if n > 1:
        if n % 2 == 0:
            return n // 2
        y = n + 1
    else:
        y = -n
    return y * 3


@checked
def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


@checked
def break_and_continue(n):
    total = 0
    for i in tf.range(10):
        if i % 2 == 1:
            continue
        if i > n:
            break
        square = i * i
        total += square
    else:
        total = -total
    return total


@checked
def return_from_nested_loops(n):
    for i in range(n):
        for j in tf.range(i, 0, -1):
            if i * j == 6:
                return i * 10 + j
    return -1


@checked
def endless_until_a_return(n):
    while True:
        n += 2
        if n > 6:
            return n


@checked
def python_loop_with_a_tensor_break(n):
    total = n * 0
    for step in [1, 2, 3, 4]:
        if total > n:
            break
        total += step
    return total


@checked
def logic(n):
    rows = tf.constant([1, 0, 3])
    return n < 3 and rows[n] > 0, not n or n > 4, 1 < n + 1 <= 3, n or 9


@checked
def builtins(n):
    rows = tf.range(n + 1)
    return len(rows), abs(-n), int(float(n) / 2), max(n, 2), min([n, 3, 4])


@checked
def enumerate_and_zip(n):
    total = 0
    for i, (a, b) in enumerate(zip(tf.range(n), tf.constant([5, 6, 7])), 1):
        total += i * a * b
    return total


@checked
def attributes_and_items(n):
    box, table = types.SimpleNamespace(total=0), {"odd": 0, "even": 0}
    for i in tf.range(n):
        box.total += i
        if i % 2 == 1:
            table["odd"] += 1
        else:
            table["even"] += 1
    return box.total, table["odd"], table["even"]


@checked
def items_by_a_changing_key(n):
    layers, flags = [n * 0, n * 0 + 1], {"a": 0, "b": 1}
    for i in tf.range(n):
        for k in range(2):
            layers[k] += i
    if n > 3:
        for key in flags:
            flags[key] = 5
    return layers, flags


@checked
def annotations_classes_and_python_iteration(n):
    class Half:
        def of(self, x):
            return x // 2 if x > 1 else x

    rows = tf.stack([n, n + 1])
    if n > 2:
        total: int = sum(i * x for i, x in enumerate(rows))
    else:
        total = [a - b for a, b in zip(rows, rows[::-1])][0]
    return Half().of(total)


@checked
def nonlocal_in_a_helper(n):
    count = 0

    def bump(by):
        nonlocal count
        if by > 1:
            count += by

    for i in tf.range(n):
        bump(i)
    return count


@checked
def made_by_the_loop(n):
    for i in tf.range(n + 1):
        last = i * i
    return last, i


@checked
def growing(n):
    rows = tf.zeros([0], tf.int32)
    for i in tf.range(n):
        tf.autograph.experimental.set_loop_options(shape_invariants=[(rows, [None])])
        rows = tf.concat([rows, [i]], 0)
    return rows


@checked
def temporaries_may_change_their_shape(n):
    scratch, total = tf.zeros([2]), 0
    for i in tf.range(n):
        scratch = tf.fill([3], i)
        total += tf.reduce_sum(scratch)
    return total


@checked
def tensor_array(n):
    squares = tf.TensorArray(tf.int32, 0, dynamic_size=True, element_shape=[])
    for i in tf.range(n):
        if i != 1:
            squares = squares.write(squares.size(), i * i)
    return squares.stack()


@checked
def try_and_with(n):
    with tf.name_scope("part"):
        try:
            if n > 2:
                return n
        except KeyError:
            n = n - 100
        else:
            n = n + 10
    return n


class Base:
    def size(self, n):
        return n if n > 2 else 2


class Derived(Base):
    LIMIT = 5

    def __init__(self):
        self.__extra = 0

    def size(self, n):
        if n < Derived.LIMIT:
            self.__extra = super().size(n) + super(Derived, self).size(n)  # noqa: UP008
        return self.__extra

    __call__ = size


SIGNS = lambda n: 1 if n > 2 else -1, lambda n: 5 if n > 1 else 6  # noqa: E731


@checked
def methods_objects_and_lambdas(n):
    return Derived().size(n), Derived()(n), functools.partial(SIGNS[0], n)(), SIGNS[1](n)


@pytest.mark.parametrize("function", FUNCTIONS, ids=lambda f: f.__name__)
def test_one_trace_agrees_with_python_on_every_input(function):
    traced = tf.function(function)
    for n in map(tf.constant, range(7)):
        found, expected = (tf.nest.flatten(f(n)) for f in (traced, function))
        assert [np.array(x).tolist() for x in found] == [np.array(x).tolist() for x in expected]
    assert traced.experimental_get_tracing_count() == 1


@pytest.mark.parametrize("function", [branches, early_returns, collatz, return_from_nested_loops])
def test_python_values_stay_python(function):
    traced = tf.function(function)
    assert [int(traced(n)) for n in range(5)] == [int(function(n)) for n in range(5)]


def test_a_loop_over_a_dataset_is_one_node_and_starts_afresh():
    @tf.function
    def weighted(dataset, limit):
        total = tf.constant(0, tf.int64)
        for i, x in enumerate(dataset):
            if x > limit:
                break
            total += i * x
        return total

    numbers = tf.data.Dataset.range(1, 6)
    assert [int(weighted(numbers, tf.constant(n, tf.int64))) for n in (3, 9, 0)] == [8, 40, 0]


def test_gradients_of_any_order_pass_through():
    @tf.function
    def grow(x):
        while x < 10:
            x = x * x
        return x

    @tf.function
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = grow(x)
        return tape.gradient(y, x)

    x = tf.constant(2.0)
    with tf.GradientTape() as tape:
        tape.watch(x)
        first = slope(x)
    assert [float(first), float(tape.gradient(first, x))] == [32, 48]


def test_a_function_has_one_meaning_with_a_branch_or_without():
    step, count, traces = [1], tf.Variable(0), []

    @tf.function
    def shift(x):
        count.assign_add(1)
        if x > 0:
            traces.append(1)
            x = x + step[0]
        return x

    shift(tf.constant(1))
    step[0] = 100
    assert [int(shift(tf.constant(1))), int(count), len(traces)] == [2, 2, 1]


def test_python_numbers_leave_a_branch_as_tensors():
    assert tf.function(lambda x: (1 if x > 0 else 0) / 3)(tf.constant(1)).dtype == tf.float64


def test_a_variable_stays_one_in_a_loop_unless_it_is_replaced():
    kept, replaced = tf.Variable(0), tf.Variable(1)

    @tf.function
    def run(v, w):
        for _ in tf.range(3):
            v = v.assign_add(2)
            w = w * 2
        return w

    assert [int(run(kept, replaced)), int(kept), int(replaced)] == [8, 6, 1]


def test_nested_loops_are_not_unrolled():
    @tf.function
    def settle(x):
        for _ in tf.range(100):
            for _ in tf.range(100):
                x = x * 0.5 + 1.0
        return x

    graph = settle.get_concrete_function(tf.constant(0.0)).graph
    assert [node.type for node in graph.get_operations()].count("While") == 1
    assert float(settle(tf.constant(0.0))) == 2


def test_an_assertion_on_a_tensor_is_checked_at_each_run():
    @tf.function
    def root(x):
        assert x >= 0, "no {real} root"
        return x**0.5

    assert float(root(tf.constant(4.0))) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"no \{real\} root"):
        root(tf.constant(-4.0))


def one_branch(n):
    if n > 0:
        y = n
    return y


def one_return(n):
    if n > 0:
        return n


def two_dtypes(n):
    y = n
    if n > 0:
        y = tf.constant(1.0)
    return y


def unset_before_the_loop(n):
    while n > 0:
        total += n  # noqa: F821
        n -= 1
    return total


def appended(n):
    rows = []
    for i in tf.range(n):
        rows.append(i)
    return rows


def counted(n):
    rows = []
    for i in tf.range(n):
        rows.append(i)
    return len(rows)


def lengthened(n):
    rows = []
    for i in tf.range(n):
        rows += [i]
    return rows


def reshaped(n):
    rows = tf.zeros([1])
    for _ in tf.range(n):
        rows = tf.concat([rows, rows], 0)
    return rows


def none_at_first(n):
    best = None
    for i in tf.range(n):
        best = i if best is None else best
    return best


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (one_branch, ValueError, "'y' is set in only one branch"),
        (one_return, ValueError, "return value is a value in one branch.*None in the other"),
        (two_dtypes, TypeError, "'y' has dtype float32 in one branch"),
        (unset_before_the_loop, ValueError, "'total' .* must be defined before the loop"),
        (appended, TypeError, "out of scope.*TensorArray"),
        (counted, TypeError, "out of scope.*TensorArray"),
        (lengthened, TypeError, "'rows' .*structure.*TensorArray"),
        (reshaped, ValueError, r"'rows' has shape \(1,\).*set_loop_options"),
        (none_at_first, ValueError, "'best' is None before"),
    ],
)
def test_what_cannot_be_traced_names_the_line_and_the_remedy(function, kind, words):
    with pytest.raises(kind, match=words) as caught:
        tf.function(function)(tf.constant(2))
    assert "test_autograph.py" in str(caught.value)


def test_a_name_from_a_loop_that_never_ran_is_an_error():
    with pytest.raises(tf.errors.InvalidArgumentError, match="never ran"):
        tf.function(made_by_the_loop)(tf.constant(-1))


def test_a_traceback_shows_the_lines_that_were_written():
    @tf.function
    def fails(n):
        for i in tf.range(n):
            if i > 0:
                n += {}["missing"]

    with pytest.raises(KeyError) as caught:
        fails(tf.constant(2))
    lines = [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert lines[-3:] == ["for i in tf.range(n):", "if i > 0:", 'n += {}["missing"]']


def test_conversion_can_be_switched_off_and_needs_source():
    exempt = tf.autograph.experimental.do_not_convert(branches)
    unconverted = [
        tf.function(branches, autograph=False),
        tf.function(lambda n: exempt(n)),
        tf.function(eval("lambda n: 1 if n > 0 else 2")),
    ]
    for function in unconverted:
        with pytest.raises(tf.errors.OperatorNotAllowedInGraphError, match="source.*eagerly"):
            function(tf.constant(1))


def test_the_converted_code_is_short():
    def size(x):
        if x < 0:
            x = -x
        return x

    assert tf.autograph.to_code(size).split("\n") == [
        "def size(x):",
        "",
        "    def if_body_1():",
        "        nonlocal x",
        "        x = -x",
        "    ag__.if_(x < 0, if_body_1, None, ['x'])",
        "    return x",
        "",
    ]


def test_to_graph_serves_a_session():
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        n = tf.compat.v1.placeholder(tf.int32, [])
        assert session.run(tf.autograph.to_graph(collatz)(n), {n: 6}) == 8
