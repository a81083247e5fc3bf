"""Random programs give the reference's values through every mode, with each pass on or off."""

import random
from collections import Counter
from unittest import mock

import hypothesis
import pytest
from hypothesis import strategies

from minitf.compiler import ir, memory, settings
from minitf.compiler.plan_cache import forget_plans
from minitf.core.apply import per_input
from minitf.kernels import products

from . import guards, modes
from .programs import ALL_DTYPES, Program
from .statements import Statements


def seeded(seeds, **options):
    return (Program(random.Random(seed), **options) for seed in seeds)


@hypothesis.settings(max_examples=60, suppress_health_check=list(hypothesis.HealthCheck))
@hypothesis.given(strategies.randoms(use_true_random=False))
def test_programs_that_hypothesis_can_shrink(source):
    program = Program(source)
    program.check_mode(program.choice(list(modes.MODES)), *program.random_circumstances())


def test_every_mode_agrees():
    for program in seeded(range(150)):
        for mode in modes.MODES:
            program.check_mode(mode, *program.random_circumstances())


def test_programs_of_all_dtypes():
    for program in seeded(range(1000, 1060), dtypes=ALL_DTYPES):
        program.check_mode(program.choice(list(modes.MODES)), *program.random_circumstances())


def test_each_pass_can_be_left_out():
    for program in seeded(range(2000, 2060)):
        for name in settings.OPTIONAL:
            program.check_mode("function", [name], stress=(1, 64))


def test_programs_that_are_large_enough_for_blocks_and_threads():
    for program in seeded(range(3000, 3030), large=True):
        program.check_mode("function")


def test_a_backward_walk_that_has_become_a_plan():
    planned = [program.check_planned_walk() for program in seeded(range(4000, 4080))]
    assert sum(planned) > 20


def test_functions_of_nested_python_statements():
    for seed in range(30):
        Statements(random.Random(seed)).check()


def test_programs_between_guards():
    with guards.guarded() as checked:
        for program in seeded(range(60)):
            program.check_mode("function", stress=(3, 64))
    assert len(checked) > 1000


# The tests above must be able to fail. Each of these plants a fault, and sees it caught.


def assert_caught(complaint, dtypes=("float32",)):
    forget_plans()
    try:
        with pytest.raises(AssertionError, match=complaint):
            for program in seeded(range(1000), dtypes=(*dtypes * 8, "int32", "bool")):
                program.check_mode("function", stress=(1, 64))
    finally:
        forget_plans()


def test_a_gradient_that_is_wrong_by_one_in_ten_thousand_is_caught():
    slightly_wrong = per_input(lambda g, y, x: g * (1 - y * y) * 1.0001)
    with mock.patch.object(ir.OPS["Tanh"], "gradient", slightly_wrong):
        assert_caught("instruction .*, gradient")


def test_a_wrong_tile_edge_is_caught():
    product = products.product

    def without_the_last_odd_column(operands, sizes, *rest, **options):
        rows, columns, depth = sizes
        return product(operands, (rows, columns - (columns % 4 == 3), depth), *rest, **options)

    with mock.patch.object(products, "product", without_the_last_odd_column):
        assert_caught("instruction .*, (matmul|gradient)")


def test_a_buffer_that_is_freed_too_early_is_caught():
    assign, pack, floats = memory.assign, memory.pack, set()

    def noting_floats(steps, placed):  # a spoilt index would be worse than a wrong number
        buffers = [x.buffer for step in steps for call in step.calls for x in call.operands]
        floats.update(buffer.storage for buffer in buffers if buffer.dtype.kind == "f")
        return assign(steps, placed)

    def forgetting_all_but_two_uses(moments):
        uses = Counter()
        for sizes in moments:
            uses.update(floats & sizes.keys())
            for storage in [storage for storage in sizes if uses[storage] > 2]:
                del sizes[storage]
        return pack(moments)

    with mock.patch.multiple(memory, assign=noting_floats, pack=forgetting_all_but_two_uses):
        assert_caught("function, without")
