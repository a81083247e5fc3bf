"""Restoring walks the saved objects and the live ones side by side.

Where the file has more than an object does yet, the object is asked to report when it grows: so a
layer that builds on its first call starts from its saved weights.
"""

import functools
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...base.errors import NotFoundError, ShapeError, UnimplementedError
from ...core.variable import Variable
from ..config import get_logger
from ..module import Trackable
from .format import Contents, Prefix
from .objects import COUNTER, VALUE, children_of, holders_in
from .translation import SavedLayers, paired_layers
from .values import assign_all

NAMES_SHOWN = 10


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


def _report(prefix: Prefix, unused: set[str]) -> None:
    if left := sorted(name.removesuffix(VALUE) for name in unused - {COUNTER + VALUE}):
        more = f" and {len(left) - NAMES_SHOWN} more" * (len(left) > NAMES_SHOWN)
        get_logger().warning(
            f"Nothing in this program took these values of the checkpoint {prefix}: "
            f"{', '.join(left[:NAMES_SHOWN])}{more}. If that is meant, call .expect_partial() on "
            "what restore or load_weights returns."
        )


class Restoration:
    """One restore, which lives on while values wait for variables, and then reports any left."""

    def __init__(self, prefix: Prefix, contents: Contents) -> None:
        self.prefix = prefix
        self._arrays, self._objects, self.by_tensorflow = contents
        self.unused = {x.value for x in self._objects if x.value is not None}
        self.unused.update(key for x in self._objects for _, _, key in x.slots)
        self.restored: dict[int, Variable] = {}  # by id
        self._variables: dict[int, Variable] = {}  # by their number in the file
        self._slot_keepers: dict[int, tuple[Trackable, int]] = {}

    def start(self, root: Any) -> None:
        """Restore a `Checkpoint`, whose own `root` may be a further object or None."""
        self._refuse_if_unrelated(root)
        if self.by_tensorflow:
            self._refuse_if_misread(root)
        self.attach(root)
        if root.root is not None and self.unused:  # it grows by itself, unseen from the checkpoint
            self.attach(root.root)
        self.report = weakref.finalize(self, _report, self.prefix, self.unused)

    def _values_under(self, number: int, without: str = "") -> set[str]:
        found, seen = [number], {number}
        for index in found:
            children = self._objects[index].children.items()
            found += (new := {child for name, child in children if name != without} - seen)
            seen |= new
        return {value for index in found if (value := self._objects[index].value) is not None}

    def _refuse_if_misread(self, root: Any) -> None:
        """A layer must not keep fresh weights while TensorFlow's values for it go unused."""
        pairs = [(part, index) for part, index, _ in self._side_by_side(root, 0)]
        matched = {id(x): self._objects[i].value for x, i in pairs if isinstance(x, Variable)}
        unsaved: list[str] = []
        for part, index in pairs:
            if (key := self._objects[index].value) is not None and key not in self._arrays:
                raise UnimplementedError(
                    f"{key} in {self.prefix} is state that only TensorFlow can read. To restore "
                    "the rest, leave that object out of the Checkpoint."
                )
            layer = root.root if part is root and root.root is not None else part
            weights = layer.weights if hasattr(layer, "add_loss") else ()
            if missing := [getattr(x, "path", x.name) for x in weights if id(x) not in matched]:
                left = self._values_under(index, "optimizer") - {*matched.values(), COUNTER + VALUE}
                if left:
                    raise NotFoundError(
                        f"The checkpoint {self.prefix} has no match for {missing}, and nothing "
                        f"here matches its {sorted(left)!r:.600}."
                    )
                unsaved = unsaved or missing
        if unsaved:
            get_logger().warning(f"The checkpoint {self.prefix} has no values for {unsaved}.")

    def _refuse_if_unrelated(self, root: Trackable) -> None:
        """Some path in the file must lead to a variable here, or to a part that is still empty."""
        differences = []
        for part, index, _ in self._side_by_side(root, 0):
            saved = self._objects[index]
            if saved.value == COUNTER + VALUE:
                continue
            if isinstance(part, Variable) or saved.value is not None:
                return
            here = holders_in(part).keys() - {COUNTER}
            there = self._saved_children(part, index).keys() - {COUNTER}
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
                absent = self._saved_children(part, index).keys() - children_of(part).keys()
                if saved.slots or absent:
                    unfinished.append(part)
                if self.by_tensorflow:
                    self._pass_over_settings(part, saved.children)
                if saved.slots:
                    self._slot_keepers[id(owner)] = owner, index
        matches.update((id(slot), (slot, key)) for slot, key in self._matching_slots())
        new = [
            (x, key, self._arrays[key]) for x, key in matches.values() if id(x) not in self.restored
        ]
        assign_all(self.prefix, new)
        self.restored.update((id(variable), variable) for variable, _, _ in new)
        self.unused.difference_update(key for _, key, _ in new)
        for variable, _, array in new:
            if hasattr(variable, "on_restore"):  # it stands for an iterator's position
                variable.on_restore(array)
        for owner, index, unfinished in owners.values():
            self._watch(owner, index, unfinished if self.unused else [])
        if not self.unused:
            for keeper, index in self._slot_keepers.values():
                self._watch(keeper, index, [])

    def _pass_over_settings(self, part: Any, children: dict[str, int]) -> None:
        """Keras 2 saves `beta_1` and its kin, which here are numbers. Equal ones are not missed."""
        for name, number in children.items() if "iter" in children else ():
            key, setting = self._objects[number].value, getattr(part, name, "absent")
            if key not in self._arrays or not isinstance(setting, int | float | None):
                continue
            if np.allclose(self._arrays[key], setting or 0, atol=0):
                self.unused.discard(key)

    def _saved_children(self, part: Any, index: int) -> dict[str, int]:
        saved = self._objects[index]
        if isinstance(saved, SavedLayers) and isinstance(part, dict):
            layers = list(saved.children.values())
            return paired_layers(part, layers, [bool(self._values_under(x)) for x in layers])
        return saved.children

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
                saved = self._saved_children(part, index)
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
