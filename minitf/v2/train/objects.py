"""A checkpoint finds variables by the attributes, indices and keys that lead to them."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...base import nest
from ...core.variable import Variable
from ..module import Trackable, parts_in

VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"  # TensorFlow's ending for the name of an array
COUNTER = "save_counter"
SAVED = (Variable, Trackable)


class SavedObject(NamedTuple):
    """A variable, which has a value, or something that holds others. Numbers index the objects."""

    value: str | None  # the name of its array
    children: dict[str, int]
    slots: list[tuple[int, str, str]]  # a variable, a slot's name, the name of that slot's array


def children_of(part: Any) -> dict[str, Any]:
    if isinstance(part, Trackable):
        part = part.checkpoint_children()
    pairs = part.items() if isinstance(part, Mapping) else enumerate(part)
    return {str(name): x for name, x in pairs if isinstance(x, SAVED) or nest.is_nested(x)}


def holders_in(part: Any) -> dict[str, Any]:
    """The children that are worth saving, unlike a list of numbers."""
    children = children_of(part).items()
    return {name: x for name, x in children if any(True for _ in parts_in([x], SAVED))}


def _escaped(name: str) -> str:
    return name.replace(".", "..").replace("/", ".S")


def survey(root: Trackable) -> tuple[dict[str, Variable], list[SavedObject]]:
    """Every variable under the root, named by its shortest path, and the objects on the way."""
    found: list[tuple[Any, str]] = [(root, "")]
    numbers, variables, objects = {id(root): 0}, {}, []
    for part, path in found:  # which grows as it is walked
        if isinstance(part, Variable):
            variables[path[1:] + VALUE] = part
            objects.append(SavedObject(path[1:] + VALUE, {}, []))
            continue
        children = holders_in(part)
        for name, child in children.items():
            if numbers.setdefault(id(child), len(found)) == len(found):
                found.append((child, f"{path}/{_escaped(name)}"))
        objects.append(SavedObject(None, {k: numbers[id(x)] for k, x in children.items()}, []))
    for (part, path), saved in zip(found, objects):
        for variable, name, slot in part.checkpoint_slots() if isinstance(part, Trackable) else ():
            if id(variable) in numbers:  # a slot is saved only with the variable that it serves
                owner = found[numbers[id(variable)]][1][1:]
                key = f"{owner}/.OPTIMIZER_SLOT{path}/{_escaped(name)}{VALUE}"
                variables[key] = slot
                saved.slots.append((numbers[id(variable)], name, key))
    return variables, objects
