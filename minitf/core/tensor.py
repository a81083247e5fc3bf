"""A tensor is a spec and, once it has been computed, an array that never changes.

An eager tensor has its array from the start. A symbolic one is the output of a node, and has none.
The operators (+, @, [] and the rest) are attached by ops/operators.py.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..base.dtypes import DType
from ..base.literals import canonical
from ..base.shapes import ShapeLike, TensorShape
from ..compiler.ir import Spec, Value


class TensorLike(Value):
    """What tensors and variables have in common."""

    __slots__ = ()
    __array_priority__ = 100  # so that `array * tensor` is a tensor

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...
        def _operator(self, other: Any) -> Any: ...

        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _operator
        __truediv__ = __rtruediv__ = __floordiv__ = __rfloordiv__ = __mod__ = __rmod__ = _operator
        __pow__ = __rpow__ = __matmul__ = __rmatmul__ = __getitem__ = _operator
        __lt__ = __le__ = __gt__ = __ge__ = __and__ = __or__ = __xor__ = _operator

        def __neg__(self) -> Any: ...
        def __abs__(self) -> Any: ...
        def __invert__(self) -> Any: ...

    shape_type = TensorShape

    @property
    def dtype(self) -> DType:
        """The type of its values, such as `tf.float32`."""
        return self.spec.dtype

    @property
    def shape(self) -> TensorShape:
        """Its sizes. In a graph, one that only a run can tell is None."""
        shape = object.__new__((self.graph or self).shape_type)
        shape.sizes = self.spec.shape
        return shape

    @property
    def ndim(self) -> Any:
        """The number of its axes, or None if that is not known."""
        return None if self.spec.shape is None else len(self.spec.shape)

    @property
    def device(self) -> str:
        """Where it lives, which is always the CPU."""
        return "/job:localhost/replica:0/task:0/device:CPU:0"

    def get_shape(self) -> TensorShape:
        """The same as `shape`."""
        return self.shape

    def set_shape(self, shape: ShapeLike) -> None:
        """Declare sizes that the graph could not work out. They are taken on trust."""
        if not isinstance(shape, TensorShape) or shape.sizes != self.spec.shape:
            self.spec = Spec(self.dtype, self.shape.merge_with(shape).sizes)

    def concrete(self, purpose: str) -> np.ndarray:
        """The array, which Python needs for `purpose`. What happens if there is none yet is for
        the graph to say."""
        return self.array if self.array is not None else self.graph.demand(self, purpose)

    def numpy(self) -> Any:
        """Its values, as a NumPy array of their own, or a scalar."""
        if self.array is None:
            raise AttributeError(
                f"{self} is part of a graph, so it has no value for .numpy(). Use TensorFlow's "
                "ops or tf.py_function, or run eagerly: tf.config.run_functions_eagerly(True), "
                "or run_eagerly=True in Keras."
            )
        return self.array.copy() if self.array.ndim else self.array[()]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if self.array is None:
            raise NotImplementedError(
                f"{self} is part of a graph and has no value to give NumPy. Use the TensorFlow "
                "op for this, or run the graph and pass its result."
            )
        return np.array(self.array, dtype)

    def __bool__(self) -> bool:
        return bool(self.concrete("an `if` or a `while`"))

    def __index__(self) -> int:
        return operator.index(self.concrete("a count or an index"))

    def __int__(self) -> int:
        return int(self.concrete("int()").item())

    def __float__(self) -> float:
        return float(self.concrete("float()").item())

    def __round__(self, digits: int | None = None) -> float:
        return round(self.concrete("round()").item(), digits)

    def __complex__(self) -> complex:
        return complex(self.concrete("complex()").item())

    def __format__(self, specification: str) -> str:
        if self.array is None or (self.is_variable and not specification):
            return format(str(self), specification)
        return format(self.array if self.array.ndim else self.array.item(), specification)

    def __len__(self) -> int:
        if self.spec.shape == ():
            raise TypeError("A scalar tensor has no len() and cannot be iterated over")
        if self.spec.shape is None or self.spec.shape[0] is None:
            return len(self.concrete("len() or a `for`"))
        return self.spec.shape[0]

    def __iter__(self) -> Iterator[Tensor]:
        return (self[index] for index in range(len(self)))

    def __hash__(self) -> int:
        if self.graph is None and not self.hashable:
            raise TypeError(f"A {type(self).__name__} is unhashable. Use its .ref() as the key.")
        return object.__hash__(self)

    hashable = False

    def ref(self) -> Reference:
        """A hashable reference to it, for use in a set or as a key."""
        return Reference(self)

    def eval(self, feed_dict: Mapping[Any, Any] | None = None, session: object = None) -> Any:
        """Its value in a run of the given session, or of the default one."""
        if self.graph is None:
            raise NotImplementedError("An eager tensor has no eval(): its value is .numpy()")
        return self.graph.session_for(session).run(self, feed_dict)


class Reference:
    """Anything as a key, by its identity: `==` on a tensor itself compares values."""

    def __init__(self, target: object) -> None:
        self._target = target

    def deref(self) -> Any:
        """What it refers to."""
        return self._target

    def __hash__(self) -> int:
        return id(self._target)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Reference) and other._target is self._target

    def __repr__(self) -> str:
        return f"<Reference wrapping {self._target!r:.60}>"


class Tensor(TensorLike, immutable=True):
    """An array of one dtype that never changes. `tf.constant` makes one, and so does every op.

    In eager code it has its values. In a graph it stands for a result that a run will compute.

    >>> x = tf.constant([[1, 2], [3, 4]])
    >>> (x * 10)[1].numpy().tolist(), x.shape, x.dtype
    ([30, 40], TensorShape([2, 2]), tf.int32)
    """

    __slots__ = ("__weakref__",)

    @property
    def graph(self) -> Any:
        """The graph that it belongs to, or None if it is eager."""
        return None if self.array is not None else self.node.graph

    @property
    def op(self) -> Any:
        """The node of the graph that computes it."""
        if self.array is not None:
            raise AttributeError("An eager tensor has no op or name")
        return self.node

    @property
    def name(self) -> str:
        """Its name in the graph: that of its node, and which output it is, as in "add:0"."""
        index = [output is self for output in self.op.outputs].index(True)
        return f"{self.op.name}:{index}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.dtype, self.concrete("a copy"))

    def __str__(self) -> str:
        facts = f"shape={self.shape}, dtype={self.dtype.name}"
        if self.array is None:
            facts = facts.removeprefix("shape=<unknown>, ")
            return f'Tensor("{self.name}", {facts})'
        return f"tf.Tensor({describe(self.array, str)}, {facts})"

    def __repr__(self) -> str:
        if self.array is None:
            return f"<tf.Tensor '{self.name}' shape={self.shape} dtype={self.dtype.name}>"
        text = describe(self.array, repr)
        return f"<tf.Tensor: shape={self.shape}, dtype={self.dtype.name}, numpy={text}>"


class SymbolicTensor(Tensor):
    """The output of a node. It can be a key in a dict of feeds."""

    __slots__ = ()
    __hash__ = object.__hash__


_recent_spec = functools.lru_cache(1024)(Spec)  # or each would be made again at every step


def set_eager_conventions(shape_type: type[TensorShape], hashable: bool) -> None:
    """The class of an eager tensor's shape, and whether it can be a key. The eras differ."""
    TensorLike.shape_type = shape_type
    TensorLike.hashable = hashable


def describe(array: np.ndarray, show: Callable[[object], str]) -> str:
    """An array as TensorFlow prints it: on a line of its own if it takes several."""
    text = show(array if array.ndim else array[()] if show is str else array.item())
    return "\n" + text if "\n" in text else text


def wrap(dtype: DType, array: np.ndarray) -> Tensor:
    """A tensor that takes over a canonical array."""
    return Tensor(_recent_spec(dtype, array.shape), array)


def _unpickle(dtype: DType, array: np.ndarray) -> Tensor:
    return wrap(dtype, canonical(array, dtype))
