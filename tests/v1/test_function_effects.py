"""A session that runs a result of a `tf.function` runs all that the function does."""

import pytest

import minitf.v1 as tf


@pytest.fixture
def session():
    with tf.Graph().as_default(), tf.Session() as session:
        yield session


def test_an_update_runs_once_whichever_results_are_fetched(session):
    count = tf.Variable(0.0)

    @tf.function
    def counted(x):
        count.assign_add(1.0)
        return x, count + 0

    same, seen = counted(tf.constant(3.0))
    step = tf.function(lambda: counted(1.0) and None)()
    session.run(count.initializer)
    assert session.run([same, seen]) == [3.0, 1.0]
    assert session.run(same) == 3.0
    assert session.run(step) is None
    assert session.run(count) == 3.0


def test_an_assert_statement_is_checked(session):
    @tf.function
    def doubled(x):
        assert x > 0, "only positives"
        return 2 * x

    x = tf.placeholder(tf.float32, ())
    assert session.run(doubled(x), {x: 1}) == 2
    with pytest.raises(tf.errors.InvalidArgumentError, match="only positives"):
        session.run(doubled(x), {x: -1})
