"""Losses over very many classes, estimated from the true class and a small sample of the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ...base import dtypes
from ...base.errors import ShapeError
from ...base.help import documented
from ...compiler.ir import Op, Spec
from ...core import rules
from ...core.apply import apply
from ...core.convert import as_tensor
from ...core.tensor import Tensor
from ..arithmetic import log
from ..creation import ones_like, zeros_like
from ..gathering import check_array
from ..joining import concat, size_along
from ..logic import cast, equal, select
from ..matmul import matmul
from ..random import seeded
from ..reductions import reduce_any, reduce_sum
from ..shape import reshape, stop_gradient
from ..size_arithmetic import of_rank
from .layer_parts import embedding_lookup, sigmoid_cross_entropy_with_logits
from .softmax import softmax_cross_entropy_with_logits


class Candidates(NamedTuple):
    """Classes, and how often the true and the sampled ones are expected in such a sample."""

    sampled_candidates: Tensor
    true_expected_count: Tensor
    sampled_expected_count: Tensor


def _candidate_specs(
    true: Spec, key: Spec, count: int, unique: bool, classes: int, zipf: bool
) -> tuple[Spec, ...]:
    if count < 1 or classes < (count if unique else 1):
        raise ShapeError(f"{count} candidates cannot be drawn from {classes} classes")
    true_counts = Spec(dtypes.float32, rules.with_rank(true, 2, "true_classes"))
    return Spec(dtypes.int64, (count,)), true_counts, Spec(dtypes.float32, (count,))


def _draw_candidates(
    true: np.ndarray, key: np.ndarray, count: int, unique: bool, classes: int, zipf: bool
) -> tuple[np.ndarray, ...]:
    check_array(true, classes)
    generator, log_range = np.random.default_rng(int(key)), np.log1p(classes)

    def draw(size: int) -> np.ndarray:
        fractions = generator.random(size)
        scaled = np.expm1(fractions * log_range) if zipf else fractions * classes
        return scaled.astype(np.int64) % classes

    sample, tries = draw(count), count
    if unique:  # draw until enough differ, and note how many tries that took
        while len(firsts := np.unique(sample, return_index=True)[1]) < count:
            sample = np.append(sample, draw(len(sample)))
        firsts = np.sort(firsts)[:count]
        sample, tries = sample[firsts], firsts[-1] + 1

    def expected(picks: np.ndarray) -> np.ndarray:
        chance = (
            np.log1p(1 / (picks + 1)) / log_range if zipf else np.full(picks.shape, 1 / classes)
        )
        return chance * count if tries == count else -np.expm1(tries * np.log1p(-chance))

    return sample, expected(true), expected(sample)


CANDIDATES = Op("CandidateSampler", _candidate_specs, _draw_candidates)


def _sampler(zipf: bool) -> Callable[..., Candidates]:
    def sampler(
        true_classes: Any,
        num_true: int,
        num_sampled: int,
        unique: bool,
        range_max: int,
        seed: int | None = None,
        name: str | None = None,
    ) -> Candidates:
        true = of_rank(cast(true_classes, dtypes.int64), 2, "true_classes")
        rules.same_size(true.spec.shape[1], num_true, "there are {} true classes but num_true={}")
        key = seeded.uniform([], 0, 2**62, dtypes.int64, seed)
        attrs = {"count": int(num_sampled), "unique": bool(unique), "classes": int(range_max)}
        return Candidates(*apply(CANDIDATES, true, key, zipf=zipf, name=name, **attrs))

    return sampler


log_uniform_candidate_sampler = documented(
    _sampler(zipf=True),
    "log_uniform_candidate_sampler",
    "Draw classes, with class k about as likely as 1 / (k + 1): so are words, when they are "
    "numbered by frequency.",
)
uniform_candidate_sampler = documented(
    _sampler(zipf=False),
    "uniform_candidate_sampler",
    "Draw classes below `range_max`, all equally likely.",
)


def _sampled_problem(
    weights: Any, biases: Any, labels: Any, inputs: Any, candidates: Any, remove_hits: bool
) -> tuple[Tensor, Tensor]:
    """The targets and logits of a small classification: the true classes, then the sampled."""
    labels = of_rank(cast(labels, dtypes.int64), 2, "labels")
    sampled, true_counts, sampled_counts = (stop_gradient(x) for x in candidates)
    sampled = cast(sampled, dtypes.int64)
    batch, true_count, count = size_along(labels, 0), size_along(labels, 1), size_along(sampled, 0)
    # One lookup for both, so that a table's gradient is one list of rows.
    ids = concat([sampled, reshape(labels, [-1])], 0)
    rows, offsets = embedding_lookup(weights, ids), embedding_lookup(biases, ids)
    x = as_tensor(inputs, rows.dtype)
    true_rows = reshape(rows[count:], [batch, true_count, size_along(rows, 1)])
    true = reduce_sum(true_rows * x[:, None], -1) + reshape(offsets[count:], [batch, true_count])
    noise = matmul(x, rows[:count], transpose_b=True) + offsets[:count]
    if remove_hits:
        is_hit = reduce_any(equal(labels[..., None], sampled), 1)
        noise = select(is_hit, float(dtypes.float32.min), noise)
    true, noise = (
        z - log(cast(n, x.dtype)) for z, n in [(true, true_counts), (noise, sampled_counts)]
    )
    targets = concat([ones_like(true) / cast(true_count, x.dtype), zeros_like(noise)], 1)
    return targets, concat([true, noise], 1)


def nce_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = False,
    name: str | None = "nce_loss",
) -> Tensor:
    """Noise-contrastive estimation: a logistic regression of the true class against noise."""
    candidates = sampled_values or log_uniform_candidate_sampler(
        labels, num_true, num_sampled, True, num_classes
    )
    problem = _sampled_problem(weights, biases, labels, inputs, candidates, remove_accidental_hits)
    return reduce_sum(sigmoid_cross_entropy_with_logits(*problem), 1, name=name)


def sampled_softmax_loss(
    weights: Any,
    biases: Any,
    labels: Any,
    inputs: Any,
    num_sampled: int,
    num_classes: int,
    num_true: int = 1,
    sampled_values: Any = None,
    remove_accidental_hits: bool = True,
    seed: int | None = None,
    name: str | None = "sampled_softmax_loss",
) -> Tensor:
    """The softmax cross-entropy over the true class and a sample of the others, for training.
    `weights` is (classes, width), `inputs` (batch, width) and `labels` (batch, num_true)."""
    candidates = sampled_values or log_uniform_candidate_sampler(
        labels, num_true, num_sampled, True, num_classes, seed
    )
    problem = _sampled_problem(weights, biases, labels, inputs, candidates, remove_accidental_hits)
    return softmax_cross_entropy_with_logits(*problem, name=name)
