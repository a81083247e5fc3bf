"""Objects as JSON: a class name and a config, in the form that Keras 3 writes.

Reading looks a name up among minitf's own classes and those that the program handed over. Nothing
is ever imported or evaluated, so a file cannot run code.
"""

import contextlib
import contextvars
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any, Self

import numpy as np

from ..base import dtypes
from ..base.shapes import TensorShape
from ..core.convert import is_tensor

LAYERS: dict[str, Any] = {}  # the built-in layers and models, by the names that files give them
_registered: dict[str, Any] = {}
_in_scope: contextvars.ContextVar[tuple[Mapping[str, Any], ...]] = contextvars.ContextVar(
    "custom_objects", default=()
)
OWN = "__main__"  # the module that a file gives for a function of the program's own
_FAMILIES = "layers initializers regularizers constraints activations losses metrics optimizers"


def snake_case(name: str) -> str:
    """MaxPooling2D gives max_pooling2d, and SimpleRNNCell gives simple_rnn_cell."""
    words = re.sub(r"(?<=.)(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])", "_", re.sub(r"\W", "", name))
    return words.lower()


def get_custom_objects() -> dict[str, Any]:
    """The dict of the program's own classes and functions that any file may name."""
    return _registered


@contextlib.contextmanager
def custom_object_scope(custom_objects: Mapping[str, Any] | None) -> Iterator[None]:
    """Within it, files and configs may name these classes and functions of the program's own."""
    token = _in_scope.set((custom_objects or {}, *_in_scope.get()))
    try:
        yield
    finally:
        _in_scope.reset(token)


def register_keras_serializable(
    package: str = "Custom", name: str | None = None
) -> Callable[[Any], Any]:
    """A decorator after which a class or function loads without being passed in custom_objects."""

    def register(target: Any) -> Any:
        _registered[f"{package}>{name or target.__name__}"] = target
        return target

    return register


def registered_name(target: Any) -> str:
    known = (name for name, other in _registered.items() if other is target)
    return next(known, getattr(target, "__name__", type(target).__name__))


def custom_object(name: Any) -> Any:
    tables = (*_in_scope.get(), _registered)
    return next((table[name] for table in tables if name in table), None)


def lookup(name: Any, builtins: Mapping[str, Any], what: str) -> Any:
    found = (custom_object(name) or builtins.get(name)) if isinstance(name, str) else None
    if found is None:
        raise ValueError(
            f"Unknown {what}: {name!r}. Either minitf does not have it, or it is the program's "
            "own and must be passed in custom_objects."
        )
    return found


def _described(entry: dict[str, Any], builtins: Mapping[str, Any], what: str) -> Any:
    """The class or function that a serialized form names. The program's own may have the name of
    a built-in one, so it counts which of the two the form says it is."""
    is_function, module = entry.get("class_name") == "function", entry.get("module")
    name: Any = entry.get("config" if is_function else "class_name")
    registered = entry.get("registered_name")
    if isinstance(name, type):
        return name
    if str(module).partition(".")[0] in ("keras", "tf_keras", "tensorflow"):
        return builtins.get(name) or lookup(name, builtins, what)
    is_own = module not in (None, "builtins") or (registered and not is_function)
    found = custom_object(registered) or custom_object(name)
    if found is None and is_own and name in builtins:
        raise ValueError(
            f"The {what} {name!r} is the program's own, not Keras's of that name, so it must be "
            "passed in custom_objects."
        )
    return found or lookup(name, builtins, what)


def _keras_module(target: Any) -> str | None:
    """Where Keras keeps a class or function of ours."""
    path = (getattr(target, "__module__", None) or "").split(".")
    family = next((part for part in path if part in _FAMILIES.split()), None)
    if path[0] != "minitf":
        return None
    if getattr(target, "__name__", None) == "Functional":
        return "keras.src.models.functional"
    return "keras" if family is None else f"keras.{family}" + ".schedules" * ("schedules" in path)


