"""A checkpoint finds variables by the attributes that lead to them, not by their names.

Saving walks from the root through attributes, lists and dicts. Restoring walks the saved objects
and the live ones side by side. Where the file has more than an object does yet, the object is asked
to report when it grows: so a layer that builds on its first call starts from its saved weights.
"""

import functools
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from ...base import nest
from ...base.errors import NotFoundError, ShapeError
from ...core.variable import Variable
from ..module import Trackable
from .format import Contents, Prefix, SavedObject
from .values import assign_all

VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"  # TensorFlow's ending for the name of an array
COUNTER = "save_counter"


def children_of(part: Any) -> dict[str, Any]:
    if isinstance(part, Trackable):
        part = part.checkpoint_children()
    pairs = part.items() if isinstance(part, dict) else enumerate(part)
    return {str(name): x for name, x in pairs if _is_saved(x) or nest.is_nested(x)}


def _is_saved(part: Any) -> bool:
    return isinstance(part, Variable | Trackable)


def _holders_in(part: Any) -> dict[str, Any]:
    """The children that are worth saving, unlike a list of numbers."""
    children = children_of(part).items()
    return {name: x for name, x in children if any(map(_is_saved, nest.flatten(x)))}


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
        children = _holders_in(part)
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


def _reporting(kind: type, *methods: str) -> type:
    """A list or dict that calls its `on_growth` after any of these methods."""

    def reporting(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(self: Any, *args: Any, **kwargs: Any) -> Any:
            result = method(self, *args, **kwargs)
            self.on_growth()
            return result

        return call

    members: dict[str, Any] = {name: reporting(getattr(kind, name)) for name in methods}
    members["on_growth"] = staticmethod(lambda: None)
    members["__reduce_ex__"] = lambda self, protocol: (kind, (kind(self),))
    return type(kind.__name__, (kind,), members)


REPORTING = {
    list: _reporting(list, "append", "extend", "insert", "__setitem__", "__iadd__"),
    dict: _reporting(dict, "update", "setdefault", "__setitem__"),
}


class Restoration:
    def __init__(self, prefix: Prefix, contents: Contents, session: Any = None) -> None:
        self.prefix, self._session = prefix, session
        self._arrays, self._objects = contents
        self.unused = set(self._arrays)
        self.restored: dict[int, Variable] = {}  # by id
        self._variables: dict[int, Variable] = {}  # by their number in the file
        self._slot_keepers: dict[int, tuple[Trackable, int]] = {}

    def refuse_if_unrelated(self, root: Trackable) -> None:
        """Some path in the file must lead to a variable here, or to a part that is still empty."""
        differences = []
        for part, index, _ in self._side_by_side(root, 0):
            saved = self._objects[index]
            if saved.value == COUNTER + VALUE:
                continue
            if isinstance(part, Variable) or saved.value is not None:
                return
            here, there = _holders_in(part).keys() - {COUNTER}, saved.children.keys() - {COUNTER}
            if not here:
                return
            if not here & there:
                differences.append(f"it has {sorted(there)} where this program has {sorted(here)}")
        raise NotFoundError(
            f"Nothing can be restored from the checkpoint {self.prefix}: {'; '.join(differences)}. "
            "The keywords and attributes must be named as they were when it was saved."
        )

    def attach(self, root: Trackable, number: int = 0) -> None:
        """Restore whatever under this object is in the file and has not been restored yet."""
        matches: dict[int, tuple[Variable, str]] = {}
        owners: dict[int, tuple[Trackable, int, list[Any]]] = {}  # with their unfinished parts
        for part, index, owner in self._side_by_side(root, number):
            saved = self._objects[index]
            if isinstance(part, Variable) and saved.value is not None:
                self._variables[index] = part
                matches.setdefault(id(part), (part, saved.value))
            elif isinstance(part, Variable) or saved.value is not None:
                name = saved.value or part.name
                raise ShapeError(
                    f"The checkpoint {self.prefix} does not fit this model: {name} is a variable "
                    "in one, and holds variables in the other"
                )
            else:
                unfinished = owners.setdefault(id(owner), (owner, index, []))[2]
                if saved.slots or saved.children.keys() - children_of(part).keys():
                    unfinished.append(part)
                if saved.slots:
                    self._slot_keepers[id(owner)] = owner, index
        matches.update((id(slot), (slot, key)) for slot, key in self._matching_slots())
        new = [
            (x, key, self._arrays[key]) for x, key in matches.values() if id(x) not in self.restored
        ]
        assign_all(self.prefix, new, self._session)
        self.restored.update((id(variable), variable) for variable, _, _ in new)
        self.unused.difference_update(key for _, key, _ in new)
        for owner, index, unfinished in owners.values():
            self._watch(owner, index, unfinished if self.unused else [])
        if not self.unused:
            for keeper, index in self._slot_keepers.values():
                self._watch(keeper, index, [])

    def _side_by_side(self, root: Trackable, number: int) -> Iterator[tuple[Any, int, Trackable]]:
        """Each live part that the file has too, its number, and the nearest object around it."""
        pending: deque[tuple[Any, int, Trackable]] = deque([(root, number, root)])
        seen: dict[int, Any] = {}
        while pending:
            part, index, owner = pending.popleft()
            if id(part) in seen and not isinstance(part, Variable):
                continue
            seen[id(part)] = part
            owner = part if isinstance(part, Trackable) else owner
            yield part, index, owner
            if not isinstance(part, Variable):
                saved = self._objects[index].children
                children = children_of(part).items()
                pending.extend((x, saved[name], owner) for name, x in children if name in saved)

    def _matching_slots(self) -> Iterator[tuple[Variable, str]]:
        for keeper, index in self._slot_keepers.values():
            live = {(id(x), name): slot for x, name, slot in keeper.checkpoint_slots()}
            for number, name, key in self._objects[index].slots:
                if (slot := live.get((id(self._variables.get(number)), name))) is not None:
                    yield slot, key

    def _watch(self, owner: Trackable, index: int, unfinished: list[Any]) -> None:
        if not unfinished:
            vars(owner).pop("_on_growth", None)
            return
        vars(owner)["_on_growth"] = functools.partial(self.attach, owner, index)
        _make_reporting(vars(owner), set(map(id, unfinished)), owner)


def _make_reporting(container: Any, wanted: set[int], owner: Trackable) -> None:
    """Swap the wanted lists and dicts, at any depth, for ones that tell the owner as they grow."""
    for key, part in list(
        container.items() if isinstance(container, dict) else enumerate(container)
    ):
        if isinstance(part, list | dict):
            _make_reporting(part, wanted, owner)
            if id(part) in wanted and type(part) in REPORTING:
                part = REPORTING[type(part)](part)
                part.on_growth = owner.note_growth
                (dict if isinstance(container, dict) else list).__setitem__(container, key, part)
