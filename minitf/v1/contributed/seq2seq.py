"""The losses of `tf.contrib.seq2seq` and `legacy_seq2seq`, which plain language models use too."""

from collections.abc import Callable, Sequence
from typing import Any

import minitf as tf

from ...core.tensor import Tensor
from ...ops.joining import size_along
from ...ops.shape import named
from ...ops.size_arithmetic import of_rank

Loss = Callable[..., Tensor] | None


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Loss = None,
    name: str | None = None,
) -> Tensor:
    """The weighted cross-entropy of logits (batch, time, classes) for targets (batch, time)."""
    averaged = [n for n, on in enumerate((average_across_batch, average_across_timesteps)) if on]
    summed = [n for n, on in enumerate((sum_over_batch, sum_over_timesteps)) if on]
    if averaged and summed:
        raise ValueError("sequence_loss can average or sum, but not both: switch one kind off")
    logits = of_rank(logits, 3, "logits (batch, time, classes)")
    weights = of_rank(weights, 2, "weights (batch, time)")
    losses = (softmax_loss_function or tf.nn.sparse_softmax_cross_entropy_with_logits)(
        labels=tf.reshape(of_rank(targets, 2, "targets (batch, time)"), [-1]),
        logits=tf.reshape(logits, [-1, size_along(logits, 2)]),
    )
    losses = tf.reshape(losses * tf.reshape(weights, [-1]), tf.shape(logits)[:2])
    if axes := averaged or summed:
        counted = weights if averaged else tf.cast(tf.not_equal(weights, 0), losses.dtype)
        losses = tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(counted, axes))
    return named(losses, name)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Loss = None,
    name: str | None = None,
) -> Tensor:
    """The older form, which takes a list with a tensor for each step."""
    targets = [tf.reshape(step, [-1]) for step in targets]
    logits_by_row, targets_by_row, weights_by_row = (
        tf.stack(steps, 1) for steps in (logits, targets, weights)
    )
    losses = sequence_loss(
        logits_by_row,
        targets_by_row,
        weights_by_row,
        False,
        False,
        softmax_loss_function=softmax_loss_function,
    )
    total = tf.reduce_sum(losses, 1)
    if average_across_timesteps:
        total = tf.math.divide_no_nan(total, tf.reduce_sum(weights_by_row, 1))
    return named(total, name)
