"""The benchmark's own logic: its NumPy reference, its pairing of rivals and its reports."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from benchmarks import models, networks, pages, report, trainers
from benchmarks.by_hand import NumpyLayers, softmax
from benchmarks.measuring import Measurement, distance, sample
from benchmarks.suites import fit

ROOT = Path(__file__).parents[1]


class LossValues(NumpyLayers):
    """The losses themselves, where `NumpyLayers` gives their gradients."""

    def mean_squared_error(self, output, y):
        return np.mean((output - y) ** 2)

    def l2_loss(self, output, y):
        return np.sum((output - y) ** 2) / 2

    def cross_entropy(self, logits, y):
        return -np.log(softmax(logits)[np.arange(len(y)), y]).mean()

    def clipped_cross_entropy(self, logits, y):
        return -np.log(softmax(logits)[np.arange(len(y)), y].clip(1e-9, 1)).sum()


@pytest.mark.parametrize("work", models.workloads(0), ids=lambda work: work.name.split(":")[0])
def test_numpy_gradients_match_finite_differences(work):
    rng = np.random.default_rng(1)
    # Zero biases on blank pixels would sit exactly on relu's kink.
    weights = [w + rng.normal(0, 0.01, w.shape) for w in work.weights]
    direction = [rng.normal(size=w.shape) for w in weights]
    layers = NumpyLayers()
    gradients = layers.gradients(work.loss(layers, weights, work.x, work.y), weights)

    def loss_at(step):
        moved = [w + step * d for w, d in zip(weights, direction)]
        return work.loss(LossValues(), moved, work.x, work.y)

    slope = sum(np.sum(g * d) for g, d in zip(gradients, direction))
    assert slope == pytest.approx((loss_at(1e-9) - loss_at(-1e-9)) / 2e-9, rel=1e-4)


def test_numpy_descent_gives_the_courses_line():
    trainer = trainers.by_hand(models.linreg())
    for _ in range(901):
        trainer.step()
    np.testing.assert_allclose(trainer.weights(), [3.0516, -2.4541], atol=1e-4)


def test_adams_first_step_has_the_size_of_the_rate():
    work = models.sigmoid_network(np.random.default_rng(0))
    gradients = [np.full_like(w, -3) for w in work.weights]
    state = trainers.next_state(work, trainers.initial_state(work), gradients)
    for before, after in zip(work.weights, state):
        np.testing.assert_allclose(after - before, work.rate, rtol=1e-4)


def test_the_seed_draws_only_the_random_shapes():
    first, again, other = ([work.name for work in models.workloads(seed)] for seed in (1, 1, 2))
    assert first == again
    assert [a != b for a, b in zip(first, other)] == [a.startswith("random") for a in first]


def test_distance_notices_scale_nan_and_size():
    values = np.arange(1000.0)
    assert distance(sample([values]), sample([values])) == 0
    assert distance(sample([values * 1.1]), sample([values])) == pytest.approx(0.1)
    assert distance([[1.0], [math.nan]], [[1.0], [1.0]]) == math.inf
    assert distance([[1.0]], [[1.0, 2.0]]) == math.inf


def measured(library, mode, seconds, case="model", value=1.0, **more):
    return Measurement(seconds, [[value]], library=library, mode=mode, case=case, **more)


@pytest.fixture
def run():
    measurements = [
        measured("minitf", "eager", 2e-5, against="PyTorch eager"),
        measured("minitf", "tf.function", 2e-5),
        measured("PyTorch", "eager", 8e-5),
        measured("JAX", "jit", 1e-5),
    ]
    return report.Run("steps", seed=7, measurements=measurements)


def test_rows_take_the_right_rival_and_put_the_worst_first(run):
    found = [(row.ours.mode, row.rival.contender, row.ratio) for row in report.rows(run)]
    assert found == [("tf.function", "JAX jit", 0.5), ("eager", "PyTorch eager", 4)]
    assert report.problems(run) == []


def test_failures_and_disagreements_are_reported(run):
    run.measurements += [
        measured("minitf", "Session.run", 1e-6, value=1.5),
        measured("TensorFlow", "XLA", math.nan, error="ValueError: no"),
    ]
    assert report.problems(run) == [
        "model: TensorFlow XLA failed: ValueError: no",
        "model: minitf Session.run is 0.5 away from JAX jit",
    ]
    assert "| 10.00× | **no** |" in report.markdown(run)


def test_further_passes_keep_the_best_time_and_any_failure(run):
    run.keep_best([measured("JAX", "jit", 5e-6), measured("PyTorch", "eager", 1.0)])
    assert [m.seconds for m in run.measurements] == [2e-5, 2e-5, 8e-5, 5e-6]
    run.keep_best([measured("JAX", "jit", math.nan, error="crashed")])
    run.keep_best([measured("JAX", "jit", 1e-6)])
    assert report.problems(run) == ["model: JAX jit failed: crashed"]


def test_reports_are_written_and_saved_rivals_are_labelled(run, tmp_path):
    report.write(run, tmp_path)
    text = (tmp_path / "steps.md").read_text(encoding="utf-8")
    assert "| model | tf.function | 20 µs | JAX jit | 10 µs | **0.50× (slower)** | yes |" in text
    assert "Seed 7" in text and "Not side by side" not in text
    assert (tmp_path / "steps.png").read_bytes().startswith(b"\x89PNG")
    assert report.Run.load(tmp_path / "steps.json") == run

    reused = run.peers_only()
    assert [m.library for m in reused.measurements] == ["PyTorch", "JAX"]
    assert "Not side by side" in report.markdown(reused)


def test_a_family_is_added_without_mixing_two_runs_of_a_case(run):
    run.measurements.append(measured("minitf", "eager", 1.0, case="other"))
    later = report.Run("steps", seed=7, measurements=[measured("minitf", "eager", 9.0)])
    later.take_other_cases(run)
    assert [(m.case, m.seconds) for m in later.measurements] == [("model", 9.0), ("other", 1.0)]


def test_a_page_renews_its_own_row_of_the_headline_table(run, tmp_path):
    rows = "| [Steps](speed/steps.md) | JAX |{}\n| [Ops](speed/ops.md) | NumPy | 1 |\n"
    (tmp_path / "speed").mkdir()
    (tmp_path / "speed.md").write_text(rows.format(" old |"), encoding="utf-8")
    pages.write(run, tmp_path / "speed")
    renewed = rows.format(" 2 | 1 | 0.50× | 2.25× | 4.00× |")
    assert (tmp_path / "speed.md").read_text(encoding="utf-8") == renewed


def test_a_page_sums_many_rows_up_by_family_and_lists_the_losses(run):
    assert "| model | eager | 20 µs | PyTorch eager | 80 µs | 4.00× |" in pages.page(run)
    for size in range(1, 30):
        for library, seconds in ("minitf", 2.0), ("JAX", float(size)):
            run.measurements.append(measured(library, "", seconds, case=f"add, {size}"))
    text = pages.page(run)
    assert "| add | 29 | 1 | 0.50× | 7.50× | 14.50× |" in text
    assert "| add, 1 |" in text and "| add, 2 |" not in text


@pytest.mark.parametrize(
    "network", [n for n in networks.networks(0) if n.trains], ids=lambda n: n.family
)
def test_each_network_takes_its_inputs(network):
    inputs = network.inputs(np.random.default_rng(0), 2)
    assert fit.build("minitf", network).input_shape == (None, *inputs.shape[1:])


def test_the_command_runs_a_worker(tmp_path):
    options = ["--only", "linreg", "--library", "NumPy", "--quick", "--out", tmp_path]
    subprocess.run([sys.executable, "-m", "benchmarks", "steps", *options], cwd=ROOT, check=True)
    (measurement,) = report.Run.load(tmp_path / "steps.json").measurements
    assert (measurement.case, measurement.contender) == ("linreg: cars, SGD", "NumPy by hand")
