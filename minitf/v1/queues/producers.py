"""The stages of a 1.x input pipeline. Each is a queue, with a runner that fills it."""

import functools
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import minitf as tf

from ...base.errors import OutOfRangeError
from ...compiler.ir import Spec
from ...core.context import context
from ...core.tensor import Tensor
from ...v2 import gfile
from ...v2.data.running import Run, compute
from .. import summary_ops
from ..graph import GraphKeys, name_scope
from ..variables import Variable
from .classes import FIFOQueue, PaddingFIFOQueue, QueueBase, RandomShuffleQueue
from .runners import QueueRunner, add_queue_runner

__all__ = [
    "batch",
    "batch_join",
    "input_producer",
    "limit_epochs",
    "match_filenames_once",
    "range_input_producer",
    "shuffle_batch",
    "shuffle_batch_join",
    "slice_input_producer",
    "string_input_producer",
]


def _stage(name: str | None, default_name: str) -> Any:
    if context.graph is None:
        raise RuntimeError(f"{default_name} needs a graph. In eager code, use tf.data.")
    return name_scope(name, default_name)


def _keep_filled(queue: QueueBase, ops: Sequence[Any], cancel_op: Any = None) -> None:
    add_queue_runner(QueueRunner(queue, ops, cancel_op=cancel_op))
    size = tf.cast(queue._size("size", fill=False), tf.float32)
    summary_ops.scalar(f"fraction_of_{queue._capacity}_full", size / queue._capacity)


def match_filenames_once(pattern: Any, name: str | None = None) -> Variable:
    """A local variable that holds the names of the files that match a pattern."""

    def match(run: Run) -> list[np.ndarray]:
        names = [sorted(gfile.glob(os.fsdecode(each))) for each in run.value(patterns).flat]
        return [np.array([os.fsencode(x) for found in names for x in found], object)]

    patterns, keys = tf.convert_to_tensor(pattern, tf.string), [GraphKeys.LOCAL_VARIABLES]
    (files,) = compute(match, [patterns], [Spec(tf.string, (None,))], "MatchingFiles")
    return Variable(files, False, keys, validate_shape=False, name=name or "matching_filenames")


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """The tensor for `num_epochs` runs, and then OutOfRangeError. A local variable counts them."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be above 0, not {num_epochs}")

    def check(run: Run) -> list[np.ndarray]:
        if run.value(count) > num_epochs:
            raise OutOfRangeError(f"Reached the limit of {num_epochs} epochs")
        return []

    with _stage(name, "limit_epochs"):
        epochs = Variable(0, False, [GraphKeys.LOCAL_VARIABLES], name="epochs", dtype=tf.int64)
        count = epochs.assign_add(1)
        compute(check, [count], [], "CountUpTo")
        with tf.control_dependencies([context.graph.nodes[-1]]):
            return tf.identity(tensor)


def input_producer(
    input_tensor: Any,
    element_shape: Any = None,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of a tensor's rows, epoch after epoch, each in a new order if `shuffle`."""
    with _stage(name, "input_producer") as scope:
        rows = tf.convert_to_tensor(input_tensor)
        shape = rows.shape[1:].merge_with(element_shape)
        rows = tf.random.shuffle(rows, seed) if shuffle else rows
        message = "An input producer needs at least one row, file name or value"
        with tf.control_dependencies([tf.Assert(tf.shape(rows)[0] > 0, [message])]):
            rows = limit_epochs(tf.identity(rows), num_epochs)
        queue = FIFOQueue(capacity, [rows.dtype], [shape], name=scope)
        _keep_filled(queue, [queue.enqueue_many([rows])], cancel_op)
    return queue


def string_input_producer(
    string_tensor: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
    cancel_op: Any = None,
) -> FIFOQueue:
    """A queue of strings, usually file names for a reader, epoch after epoch."""
    if not tf.is_tensor(string_tensor) and not len(string_tensor):
        raise ValueError("string_input_producer needs at least one string: did no file match?")
    strings = tf.convert_to_tensor(string_tensor, tf.string)
    return input_producer(strings, [], num_epochs, shuffle, seed, capacity, None, name, cancel_op)


