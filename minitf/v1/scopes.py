"""Variable scopes: `get_variable` makes a variable the first time, and finds it by name afterwards.

A scope is a prefix for names, and defaults for the variables under it. Each graph has one `Store`.
"""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ..base import dtypes, shapes
from ..core.context import context, init_scope
from ..core.convert import convert_to_tensor
from ..v2 import initializers
from .graph import GraphKeys, add_to_collection, get_collection_ref, name_scope
from .node_counts import counted_initializer
from .signatures import forwards_to
from .variables import Variable

__all__ = [
    "AUTO_REUSE",
    "VariableScope",
    "get_local_variable",
    "get_variable",
    "get_variable_scope",
    "make_template",
    "no_regularizer",
    "variable_scope",
]


class _Reuse(enum.Enum):
    AUTO_REUSE = 1


AUTO_REUSE = _Reuse.AUTO_REUSE


@dataclasses.dataclass(eq=False)
class VariableScope:
    """A prefix for the names of variables, with defaults for those that are made under it."""

    reuse: Any = False
    name: str = ""
    initializer: Any = None
    regularizer: Any = None
    custom_getter: Any = None
    dtype: Any = dtypes.float32
    constraint: Any = None
    original_name_scope: str = ""

    def reuse_variables(self) -> None:
        """From now on `get_variable` finds variables in this scope, and makes none."""
        self.reuse = True

    def set_initializer(self, initializer: Any) -> None:
        """Set the default initializer."""
        self.initializer = initializer

    def set_regularizer(self, regularizer: Any) -> None:
        """Set the default regularizer."""
        self.regularizer = regularizer

    def set_dtype(self, dtype: Any) -> None:
        """Set the default dtype."""
        self.dtype = dtype

    def get_collection(self, name: str) -> list[Any]:
        """The items of a collection whose names are under this scope."""
        prefix = f"{self.name}/".lstrip("/")
        return [item for item in get_collection_ref(name) if item.name.startswith(prefix)]

    def global_variables(self) -> list[Any]:
        """The global variables under this scope."""
        return self.get_collection(GraphKeys.GLOBAL_VARIABLES)

    def local_variables(self) -> list[Any]:
        """The local variables under this scope."""
        return self.get_collection(GraphKeys.LOCAL_VARIABLES)

    def trainable_variables(self) -> list[Any]:
        """The trainable variables under this scope."""
        return self.get_collection(GraphKeys.TRAINABLE_VARIABLES)

    def path(self, name: str) -> str:
        """The full name of something in this scope."""
        return f"{self.name}/{name}" if self.name else name


class Store:
    def __init__(self) -> None:
        self.scope = VariableScope()
        self.variables: dict[str, Any] = {}
        self.opened: Counter[str] = Counter()  # how often each scope has been entered

    def unused_name(self, prefix: str) -> str:
        name, number = prefix, 0
        while self.opened[self.scope.path(name)]:
            number += 1
            name = f"{prefix}_{number}"
        return name


def current_store() -> Store:
    stores = get_collection_ref(Store)
    if not stores:
        stores.append(Store())
    return stores[0]


def get_variable_scope() -> VariableScope:
    """The variable scope that is in force."""
    return current_store().scope


def variable_scope(
    name_or_scope: str | VariableScope | None,
    default_name: str | None = None,
    values: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    custom_getter: Any = None,
    reuse: Any = None,
    dtype: Any = None,
    use_resource: bool | None = None,
    constraint: Any = None,
    auxiliary_name_scope: bool = True,
) -> contextlib.AbstractContextManager[VariableScope]:
    """A block in which `get_variable` puts a prefix on names, and with `reuse` shares variables.

    >>> with v1.Graph().as_default():
    ...     with v1.variable_scope("layer"):
    ...         first = v1.get_variable("w", [2])
    ...     with v1.variable_scope("layer", reuse=True):
    ...         print(v1.get_variable("w") is first, first.name)
    True layer/w:0
    """
    if name_or_scope is None and default_name is None:
        raise TypeError("A variable scope needs a name_or_scope or a default_name")
    if name_or_scope is None and reuse:
        raise ValueError("reuse=True cannot be used without a name_or_scope")
    if not isinstance(name_or_scope, str | VariableScope | None):
        raise TypeError(f"name_or_scope must be a string or a VariableScope, not {name_or_scope!r}")
    _refuse_partitioner(partitioner)
    given = {
        "initializer": initializer,
        "regularizer": regularizer,
        "custom_getter": custom_getter,
        "dtype": dtype,
        "constraint": constraint,
        "reuse": reuse or None,  # False cannot undo the reuse of an enclosing scope
    }
    changes = {key: value for key, value in given.items() if value is not None}
    graph = context.graph if auxiliary_name_scope else None
    return _entered(current_store(), graph, name_or_scope, default_name or "", changes)