def serialize(value: Any, keep_custom: bool = False) -> Any:
    """A layer, initializer or other object as plain data, ready for JSON.

    With `keep_custom`, the program's own objects stay as they are, ready to be used again.
    """
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, dict):
        if isinstance(kind := value.get("class_name"), type) and not keep_custom:
            value = value | {"class_name": kind.__name__, "registered_name": registered_name(kind)}
        return {key: serialize(item, keep_custom) for key, item in value.items()}
    if isinstance(value, list | tuple | TensorShape):
        return [serialize(item, keep_custom) for item in value]
    if isinstance(value, dtypes.DType):
        return value.name
    if isinstance(value, np.generic):
        return serialize(value.item())
    if isinstance(value, bytes):
        return {"class_name": "__bytes__", "config": {"value": value.decode()}}
    if isinstance(value, np.ndarray) or is_tensor(value):
        array = np.asarray(value)
        config = {"value": array.tolist(), "dtype": array.dtype.name}
        return {"class_name": "__numpy__", "config": config}
    if keep_custom and not (hasattr(value, "get_config") and _keras_module(type(value))):
        return value
    if hasattr(value, "get_config") and not isinstance(value, type):
        kind, module = type(value), _keras_module(type(value))
        return {
            "module": module,
            "class_name": kind.__name__,
            "config": serialize(value.get_config(), keep_custom),
            "registered_name": None if module else registered_name(kind),
        }
    if callable(value):
        name = registered_name(value)
        module = None if _keras_module(value) else OWN
        return {"module": module, "class_name": "function", "config": name, "registered_name": name}
    raise TypeError(f"{value!r:.60} cannot be saved: give its class a get_config method")


def plain_values(config: Any) -> Any:
    """Undo the wrappings of values that JSON does not have."""
    if isinstance(config, list):
        return list(map(plain_values, config))
    if not isinstance(config, dict):
        return config
    kind, inner = config.get("class_name"), config.get("config", {})
    if kind == "__tuple__":
        return tuple(plain_values(config["items"] if "items" in config else inner["value"]))
    if kind in ("__numpy__", "__tensor__"):
        return np.array(inner["value"], dtypes.as_dtype(inner["dtype"]).numpy)
    if kind == "__slice__":
        return slice(*plain_values([inner["start"], inner["stop"], inner["step"]]))
    if kind == "__ellipsis__":
        return ...
    if kind == "__bytes__":
        return inner["value"].encode()
    if kind in ("DTypePolicy", "FloatDTypePolicy", "Policy"):
        return inner["name"]
    return {key: plain_values(value) for key, value in config.items()}


def resolve(identifier: Any, builtins: Mapping[str, Any], what: str) -> Any:
    """The object for a name, a serialized form, a class, or the object itself."""
    if isinstance(identifier, dict):
        found = _described(identifier, builtins, what)
        if identifier.get("class_name") == "function":
            return found
        return found.from_config(plain_values(identifier.get("config", {})))
    found = lookup(identifier, builtins, what) if isinstance(identifier, str) else identifier
    if found is not None and not callable(found):
        raise ValueError(f"{identifier!r:.60} is not a valid {what}")
    return found() if isinstance(found, type) else found


class Settings:
    """An object whose attributes are its constructor's arguments, and so its config."""

    def get_config(self) -> dict[str, Any]:
        """The constructor's arguments."""
        return dict(vars(self))

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> Self:
        """The object that `get_config` described."""
        return cls(**config)


def subclasses(namespace: Mapping[str, Any], base: type) -> dict[str, Any]:
    """The classes that a module offers, by the names that it gives them."""
    return {
        name: kind
        for name, kind in namespace.items()
        if isinstance(kind, type) and issubclass(kind, base) and not name.startswith("_")
    }


def getter(builtins: Mapping[str, Any], what: str) -> Callable[..., Any]:
    """A module's `get` and `deserialize`."""

    def get(identifier: Any, custom_objects: Mapping[str, Any] | None = None) -> Any:
        with custom_object_scope(custom_objects):
            return resolve(identifier, builtins, what)

    get.__doc__ = f"The {what} for a name, a class or a config. One that is given is returned."
    get.__qualname__ = "get"
    return get
