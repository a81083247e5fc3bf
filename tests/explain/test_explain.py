import pytest

import minitf as tf
import minitf.v1 as v1


@pytest.fixture
def step():
    w = tf.Variable([[1.0], [2.0]], name="w")

    @tf.function
    def descend(x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(tf.tanh(x @ w))
        w.assign_sub(tape.gradient(loss, w))
        return loss

    return w, tf.explain(descend, tf.ones([3, 2]))


def ops(view):
    return [node.op.name for node in view.subgraph.nodes]


def test_a_function_shows_every_stage(step):
    _, stages = step
    assert ops(stages.forward) == ["ReadVariable", "MatMul", "Tanh", "Sum"]
    assert "gradient of Tanh" in str(stages.gradient)
    assert list(stages.passes) == [
        "specialise",
        "simplify",
        "fold_constants",
        "merge_common",
        "prune",
    ]
    assert "BroadcastTo" in ops(stages.gradient)
    assert "BroadcastTo" not in ops(stages.passes["prune"])
    assert "%1 <- x, w" in str(stages.plan)
    assert "%1  12 bytes" in str(stages.plan)


def test_timing_covers_every_kernel_and_changes_no_variable(step):
    w, stages = step
    times = stages.times()
    assert [row.op for row in times.rows] == [call.label for call in stages.plan.parts[0].calls]
    assert w.numpy().tolist() == [[1], [2]]


def test_every_view_is_a_picture_too(step, tmp_path):
    _, stages = step
    for view in (stages, stages.forward, stages.plan, stages.times()):
        assert view._repr_png_().startswith(b"\x89PNG")
    stages.gradient.save(tmp_path / "graph.svg")
    assert "[3,1]" in (tmp_path / "graph.svg").read_text(encoding="utf-8")


def test_a_session_shows_sizes_as_unknown_until_they_are_fed():
    with v1.Graph().as_default(), v1.Session() as session:
        x = v1.placeholder(tf.float32, [None], name="speed")
        stages = tf.explain(session, tf.linalg.inv(tf.linalg.diag(x * 2)) + 1, {x: [3, 1, 2]})
    assert "input speed" in str(stages.forward)
    assert "float32[?]" in str(stages.forward)
    assert "float32[3]" in str(stages.passes["specialise"])
    assert "in Python" in str(stages.plan)
    assert any("in Python" in row.op for row in stages.times().rows)


def test_a_tape_can_be_explained_and_then_used():
    w = tf.Variable(3.0)
    with tf.GradientTape() as tape:
        loss = tf.exp(w) * w
    assert "gradient of Exp" in str(tf.explain(tape).gradient)
    assert float(tape.gradient(loss, w)) == pytest.approx(4 * 20.085537)
    with pytest.raises(ValueError, match="empty"):
        tf.explain(tape)


def test_a_name_stays_text_in_a_picture(tmp_path):
    v = tf.Variable(1.0, name="$\\frac$ <script>")
    tf.explain(lambda: v * 2).forward.save(tmp_path / "graph.svg")
    assert "<script>" not in (tmp_path / "graph.svg").read_text(encoding="utf-8")


def test_a_large_graph_prints_but_is_not_drawn(tmp_path):
    view = tf.explain(lambda x: sum([x] * 500), tf.constant(1.0)).forward
    assert str(view).count("Add") == 500
    assert view._repr_png_() is None
    with pytest.raises(ValueError, match="too many"):
        view.save(tmp_path / "graph.png")


def test_an_effect_is_never_repeated_for_timing(capsys):
    stages = tf.explain(lambda x: tf.print(x), tf.constant(1.0))
    with pytest.raises(tf.errors.UnimplementedError, match="effect"):
        stages.times()
    assert capsys.readouterr() == ("", "")


def test_branches_and_bodies_are_listed_drawn_and_planned_as_jumps():
    total = tf.Variable(0.0)

    def halve(x):
        while tf.reduce_sum(x) > 1:
            if x[0] > 4:
                total.assign_add(1.0)
            x = x / 2
        return x

    stages = tf.explain(halve, tf.constant([8.0, 2.0]))
    lines = [line.strip() for line in str(stages.gradient).splitlines()]
    titles = [line.split("(")[0].rstrip(":") for line in lines if line.endswith(":")]
    assert titles == ["gradient graph", "condition", "body", "then", "else"]
    labels = {text.get_text() for text in stages.gradient.figure().axes[0].texts}
    assert {"then: AssignAdd Variable", "body: If", "state"} <= labels
    assert " to " in str(stages.plan)
    assert "in Python" not in str(stages.plan)
    assert stages.plan.figure() is not None
    assert len(stages.times().rows) == 1
    assert total == 0