@contextlib.contextmanager
def _entered(
    store: Store, graph: Any, target: Any, default_name: str, changes: dict[str, Any]
) -> Iterator[VariableScope]:
    outer, opened = store.scope, store.opened.copy()
    is_again = isinstance(target, VariableScope)
    if is_again:
        base, label = target, target.name.rpartition("/")[2]
    else:
        base, label = outer, store.unused_name(default_name) if target is None else target
        changes["name"] = outer.path(label)
    if base.custom_getter and "custom_getter" in changes:
        inner = changes["custom_getter"]
        changes["custom_getter"] = lambda getter, *args, **kwargs: inner(
            functools.partial(base.custom_getter, getter), *args, **kwargs
        )
    with context.using(graph=graph):
        naming = name_scope(label) if label else contextlib.nullcontext(graph and graph.scope)
    with naming as prefix:
        scope = store.scope = dataclasses.replace(base, **changes)
        if not is_again:
            scope.original_name_scope = prefix or ""
        store.opened[scope.name] += 1
        try:
            yield scope
        finally:
            # Default names inside start over, so that the same code finds the same variables.
            inside = [name for name in store.opened if name.startswith(f"{scope.name}/")]
            for name in inside:
                del store.opened[name]
            store.scope, store.opened = outer, opened if is_again else store.opened


def _refuse_partitioner(partitioner: Any) -> None:
    if partitioner is not None:
        raise NotImplementedError("minitf keeps each variable whole: leave out the partitioner.")


def no_regularizer(_: Any) -> None:
    """Give this to a variable that its scope's regularizer should pass over."""


def get_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool | None = None,
    collections: Any = None,
    caching_device: Any = None,
    partitioner: Any = None,
    validate_shape: bool = True,
    use_resource: bool | None = None,
    custom_getter: Any = None,
    constraint: Any = None,
    synchronization: Any = None,
    aggregation: Any = None,
) -> Any:
    """Make a variable under the current scope; or, if the scope reuses, find it by its name.

    >>> with v1.Graph().as_default():
    ...     v1.get_variable("w", [3, 2], initializer=v1.zeros_initializer())
    <tf.Variable 'w:0' shape=(3, 2) dtype=float32_ref>
    """
    _refuse_partitioner(partitioner)
    scope = get_variable_scope()
    getter = custom_getter or scope.custom_getter
    return (functools.partial(getter, _find_or_make) if getter else _find_or_make)(
        scope.path(name),
        shape=shape,
        dtype=dtype or (scope.dtype if initializer is None or callable(initializer) else None),
        initializer=scope.initializer if initializer is None else initializer,
        regularizer=regularizer or scope.regularizer,
        reuse=scope.reuse,
        trainable=trainable,
        collections=collections,
        validate_shape=validate_shape,
        constraint=constraint or scope.constraint,
    )


@forwards_to(get_variable)
def get_local_variable(name: str, *args: Any, collections: Any = None, **kwargs: Any) -> Any:
    """`get_variable` for one that is neither trained nor saved."""
    kwargs.update(trainable=False, collections=[*(collections or ()), GraphKeys.LOCAL_VARIABLES])
    return get_variable(name, *args, **kwargs)


