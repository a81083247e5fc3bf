"""`tf.GradientTape`: a list of the ops that ran, kept for the backward walk."""

from __future__ import annotations

import contextlib
import operator
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from ..base import nest
from ..compiler import settings
from ..compiler.ir import Node, Op
from .apply import Attributes
from .autodiff import Gradient, backpropagate, blocking_node, or_zeros
from .context import context, user_source
from .convert import as_tensor
from .planned_backward import Entry, planned_gradients
from .tensor import Tensor, TensorLike
from .variable import Variable


class GradientTape:
    """Records the ops of a `with` block, so that it can give their gradients afterwards.

    It watches the trainable variables that the block uses, and whatever `watch` names. Only a
    `persistent` tape can be asked more than once.

    >>> w = tf.Variable(3.0)
    >>> with tf.GradientTape() as tape:
    ...     loss = w * w
    >>> float(tape.gradient(loss, w))
    6.0
    """

    jacobian: Callable[..., Any]  # these two need ops, so ops/operators.py attaches them
    batch_jacobian: Callable[..., Any]

    def __init__(self, persistent: bool = False, watch_accessed_variables: bool = True) -> None:
        self.persistent = persistent
        self._watches_variables = watch_accessed_variables
        self.reset()

    def reset(self) -> None:
        """Forget all that was recorded and watched."""
        self._entries: list[Entry] = []
        self._watched: dict[int, Any] = {}  # holding them keeps their ids from being reused
        self._tracked: set[int] = set()  # the watched, and whatever was computed from them
        self._is_spent = False

    def __enter__(self) -> Self:
        if context.tapes:
            _drop_abandoned_tapes()
        tapes = context.tapes
        if self in tapes:
            raise ValueError("This tape is already recording")
        context.tapes = (*tapes, self)
        return self

    def __exit__(self, *exception: object) -> None:
        context.tapes = self._others()

    def watch(self, tensor: Any) -> None:
        """Record what is computed from this tensor, or nest of tensors, too."""
        for x in watchable_in(tensor):
            self._watched[id(x)] = x
            self._tracked.add(id(x))

    def record(
        self, op: Op, inputs: Sequence[Any], attrs: Attributes, outputs: Sequence[Tensor]
    ) -> None:
        """`apply` tells each open tape of each op. It keeps those that depend on the watched."""
        tracked = self._tracked
        matters = False
        for x in inputs:
            if id(x) in tracked:
                matters = True
            elif x.is_variable and x.trainable and self._watches_variables and outputs:
                self._watched[id(x)] = x
                tracked.add(id(x))
                matters = True
        if matters:
            needs_line = settings.watcher or (outputs and outputs[0].array is None)
            source = user_source() if needs_line else None
            self._entries.append((op, inputs, attrs, outputs, source))
            for output in outputs:
                tracked.add(id(output))

    @property
    def nodes(self) -> list[Node]:
        """The ops that were recorded, in the order they ran."""
        return [Node(*entry) for entry in self._entries]

    def gradient(
        self,
        target: Any,
        sources: Any,
        output_gradients: Any = None,
        unconnected_gradients: str = "none",
    ) -> Any:
        """The gradient of the target's sum for each of the sources, nested as they are.

        `output_gradients` weigh the target's values. A source that the target does not depend on
        gets None, or zeros with `unconnected_gradients="zero"`.
        """
        if target is None:
            raise TypeError("The target of a gradient is None: does the loss function return it?")
        targets = [target] if type(target) is Tensor else self.as_targets(target)
        seeds = output_gradients
        if seeds is not None:
            given = nest.flatten(seeds) if nest.is_nested(target) else [seeds]
            pairs = zip(given, targets, strict=True)
            seeds = [None if seed is None else as_tensor(seed, x.dtype) for seed, x in pairs]
        is_flat = type(sources) is list and all(map(TensorLike.__instancecheck__, sources))
        flat = sources if is_flat else watchable_in(sources)
        gradients = or_zeros(self.walk(targets, flat, seeds), flat, unconnected_gradients)
        if gradients and gradients[0] is None:
            context.disconnection = id(flat[0]), self._why_disconnected(targets, flat[0])
        self.finish()
        return gradients if is_flat else nested_as(sources, gradients)

    def walk(
        self, targets: list[Any], sources: list[Any], seeds: Sequence[Tensor | None] | None
    ) -> list[Gradient]:
        """`gradient` for flat lists. The tape can be walked again afterwards."""
        if self._is_spent:
            raise RuntimeError(
                "A non-persistent GradientTape can only be used to compute one set of gradients. "
                "Make it with persistent=True."
            )
        if context.graph is not None and self in context.graph.outer_tapes:
            return self._with_the_trace_so_far().walk(targets, sources, seeds)
        if context.tapes and not self.persistent:
            self.__exit__()
        seen = [x for x in sources if id(x) in self._tracked]
        gradients = self._fast_path(targets, seen) if seeds is None else None
        if gradients is None:
            gradients = backpropagate(self.nodes, targets, seen, seeds)
        if len(seen) == len(sources):
            return gradients
        found = dict(zip(map(id, seen), gradients))
        return [found.get(id(x)) for x in sources]

    def _fast_path(self, targets: list[Any], sources: list[Any]) -> list[Gradient] | None:
        """The walk as one plan, if nothing is looking on and a tape like this was seen before."""
        if context.tapes or context.graph or settings.watcher:
            return None
        return planned_gradients(self._entries, targets, sources)

    def watched_variables(self) -> tuple[Variable, ...]:
        """The variables that it watches, in the order they were first used."""
        return tuple(x for x in self._watched.values() if x.is_variable)

    @contextlib.contextmanager
    def stop_recording(self) -> Iterator[None]:
        """A `with` block whose ops this tape does not see."""
        with context.using(tapes=self._others()):
            yield

    def _others(self) -> tuple[GradientTape, ...]:
        tapes = context.tapes
        at = tapes.index(self) if self in tapes else len(tapes)
        return tapes[:at] + tapes[at + 1 :]

    def as_targets(self, target: Any) -> list[Tensor]:
        """A variable that is itself a target is read now, in sight of this tape."""
        with context.using(tapes=(*self._others(), self)):
            return list(map(as_tensor, nest.flatten(target, expand_composites=True)))

    def _with_the_trace_so_far(self) -> GradientTape:
        """A tape that is open around a tf.function sees only its calls, unless asked inside it."""
        tape = GradientTape(watch_accessed_variables=self._watches_variables)
        tape.watch(list(self._watched.values()))
        for node in (*self.nodes, *context.graph.nodes):
            tape.record(node.op, node.inputs, node.attrs, node.outputs)
        return tape

    def _why_disconnected(self, targets: list[Tensor], source: TensorLike) -> str:
        """For an optimizer to say, if it is then given no gradient at all."""
        if id(source) not in self._tracked:
            return (
                "the tape never saw them. The prediction must be computed inside the `with` block, "
                "from these very variables, and they must be trainable or watched"
            )
        if not any(id(x) in self._tracked for x in targets):
            return (
                "the tape saw them, but not the loss. It went through NumPy (.numpy(), np.mean, "
                "float()), where gradients cannot follow, or was computed outside the `with` block"
            )
        if (node := blocking_node(self.nodes, targets)) is not None:
            return (
                f"the loss went through {node.op.name}, which gave {node.outputs[0].spec} and has "
                "no gradient. Train on a cross-entropy or a squared error, not on accuracy"
            )
        return "the loss is not computed from these variables, but from copies or from others"

    def finish(self) -> None:
        """Spend the tape, unless it is persistent."""
        if not self.persistent:  # let go of the tensors, so that variables can update in place
            self._entries = []
            self._tracked = set()
            self._is_spent = True


def _drop_abandoned_tapes() -> None:
    """Ctrl-C can land just before `__exit__`, and that tape would then record for ever."""
    references = list(map(weakref.ref, context.tapes))
    context.tapes = ()
    context.tapes = tuple(filter(None, map(operator.call, references)))


def watchable_in(structure: Any) -> list[TensorLike]:
    flat = nest.flatten(structure, expand_composites=True)
    for x in flat:
        if not isinstance(x, TensorLike):
            raise ValueError(
                f"A tape works on tensors and variables, not {x!r:.60}. "
                "Make it a tf.Variable, or convert it with tf.constant before it is used."
            )
    return flat


def nested_as(sources: Any, gradients: list[Gradient]) -> Any:
    """The gradient of a composite has its indices, and the gradient in place of its values."""
    remaining = iter(gradients)

    def gradient_of(source: Any) -> Any:
        if not isinstance(source, nest.Composite):
            return next(remaining)
        parts = nest.flatten(source, expand_composites=True)
        found = [next(remaining) for _ in parts]
        mixed = [gradient if x.dtype.is_floating else x for x, gradient in zip(parts, found)]
        return None if any(x is None for x in mixed) else nest.pack_sequence_as(source, mixed, True)

    return nest.map_structure(gradient_of, sources)