def range_input_producer(
    limit: Any,
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> FIFOQueue:
    """A queue of the integers from 0 to `limit` - 1, epoch after epoch."""
    return input_producer(tf.range(limit), [], num_epochs, shuffle, seed, capacity, None, name)


def slice_input_producer(
    tensor_list: Sequence[Any],
    num_epochs: int | None = None,
    shuffle: bool = True,
    seed: int | None = None,
    capacity: int = 32,
    shared_name: str | None = None,
    name: str | None = None,
) -> list[Tensor]:
    """For each tensor (rows, ...), one row: the same one of all, and another in each run."""
    tensors = list(map(tf.convert_to_tensor, tensor_list))
    if not tensors:
        raise ValueError("slice_input_producer needs at least one tensor")
    rows = tf.shape(tensors[0])[0]
    index = range_input_producer(rows, num_epochs, shuffle, seed, capacity, None, name).dequeue()
    return [tf.gather(x, index) for x in tensors]


def _batched(
    make_queue: Callable[..., QueueBase],
    sources: Sequence[Any],
    batch_size: Any,
    enqueue_many: bool,
    shapes: Any,
    allow_smaller: bool,
    scope: str,
) -> Any:
    """`sources` each give an element, or rows of them, as a list or a dict of tensors."""
    if not len(sources) or not len(sources[0]):
        raise ValueError("A batch needs at least one tensor")
    names = sorted(sources[0]) if isinstance(sources[0], dict) else None
    first = [sources[0][name] for name in names] if names else sources[0]
    first = list(map(tf.convert_to_tensor, first))
    shapes = [x.shape[1:] if enqueue_many else x.shape for x in first] if shapes is None else shapes
    queue = make_queue(dtypes=[x.dtype for x in first], shapes=shapes, names=names)
    enqueue = queue.enqueue_many if enqueue_many else queue.enqueue
    _keep_filled(queue, [enqueue(x if names else list(x)) for x in sources])
    return (queue.dequeue_up_to if allow_smaller else queue.dequeue_many)(batch_size, scope)


def batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """As `batch`, from several sources that take turns."""
    queue = functools.partial(PaddingFIFOQueue if dynamic_pad else FIFOQueue, capacity)
    with _stage(name, "batch_join") as scope:
        how = enqueue_many, shapes, allow_smaller_final_batch, scope
        return _batched(queue, tensors_list, batch_size, *how)


def batch(
    tensors: Any,
    batch_size: Any,
    num_threads: int = 1,
    capacity: int = 32,
    enqueue_many: bool = False,
    shapes: Any = None,
    dynamic_pad: bool = False,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """Run a list or dict of tensors `batch_size` times, and stack each as (batch_size, ...).

    With `enqueue_many`, a run gives rows of examples. `dynamic_pad` pads sizes that vary.
    """
    how = enqueue_many, shapes, dynamic_pad, allow_smaller_final_batch
    return batch_join([tensors], batch_size, capacity, *how, name=name or "batch")


def shuffle_batch_join(
    tensors_list: Sequence[Any],
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """As `shuffle_batch`, from several sources that take turns."""
    queue = functools.partial(RandomShuffleQueue, capacity, min_after_dequeue, seed=seed)
    with _stage(name, "shuffle_batch_join") as scope:
        how = enqueue_many, shapes, allow_smaller_final_batch, scope
        return _batched(queue, tensors_list, batch_size, *how)


def shuffle_batch(
    tensors: Any,
    batch_size: Any,
    capacity: int,
    min_after_dequeue: int,
    num_threads: int = 1,
    seed: int | None = None,
    enqueue_many: bool = False,
    shapes: Any = None,
    allow_smaller_final_batch: bool = False,
    shared_name: str | None = None,
    name: str | None = None,
) -> Any:
    """As `batch`, with each example drawn at random from more than `min_after_dequeue`."""
    how = seed, enqueue_many, shapes, allow_smaller_final_batch
    return shuffle_batch_join(
        [tensors], batch_size, capacity, min_after_dequeue, *how, name=name or "shuffle_batch"
    )