def _find_or_make(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    reuse: Any = None,
    **options: Any,
) -> Any:
    shape, dtype = shapes.as_shape(shape), dtype and dtypes.as_dtype(dtype)
    with init_scope():
        # Eager code holds its variables itself, so there every call makes a new one.
        variables = current_store().variables if context.graph else {}
        if name in variables:
            return _shared(variables[name], name, shape, dtype, reuse)
        if reuse is True and context.graph:
            raise ValueError(
                f"Variable {name} does not exist, or was not created with tf.get_variable(). "
                "Did you mean to set reuse=tf.AUTO_REUSE in VarScope?"
            )
        with name_scope(None), name_scope(f"{name}/Initializer/"):
            value = _first_value(name, shape, dtype, initializer)
        with name_scope(None):
            variable = variables[name] = Variable(value, name=name, dtype=dtype, **options)
        with name_scope(f"{name}/Regularizer/"):
            loss = regularizer(variable) if regularizer and context.graph else None
    if loss is not None:
        add_to_collection(GraphKeys.REGULARIZATION_LOSSES, loss)
    return variable


def _shared(variable: Any, name: str, shape: Any, dtype: Any, reuse: Any) -> Any:
    if not reuse:
        raise ValueError(
            f"Variable {name} already exists, disallowed. Did you mean to set reuse=True or "
            f"reuse=tf.AUTO_REUSE in VarScope? It was {variable.initializer.source}. If that code "
            "ran twice, as a notebook cell may, call tf.reset_default_graph() first."
        )
    if not shapes.compatible(shape, variable.spec.shape) or dtype not in (None, variable.dtype):
        raise ValueError(
            f"Trying to share variable {name}, which is {variable.spec}, but shape {shape} and "
            f"dtype {dtype!r} were specified. It was {variable.initializer.source}."
        )
    return variable


def _first_value(name: str, shape: Any, dtype: Any, initializer: Any) -> Any:
    if initializer is not None and not callable(initializer):
        if shape is not None:
            raise ValueError("If initializer is a constant, do not specify shape.")
        return convert_to_tensor(initializer, dtype)
    if initializer is None:
        initializer = initializers.GlorotUniform if dtype.is_floating else initializers.Zeros
    if isinstance(initializer, type):
        initializer = initializer()
    if shape is not None and None not in shape:
        takes_part = "partition_info" in inspect.signature(initializer).parameters
        whole = {"partition_info": None} if takes_part else {}
        with counted_initializer(initializer, shape):
            return initializer(list(shape), dtype=dtype, **whole)
    if isinstance(initializer, initializers.Initializer) or shape is not None:
        raise ValueError(f"Shape of a new variable ({name}) must be fully defined, not {shape}.")
    return initializer()


class Template:
    """A function whose first call makes its variables, and whose later calls share them."""

    def __init__(self, name: str, function: Callable[..., Any], **naming: Any) -> None:
        self.name, self.func, self._naming = name, function, naming
        self.variable_scope: Any = None
        self._graph, self._was_called = context.graph, False

    def open_scope(self) -> None:
        with variable_scope(default_name=self.name, **self._naming) as self.variable_scope:
            pass

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with context.using(graph=context.graph or self._graph):
            if self.variable_scope is None:
                self.open_scope()
            with variable_scope(self.variable_scope, reuse=self._was_called):
                result = self.func(*args, **kwargs)
        self._was_called = True
        return result

    @property
    def variables(self) -> list[Any]:
        return self.variable_scope.global_variables() if self._was_called else []

    global_variables = weights = variables

    @property
    def trainable_variables(self) -> list[Any]:
        return [variable for variable in self.variables if variable.trainable]


def make_template(
    name_: str,
    func_: Callable[..., Any],
    create_scope_now_: bool = False,
    unique_name_: str | None = None,
    custom_getter_: Any = None,
    **kwargs: Any,
) -> Template:
    """Wrap a function so that its first call makes its variables, and later calls share them."""
    if context.graph is None:
        raise NotImplementedError("make_template needs a graph. In eager code use a tf.Module.")
    function = functools.partial(func_, **kwargs)
    template = Template(name_, function, name_or_scope=unique_name_, custom_getter=custom_getter_)
    if create_scope_now_:
        template.open_scope()
    return template
