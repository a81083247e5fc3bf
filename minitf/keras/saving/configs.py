"""A model's JSON, with what its writer left ambiguous made plain."""

import json
from collections.abc import Iterator
from typing import Any

from ..layers.builtin import Builtin, arguments_of
from ..layers.core import InputLayer
from ..serialization import LAYERS, OWN, plain_values
from . import keras2

_COMMON = {"name", "trainable", "dtype", "batch_input_shape"}


def _entries(value: Any) -> Iterator[dict[str, Any]]:
    """The serialized objects within some JSON."""
    if isinstance(value, dict):
        if isinstance(value.get("class_name"), str) and "config" in value:
            yield value
        value = list(value.values())
    for part in value if isinstance(value, list) else ():
        yield from _entries(part)


def _is_namesake(entry: dict[str, Any]) -> bool:
    """A plain .h5 file does not say whose a class is, but Keras's own list their settings."""
    kind = LAYERS.get(entry["class_name"], object)
    if "module" in entry or not issubclass(kind, Builtin) or kind is InputLayer:
        return False
    return entry["config"].keys() <= _COMMON and bool(set(arguments_of(kind)) - {"data_format"})


def compile_arguments(training: dict[str, Any], version: str) -> dict[str, Any]:
    """What the model was compiled with."""
    training.setdefault("optimizer", training.pop("optimizer_config", None))
    for entry in list(_entries(training)) if version < "3" else ():
        if isinstance(entry["config"], dict):
            keras2.upgrade_compiled(entry)
    return plain_values(training)


def parsed(text: str | bytes, version: str = "3") -> dict[str, Any]:
    """`version` is that of the Keras that wrote it, unless the text itself says."""
    config = json.loads(text)
    entries = list(_entries(config))
    own = [x["config"] for x in entries if x["class_name"] == "function" and x.get("module") == OWN]
    for entry in (entry for entry in entries if isinstance(entry["config"], dict)):
        if _is_namesake(entry):
            entry["module"] = OWN
        elif config.get("keras_version", version) < "3":
            keras2.upgrade(entry)
        for key, name in entry["config"].items():
            if key.endswith("activation") and isinstance(name, str) and name in own:
                builtin = {"module": "keras.activations", "class_name": "function", "config": name}
                entry["config"][key] = builtin
    return config
